"""Time that was not recorded is never taken for time in which nothing happened."""
import json
import re
import shlex

import pytest
from driver import clrsight, program, record, rows, running, view
from findings import findings, largest
from processes import service

THROWS = 3000


def ctl(run, *words):
    done = clrsight("ctl", run.program, *words)
    assert done.returncode == 0, done.stderr


def step(run):
    run.go_on()
    run.until_waiting()


def answer(*words):
    return json.loads(clrsight(*words, "--format=json").stdout)


@pytest.fixture(scope="module")
def paused(tmp_path_factory):
    """Marks: pause, resume, pause. It throws after each."""
    folder = tmp_path_factory.mktemp("paused")
    moves = ["wait", "throws=5", "sleep=300", "wait", f"throws={THROWS}", "wait", "throws=7"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with running(["--exceptions", "--heap=exit"], program("Flight", *moves)) as run:
            run.until_waiting()
            ctl(run, "pause")
            step(run)
            ctl(run, "resume")
            step(run)
            ctl(run, "pause")
            run.go_on()
            assert run.finish() == 0
    return folder / "out.clrs"


def test_a_span_ends_at_the_first_such_mark_after_its_start(paused):
    [thrown] = rows("exceptions", "--from=resume", "--to=pause", file=paused)
    assert thrown["count"] == THROWS


def test_a_process_goes_by_its_own_mark():
    one = shlex.join(map(str, program("Flight", "timeout", "wait", "throws=2")))
    with running(["--exceptions"], ["sh", "-c", f"{one}; {one}"]) as run:
        for _ in range(2):
            run.until_waiting()
            ctl(run, "mark", "warm")
            run.go_on()
        assert run.finish() == 0
    for process in rows("info"):
        assert [row["count"] for row in rows("exceptions", "--process", process["pid"], "--from=warm")] == [2]


def test_a_rate_leaves_out_the_pauses(paused):
    first, resume, _ = [row["time_ns"] for row in rows("events", "--kind=mark", file=paused)]
    span = ["--from", f"{first}ns"]
    storms = [largest("exceptions", findings(*part, file=paused))["summary"]
              for part in (span, ["--from", f"{resume}ns", "--to=pause"])]
    assert "for which it was recorded" in storms[0]
    with_pauses, without = [re.search(r"([\d,]+) a second", storm)[1] for storm in storms]
    assert with_pauses == without


def test_nothing_is_looked_for_or_compared_in_a_pause(paused):
    span = ["--from=pause", "--to=resume"]
    gaps = "\n".join(view("report", *span, file=paused)["warnings"])
    assert re.search(r"not looked for: .*exception storms.*paused all that time", gaps)
    changes = answer("diff", paused, paused, "--all", *span)
    assert [row["measure"] for row in changes["rows"]] == ["gc.pause"]
    assert "`exceptions` is not compared: the probes were paused all that time" in changes["warnings"]


def test_a_span_past_the_end_is_said_to_be(paused):
    for name in "exceptions", "gc", "events", "report":
        assert any("--from is past the end" in warning for warning in view(name, "--from=1h", file=paused)["warnings"])
    for words in ["sql", paused, "SELECT * FROM gc"], ["export", paused, "--format=chrome", "-o", "out.json"]:
        done = clrsight(*words, "--from=1h")
        assert done.returncode == 0 and "--from is past the end" in done.stdout + done.stderr
    done = clrsight("diff", paused, paused, "--from=1h")
    assert done.returncode == 3 and "nothing of that between --from and --to" in done.stderr


def test_snapshots_of_another_time_need_no_new_recording():
    record(["--events", "--heap=exit"], program("Flight", "first"))
    assert "not looked for: waste in the heap (too few of its snapshots are of that time)" in view(
        "report", "--to=1ms")["warnings"]


def after_eviction(flags, verb, moves, rule):
    """The rule's row, for what --keep has left; the mark of `ctl` is not in that."""
    with running(["--keep=1MB", *flags], program("Flight", "wait", *moves)) as run:
        run.until_waiting()
        ctl(run, verb)
        run.go_on()
        assert run.finish() == 0
    marks = view("events", "--kind=mark")
    assert marks["rows"] == []
    start = re.search(r"whole from ([\d.]+s) on", " ".join(marks["warnings"]))[1]
    return answer("check", "out.clrs", rule, "--from", start)["rows"][0]


def test_a_resume_whose_mark_was_evicted_still_counts():
    row = after_eviction(["--calls", "--paused"], "resume", ["rounds=5000", "last"], "calls(Flight.Last) == 1")
    assert row["result"] == "pass"


@pytest.mark.everything
def test_a_pause_whose_mark_was_evicted_passes_no_rule():
    row = after_eviction(["--exceptions"], "pause", ["gc=120000", "timeout"], "exceptions == 0")
    assert row["result"] == "unknown" and "may have been paused" in row["message"]


def test_a_rule_says_that_it_is_about_the_time_since_the_attach():
    with service() as served, served.attached("--exceptions") as tool:
        served.process.stdin.close()
        assert tool.wait(60) == 0
    [row] = answer("check", "out.clrs", "exceptions <= baseline", "--baseline", "out.clrs")["rows"]
    assert row["message"] == "0 thrown while it was recorded; baseline 0 while that was recorded"
