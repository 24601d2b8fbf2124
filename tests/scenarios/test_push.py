"""`push` of a running process and of a file, to a stand-in for Pyroscope."""
import signal
import socket
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from driver import RUNTIMES, clrsight, eventually, program, record, rows, view
from processes import Service, copy_program, read_line, service, started
from pushes import KEPT, push, pushing, spooled
from pyroscope import HANG, pyroscope
from test_export import pprof
from toolchain import ROOT, TOOL

everything = pytest.mark.everything


def read_by_pprof(server, sample_type, *flags):
    names = [f"{sample_type}-{number}.pb.gz" for number in range(len(server.of(sample_type)))]
    for name, profile in zip(names, server.of(sample_type)):
        Path(name).write_bytes(profile.body)
    return pprof(names[0], f"-sample_index={sample_type}", *flags, *names[1:])


def keep_throwing(target, server, sample_type, intervals):
    """Right through the cuts, until that many intervals have come."""
    thrown = 0
    while len(server.of(sample_type)) < intervals:
        target.ask("trickle 50")
        thrown += 50
        assert thrown < 100_000
    return thrown


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_intervals_of_a_process_add_up(runtime):
    with pyroscope() as server, service(name="Pushed", runtime=runtime) as target:
        with pushing(target.pid, server.url, "--label", "version=1.4"):
            target.ask("hold")
            thrown = keep_throwing(target, server, "delay", 2)
            waited_ns = int(target.ask("release"))
            target.ask("burn 500"), target.ask("allocate 200"), target.ask("odd")
        assert target.ask("throw 1") == "done"
    expected = {"SoldOut": thrown, "Größe<System.Int32[,]>": 1}
    assert server.totals("exceptions") == expected == +read_by_pprof(server, "exceptions")[0]
    till = "Till" if runtime < 11 else "(monitor)"
    assert server.totals("contentions", "Pushed.Queue") == {till: 1}
    waits = [(profile, values[1]) for profile in sorted(server.of("delay"), key=lambda profile: profile.start_ns)
             for frames, values in profile.samples if frames[0] == till]
    assert all(ns == pytest.approx(profile.end_ns - profile.start_ns, abs=10) for profile, ns in waits[1:-1])
    assert len(waits) >= 3 and sum(ns for _, ns in waits) < 1.01 * waited_ns
    assert 250e6 < read_by_pprof(server, "cpu", "-unit=ns")[1]["Pushed.Burn"] < 700e6
    assert 160e6 < server.totals("alloc_space", "Pushed.Allocate").total() < 240e6
    maps = sorted(server.of("inuse_space"), key=lambda tree: tree.start_ns)
    assert all(abs(later.start_ns - earlier.end_ns) < 1e6 for earlier, later in zip(maps, maps[1:]))
    assert all({"managed", "stacks"} <= {frames[-1] for frames, _ in tree.samples} for tree in maps)
    assert {name for profile in server.profiles for name in profile.types} == {
        "samples:count:cpu:nanoseconds", "cpu:nanoseconds:cpu:nanoseconds", "alloc_objects:count:space:bytes",
        "alloc_space:bytes:space:bytes", "exceptions:count:exceptions:count", "contentions:count:contentions:count",
        "delay:nanoseconds:contentions:count", "inuse_space:bytes:space:bytes"}
    assert all(profile.labels == {"service_name": "Pushed", "version": "1.4", "host": socket.gethostname()}
               for profile in server.of("exceptions"))
    assert not spooled()


@everything
def test_a_new_capture_takes_over_with_no_gap():
    with pyroscope() as server, service(name="Pushed") as target:
        with pushing(target.pid, server.url, "--max-names", "1") as tool:
            thrown = keep_throwing(target, server, "exceptions", 8)
            descriptors = Path(f"/proc/{tool.pid}/fd")
            eventually(lambda: len(list(descriptors.iterdir())) <= 9)  # one capture's, between two cuts
        assert target.ctl("status") == "idle\n"
    assert server.totals("exceptions", "Pushed.Sell") == {"SoldOut": thrown} and "gap" not in tool.said


@everything
def test_with_no_room_for_a_second_capture_the_gap_is_a_loss():
    with pyroscope() as server, service(name="Pushed") as target, ExitStack() as others:
        for number in range(3):
            others.enter_context(target.attached("--events", file=f"{number}.clrs"))
        with pushing(target.pid, server.url, "--max-names", "1", code=3) as tool:
            eventually(lambda: server.totals("lost_profiles")["the recording had to start anew"], 120)
    assert "has a gap" in tool.said


@everything
def test_a_flood_ends_an_interval_early_and_loses_nothing():
    with pyroscope() as server, service(name="Pushed") as target:
        with pushing(target.pid, server.url, "--interval", "1h", "--exceptions"):
            target.ask("throw 250000")
            eventually(lambda: server.profiles, 120)
    assert server.totals("exceptions") == {"SoldOut": 250000}


@pytest.mark.parametrize("killed", [False, pytest.param(True, marks=everything)])
def test_the_last_part_is_sent_when_the_program_ends(killed):
    with pyroscope() as server, started(program("Pushed")) as process:
        target = Service(process)
        with pushing(target.pid, server.url, "--interval", "1h", "--exceptions") as tool:
            target.ask("throw 123")
            process.kill() if killed else process.stdin.close()
            tool.wait(120)
    (profile,) = server.profiles
    assert server.totals("exceptions") == {"SoldOut": 123}
    assert ("clrsight_incomplete" in profile.labels) == ("cut short" in tool.said) == killed


@everything
def test_wait_and_duration():
    name = f"Awaited{time.monotonic_ns()}"
    with pyroscope() as server, started([TOOL, "push", name, "--wait", "--duration", "1200ms",
                                         "--interval", "1s", "--url",
                                         server.url, "--spool", "spool", "--patience", "120s"]) as tool:
        with started(copy_program("Pushed", name)) as process:
            target = Service(process)
            assert tool.wait(120) == 0 and target.ask("throw 1") == "done"
    assert sum(tree.end_ns - tree.start_ns for tree in server.of("inuse_space")) > 1.19e9
    assert {profile.name for profile in server.profiles} == {name}


@everything
def test_a_server_that_hangs_holds_up_nothing():
    with pyroscope() as server, service(name="Pushed") as target:
        server.answer = lambda profile: 200 if server.profiles else HANG
        with pushing(target.pid, server.url, "--memory", "--exceptions", code=3):
            eventually(lambda: server.profiles)
            target.ask("throw 2000")
            eventually(lambda: len(spooled()) > 3)
        said = push(server.url, "--patience", "120s", code=3)
    assert server.totals("exceptions") == {"SoldOut": 2000}
    assert "it may have arrived" in said
    assert len(set(profile.body for profile in server.profiles)) == len(server.profiles)


@everything
def test_a_killed_push_leaves_the_program_alone_and_its_spool_to_the_next():
    with pyroscope(up=False) as server, service(name="Pushed") as target:
        with pushing(target.pid, server.url, "--exceptions", code=-signal.SIGKILL) as tool:
            target.ask("throw 1")
            assert "Connection refused" in read_line(tool.stderr)
            tool.kill()
            tool.wait()
        eventually(lambda: target.ctl("status") == "idle\n")
        assert len(spooled()) == 1
        for mark in spooled("begun"):  # in the moment of a try, which is another test's matter
            mark.unlink()
        server.start()
        with pushing(target.pid, server.url, "--exceptions"):
            target.ask("throw 20")
    assert server.totals("exceptions") == {"SoldOut": 21} and not spooled()


def test_a_file_is_cut_into_intervals_that_add_up():
    with pyroscope() as server:
        push(server.url, KEPT, "--interval", "1s")
    for sample_type, name, column in (("cpu", "cpu", "self_ns"), ("alloc_space", "alloc", "bytes"),
                                      ("exceptions", "exceptions", "count"), ("delay", "locks", "wait_ns"),
                                      ("contentions", "locks", "count")):
        assert server.totals(sample_type).total() == sum(row[column] for row in view(name, file=KEPT)["rows"]) > 0


@everything
def test_a_long_file_and_a_wait_that_spans_its_intervals():
    with service(TOOL, "run", "-q", "-o", "out.clrs", "--locks", "--exceptions", name="Pushed") as target:
        target.ask("hold"), target.ask("trickle 1200"), target.ask("release")
    with pyroscope() as server:
        push(server.url, "out.clrs", "--interval", "1s")
    (wait,) = [row for row in rows("locks") if row["type"] == "Till"]
    assert (server.totals("delay")["Till"], server.totals("contentions")["Till"]) == (wait["wait_ns"], 1)
    assert server.totals("exceptions") == {"SoldOut": 1200} and len(server.of("exceptions")) >= 3


@everything
def test_many_stacks_go_in_several_profiles():
    with service(TOOL, "run", "-q", "-o", "out.clrs", "--exceptions", name="Pushed") as target:
        target.ask("fan 14")
    with pyroscope() as server:
        push(server.url, "out.clrs", "--interval", "1h")
    assert server.totals("exceptions") == {"SoldOut": 2**14} and len(server.profiles) == 2


def test_awkward_labels_stay_data():
    labels = {"note": "a&b=c?d#e%20+f 'g\"\\{h", "place": "Zürich 東京"}
    with pyroscope() as server:
        push(f"http://127.0.0.1:{server.port}/under/", KEPT, "--backend", "pyroscope", "--label", "service=my shöp{",
             *(f"--label={key}={value}" for key, value in labels.items()))
    assert all(path.startswith("/under/ingest?") for path, _ in server.requests)
    assert server.profiles and all(profile.name == "my_sh__p_" and profile.labels["service_name"] == "my shöp{"
                                   and labels.items() <= profile.labels.items() for profile in server.profiles)


@everything
def test_a_default_label_that_pyroscope_cannot_take_is_mended():
    record(["--cpu"], copy_program("Pushed", "a,b}c"), input="burn 200\n")
    with pyroscope() as server:
        push(server.url, "out.clrs")
    assert {profile.labels["service_name"] for profile in server.profiles} == {"a_b_c"}


@pytest.mark.parametrize("words, code, said", [
    ([KEPT, "--label", "a"], 2, "has no value"), ([KEPT, "--label", "a="], 2, "empty"),
    ([KEPT, "--label", "1a=b"], 2, "cannot be a label's key"), ([KEPT, "--label", "__name__=b"], 2, "key"),
    ([KEPT, "--label", "a=b\nc"], 2, "not plain text"), ([KEPT, "--label", "a=" + "x" * 257], 2, "too long"),
    ([KEPT, "--label", "a=1", "--label", "a=2"], 2, "twice"), ([KEPT, "--label", "a=b,c=d"], 2, "no comma"),
    ([KEPT, *(f"--label=k{number}=v" for number in range(18))], 2, "more than 20"),
    ([KEPT, "--interval", "10ms"], 2, "1s to 1h"), ([KEPT, "--max-spool", "1kB"], 2, "too small"),
    ([KEPT, "--cpu"], 2, "running process"), ([KEPT, KEPT], 2, "one recording"),
    ([KEPT, "--backend", "x"], 2, "pyroscope"),
    (["no-such-process", "--alloc=all"], 2, "launch only"), (["no-such-process"], 3, "no .NET process"),
    (["missing.clrs"], 3, "cannot open"), ([ROOT / "tests/recordings/v1-counts.clrs"], 3, "no profile to send")])
def test_refusals(words, code, said):
    with pyroscope(up=False) as server:
        assert said in push(server.url, *words, code=code) and not spooled()


def test_a_server_must_be_named():
    done = clrsight("push", KEPT)
    assert done.returncode == 2 and "--url" in done.stderr
