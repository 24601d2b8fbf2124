import csv
import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from driver import RUNTIMES, clrsight, eventually, line_of, on_terminal, program, record, rows, running, view
from findings import findings, largest, paste
from made_up_recording import Recording
from toolchain import ROOT, environment

EVERY_PROBE = ["--cpu", "--wall", "--alloc", "--exceptions", "--locks", "--dispose", "--native", "--heap=every:400ms"]
OLD = ROOT / "tests/recordings/v1-probes.clrs"


def ailments(*names, runtime=10):
    return program("Ailments", *names, runtime=runtime)


def place(finding):
    return finding["method"], Path(finding["file"]).name, finding["line"]


def at(method, comment):
    return f"Sick.{method}", "Ailments.cs", line_of("Ailments", f"// {comment}")


def text(*flags, file="out.clrs"):
    done = clrsight("report", file, *flags)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", ["Hello", "Brief", "Few"])
def test_a_healthy_program_has_no_findings(name, runtime):
    done = clrsight("run", "-o", "out.clrs", "--", *ailments(name, runtime=runtime))
    assert findings() == [] and "clrsight: no findings in what these probes show" in done.stderr


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_steady_service_has_none_under_every_probe(runtime):
    record(EVERY_PROBE, ailments("Service", runtime=runtime))
    assert findings() == [] and "Not looked for" not in text()
    assert re.findall(r"^\$ clrsight (.*?) out.clrs", text(), re.MULTILINE) == [
        "info", "cpu", "wall", "alloc", "gc", "exceptions", "locks", "threadpool", "heap types", "memory", "native",
        "dispose"]


def test_what_was_not_looked_for_is_said():
    record(["--events"], ailments("Storm"))
    answer = view("report")
    assert answer["rows"] == [] and "not looked for: exception storms (record with --exceptions)" in answer["warnings"]
    assert text().startswith("No findings in what could be looked for.\n\nLooked for: GC pauses.\nNot looked for:\n")


def test_a_paused_recording_is_no_clean_bill():
    record([*EVERY_PROBE, "--paused"], ailments("Storm"))
    assert text().startswith("No findings in what") and re.search(r"^warning: .*paused", text(), re.MULTILINE)


def test_lost_data_is_no_clean_bill():
    record([], ailments("Few"))
    os.truncate("out.clrs", os.path.getsize("out.clrs") - 10)
    assert not view("report")["complete"]
    assert text().startswith("No findings in what is there, but the recording is incomplete.")
    assert "cut short" in text() and "nothing was lost" not in text()


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_exception_storm(runtime):
    done = clrsight("run", "--exceptions", "-o", "out.clrs", "--", *ailments("Storm", runtime=runtime))
    [storm] = findings()
    assert storm["summary"].startswith("5,000 exceptions") and place(storm) == at("Refuse", "refuse")
    assert "caught in Sick.Refuse" in storm["evidence"] and f"clrsight: 1. {storm['summary']}\n" in done.stderr
    assert text().startswith(f"1. {storm['summary']}\n") and f"   More: {storm['command']}\n" in text()
    assert findings("--to", "1ms") == [] and findings("--thread", "1")[0]["command"].endswith(" --thread 1")


@pytest.mark.everything
def test_a_burst_is_not_averaged_away():
    record(["--exceptions"], ailments("Burst"))
    [storm] = findings()
    assert re.search(r"--from 2\d{4}ms", storm["command"]) and storm["method"] == "Sick.Refuse"


def test_a_crash_with_a_message_that_stays_text():
    record(["--exceptions"], ailments("Crash"), code=134)
    [crash] = findings()
    assert crash["kind"] == "crash" and place(crash) == at("Crash", "crash") and "no\x1b[2Jconfig" in crash["evidence"]
    seen, code = on_terminal("report", "out.clrs")
    assert code == 0 and "no\\u001b[2Jconfig" in seen and "\x1b[2J" not in seen


def test_a_crash_is_placed_where_it_arose_and_not_at_an_await():
    record(["--exceptions"], ailments("CrashInTask"), code=134)
    assert place(largest("crash", findings())) == at("Crash", "crash")


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_hot_path(runtime):
    record(["--cpu"], ailments("Spin", runtime=runtime))
    [hot] = findings()
    assert hot["kind"] == "hot_path" and place(hot) == at("Crunch", "crunch")
    assert "Sick.Main > Sick.Spin > Sick.Crunch" in hot["evidence"] and "Sick.Crunch" in hot["more"]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_heavy_allocation_comes_before_the_heat_that_it_causes(runtime):
    record([], ailments("Churn", runtime=runtime))
    first = findings()[0]
    assert first["kind"] in ("allocation", "gc") and place(first) == at("Churn", "churn")
    assert "System.Byte[]" in first["evidence"]


def test_a_hot_subtree():
    record(["--cpu"], ailments("Spread"))
    # Spread calls little else, so a few stray samples decide between the two.
    assert largest("hot_path", findings())["summary"].startswith(
        ("Sick.Render, with all that it calls,", "Sick.Spread, with all that it calls,"))


def test_a_hot_method_by_its_calls_but_not_one_that_sleeps():
    record(["--counts"], ailments("Chatter", "Contend"))
    [hot] = findings()
    calls = next(row["calls"] for row in rows("calls") if row["method"] == "Sick.Nibble")
    assert hot["method"] == "Sick.Nibble" and f"in {calls:,} calls" in hot["summary"]


def test_collections_that_the_program_asks_for():
    record(["--events"], ailments("Collect"))
    [pauses] = findings()
    assert pauses["kind"] == "gc" and "GC.Collect" in pauses["evidence"]
    assert f"{len(rows('gc'))} collections" in pauses["evidence"]


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("probe", ["--locks", "--wall"])
def test_contention_and_blocking(probe, runtime):
    record([probe], ailments("Contend", "Block", runtime=runtime))
    found = findings()
    assert place(largest("contention", found)) == at("Book", "book")
    assert place(largest("blocking", found)) == at("Fetch", "fetch")
    assert "Task.Result" in largest("blocking", found)["evidence"] and len(found) == 2


@pytest.mark.everything
def test_a_reader_writer_lock_has_no_events_and_is_still_found():
    record(["--locks", "--wall"], ailments("Write"))
    assert largest("contention", findings())["method"].startswith("Sick.Write")


@pytest.mark.everything
def test_threads_and_timers_that_pile_up():
    record(["--events", "--heap=every:400ms"], ailments("Stray"))
    types = [finding["summary"].split()[0] for finding in findings() if finding["kind"] == "leak"]
    assert "System.Threading.Thread" in types and any("Timer" in name for name in types)


def test_a_deadlock():
    record(["--locks"], ailments("Deadlock"))
    assert "2 threads still waited" in largest("contention", findings())["evidence"]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_what_was_not_disposed_or_closed_or_freed(runtime):
    command = ailments("Forget", "Hoard", "Malloc", runtime=runtime)
    done = clrsight("run", "--dispose", "--native", "-o", "out.clrs", "--", *command)
    found = findings()
    assert [(finding["kind"], finding["summary"].split()[0], place(finding)) for finding in found] == [
        ("native_memory", "20.0", at("Malloc", "malloc")), ("descriptors", "150", at("Hoard", "hoard")),
        ("undisposed", "150", at("Hoard", "hoard")), ("undisposed", "7", at("Drop", "drop")),
        ("undisposed", "3", at("Drop", "open"))]
    assert "the largest 3 of 5 findings" in done.stderr and "Receipt" not in done.stderr


def test_growth_is_seen_without_snapshots():
    record(["--alloc"], ailments("Grow"))
    assert place(largest("heap_growth", findings())) == at("Grow", "grow")
    assert any(warning.startswith("not looked for: leaks") for warning in view("report")["warnings"])


@pytest.mark.everything
def test_a_leak_of_a_generic_type():
    record(["--heap=every:400ms"], ailments("Grow"))
    leak = largest("leak", findings())
    assert leak["command"].endswith("--type 'Entry<System.Int32[]>'") and "Sick.kept" in leak["more"]


def test_native_growth_is_seen_without_snapshots():
    def has_grown():
        samples = clrsight("memory", "out.clrs", "--over-time", "--format", "jsonl").stdout.splitlines()
        sizes = [json.loads(sample)["malloc_bytes"] for sample in samples]
        return len(sizes) >= 4 and sizes[-1] - sizes[0] > 22_000_000

    with running(["--alloc"], ailments("Seep")) as run:
        eventually(has_grown, 60)
        Path("enough").touch()
        assert run.finish() == 0
    growth = largest("native_memory", findings())
    assert "malloc grew steadily" in growth["evidence"]
    large = sum(row["resident_bytes"] for row in rows("memory") if row["path"].startswith("malloc/")) > 40_000_000
    assert large or "keeps growing" in growth["summary"], "a large amount is the greater news"


@pytest.mark.everything
def test_a_heap_that_is_mostly_free():
    record(["--events", "--heap=exit"], ailments("Release"))
    assert re.search(r"GC slack 40\d", largest("gc_slack", findings())["evidence"])


def test_waste():
    record(["--events", "--heap=exit"], ailments("Repeat", "Subscribe"))
    assert any("only event handlers" in waste["summary"] and "Receipt" in waste["evidence"] for waste in findings())
    assert re.match(r"40\.\d MB of the heap is in duplicate strings", largest("waste", findings())["summary"])


def test_each_process_is_judged_alone():
    script = '"$@" Hello; "$@" Storm'
    record(["--exceptions"], ["sh", "-c", script, "sh", *ailments()])
    quiet, loud = (process["pid"] for process in rows("info"))
    [storm] = findings()
    assert storm["pid"] == loud and storm["command"].endswith(f"--process {loud}")
    assert findings("--process", quiet) == [] and f"(pid {loud})" in text()


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize("name", ["a b'c\"$(touch made)`touch made`;*!.clrs", "-x", "=ls", "new\nline\x1b[2J'\\.clrs"])
def test_commands_can_be_pasted_whatever_the_file_is_called(name, shell):
    shutil.copy(OLD, name)
    done = clrsight("report", "--", name)
    commands = re.findall(r"^(?:   More: |\$ )(.*)$", done.stdout, re.MULTILINE)
    assert len(commands) > 12 and "\x1b" not in done.stdout
    paste(" && ".join(commands), shell)
    assert os.listdir() == [name]


def test_formats_limits_and_wrong_usage():
    found = findings(file=OLD)
    table = clrsight("report", OLD, "--format", "csv")
    assert [row["summary"] for row in csv.DictReader(io.StringIO(table.stdout))] == [f["summary"] for f in found]
    assert "not looked for: leaks" in table.stderr and len(findings("--limit", 1, file=OLD)) == 1 < len(found)
    assert len(text("--limit", 0, file=OLD)) > len(text(file=OLD)) > len(text("--limit", 1, file=OLD))
    assert b"More: clrsight locks FILE\n" in clrsight("report", "-", input=OLD.read_bytes(), text=False).stdout
    for words, code in [([], 2), ([OLD, OLD], 2), (["missing.clrs"], 3), ([OLD, "--process", "none"], 3),
                        ([OLD, "--html", "page.html", "--from", "1s"], 2), ([OLD, "--html", "other.clrs"], 2)]:
        assert clrsight("report", *words).returncode == code, words
    assert clrsight("report", OLD, "--html", "page.html").returncode == 0 and os.listdir() == ["page.html"]
    assert 'data-question="report"' in Path("page.html").read_text()


def test_attach_ends_with_findings_unless_quiet():
    with subprocess.Popen(list(map(str, ailments("Storms"))), env=environment(), stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            words = ["attach", target.pid, "--exceptions", "--duration", "1s", "-o", "out.clrs"]
            assert eventually(lambda: "exceptions were thrown" in clrsight(*words).stderr)
            assert clrsight(*words, "-q").stderr == ""
        finally:
            target.kill()


def test_a_pipe_is_not_read_again():
    done = clrsight("run", "-o", "/dev/null", "--", *ailments("Hello"))
    assert done.returncode == 0 and "findings" not in done.stderr


def test_run_says_what_it_had_no_time_for():
    done = clrsight("run", "--events", "--heap=exit", "-o", "out.clrs", "--", *ailments("Multitude"))
    assert "to save time, this did not look for: waste in the heap, memory outside the heap" in done.stderr
    assert "Looked for: waste in the heap, memory outside the heap" in text("--limit", 1)


def test_processes_that_share_an_id_each_get_their_own_findings():
    file = Recording()
    for throws in (300, 500):
        file.begin(methods=20, stacks=20, pid=7)
        file.activity([(1, 1, 1)] * throws)
        file.end()
    Path("out.clrs").write_bytes(file.close())
    storms = [row["summary"] for row in rows("report") if row["kind"] == "exceptions"]
    assert sorted(summary.split()[0] for summary in storms) == ["300", "500"]
