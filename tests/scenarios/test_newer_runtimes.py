""".NET 11, and runtimes that are newer than the agent knows."""
import json
import shutil
from pathlib import Path

import pytest
from driver import PROGRAMS, clrsight, counts, program, record, rows, view
from guests import LIBRARY, class_of, in_main_slot, seen
from processes import read_line, service, started
from test_cpu import stacks_ending_in
from toolchain import TOOL, compile_program, host

pytestmark = pytest.mark.everything
ROUND = {"RuntimeAsync.Before": 100, "RuntimeAsync.After": 100, "RuntimeAsync.HandsOn": 100,
         "RuntimeAsync.Ready": 200, "RuntimeAsync.Delays": 1}


def runtime_async(*arguments):
    return [host(11), compile_program(PROGRAMS / "RuntimeAsync.cs", runtime_async=True), *arguments]


def calls_of_a_round():
    answer = view("calls")
    assert any("cannot be traced" in warning for warning in answer["warnings"])
    return {name: counts(answer["rows"])[name] for name in ROUND}


@pytest.mark.parametrize("tiered", ["0", "1"])
@pytest.mark.parametrize("flags", [["--calls"], ["--values", "--include", "*"]])
def test_all_around_runtime_async_methods_is_traced(flags, tiered):
    assert record(flags, runtime_async(), env={"DOTNET_TieredCompilation": tiered}).stdout == "15251\n"
    assert calls_of_a_round() == ROUND
    assert {row["method"] for row in rows("methods", "--untraced") if "runtime-async" in row["reason"]} >= {
        "RuntimeAsync.Waits", "RuntimeAsync.Round"}


def test_an_attach_to_suspended_runtime_async_methods():
    with started(runtime_async("wait"), {"DOTNET_TieredCompilation": "0"}) as app:
        read_line(app.stdout), read_line(app.stdout)
        stacks = json.loads(clrsight("stacks", app.pid, "--format", "json").stdout)
        assert not stacks["complete"] and "runtime-async methods are not listed" in str(stacks["warnings"])
        assert [row["method"] for row in stacks["rows"] if row["tid"] == app.pid][-1] == "RuntimeAsync.Main"
        assert "by fork" in clrsight("snapshot", app.pid, "-o", "heap.clrs").stderr
        with started([TOOL, "attach", app.pid, "--calls", "-o", "out.clrs"]) as tool:
            assert "recording process" in read_line(tool.stderr)
            assert app.communicate(b"\n", 60)[0] == b"15251\n" and tool.wait(60) == 0
    assert calls_of_a_round() == ROUND
    types = {row["type"] for row in rows("heap types", file="heap.clrs")}
    assert "System.Runtime.CompilerServices.Continuation (suspended call)" in types and "?" not in types


def test_a_monitor_has_its_holder():
    record(["--locks"], program("Waits", "monitor", runtime=11))
    row = rows("locks")[0]
    assert (row["type"], row["method"], row["holder_thread"], row["count"]) == ("(monitor)", "Waits.Post", "auditor", 3)


def test_a_monitor_that_is_taken_again_after_a_pulse_is_still_a_monitor():
    record(["--locks"], program("Waits", "pulse", runtime=11))
    assert {row["type"] for row in rows("locks") if row["method"] == "Waits.AwaitPulse"} == {"(monitor)"}


def with_new_names(variables):
    return {name.replace("CORECLR_", "DOTNET_"): value for name, value in variables.items()}


@pytest.mark.parametrize("path", ["DOTNET_PROFILER_PATH", "DOTNET_PROFILER_PATH_64"])
def test_a_profiler_with_the_new_names_keeps_its_slot_or_is_hosted(path):
    env, command = with_new_names(in_main_slot("jit")), program("Chained", "work=5", runtime=11)
    env[path] = env.pop("DOTNET_PROFILER_PATH")
    assert "--chain inherited" in record(["--calls"], command, env=env).stderr and seen()["calls"][1] == 6
    record(["--calls", "--chain", "inherited"], command, env=env)
    assert counts(rows("calls"))["Chained.Main"] == 1 and seen()["calls"][1] == 6


def test_new_names_that_are_switched_off_do_not_keep_the_agent_out():
    env = with_new_names({**in_main_slot(), "CORECLR_ENABLE_PROFILING": "0"})
    record(["--calls"], program("Chained", "work=5", runtime=11), env=env)
    assert counts(rows("calls"))["Chained.Main"] == 1 and not Path("guest-A.txt").exists()


@pytest.mark.parametrize("name", ["CORECLR_NOTIFICATION_PROFILERS", "CORECLR_NOTIFICATION_PROFILERS_64"])
def test_we_join_a_list_with_the_new_name(name):
    others = {"CORECLR_ENABLE_NOTIFICATION_PROFILERS": "1", "GUEST_B": "events=1000000000 version=b notified",
              name: f"{shutil.copy(LIBRARY, Path.cwd() / 'b.so')}={class_of('B')};"}
    record(["--events"], program("Chained", "gc", "gc", runtime=11), env=with_new_names({**in_main_slot(), **others}))
    assert len(rows("gc")) == seen("B")["heard"][73] == 2


@pytest.mark.parametrize("runtime", [10, 11])
def test_doctor_calls_the_new_names_misspelt_only_where_they_are(runtime):
    with service(env=with_new_names(in_main_slot()), runtime=runtime) as target:
        done = clrsight("doctor", target.pid)
    assert ("misspelt" in done.stdout + done.stderr) == (runtime == 10)


def test_what_cannot_be_checked_is_off_on_a_runtime_that_is_not_known():
    record(["--locks", "--values"], program("Waits", "monitor", runtime=11), env={"CLRSIGHT_MAX_RUNTIME": "10"})
    locks, trace = view("locks"), view("trace")
    assert (locks["rows"][0]["count"], locks["rows"][0]["holder"]) == (3, None)
    assert not locks["complete"] and "have no holder" in str(locks["warnings"])
    assert not trace["complete"] and "async calls are not joined" in str(trace["warnings"])


@pytest.mark.parametrize("shape, method", [("replaced", "Replaced"), ("endless", "Endless")])
def test_a_method_that_was_replaced_on_the_stack_has_its_callers(shape, method):
    record(["--cpu=250"], program("Burn", f"{shape}=600", runtime=11))
    assert set(stacks_ending_in("Tenth")) == {("Main", method, "Tenth")}
