"""The order, nesting and times of calls."""
import re

import pytest
from driver import (RUNTIMES, clrsight, counts, execute, moves, on_terminal, paths, program, record, rows,
                    short, view)


def test_trace_and_tree_agree_to_the_nanosecond():
    record(["--calls"], program("cases/TailCalls"))  # longer than the reader's window of calls
    trace = rows("trace")
    assert paths(trace) == paths(rows("calls", "--tree"))
    for flat in rows("calls"):
        own = [row for row in trace if row["method"] == flat["method"]]
        assert (len(own), sum(row["self_ns"] for row in own)) == (flat["calls"], flat["self_ns"])
    assert paths(trace)["Main > After"] == 20


def test_rows_are_by_thread_then_by_entry_and_lie_within_their_callers():
    record(["--calls"], program("cases/NativeEdges"))
    trace = rows("trace")
    assert [(row["thread"], row["seq"]) for row in trace] == sorted((row["thread"], row["seq"]) for row in trace)
    assert len({row["thread"] for row in trace}) == 7
    stack = []
    for row in trace:
        stack[row["depth"]:] = [row]
        assert row["self_ns"] <= row["duration_ns"] <= row["end_ns"] - row["start_ns"] + 1000
        if row["depth"]:
            caller = stack[-2]
            assert caller["start_ns"] <= row["start_ns"] <= row["end_ns"] <= caller["end_ns"]
            assert row["duration_ns"] <= caller["duration_ns"]
    assert paths(trace)["Main > Sort > Compare"] > 100
    assert paths(trace)["ForeignStart > OnForeignThread"] == 5


def test_outcomes():
    record(["--calls"], program("cases/EmittedShapes"))
    trace = rows("trace", "--thread", 1)
    outcomes = {short(row["method"]): row["outcome"] for row in trace}
    assert [outcomes[name] for name in ("Jump", "Landing", "ThrowsFirst", "Fail", "Catching")] == [
        "tail_call", "returned", "threw", "threw", "returned"]


def test_calls_that_never_return_have_no_duration():
    record(["--calls"], program("cases/ExitWhileBusy"), code=3)
    open_calls = rows("trace", "--method", "Main", "--method", "Quit", "--method", "Work")
    assert sorted(short(row["method"]) for row in open_calls) == ["Main", "Quit"] + ["Work"] * 4
    assert {(row["outcome"], row["duration_ns"]) for row in open_calls} == {("unfinished", None)}
    assert any("had not returned" in warning for warning in view("calls")["warnings"])


@pytest.mark.parametrize("probe", ["--calls", "--counts"])
def test_time_lands_where_it_was_spent(probe):
    record([probe], moves("sleep=300", "ticks=10", "sleep=200"))
    by_name = {short(row["method"]): row for row in rows("calls")}
    assert 500e6 <= by_name["Sleep"]["self_ns"] <= by_name["Main"]["total_ns"] <= rows("info")[0]["duration_ns"]
    assert sum(row["self_ns"] for row in by_name.values()) == by_name["Main"]["total_ns"]


def test_the_hooks_own_cost_is_taken_out():
    record(["--calls"], moves("ticks=300000"))
    ticks, = rows("trace", "--method", "Ticks")
    # 600,000 hooks ran within it, and none takes less than 2 ns.
    assert ticks["end_ns"] - ticks["start_ns"] - ticks["duration_ns"] > 600_000 * 2


def test_recursion_is_not_counted_twice_in_totals():
    record(["--counts"], moves("paths=12"))
    by_name = {short(row["method"]): row for row in rows("calls")}
    assert by_name["Right"]["total_ns"] <= by_name["Left"]["total_ns"] <= by_name["Main"]["total_ns"]


def test_untimed_counts_have_no_times():
    record(["--counts=untimed"], moves("ticks=5"))
    assert {(row["self_ns"], row["total_ns"]) for row in rows("calls")} == {(None, None)}
    assert short(rows("calls")[0]["method"]) == "Tick"


def test_callers_and_modules():
    record(["--calls"], program("cases/TailCalls"))
    assert counts(rows("calls", "--callers", "IsEven")) == {
        "TailCalls.Program.Main": 20, "TailCalls.Program.IsOdd": 5000}
    assert counts(rows("calls", "--callers", "Program.EmitDown")) == {"TailCalls.Program.Main": 1}
    assert {row["module"]: row["calls"] for row in rows("calls", "--by", "module")} == {
        "Explicit": 100_001, "TailCalls.dll": 80_083}
    wrong = clrsight("calls", "out.clrs", "--callers", "IsEvem")
    assert wrong.returncode == 3 and "TailCalls.Program.IsEven" in wrong.stderr


def test_a_span_of_time():
    record(["--calls"], moves("ticks=3", "sleep=100", "ticks=5", "sleep=100", "ticks=7"))
    first, second = rows("trace", "--method", "Sleep")
    span = ["--from", f"{first['start_ns'] + 50_000_000}ns", "--to", f"{second['start_ns'] + 50_000_000}NS"]
    table = rows("calls", *span)
    assert counts(table)["Moves.Tick"] == 5 == len(rows("trace", "--method", "Tick", *span))
    main, = (row for row in table if row["method"] == "Moves.Main")
    assert main["calls"] == 0
    assert main["total_ns"] == pytest.approx(second["start_ns"] - first["start_ns"], abs=1e6)


def test_searching():
    record(["--calls"], program("cases/ExceptionFlow"))
    assert {row["method"] for row in rows("trace", "--method", "clean*")} == {
        "ExceptionFlow.Program.Cleanup", "ExceptionFlow.Program.Cleaning"}
    assert [short(row["method"]) for row in rows("trace", "--called-from", "Rethrown", "--unique")] == [
        "Rethrow", "Throw", "Cleanup", "Handle"]
    assert {row["depth"] for row in rows("trace", "--depth", 2)} == {0, 1}

    lines = clrsight("trace", "out.clrs", "--method", "Decide", "--unique").stdout.splitlines()
    assert re.fullmatch(r"Thread 1 \(tid \d+\) of ExceptionFlow \(pid \d+\)", lines[2])
    margin = lines[0].index("method")
    assert [line[margin:].replace("ExceptionFlow.Program.", "") for line in lines[3:]] == [
        "Main", "  Filtered", "    Middle [threw]", "      Throw [threw]", "        Decide"]


def test_lambdas_of_overloads_are_told_apart():
    record(["--counts"], program("Twins"))
    lambdas = {row["signature"]: row["calls"] for row in rows("calls") if row["method"] == "Twins.Of (lambda 1)"}
    assert set(lambdas) == {"() -> System.Int32", "() -> System.Int32 #2"} and set(lambdas.values()) == {1, 2}


def test_a_short_tree_has_the_heaviest_paths():
    record(["--counts"], moves("paths=8", "sleep=400"))
    lines = clrsight("calls", "out.clrs", "--tree", "--limit", 2).stdout.splitlines()
    assert lines[1].endswith(" Moves.Main") and lines[2].endswith("   Moves.Sleep") and "2 of 513 rows" in lines[3]


def test_made_up_names_and_overloads():
    record(["--calls"], program("cases/MadeUpNames"))
    table = rows("calls")
    assert not [row for row in table if re.search(r"<\w*>[a-z]", row["method"])]
    assert {(row["method"].split(".")[-1], row["signature"].split(" ")[0], row["calls"])
            for row in table if ".Over" in row["method"]} == {
        ("Over", "(System.Int32)", 2), ("Over (resumed)", "(System.Int32)", 2),
        ("Over", "(System.String)", 1), ("Over (resumed)", "(System.String)", 1)}
    assert {row["signature"] for row in table if ".Open" in row["method"]} == {
        "<V>(T, U, System.Collections.Generic.List<V[]>) -> System.Threading.Tasks.Task<System.Int32>"}
    assert counts(rows("calls", "--callers", "Program.Count")) == {"MadeUpNames.Program.Main": 1}
    assert "MadeUpNames.Program.Over (System.String) ->" in clrsight("calls", "out.clrs").stdout


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("debug", [False, True])
def test_stack_traces_keep_their_line_numbers(debug, runtime):
    command = program("StackTraces", runtime=runtime, debug=debug)
    alone = execute(*command).stdout
    assert alone.count("StackTraces.cs:line 15") == 4
    assert record(["--calls"], command).stdout == alone
    assert counts(rows("calls"))["StackTraces.Deep"] == 10


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("debug", [False, True])
def test_each_kind_of_statement_keeps_its_line_and_offset(debug, runtime):
    command = program("Statements", runtime=runtime, debug=debug)
    alone = execute(*command).stdout
    assert {int(line.split()[0]) for line in alone.splitlines()} >= {*range(24, 32), *range(33, 38), 43, 45, 47, 64}
    assert record(["--calls"], command).stdout == alone
    assert counts(rows("calls"))["Statements.Here"] == len(alone.splitlines())


def test_a_long_read_shows_progress_on_a_terminal_only():
    record(["--calls"], moves("ticks=80000000"))
    screen, code = on_terminal("calls", "out.clrs")
    assert code == 0 and re.search(r"\radding up calls +\d+%", screen) and "80,000,000" in screen
    assert clrsight("calls", "out.clrs").stderr == ""
