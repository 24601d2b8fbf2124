"""Test methods as spans, under the real frameworks. programs/suites/Suite.cs has the right answers."""
import json
import shutil

import pytest
from driver import PROGRAMS, clrsight, counts, moves, record, rows, view
from fuzzing import fuzz
from toolchain import DOTNET, cached, must_run

SUITES = PROGRAMS / "suites"
QUERIES = {"Plain": 1, "OwnAttribute": 2, "Rows": 7, "Awaits": 11, "Forgets": 5, "Fails": 3, "FailsLater": 4}


def built(project):
    def build(folder):
        shutil.copytree(SUITES, folder, dirs_exist_ok=True)
        must_run(DOTNET, "build", project, "-o", "out", cwd=folder)

    sources = [SUITES / "Suite.cs", SUITES / "Directory.Build.props", SUITES / project / f"{project}.csproj"]
    return cached(project, sources, build) / f"out/{project}.dll"


def record_suite(folder, project, *flags):
    done = record(flags, [DOTNET, "test", built(project)], code=1, cwd=folder)
    assert "Failed:     2, Passed:    11" in " ".join(done.stdout.splitlines()), done.stdout
    return folder / "out.clrs"


@pytest.fixture(scope="module", params=["OnXunit", "OnNUnit", pytest.param("OnMSTest", marks=pytest.mark.everything),
                                        pytest.param("OnXunit3", marks=pytest.mark.everything)])
def suite(request, tmp_path_factory):
    return record_suite(tmp_path_factory.mktemp("suite"), request.param, "--calls", "--include", request.param,
                        "--alloc=all", "--exceptions", "--dispose", "--wall", "--heap=exit")


def verdicts(file, *words):
    done = clrsight("check", file, "--format", "json", *words)
    return done.returncode, [row["result"] for row in json.loads(done.stdout)["rows"]]


def test_each_test_method_is_a_span(suite):
    table = {row["test"].removeprefix("Suite."): row for row in rows("tests", file=suite)}
    assert {name: row["runs"] for name, row in table.items()} == {
        **{f"Alone.{name}": 1 for name in [*QUERIES, "HandsOn", "Works"]},
        "Alone.Rows": 3, "Left.Beside": 1, "Right.Beside": 1}
    assert {name for name, row in table.items() if not row["alone"]} == {"Left.Beside", "Right.Beside"}
    assert table["Alone.Awaits"]["duration_ns"] > 25e6 and table["Alone.HandsOn"]["duration_ns"] is None


@pytest.mark.parametrize("name", QUERIES)
def test_every_probe_gives_a_test_its_own_work(suite, name):
    def of(*words):
        return rows(*words, "--test", f"Alone.{name}", file=suite)

    times = QUERIES[name]
    assert counts(of("calls"))["Suite.Db.Query"] == len(of("trace", "--method", "Db.Query")) == times
    assert [row["count"] for row in of("alloc", "--type", "Suite.Row")] == [times]
    assert [row["count"] for row in of("exceptions", "--by", "type") if row["type"] == "Suite.NoRow"] == [times]
    answer = view("dispose", "--type", "Cursor", "--test", f"Alone.{name}", file=suite)
    assert answer["complete"] or name == "Awaits"  # other tests may have the stack of its last 8 too
    shared = 0 if answer["complete"] else 8
    assert [(row["created"], row["disposed"]) for row in answer["rows"]] == [
        (times - shared, 0 if name == "Forgets" else times - shared)]


def test_queries_and_exports_select_tests(suite):
    assert rows("sql", "SELECT * FROM tests", file=suite) == rows("tests", file=suite)
    for name, times in ("Awaits", 11), ("Left", 13):
        assert view("sql", "SELECT count(*) AS n FROM calls WHERE method = 'Suite.Db.Query'", "--test", name,
                    file=suite)["rows"] == [{"n": times}]
        trace = json.loads(clrsight("export", suite, "--format", "chrome", "--test", name, "-o", "-").stdout)
        assert sum(event["name"] == "Suite.Db.Query" for event in trace["traceEvents"]) == times
        assert trace["metadata"]["complete"] == (name == "Awaits")


def test_time_and_collections_are_selected(suite):
    for clock in "cpu", "wall":
        table = view(clock, "--test", "Works", file=suite)["rows"]
        totals = {row["method"]: row["total_ns"] for row in table}
        assert totals["Suite.Alone.Works"] > sum(row["self_ns"] for row in table) / 2
        assert "Suite.Both.Meet" not in totals
        assert "Suite.Alone.Works" not in {row["method"] for row in view(clock, "--test", "Awaits", file=suite)["rows"]}
    assert "induced" in [row["reason"] for row in rows("gc", "--test", "Works", file=suite)]
    assert "induced" not in [row["reason"] for row in rows("gc", "--test", "Plain", file=suite)]


def test_parallel_tests_are_told_apart_or_owned_up_to(suite):
    for name, own in ("Left", 13), ("Right", 20):
        answer = view("calls", "--test", name, file=suite)
        assert counts(answer["rows"])["Suite.Db.Query"] == own
        assert not answer["complete"] and "may as well be another test's" in answer["warnings"][0]
        assert [row["count"] for row in view("alloc", "--type", "Row", "--test", name, file=suite)["rows"]] == [own]
    assert counts(rows("calls", "--test", "Beside", file=suite))["Suite.Db.Query"] == 1033


def test_sql_and_exports_select_as_the_views_do(suite):
    query = "SELECT count(*) AS n FROM calls WHERE method = 'Suite.Db.Query'"
    assert json.loads(clrsight("sql", suite, query, "--test", "Right", "--format=json").stdout)["rows"] == [{"n": 20}]
    for kind in "chrome", "folded":
        done = clrsight("export", suite, "--format", kind, "--probe=calls", "--test", "Right", "-o", "-")
        assert "Suite.Right.Beside" in done.stdout and "Suite.Left" not in done.stdout


def test_rules_of_tests(suite):
    assert verdicts(suite, "--test", "Awaits", "calls(Db.Query) == 11", "alloc.count(Row) == 11",
                    "exceptions(NoRow) == 11", "undisposed(Cursor) == 0", "calls(Db.Query) == 7 in Rows") == (
        0, ["pass"] * 5)
    assert verdicts(suite, "undisposed(Cursor) == 0 in Forgets", "heap.count(Cursor) == 1") == (1, ["fail", "pass"])
    assert verdicts(suite, "--test", "Left", "calls(Db.Query) <= 1013", "calls(Db.Query) <= 13",
                    "calls(Db.Query) <= 12", "alloc.count(Row) <= 13") == (1, ["pass", "unknown", "fail", "unknown"])
    for rule in "calls(Db.Query) <= 100 in HandsOn", "calls(Db.Query) <= 100 in Plane", "heap.count <= 1 in Plain":
        assert verdicts(suite, rule) == (3, ["unknown"])


def test_shared_calls_are_not_blamed_on_sampling(suite):
    done = clrsight("check", suite, "calls(Db.Query) <= 13 in Left")
    assert "another test's" in done.stdout and "sampling" not in done.stdout


def test_a_diff_leaves_out_the_test_platforms_calls(suite):
    answer = json.loads(clrsight("diff", suite, suite, "--all", "--format=json").stdout)
    names = [row["name"] or "" for row in answer["rows"] if row["measure"] == "calls"]
    assert "Suite.Db.Query" in names and not any(name.startswith("Newtonsoft.") for name in names)
    assert any("test platform" in warning for warning in answer["warnings"])


def test_a_misspelt_test_is_refused(suite):
    done = clrsight("alloc", suite, "--test", "Alone.Awaitz")
    assert done.returncode == 3 and "Suite.Alone.Awaits" in done.stderr


@pytest.mark.everything
def test_counts_select_by_frames(tmp_path):
    file = record_suite(tmp_path, "OnXunit", "--counts")
    for name in "Plain", "Rows", "FailsLater":
        assert counts(view("calls", "--test", name, file=file)["rows"])["Suite.Db.Query"] == QUERIES[name]
    assert verdicts(file, "calls(Db.Query) <= 3 in Awaits", "calls(Db.Query) <= 2 in Awaits")[1] == ["unknown", "fail"]


@pytest.mark.everything
def test_values_and_damage(tmp_path):
    file = record_suite(tmp_path, "OnNUnit", "--values", "--include", "OnNUnit", "--exceptions", "--wall")
    assert [row["args"]["times"] for row in rows("trace", "--method", "Db.Run", "--test", "Awaits")] == [1, 2, 8]
    fuzz("recording", 40, file)


def test_a_program_without_tests_says_so():
    record(["--counts"], moves())
    assert rows("tests") == []
    done = clrsight("calls", "out.clrs", "--test", "*")
    assert done.returncode == 3 and "has no tests" in done.stderr
