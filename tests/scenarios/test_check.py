"""`check`, on programs/Budget.cs, whose header has the right answers."""
import json
import os
import shutil
import stat
from xml.etree import ElementTree

import pytest
from driver import clrsight, line_of, program, record

EXACT = ["--counts=untimed", "--alloc=all", "--exceptions", "--dispose", "--heap=exit"]


def recorded(factory, flags, *arguments, runtime=10):
    folder = factory.mktemp("budget")
    record(flags, program("Budget", *arguments, runtime=runtime), cwd=folder)
    return folder / "out.clrs"


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return recorded(tmp_path_factory, EXACT)


@pytest.fixture(scope="module")
def worse(tmp_path_factory):
    return recorded(tmp_path_factory, EXACT, "worse")


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    return recorded(tmp_path_factory, ["--alloc"])


def check(file, *words, **options):
    done = clrsight("check", file, "--format", "json", *words, **options)
    assert done.stderr == ""
    answer = json.loads(done.stdout)
    results = {row["result"] for row in answer["rows"]}
    assert done.returncode == (1 if "fail" in results else 3 if "unknown" in results else 0)
    assert not (answer["complete"] and "unknown" in results)
    return answer["rows"]


def one(file, *words):
    (row,) = check(file, *words)
    return row


@pytest.mark.parametrize("measure, before, after", [
    ("heap.count(Shop.View)", 0, 3), ("heap.bytes(View)", 0, 72), ("heap.count(Shop.Cart)", 0, 0),
    ("calls(Shop.Db.Query)", 3, 5), ("calls(Db.Drop)", 0, 0), ("calls(Db.Save)", 1, 1), ("calls(Shop.Db.*)", 4, 6),
    ("alloc.count(Shop.Line[])", 10_000, 30_000), ("alloc.bytes(Line[])", 10_240_000, 30_720_000),
    ("undisposed(Connection)", 0, 2), ("exceptions(OutOfStock)", 2, 6), ("exceptions", 2, 6),
    ("exceptions(OutOfMemoryException)", 0, 0)])
def test_each_measure_is_exact(good, worse, measure, before, after):
    for file, value in (good, before), (worse, after):
        row = one(file, f"{measure} == {value}")
        assert (row["result"], row["value"], row["low"], row["high"]) == ("pass", value, value, value)
    row = one(worse, f"{measure} <= baseline", "--baseline", good)
    assert (row["result"], row["baseline"]) == ("pass" if after == before else "fail", before)


def test_comparisons_and_limits(good, worse):
    holding = ["< 6", "<= 5", "== 5", "!= 4", ">= 5", "> 4", "<= baseline + 2", "<= baseline + 67%",
               "==baseline+100%-1", "> BASELINE - 10", "<= 1_000"]
    broken = ["< 5", "<= 4", "== 4", "!= 5", ">= 6", "> 5", "<= baseline + 1", "<= baseline + 66.6%"]
    table = check(worse, "--baseline", good, *(f"calls(Db.Query) {limit}" for limit in holding + broken))
    assert [row["result"] for row in table] == ["pass"] * len(holding) + ["fail"] * len(broken)
    table = check(good, *(f"alloc.bytes(Line[]) == {size}" for size in ["10.24MB", "10240 kb", "10000KiB"]))
    assert [row["result"] for row in table] == ["pass"] * 3


def test_pauses_agree_with_the_view(good):
    pauses = [row["pause_ns"] for row in json.loads(clrsight("gc", good, "--format=json").stdout)["rows"]]
    pauses.pop()  # the snapshot's, which the program would not have had
    table = check(good, f"gc.count == {len(pauses)}", f"gc.pause.max == {max(pauses)}ns",
                  f"gc.pause.total == {sum(pauses)} ns", "gc.pause.max < 1us")
    assert [row["result"] for row in table] == ["pass", "pass", "pass", "fail"]
    assert "the GC of gen" in table[3]["evidence"]


def test_a_broken_rule_is_explained(good, worse):
    rules = ["heap.count(Shop.View) == 0", "alloc.bytes <= baseline + 5%", "calls(Shop.Db.Query) <= 3",
             "undisposed(Connection) == 0", "exceptions <= 2", "heap.count(Cart) == 0"]
    done = clrsight("check", worse, "--baseline", good, *rules)
    assert (done.returncode, done.stderr) == (1, "")
    for text in ["FAIL     heap.count(Shop.View) == 0: 3 alive", "3 held by static Shop.Theme.Changed",
                 f"allocated in Shop.Budget.Open (Budget.cs:{line_of('Budget', '// the view')})",
                 "+20.5 MB from Shop.Budget.Split (Budget.cs:",
                 "5 from Shop.Budget.Total", "Shop.Db.Query <- Shop.Budget.Total <- Shop.Budget.Main",
                 f"2 created in Shop.Budget.Connect (Budget.cs:{line_of('Budget', '// the connection')})",
                 "6 thrown from Shop.Budget.Reserve", "1 passed, 5 broken, 0 without an answer"]:
        assert text in done.stdout
    assert "Budget.Load" not in done.stdout


@pytest.mark.parametrize("rule, says", [
    ("heap.count(Shop.Crat) == 0", "Did you mean Shop.Cart?"),
    ("heap.count(NeverLoaded) == 0", "no type that was loaded"),
    ("heap.count(Shop.Control) == 0", "Shop.View, which derives"), ("heap.count(IDisposable) == 0", "no type"),
    ("exceptions(System.Exception) == 0", "Shop.OutOfStock, which derives"),
    ("alloc.bytes(NeverLoaded) == 0", "no type"), ("exceptions(OutOfStok) == 0", "Shop.OutOfStock"),
    ("undisposed(Shop.Cart) == 0", "no disposable object"), ("calls(Db.Qeury) == 0", "Did you mean Shop.Db.Query?"),
    ("calls(IStore.Put) == 0", "implement"), ("alloc.count(Box<T>) == 0", "no type"),
    ("calls(System.GC.Collect) == 0", "traced"), ("calls(Db.Query) < 9 in Cart", "has no tests")])
def test_a_name_that_is_not_there_never_passes(worse, rule, says):
    row = one(worse, rule)
    assert row["result"] == "unknown" and says in f"{row['message']} {row['evidence']}"


def test_a_probe_that_was_off_is_named(good, sampled):
    table = check(sampled, "heap.bytes < 1TB", "calls(Db.Query) < 9", "undisposed(*) < 9", "exceptions < 9")
    for row, flag in zip(table, ["--heap", "--counts", "--dispose", "--exceptions"], strict=True):
        assert row["result"] == "unknown" and flag in row["evidence"]
    row = one(good, "exceptions <= baseline", "--baseline", sampled)
    assert row["result"] == "unknown" and row["message"].startswith("the baseline: ")


def test_what_waits_for_its_finalizer_counts_only_in_the_whole_heap(good):
    rows = json.loads(clrsight("heap", "types", good, "--format=json").stdout)["rows"]
    cart, whole = check(good, "heap.count(Cart) == 0", f"heap.count == {sum(row['count'] for row in rows)}")
    assert cart["result"] == whole["result"] == "pass" and "waiting for finalizers" in cart["message"]


def test_a_time_that_was_not_recorded_never_passes(good):
    assert [row["result"] for row in check(good, "--from=1h", "exceptions == 0", "gc.count == 0")] == ["unknown"] * 2
    record(["--paused", "--exceptions", "--counts", "--alloc"], program("Budget"))
    table = check("out.clrs", "exceptions == 0", "calls(Db.Query) == 0", "alloc.bytes < 1GB", "gc.count > 0")
    assert [row["result"] for row in table] == ["unknown"] * 3 + ["pass"] and "paused" in table[0]["message"]


def test_a_method_that_was_left_out_is_not_a_zero():
    record(["--counts", "--method", "Db.Drop"], program("Budget"))
    table = check("out.clrs", "calls(Db.Query) == 0", "calls(Shop.Db.*) == 0", "calls(Db.Drop) == 0")
    assert [row["result"] for row in table] == ["unknown", "unknown", "pass"]


def test_a_limit_within_the_sampling_error_has_no_answer(sampled):
    value = one(sampled, "alloc.bytes > 0")["value"]
    table = check(sampled, f"alloc.bytes <= {value * 105 // 100}", "alloc.bytes < 40MB", "alloc.bytes < 10MB",
                  "alloc.bytes <= baseline + 5%", "alloc.bytes <= baseline + 60%", "alloc.count(Line[]) < 100_000",
                  "--baseline", sampled)
    assert [row["result"] for row in table] == ["unknown", "pass", "fail", "unknown", "pass", "pass"]
    assert "sampling error" in table[0]["message"] and "--alloc=all" in table[0]["evidence"]
    assert table[0]["low"] < value * 0.9 and value * 1.1 < table[0]["high"] < value * 1.4


def test_no_sample_is_not_none():
    record(["--alloc=1000GB", "--heap=exit"], program("Budget"))
    assert one("out.clrs", "alloc.count(Shop.Cart) == 0")["result"] == "unknown"


@pytest.mark.everything
def test_regular_samples_answer_only_for_the_sum(tmp_path_factory):
    file = recorded(tmp_path_factory, ["--alloc"], runtime=8)
    table = check(file, "alloc.bytes < 40MB", "alloc.bytes(Line[]) < 1GB")
    assert [row["result"] for row in table] == ["pass", "unknown"]


def test_lost_data_never_passes(good, worse, tmp_path):
    (tmp_path / "cut.clrs").write_bytes(worse.read_bytes()[:-30])
    table = check("cut.clrs", "exceptions < 100", "exceptions > 1", "heap.count(Cart) == 0", "heap.count(View) == 0",
                  "calls(Db.Query) < 100", "undisposed(*) < 100", "gc.count < 100", "exceptions < 3")
    assert [row["result"] for row in table] == ["unknown"] * 7 + ["fail"]
    assert "cut short" in table[0]["evidence"] and table[0]["high"] is None
    assert one(good, "exceptions <= baseline", "--baseline", "cut.clrs")["result"] == "unknown"


def test_junit(worse, tmp_path):
    rules = ["exceptions < 9", "heap.count(View) < 1", "calls(<a>&\x1b[2J]]>\uffff) == 0"]
    assert clrsight("check", worse, "--junit", "out.xml", *rules).returncode == 1
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [case[0].tag for case in suite] == ["system-out", "failure", "error"]
    assert suite[1].get("name") == rules[1] and "Shop.Theme.Changed" in suite[1][0].text
    assert stat.S_IMODE(os.stat("out.xml").st_mode) == 0o600
    assert "\x1b" not in clrsight("check", worse, rules[2]).stdout

    assert clrsight("check", worse, "--junit", "out.xml", "nonsense").returncode == 2
    assert len(ElementTree.parse("out.xml").findall(".//testcase")) == 3
    done = clrsight("check", "absent.clrs", "--junit", "out.xml", rules[0])
    assert done.returncode == 3 and "absent.clrs" in done.stderr
    assert "absent.clrs" in ElementTree.parse("out.xml").find(".//error").get("message")

    shutil.copy(worse, "mine.clrs")
    assert clrsight("check", "mine.clrs", "--junit", tmp_path / "mine.clrs", rules[0]).returncode == 2
    assert (tmp_path / "mine.clrs").read_bytes() == worse.read_bytes()
    assert clrsight("check", worse, "--junit", "absent/out.xml", rules[0]).returncode == 3


RULES = "# Größen\nheap.count(Shop.View) == 0  # none\n\ncalls(Db.Query) <= 5\nalloc.bytes < 1.5 GB\n"


@pytest.mark.parametrize("saved", [
    RULES.encode(), RULES.encode("utf-8-sig"), RULES.encode("cp1252"), RULES.strip().encode(),
    RULES.replace("\n", "\r\n").encode("utf-16"), ("\ufeff" + RULES).encode("utf-16-be"),
    RULES.replace("\n", "\r").encode(), RULES.replace(" ", "\xa0").encode(),
    RULES.replace("\n", " \t\r\n\t").encode() + b"\x1a",
    RULES.replace("calls(Db.Query) <= 5", "\u2018calls(Db.Query) \u2264 5\u2019").encode()], ids=range(10))
def test_a_file_of_rules_reads_the_same_however_it_was_saved(worse, tmp_path, saved):
    (tmp_path / "rules").write_bytes(saved)
    assert [(row["result"], row["limit"]) for row in check(worse, "--rules", "rules")] == [
        ("fail", 0), ("pass", 5), ("pass", 1_500_000_000)]


@pytest.mark.parametrize("rule, says", [
    ("heap.cont(A) == 0", "Did you mean heap.count?"), ("calls <= 3", "name is missing"),
    ("calls(A <= 3", "not closed"),
    ("calls() <= 3", "empty"), ("gc.count(2) < 1", "takes no name"), ("exceptions = 0", "comparison"),
    ("exceptions <", "plain number"), ("exceptions < 1,000", "comma"), ("exceptions < 1.000", "whole number"),
    ("exceptions < 3MB", "plain number"), ("exceptions < -1", "plain number"), ("alloc.bytes < 5ms", "a size"),
    ("gc.pause.max < 50", "its unit"), ("alloc.bytes < 5%", "needs a baseline"), ("exceptions < 1 in", "test's name"),
    ("alloc.bytes < baseline", "--baseline"), ("exceptions < 1 exceptions < 2", "plain number"),
    ("exceptions < 99999999999999999999", "plain number"), ("", "starts with"), (f"calls({'a' * 5000}) < 1", "4096")],
    ids=lambda text: text[:30])
def test_a_bad_rule_is_wrong_usage(good, rule, says):
    done = clrsight("check", good, "exceptions < 9", rule)
    assert (done.returncode, done.stdout) == (2, "") and says in done.stderr


def test_bad_files_of_rules(good, tmp_path):
    for content, says in [(b"exceptions < 9\r\n\r\noops\r\n", "rules, line 3"), (b"# nothing\n", "has no rules"),
                          (b"calls(Gr\xf6\xdfe) < 1", "UTF-8"), (RULES.encode("utf-32"), "NUL"),
                          (b"#" * 1_000_001, "1 MB")]:
        (tmp_path / "rules").write_bytes(content)
        done = clrsight("check", good, "--rules", "rules")
        assert done.returncode == 2 and says in done.stderr
    assert clrsight("check", good, "--rules", "absent").returncode == 3
    assert clrsight("check", good).returncode == clrsight("check").returncode == 2
    assert len(check(good, "--rules", "-", "gc.count > 0", input=RULES)) == 4


def test_a_flag_that_no_rule_uses_is_pointed_out(good):
    flags = ["--baseline", good, "--snapshot", "1"]
    idle = clrsight("check", good, "exceptions >= 0", *flags)
    assert idle.returncode == 0 and "no rule says `baseline`" in idle.stderr and "about the heap" in idle.stderr
    assert "no rule" not in clrsight("check", good, "heap.count <= baseline", *flags).stderr
