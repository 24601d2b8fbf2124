"""`diff`, on programs/Budget.cs, whose header has the right answers."""
import json

import pytest
from driver import clrsight, program, record
from toolchain import ROOT

PROBES = ["--cpu", "--alloc", "--exceptions", "--dispose", "--heap=exit", "--counts=untimed"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    made = {}
    for name, words in ("first", []), ("second", []), ("worse", ["worse"]):
        folder = tmp_path_factory.mktemp(name)
        record(PROBES, program("Budget", "hash", *words), cwd=folder)
        made[name] = folder / "out.clrs"
    return made


def diff(*words):
    done = clrsight("diff", "--format", "json", *words)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def steady(table):
    """A busy machine can stretch a pause without limit."""
    return {(row["measure"], row["name"]): row for row in table if row["measure"] != "gc.pause"}


def test_a_program_against_itself_shows_no_change(files):
    assert steady(diff(files["first"], files["second"])["rows"]) == {}
    table = steady(diff(files["first"], files["second"], "--all")["rows"])
    assert any(row["change"] for row in table.values()), "the samples do differ"
    assert {"cpu", "calls", "alloc", "heap", "exceptions", "undisposed"} == {measure for measure, _ in table}
    done = clrsight("diff", files["first"], files["first"])
    assert done.returncode == 0 and done.stdout.endswith("No change beyond the noise.\n")


def test_recordings_with_no_measure_in_common_are_not_called_the_same():
    done = clrsight("diff", ROOT / "tests/recordings/v1-pulled.clrs", ROOT / "tests/recordings/v1-calls.clrs")
    assert (done.returncode, done.stdout) == (3, "") and "nothing was compared" in done.stderr


def test_real_changes_are_found_and_nothing_else(files):
    table = steady(diff(files["first"], files["worse"])["rows"])
    assert {row["verdict"] for key, row in table.items() if key[0] != "calls"} == {"more"}
    assert {key for key in table if key[1] and key[0] != "calls"} == {
        ("cpu", "Shop.Budget.Hash"), ("alloc", "Shop.Budget.Split"), ("alloc", "Shop.Line[]"), ("heap", "Shop.View"),
        ("undisposed", "Shop.Connection"), ("exceptions", "Shop.OutOfStock")}
    assert [(table[key]["old"], table[key]["new"]) for key in [
        ("calls", "Shop.Db.Query"), ("heap", "Shop.View"), ("exceptions", None)]] == [(3, 5), (0, 72), (2, 6)]
    split = table["alloc", "Shop.Budget.Split"]
    assert abs(split["change"] - 20_480_000) < split["noise"] * 1.2 and split["file"].endswith("Budget.cs")
    assert steady(diff(files["worse"], files["first"])["rows"])["cpu", "Shop.Budget.Hash"]["verdict"] == "less"
    assert "Shop.Budget.Split (Budget.cs:" in clrsight("diff", files["first"], files["worse"]).stdout


def test_a_threshold_hides_smaller_changes(files):
    table = steady(diff(files["first"], files["worse"], "--threshold", "100%")["rows"])
    assert ("exceptions", "Shop.OutOfStock") in table and ("calls", "Shop.Db.Query") not in table


def test_waiting_longer_is_found_and_a_missing_probe_is_named(files, tmp_path):
    record(["--wall", "--counts"], program("Budget"))
    (tmp_path / "out.clrs").rename("old.clrs")
    record(["--wall", "--counts"], program("Budget", "sleep"))
    table = steady(diff("old.clrs", "out.clrs")["rows"])
    assert table["wall", "Shop.Budget.Wait"]["change"] > 4e8 < table["calls.self", "Shop.Budget.Wait"]["change"]
    warnings = " ".join(diff(files["first"], "out.clrs")["warnings"])
    assert "`alloc` is not compared; the new recording" in warnings and "cost of the probes" in warnings


def test_a_partial_recording_is_labelled(files, tmp_path):
    (tmp_path / "cut.clrs").write_bytes(files["first"].read_bytes()[:-30])
    answer = diff("cut.clrs", files["first"])
    assert not answer["complete"] and answer["warnings"][0].startswith("the old recording: the recording is cut short")


def test_wrong_usage(files):
    file = files["first"]
    assert clrsight("diff", file).returncode == clrsight("diff", file, file, "--threshold", "much").returncode == 2
    assert clrsight("diff", file, "absent.clrs").returncode == 3
    assert clrsight("diff", file, file, "--test", "A").returncode == 3
