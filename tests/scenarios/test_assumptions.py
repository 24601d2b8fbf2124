"""What docs/runtime.md lists: ids that die, calls that are refused, and runtimes whose private parts differ."""
from pathlib import Path

import pytest
from driver import RUNTIMES, clrsight, eventually, program, record, rows, running, view
from processes import compile_c, service
from snapshot_reader import summaries
from toolchain import host

everything = pytest.mark.everything
OTHER_LAYOUT = "lays out its objects in a way that is not known"


@pytest.mark.parametrize("runtime", [*RUNTIMES, *(pytest.param(major, marks=everything) for major in (5, 6, 7, 11))])
def test_a_thread_does_not_inherit_from_the_one_that_had_its_id(runtime):
    record(["--locks"], program("Ids", "threads", runtime=runtime))
    names = {row["name"] for row in rows("events", "--kind", "thread_start")}
    assert {name for name in names if not name.startswith(("thread ", ".NET"))} == {
        "holder", "waiter", "a name that is longer than the system keeps", "größer als üblich"}
    if runtime >= 8:
        assert [row["holder_thread"] for row in rows("locks") if row["method"] == "Ids.Wait"] == ["holder"]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_no_type_is_loaded_on_a_thread_that_the_runtime_does_not_know(runtime):
    with running(["--locks"], program("Ids", "impostor", runtime=runtime)) as run:
        run.until_waiting()
        eventually(lambda: any(row["workers"] for row in view("threadpool")["rows"]) or run.tool.poll() is not None)
        run.go_on()
        assert run.finish() == 0
    assert {row["queued"] for row in rows("threadpool")} == {0}


def test_a_dynamic_method_keeps_the_start_of_a_long_name():
    record(["--calls"], program("Ids", "long"))
    assert [row for row in rows("methods", "--untraced") if "Longxxxx" in row["method"]]


@pytest.mark.parametrize("runtime", [8, 10, pytest.param(9, marks=everything)])
def test_tracing_begins_safely_while_metadata_is_read_and_code_tiers_up(runtime):
    flags = ["--counts", "--include", "System.Private.Xml.dll"]
    assert record(flags, program("Signatures", runtime=runtime)).stdout == "ready\n"
    for _ in range(3):
        with service(runtime=runtime, name="Signatures") as target, target.attached(*flags):
            assert target.ask("") == "a_x0020_b"
        # Its caller tiers up just as the tool attaches, and would inline it.
        assert len([row for row in rows("calls") if row["method"] == "System.Xml.XmlConvert.EncodeName"]) == 2


def differing(way, command):
    script = 'AGENT=$CORECLR_PROFILER_PATH CORECLR_PROFILER_PATH=$0 exec "$@"'
    return ["env", f"DIFFERENCE={way}", "sh", "-c", script, compile_c("unlike_dotnet", "-shared", "-fPIC"), *command]


def owns_up(name, text, *flags):
    answer = view(name, *flags)
    assert not answer["complete"] and text in str(answer["warnings"])
    return answer["rows"]


def test_a_walk_that_is_refused_is_not_an_empty_stack():
    record(["--exceptions"], differing("walk", program("Waits", "exceptions")))
    assert {row["thrown_in"] for row in rows("exceptions")} == {"(callers not found)"}


@pytest.mark.parametrize("way", ["string", "type"])
def test_values_are_off_where_the_heads_of_objects_differ(way):
    record(["--values"], differing(way, program("Waits", "exceptions")))
    trace = owns_up("trace", OTHER_LAYOUT, "--limit", "0")
    assert {name for row in trace for name in row["args"]} == {"$unread"}


@everything
def test_the_fields_of_a_class_whose_size_differs_are_not_read():
    record(["--values"], differing("class", program("Ids", "parcel")))
    (call,) = (row for row in view("trace")["rows"] if row["method"] == "Ids.Send")
    assert call["args"] == {"parcel": {"$type": "Parcel", "$unread": "type"}, "copies": 2}


def is_starved_with_no_queue():
    answer = view("threadpool")
    return "work queues could not be read" in str(answer["warnings"]) and any(
        row["blocked"] == 4 for row in answer["rows"])


@pytest.mark.parametrize("way", [pytest.param("string", marks=everything), "type"])
def test_what_reads_objects_is_off_where_their_heads_differ(way):
    with running(["--dispose", "--locks"], differing(way, program("Waits", "starve"))) as run:
        run.until_waiting()
        eventually(is_starved_with_no_queue)
        field = clrsight("ctl", run.program, "static", "Waits.ledger")
        assert field.returncode and OTHER_LAYOUT in field.stderr
        run.go_on()
        assert run.finish() == 0
    assert not owns_up("dispose", OTHER_LAYOUT)
    assert {row["queued"] for row in view("threadpool")["rows"] if row["blocked"] == 4} == {None}


@pytest.mark.parametrize("way, cause", [
    pytest.param("size", OTHER_LAYOUT, marks=everything), ("array", OTHER_LAYOUT),
    ("roots", "reported its roots in a form that is not known")], ids=["size", "array", "roots"])
def test_a_snapshot_fails_with_the_cause(way, cause):
    with running([], differing(way, program("Moves", "wait"))) as run:
        run.until_waiting()
        done = clrsight("ctl", run.program, "snapshot")
        assert done.returncode and cause in done.stderr
        run.go_on()
        assert run.finish() == 0


@everything
@pytest.mark.parametrize("way, runtime", [("tables", 10), ("statics", 8)])
def test_a_snapshot_says_that_it_lacks_names(way, runtime):
    record(["--heap=exit"], differing(way, program("Moves", runtime=runtime)))
    assert owns_up("heap types", "static")


@everything
@pytest.mark.parametrize("way, env, follows", [
    ("none", {}, True), ("moves", {}, False), ("none", {"CLRSIGHT_MAX_RUNTIME": "9"}, False)])
def test_ages_are_not_followed_by_what_is_unchecked(way, env, follows):
    settings = [f"{name}={value}" for name, value in env.items()]
    with running(["--heap=manual"], ["env", *settings, *differing(way, program("Ids", "compact"))]) as run:
        for _ in range(2):
            run.until_waiting()
            assert clrsight("ctl", run.program, "snapshot").returncode == 0
            run.go_on()
        assert run.finish() == 0
    first, second = summaries()
    assert second.ages_since == (first if follows else second).stream


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_allocation_events_of_another_form_are_owned_up_to(runtime):
    record(["--alloc"], differing("allocation", program("Burn", "collect=100", runtime=runtime)))
    assert not owns_up("alloc", "in a form that is not known")


def with_other_names(*names):
    """A runtime that spells these private names otherwise."""
    original = host(9).parent
    for file in filter(Path.is_file, original.rglob("*")):
        copy = Path("runtime") / file.relative_to(original)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.name not in ("dotnet", "System.Private.CoreLib.dll", "libcoreclr.so"):
            copy.hardlink_to(file) if file.stat().st_dev == copy.parent.stat().st_dev else copy.symlink_to(file)
            continue
        content = file.read_bytes()
        for name in names if file.suffix else []:
            assert name.encode() + b"\0" in content or file.suffix == ".so"
            content = content.replace(name.encode() + b"\0", name[:-1].encode() + b"Q\0")
        copy.write_bytes(content)
        copy.chmod(0o755)
    return Path("runtime/dotnet").resolve()


@everything
def test_a_message_that_is_not_found_is_owned_up_to():
    record(["--exceptions", "--values"], [with_other_names("_message"), *program("Waits", "exceptions")[1:]])
    owns_up("trace", "exceptions have no messages", "--limit", "0")
    answer = view("exceptions")
    assert not answer["complete"] and "exceptions have no messages" in str(answer["warnings"])
    assert sum(row["count"] for row in answer["rows"]) > 1000 and not any(row["message"] for row in answer["rows"])


@everything
@pytest.mark.parametrize("name", ["workItems", "PaddedHeadAndTail", "m_tailIndex"])
def test_queues_that_are_not_found_are_owned_up_to(name):
    with running(["--locks"], [with_other_names(name), *program("Waits", "starve")[1:]]) as run:
        run.until_waiting()
        eventually(is_starved_with_no_queue)
        run.go_on()
        assert run.finish() == 0
    answer = view("threadpool")
    assert not answer["complete"] and {row["queued"] for row in answer["rows"] if row["blocked"] == 4} == {None}


@everything
def test_contexts_that_cannot_be_watched_are_owned_up_to():
    record([], [with_other_names("InternalAlloc"), *program("Moves")[1:]])
    assert owns_up("events", "load contexts could not be watched")
