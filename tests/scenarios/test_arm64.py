"""Linux on arm64, under qemu-user. Most answers are those that other files know."""
from pathlib import Path

import arm64
import guests
import pytest
import snapshot_reader as sf
import test_alloc
import test_attach
import test_cases
import test_cpu
import test_dispose
import test_native
import test_snapshots
import test_trace
import test_values
import test_waits
from driver import PROGRAMS, counts, execute, header, program, record, rows
from test_cpu import BROKEN, MS, by_method
from test_run import AGENT

everything = pytest.mark.everything
KIB = 1024


def test_the_agent_alone_records_what_the_x64_tool_reads():
    source = PROGRAMS / "cases/HiddenRoots.cs"
    done = execute(*arm64.program("cases/HiddenRoots"),
                   env={**arm64.SETTINGS, **AGENT, "CORECLR_PROFILER_PATH": str(arm64.agent()),
                        "CLRSIGHT_OPTIONS": "--calls --cpu=250 --heap=exit"})
    assert (done.returncode, done.stdout.splitlines(), done.stderr) == (0, header(source, "Output"), "")
    next(Path().glob("*.clrs")).rename("out.clrs")
    assert counts(rows("calls"))["HiddenRoots.ByEvent.OnChanged"] == 11
    heap, = sf.snapshots()
    for name, count in map(str.split, header(source, "Objects")):
        assert len(heap.instances(name)) == int(count), name
    assert by_method(rows("cpu"), "total_ns")["HiddenRoots.Program.Main"] > 0


def scenario(test, *runtimes, machine=None, **arguments):
    words = [test.__name__.removeprefix("test_"), *map(str, {**arguments, **(machine or {})}.values())]
    return [pytest.param(test, {**arguments, **({"runtime": runtime} if runtime else {})}, machine or {},
                         id="-".join([*words, *[str(runtime)] * bool(runtime)]))
            for runtime in runtimes or [None]]


SIGNING = {"processor": "max,pauth-impdef=on,sve=off"}  # the usual cipher is very slow to emulate


@everything
@pytest.mark.parametrize("test, arguments, machine", [
    *[one for case in ("RegisterArgs", "ExceptionFlow", "TailCalls", "NativeEdges")
      for one in scenario(test_cases.test_case, 10, case=case, probe="--calls")],
    *scenario(test_cases.test_case, 8, case="RegisterArgs", probe="--counts"),
    *scenario(test_trace.test_time_lands_where_it_was_spent, probe="--calls"),
    *scenario(test_values.test_every_kind_of_value, 10, 8, debug=False),
    *scenario(test_values.test_an_async_method_is_one_call, 10, debug=False),
    *[one for shape in test_cpu.SHAPES for one in scenario(test_cpu.test_stacks_are_whole, 10, 8, shape=shape)],
    *scenario(test_cpu.test_a_thread_of_native_code_is_sampled_and_named, machine=SIGNING),
    *scenario(test_waits.test_each_exception_is_counted_where_it_was_thrown_and_caught, 10, 8),
    *scenario(test_waits.test_a_lock_wait_names_the_lock_and_its_holder, 10),
    *scenario(test_alloc.test_all_is_exact_by_type_method_and_stack, 10, 8),
    *scenario(test_dispose.test_every_shape_of_class_counts_rightly, 10, 8, debug=False),
    *scenario(test_snapshots.test_both_ways_record_the_same_objects_roots_and_names, 10, 8, env={}),
    *scenario(test_attach.test_calls_are_exact_even_where_inlined_and_the_code_comes_back, 10, 8),
    *scenario(test_native.test_a_launch_sees_every_way_to_take_a_resource, 10, binding="lazy", machine=SIGNING),
    *scenario(test_native.test_a_launch_sees_every_way_to_take_a_resource, 8, binding="now"),
    *scenario(test_native.test_an_attach_sees_them_too_and_says_what_it_cannot, 10),
    *scenario(test_native.test_a_launch_sees_every_way_to_take_a_resource, 10, binding="now",
              machine={"page_bytes": 64 * KIB}),
    *scenario(test_snapshots.test_the_cases_at_their_exit, 10, case="HiddenRoots", machine={"page_bytes": 16 * KIB}),
])
def test_as_on_x64(test, arguments, machine, monkeypatch):
    arm64.take_over(monkeypatch, **machine)
    monkeypatch.setattr(test_cpu, "compile_c", arm64.compile_c)
    test(**arguments)


@everything
def test_the_variables_for_arm64_do_not_keep_the_agent_out(monkeypatch):
    arm64.take_over(monkeypatch)
    record(["--calls"], program("Chained", "gc"), env={"CORECLR_PROFILER_PATH_ARM64": "unused"})
    assert counts(rows("calls"))["Chained.Main"] == 1
    record(["--events"], program("Chained", "gc"),
           env={**guests.in_main_slot(library="gone"), "CORECLR_NOTIFICATION_PROFILERS_ARM64": "unused"})
    assert len(rows("gc")) == 1


@everything
@pytest.mark.parametrize("runtime", [10, 8])
def test_no_shape_of_frame_loses_or_repeats_a_caller(runtime, monkeypatch):
    arm64.take_over(monkeypatch)
    assert record(["--cpu=250"], program("Frames", runtime=runtime)).stdout == "done\n"
    chain = [f"Frames.{name}" for name in ("Main", "HasVast", "HasLarge", "HasSmall", "Grows", "Passes", "Many")]
    right = {(*chain[:depth], *leaf) for depth in range(2, len(chain) + 1) for leaf in ([], ["Frames.Leaf"])}
    found = test_cpu.stacks_ending_in(*chain[1:], "Frames.Leaf")
    assert set(found) <= right and sum(found.values()) > 500 * MS
    assert by_method(rows("cpu"), "total_ns")[BROKEN] <= 30 * MS


@everything
@pytest.mark.parametrize("runtime", [10, 8])
def test_samples_add_up_and_go_through_native_code_and_back(runtime, monkeypatch):
    """The emulator takes a signal only after a branch, so the samples of a leaf with none fall on its caller."""
    arm64.take_over(monkeypatch)
    test_cpu.burn("split=1000", "native=500", runtime=runtime)
    assert by_method(rows("cpu"), "total_ns")["Burn.Split"] > 300 * MS
    found = {stack: ns for stack, ns in test_cpu.stacks_ending_in("Compare", "Seventy").items() if stack[1] != "Split"}
    assert sum(found.values()) > 100 * MS
    for stack in found:
        assert stack[:2] == ("Main", "Native") and stack[2].startswith("qsort") and "Compare" in stack[-2:]


@everything
@pytest.mark.parametrize("runtime", [10, 8])
def test_a_storm_of_null_references_is_survived_and_sampled(runtime, monkeypatch):
    """It lasts for so much CPU time of the whole process, of which an emulated background JIT would take half."""
    arm64.take_over(monkeypatch)
    monkeypatch.setenv("DOTNET_TieredCompilation", "0")
    test_cpu.test_a_storm_of_null_references_is_survived_and_sampled(runtime)
