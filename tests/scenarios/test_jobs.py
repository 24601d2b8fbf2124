"""The examples of docs/jobs: each is recorded as its page says, and its figures are right, on each runtime."""
import os
import re
import signal
import subprocess

import pytest
from driver import RUNTIMES, clrsight, eventually, record, rows, running, view
from findings import findings, largest
from manual import text_of
from toolchain import ROOT, compile_program, host

JOBS = {"leak": "Sessions", "native-memory": "Gallery", "values": "Coupons", "startup": "Billing",
        "starvation": "Gateway"}


def source(job):
    return ROOT / f"examples/{job}/{JOBS[job]}.cs"


def example(job, *arguments, runtime=10):
    return [host(runtime), compile_program(source(job)), *arguments]


def flags_of(job):
    return re.search(r"clrsight run (.*) -o ", text_of(f"docs/jobs/{job}.md"))[1].split()


def place(job, text):
    """The first line that has the text, as the report and the page name it."""
    lines = source(job).read_text().splitlines()
    name = f"{source(job).name}:{next(number for number, line in enumerate(lines, 1) if text in line)}"
    assert name in text_of(f"docs/jobs/{job}.md")
    return name


def numbers(text):
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text)]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_leak_is_named_even_after_a_kill(runtime, monkeypatch):
    monkeypatch.setenv("DOTNET_GCHeapHardLimit", "0x20000000")
    with running(flags_of("leak"), example("leak", 600, runtime=runtime)) as run:
        eventually(lambda: clrsight("heap", "snapshots", "out.clrs", "--format=jsonl").stdout.count("\n") >= 5, 120)
        os.kill(view("info")["rows"][0]["pid"], signal.SIGKILL)
        run.finish()
    found = findings()
    [leak] = [finding for finding in found if finding["kind"] == "leak"]
    assert re.fullmatch(r"Portal.Session leaks .*/min, held by Portal.SessionCache.byId.", leak["summary"])
    assert f"Allocated in Portal.Login.SignIn ({place('leak', 'new Session(')})" in leak["evidence"]
    assert "none was freed" in leak["evidence"] and "the limit of 537 MB" in leak["evidence"]
    assert numbers(leak["evidence"])[0] == view("heap leaks")["rows"][0]["growth_count"]
    assert leak == found[0] and not view("report")["complete"]
    assert re.search(r"snapshots paused the program .* it is incomplete", clrsight("report", "out.clrs").stdout)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_native_memory_adds_up_to_the_kernels_figure(runtime):
    record(flags_of("native-memory"), example("native-memory", runtime=runtime))
    finding = largest("native_memory", findings())
    whole, *parts = numbers(re.search(r"Resident .*? unexplained \d+", finding["evidence"])[0])
    assert whole == sum(parts) == round(sum(row["resident_bytes"] for row in rows("memory")) / 1e6)
    assert 190 <= int(re.search(r"freed but kept (\d+)", finding["evidence"])[1]) <= 210
    assert "MALLOC_TRIM_THRESHOLD_" in finding["evidence"]
    caller = f"Gallery.Thumbnail.Decode ({place('native-memory', 'AllocHGlobal(ThumbnailBytes)')})"
    assert f"Largest native caller: {caller}, which holds 16.0 MB in 2,000 blocks" in finding["evidence"]


def test_the_advice_on_native_memory_works():
    record(flags_of("native-memory"), example("native-memory", "trim"))
    assert largest("native_memory", findings())["summary"].startswith("16.0 MB of native memory")


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_value_is_followed_across_awaits(runtime):
    record(flags_of("values"), example("values", runtime=runtime))
    answer = clrsight("trace", "out.clrs", "--value", "SAVE10").stdout
    assert re.search(r'Checkout.Apply\(code: "SAVE10", total: 259\) = 259.*\n'
                     r'.*PercentOff\(code: "SAVE10"\) throws .*KeyNotFoundException: no such coupon '
                     r'\[goes no further than Store.Checkout.Apply\].*\n'
                     r'.*Coupons.Find\(code: "SAVE10"\) = null', answer), answer
    calls = sum(row["calls"] for row in rows("calls"))
    assert answer.endswith(f"\nSearched {calls:,} calls of Coupons.dll; none was lost\n") and "WELCOME" not in answer
    assert place("values", "await Coupons.PercentOff") in clrsight("exceptions", "out.clrs").stdout
    os.truncate("out.clrs", os.path.getsize("out.clrs") - 10)
    assert "none was lost" not in clrsight("trace", "out.clrs", "--value", "SAVE10").stdout


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_start_is_split_into_phases(runtime):
    record(flags_of("startup"), example("startup", runtime=runtime))
    finding = largest("startup", findings())
    whole, *phases = numbers(re.sub(r"\(.*?\)", "", finding["summary"]))
    assert finding["summary"].startswith("Ready after") and whole == sum(phases)
    assert whole == sum(row["duration_ns"] for row in view("startup")["rows"]) // 1000000
    assert f"Longest wait: Billing.Secrets.Load ({place('startup', 'Sleep(640)')})" in finding["evidence"]
    assert "Slowest static constructor: Billing.TaxTable..cctor" in finding["evidence"]
    if runtime > 8:  # on .NET 8 the static constructor is so slow that the JIT may be too small a part to name
        assert "Billing.dll lacks ReadyToRun code" in finding["evidence"]


@pytest.mark.everything
def test_a_start_that_is_short_of_cpu_still_names_its_methods():
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    rivals = [subprocess.Popen([*one_core, "sh", "-c", "while :; do :; done"]) for _ in range(3)]
    try:
        record(flags_of("startup"), [*one_core, *example("startup")])
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    ns = {(row["phase"], row["name"]): row["duration_ns"] for row in view("startup")["rows"]}
    assert ns["static_constructor", "Billing.TaxTable..cctor"] > ns.get(("program", "(other)"), 0)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_stall_is_explained_by_the_copy_that_was_saved(runtime):
    record(flags_of("starvation"), example("starvation", runtime=runtime), env={"DOTNET_PROCESSOR_COUNT": "2"})
    finding = findings(file="out-starvation-1.clrs")[0]
    assert finding["kind"] == "starvation" and "Await that task instead" in finding["evidence"]
    assert f" at Gateway.TokenCache.Header ({place('starvation', '.Result')})" in finding["evidence"]
    assert re.search(r"workers were blocked, mostly in (Task.Result|a wait for a task)", finding["evidence"])
    readings = view("threadpool", *finding["command"].split()[3:], file="out-starvation-1.clrs")["rows"]
    assert numbers(finding["summary"])[-1] == max(row["queued"] or 0 for row in readings) > 100
