"""--values, and the searches of `trace`. The collector compacts throughout."""
import csv
import io
import os
import signal
from pathlib import Path

import pytest
from driver import (PROGRAMS, RUNTIMES, clrsight, execute, header, paths, program, record, rows, running, short,
                    view)
from fuzzing import fuzz
from processes import service
from toolchain import cached, compile_program, compiler, host, must_run, powershell, references, write_runtime_config

POINT = {"$type": "Point", "X": 1, "Y": 2}
REDACTED = {"$unread": "redacted"}
BUILDS = [(10, False), (10, True), *[pytest.param(runtime, debug, marks=pytest.mark.everything)
                                     for runtime in (9, 8) for debug in (False, True)]]


def by_name(table):
    named = {}
    for row in table:
        named.setdefault(short(row["method"]), []).append(row)
    return named


def values(*flags, **options):
    assert record(flags, program("Values", **options)).stdout == "done\n"
    return by_name(rows("trace"))


def unread(reason, type=None):
    return {**({"$type": type} if type else {}), "$unread": reason}


def found(*flags):
    return [(short(row["method"]), row["found_in"]) for row in view("trace", *flags)["rows"]]


def where(condition, *flags):
    return [short(row["method"]) for row in rows("trace", "--where", condition, *flags)]


@pytest.mark.parametrize("runtime, debug", BUILDS)
def test_every_kind_of_value(runtime, debug):
    calls = values("--values=3", "--this", runtime=runtime, debug=debug)
    args = {name: listed[0]["args"] for name, listed in calls.items()}
    assert args["Numbers"] == {
        "b": True, "c": "é", "i8": -8, "u8": 200, "i16": -16, "u16": 60000, "i32": -32, "u32": 4000000000,
        "i64": -2**63, "u64": 2**64 - 1, "f": 0.1, "d": 1e-300, "n": -1, "nan": "NaN"}
    assert args["Enums"] == {"color": "Green", "rights": "Read, Run", "odd": 5, "boxed": "Blue"}
    assert args["Texts"] == {"plain": "plain", "empty": "", "none": None, "wide": "żółw 😀",
                             "nasty": '\x1b[2J\0"\n=1+1\ufffd'}
    assert args["Familiar"] == {
        "money": -19.9, "when": "2024-02-29T13:05:09.25Z", "span": "1.02:03:04.5",
        "day": "1999-12-31" if runtime >= 6 else {"$type": "DateOnly", "Year": 1999, "Month": 12, "Day": 31},
        "id": "00112233-4455-6677-8899-aabbccddeeff", "there": "2024-01-01T00:30:00+02:00"}
    if runtime == 3:  # whose sets are built differently
        assert args["Collections"]["set"]["_count"] == 1
        args["Collections"]["set"] = ["x"]
    assert args["Collections"] == {"list": [1, 2, 3], "map": {"a": POINT}, "set": ["x"], "empty": [],
                                   "byPoint": [{"key": POINT, "value": 3}], "byNumber": {"4": "four"}}
    assert args["Arrays"] == {"flat": [1, 2], "jagged": [["a"], None], "grid": [[1, 2, 3], [4, 5, 6]],
                              "points": [POINT], "mixed": [1, "s", 2.5, None], "cube": [[[0, 0]], [[0, 0]]]}
    assert args["Structs"] == {
        "labelled": {"$type": "Labelled", "Label": "l", "At": POINT, "When": args["Familiar"]["when"], "Maybe": 3},
        "union": {"$type": "Union", "Whole": 258, "Low": 2},
        "three": [0, 0, 9] if runtime >= 8 else {"$type": "Three", "last": 9},
        "cells": {"$type": "Fixed", "Cells": [0, 8]}, "boxed": POINT}
    assert args["Nullables"] == {"some": 5, "point": POINT, "none": None}
    assert args["Spans"] == {"onStack": [1, 2], "text": "span", "onHeap": ["h41"], "none": [],
                             "cursor": {"$type": "Cursor", "At": 41, "Rest": "rest"}}
    assert (args["Typed"], args["Untouched"]) == ({"reference": POINT}, {"loud": {"$type": "Loud"}})
    assert args["Nothing"] == args["Unset"] == {}
    assert args["Price"]["order"]["Customer"] == {"$type": "Customer", "id": 7, "Name": "Ada",
                                                  "Home": unread("depth", "Address")}
    pair = {"$type": "Pair<System.String, System.Int64>", "First": "f", "Second": 2}
    assert [row["result"] for row in calls["Same"][:5]] == [1, "s", POINT, pair, ["c"]]
    assert (calls["Head"][0]["this"], calls["Get"][0]["this"]["Entry"]["key"]) == (pair, ["k"])
    assert [calls[name][0]["result"] for name in ("Texts", "Structs", "Nullables", "Element", "Get")] == [
        "plain!", POINT, 5, 6, POINT]

    refs = calls["Refs"][0]
    assert refs["args"] == {"number": 41, "text": "set", "point": POINT,
                            "address": {"$type": "Address", "City": "before"}}
    assert refs["out"] == {"number": 42, "text": "set", "address": {"$type": "Address", "City": "after"}}
    pointers = args["Pointers"]
    assert pointers["one"]["$value"] == 42 and pointers["two"]["$value"] == pointers["one"]
    assert (pointers["opaque"], pointers["none"]) == ("0x1234", None)
    assert pointers["link"]["$value"]["Next"] == {"$address": pointers["link"]["$address"],
                                                  "$value": unread("cycle", "Link")}
    assert args["Cycle"]["node"]["Next"]["Next"] == unread("cycle", "Node")
    assert args["Cycle"]["self"] == [unread("cycle", "System.Object[]")]

    wild = args["Wild"]
    assert wild["pointer"] == {"$address": "0xdead0000", "$value": unread("unreadable")}
    assert [wild["nothing"], wild["far"], wild["garbage"]] == [None, unread("unreadable"), unread("unreadable")]
    assert wild["span"]["$unread"] == wild["link"]["$value"]["Next"]["$value"]["$unread"] == "unreadable"

    thrown = "System.InvalidOperationException: code {} é".format
    assert [row["exception"] for row in calls["Fails"]] == [thrown(code) for code in range(1, 6)]
    assert [calls[name][0]["exception"] for name in ("Passes", "Replaces", "Cleans", "Catches")] == [
        thrown(1), "System.FormatException: second", thrown(3), None]

    assert args["Emitted"] == {"made": {"$type": "Made", "Size": 0}}
    assert [row["args"]["plugged"]["Text"] for row in calls["Take"]] == [f"plug{number}" for number in range(5)]


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("collector", [{}, {"DOTNET_gcServer": "1", "DOTNET_TieredCompilation": "0"}])
def test_no_object_is_seen_half_moved(runtime, collector):
    record(["--values", "--method", "Moving"], program("Values", "move", runtime=runtime), env=collector)
    trace = rows("trace")
    assert len(trace) >= 5000 and len(rows("gc")) >= 20
    for number, row in enumerate(trace):
        args = row["args"]
        assert args["round"] == number
        assert {args["text"], args["order"]["Codes"][0], args["labelled"]["Label"], args["slot"], args["span"],
                row["out"]["slot"], row["result"]} == {f"round {number}"}


def test_depth_caps_and_secrets():
    calls = values("--values=1", "--no-pointers")
    assert calls["Price"][0]["args"] == {"order": unread("depth", "Order")}
    assert calls["Arrays"][0]["args"]["mixed"] == [1, "s", 2.5, None]
    assert calls["Get"][0]["this"] is None
    assert calls["Pointers"][0]["args"]["one"]["$value"] == unread("pointer")
    large = calls["Large"][0]
    assert large["args"] == {
        "text": {"$cut": True, "$length": 200_000, "$value": "x" * 65536}, "after": 42,
        "numbers": {"$cut": True, "$length": 5000, "$value": [0] * 1000},
        "texts": [{"$cut": True, "$length": 2000, "$value": "y" * 1024}]}
    assert large["result"] == 42

    calls = values("--values", "--this", "--redact", "CARD", "--max-chars", 300_000, "--max-items", 5000)
    assert calls["Large"][0]["args"] == {"text": "x" * 200_000, "numbers": [0] * 5000, "texts": ["y" * 2000],
                                         "after": 42}
    assert calls["SignIn"][0]["args"] == {
        "password": REDACTED, "card": REDACTED, "secret": REDACTED, "headers": {"X-Api-Key": REDACTED, "Host": "here"},
        "login": {"$type": "Login", "User": "ada", "_password": REDACTED, "Card": REDACTED, "ApiToken": REDACTED},
        "cancellationToken": {"$type": "System.Threading.CancellationToken", "_source": None}}
    file = Path("out.clrs").read_bytes()
    assert b"plain!" in file
    for secret in "hunter2", "tok-123", "4111-1111":
        assert secret.encode() not in file and secret.encode("utf-16-le") not in file
    assert values("--values", "--no-default-redact")["SignIn"][0]["args"]["password"] == "hunter2"


@pytest.mark.parametrize("flags", [[], ["--max-chars", 5, "--redact", "key"]])
def test_a_secret_key_hides_its_value_in_any_collection(flags):
    record(["--values=6", "--redact", "clé", *flags], program("Names"))
    file = Path("out.clrs").read_bytes()
    assert b"hunte" not in file and all(b"seen%d" % n in file for n in range(6))
    settings = by_name(rows("trace"))["Sets"][0]["args"]
    assert (settings["pin"]["Value"], settings["port"]["Value"]) == (REDACTED, 80)


def test_no_name_in_json_can_be_taken_for_another():
    record(["--values"], program("Names"))
    calls = by_name(rows("trace"))
    assert calls["Shadows"][0]["args"]["fancy"] == {"$type": "Fancy", "Size~1": 1, "Rank~1": 3, "Size": 2, "Rank": 4}
    assert calls["Mimics"][0]["args"]["json"] == [{"key": "$unread", "value": "lost"}]
    assert where("fancy.Size == 2") == ["Shadows"]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_pointer_loads_no_assembly(runtime):
    """Nothing else in the program needs System.Drawing.Primitives."""
    assert record(["--values=3"], program("Pointed", runtime=runtime)).stdout == "done\n"
    calls = by_name(rows("trace"))
    args, holder = calls["Takes"][0]["args"], calls["Holds"][0]["args"]["holder"]
    assert [args[name]["$value"] for name in ("far", "wrapped")] == [unread("type")] * 2
    assert holder["Wrapped"]["$value"] == unread("type")
    assert args["near"]["$value"] == holder["Near"]["$value"] == {"$type": "Near", "Number": 7, "Maybe": None}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_signature_may_lead_to_what_is_missing_or_internal(runtime):
    def build(folder):
        for flags in (["-target:library", "-define:GONE", "-out:Gone.dll"],
                      ["-target:library", "-define:CHANGED,BEFORE", "-out:Changed.dll"],
                      ["-optimize+", "-r:Gone.dll", "-r:Changed.dll", "-out:Lacking.dll"],
                      ["-target:library", "-define:CHANGED", "-out:Changed.dll"]):
            must_run(*compiler(), *references(), *flags, PROGRAMS / "Lacking.cs", cwd=folder)
        (folder / "Gone.dll").unlink()
        write_runtime_config(folder / "Lacking.dll")

    command = [host(runtime), cached("Lacking", [PROGRAMS / "Lacking.cs"], build) / "Lacking.dll"]
    assert record(["--values", "--this"], command).stdout == execute(*command).stdout == "done\n"
    calls = {name: call for name, (call, *_) in by_name(rows("trace")).items()}
    assert (calls["Nested"]["args"], calls["Nested"]["result"]) == ({"kind": "Second"}, "Second")
    assert calls["Deeper"]["args"] == {"deep": "High"}
    assert calls["Argument"]["args"] == {"maybe": "Second"}
    assert calls["Indirect"]["args"]["kind"] == calls["Indirect"]["args"]["pointer"]["$value"] == "Second"
    assert calls["Absent"]["args"]["gone"] == unread("type")
    assert calls["Absent"]["args"]["callback"]["Number"] == 7
    assert calls["Denied"]["args"] == {"hidden": {"$type": "Hidden", "Number": 3}}
    assert calls["DeniedToo"]["args"]["hidden"]["Number"] == 4


def test_searches():
    values("--values")
    assert found("--value", "save10") == [("NewOrder", "code"), ("Apply", "order.Codes[0]"),
                                          ("Price", "order.Codes[0]"), ("Find", "code")]
    assert found("--value", "SAVE10", "--called-from", "Apply") == [("Price", "order.Codes[0]"), ("Find", "code")]
    assert [found("--value", text)[0] for text in ("-32", "ÓŁW", "Green", "-19.90", "four", "aft*", "1999-12-31")] == [
        ("Numbers", "i32"), ("Texts", "wide"), ("Enums", "color"), ("Familiar", "money"),
        ("Collections", "byNumber[4]"), ("Refs", "out.address.City"), ("Familiar", "day")]
    assert [found("--value", text)[0][1] for text in ("60000", "0.1", "2.5", "120.50", "4000000000")] == [
        "u16", "f", "mixed[2]", "total", "u32"]
    assert found("--value", "code 5") == [("Fails", "exception")]
    assert found("--value", "plug*", "--unique") == [("Take", "plugged.Text")]
    answer = view("trace", "--value", "xxxxy")
    assert not answer["complete"] and any("were cut" in warning for warning in answer["warnings"])
    way = clrsight("trace", "out.clrs", "--value", "SAVE10", "--method", "Find").stdout
    assert way.index("Values.Main(") < way.index("Values.Apply(order: Order { Total = 120.50,") < way.index(
        'Values.Find(code: "SAVE10") = null [in code]')

    assert where("order.Total > 100") == where("order.total == 120.5 && order.Color == 'Blue'") == ["Apply", "Price"]
    assert where("order.Total > 100 && result > 0") == ["Price"]
    assert where('code == "SAVE10" && result == null') == ["Find"]
    assert where('!(order.Codes contains "SAVE10") || map["a"].Y == 2') == ["Collections", "Apply", "Price"]
    assert where("text.Length == 200000 && numbers.Count > 1000") == ["Large"]
    assert where("exception contains 'FormatException: second'") == ["Replaces"]
    assert where("out.number == 42 && args.number == 41 && result") == ["Refs"]
    assert where("u64 == 18446744073709551615 && f == 0.1 || when != null && span > 24h") == ["Numbers", "Familiar"]
    assert where("duration > 0ns && method contains 'Comings' && args.Length == null || flat[1] == 2") == ["Arrays"]
    assert not view("trace", "--where", "password == 'hunter2'")["complete"]

    for condition, code, message, marked in [
            ("order.Total = 1", 2, "`=` compares nothing", "="), ("order.Total > ", 2, "a value is missing", ""),
            ("code == 'x", 2, "not closed", "'"), ("ordr.Total > 1", 2, "nearest names: order", "ordr"),
            ("order.Totl > 1", 2, "nearest names: Total", "Totl"),
            ("order.Customer.Home.City == 'Turin'", 3, "--values=4", "Home")]:
        done = clrsight("trace", "out.clrs", "--where", condition)
        assert (done.returncode, done.stdout) == (code, "") and message in done.stderr, done.stderr
        quoted, marks = done.stderr.splitlines()[1:3]
        assert quoted[marks.index("^"):marks.rindex("^") + 1] == marked
    for condition in "order.T" + "\udcb0" * 150 + " ==", "code == 1 \u0301":  # not UTF-8, and of no width
        assert "^" in clrsight("trace", "out.clrs", "--where", condition, errors="replace").stderr

    for form in "table", "csv", "json":
        assert "\x1b" not in clrsight("trace", "out.clrs", "--method", "Texts", "--format", form).stdout
    table = clrsight("trace", "out.clrs", "--method", "Find", "--format", "csv").stdout
    cells = next(csv.DictReader(io.StringIO(table)))
    assert (cells["args"], cells["result"]) == ('{"code": "SAVE10"}', "null")


def test_wrong_flags_name_the_remedy():
    for flags, remedy in (["--values=0"], "1 to 32"), (["--calls", "--this"], "Add --values"), (
            ["--values", "--max-items", "0"], "from 1 to"), (["--transitions=some"], "=all"):
        done = clrsight("run", *flags, "--", "true")
        assert done.returncode == 125 and remedy in done.stderr
    record(["--calls"], program("Values"))
    done = clrsight("trace", "out.clrs", "--value", "x")
    assert done.returncode == 3 and "Record with --values" in done.stderr


@pytest.mark.parametrize("runtime, debug", BUILDS)
def test_an_async_method_is_one_call(runtime, debug):
    command = program("Awaits", runtime=runtime, debug=debug)
    assert record(["--values"], command).stdout == execute(*command).stdout
    trace = rows("trace")
    calls = by_name(trace)
    assert len(calls["Fetch"]) == 200
    for number, fetch in enumerate(calls["Fetch"]):
        beneath = trace[trace.index(fetch) + 1:][:5]
        assert [(short(row["method"]), row["depth"] - fetch["depth"], row["args"]["n"]) for row in beneath] == [
            ("Before", 1, number), ("Between", 1, number), ("Double", 1, number), ("After", 2, number),
            ("After", 1, 2 * number)]
        assert (fetch["result"], beneath[2]["result"]) == (f"got {2 * number}", 2 * number)
        assert fetch["thread"] != beneath[1]["thread"] and fetch["end_ns"] >= beneath[-1]["end_ns"]
        assert fetch["duration_ns"] == fetch["end_ns"] - fetch["start_ns"]
    assert [row["result"] for row in calls["Pooled"]] == list(range(20))
    assert [row["result"] for row in calls["Deep"]] == list(range(300, -1, -1))
    assert calls["Deep"][-1]["depth"] == calls["Deep"][0]["depth"] + 300
    assert [calls["Echo"][0]["result"], calls["Echo"][1]["result"]["Item2"], calls["AtOnce"][0]["result"]] == [
        "text", 2.5, 7]
    assert [(row["outcome"], row["exception"]) for row in calls["Fails"]] == [
        ("threw", f"System.TimeoutException: late: {late}") for late in (False, True)]
    assert [(row["outcome"], row["result"]) for row in calls["Plain"] + calls["Never"]] == [
        ("returned", None), ("unfinished", None)]
    assert paths(trace)["Main > Run > Plain > After"] == paths(trace)["Main > Forgotten > After"] == 1
    assert {name for name in calls if "resumed" in name} == {"Stream (resumed)"}
    assert where("result == 'got 14'") == ["Fetch"] and found("--value", "got 398") == [("Fetch", "result")]
    assert len(rows("trace", "--called-from", "Fetch", "--method", "After")) == 400
    assert [row["result"] for row in rows("trace", "--thread", 1, "--method", "Fetch")] == [
        row["result"] for row in calls["Fetch"]]


def test_a_struct_is_known_as_one_among_many_generic_types():
    """So many that one of them has the same row as the reference to System.ValueType."""
    Path("Crowded.cs").write_text("".join(f"interface I{row}<T> {{ void M<U>(); }}\n" for row in range(100)) + """
        struct Point { public int X; public int Twice() => 2 * X; }
        static class Crowded
        {
            static async System.Threading.Tasks.Task<int> Later() => new Point { X = 21 }.Twice();
            static int Main() => Later().Result;
        }""")
    record(["--values", "--this"], [host(10), compile_program(Path("Crowded.cs").resolve())], code=42)
    (call,) = rows("trace", "--method", "Point.Twice")
    assert call["this"] == {"$type": "Point", "X": 21}


@pytest.mark.everything
def test_fuzz_real_values():
    for name, flags in ("Values", ["--values=3", "--this", "--transitions"]), ("Awaits", ["--values"]):
        record(flags, program(name))
        fuzz("recording", 60, "out.clrs")


CASES = sorted(PROGRAMS.glob("cases/*.cs"))
QUICK = "ByRefShapes", "EmittedShapes", "ExceptionFlow", "NativeEdges", "RegisterArgs", "TailCalls"


@pytest.mark.parametrize("source, runtime", [
    pytest.param(source, runtime, id=f"{source.stem}-{runtime}",
                 marks=[] if runtime == 10 and source.stem in QUICK else pytest.mark.everything)
    for source in CASES for runtime in (10, 9, 8) if runtime == 10 or source.stem in QUICK])
def test_awkward_programs_run_as_they_do_alone(source, runtime):
    command = program(f"cases/{source.stem}", runtime=runtime)
    alone = execute(*command)
    traced = record(["--values=3", "--this", "--max-size=300MB"], command, code=alone.returncode)
    assert traced.stdout == alone.stdout and all(line in traced.stdout for line in header(source, "prints"))
    assert not [row for row in view("methods", "--untraced")["rows"] if "refused" in row["reason"]]
    assert not [warning for warning in view("trace", "--value", "no such value")["warnings"] if "decoded" in warning]


@pytest.mark.everything
@pytest.mark.parametrize("runtime", [10, 9, 8])
def test_with_the_framework_traced_too(runtime):
    record(["--values=1", "--include", "*"], program("Awaits", runtime=runtime))
    assert [row["result"] for row in view("trace", "--method", "Awaits.Fetch")["rows"]
            if short(row["method"]) == "Fetch"] == [f"got {2 * number}" for number in range(200)]


def test_stack_traces_are_unchanged():
    assert record(["--values"], program("StackTraces")).stdout == execute(*program("StackTraces")).stdout


def test_powershell():
    command = [*powershell(), "-Command", "Write-Output ('needle-7f3'.ToUpper())"]
    assert record(["--values=2"], command).stdout == execute(*command).stdout == "NEEDLE-7F3\n"
    methods = {row["method"] for row in view("trace", "--value", "needle-7f3", "--unique")["rows"]}
    assert {"Microsoft.PowerShell.ManagedPSEntry.Main", "System.Management.Automation.Language.Parser.Parse",
            "System.Management.Automation.Cmdlet.WriteObject"} <= methods


@pytest.mark.parametrize("scope", [["--method", "*Pars*", "--method", "Main"],
                                   pytest.param([], marks=pytest.mark.everything)])
def test_the_compiler(scope):
    Path("a.cs").write_text("#if NEEDLE_7F3\npublic class A { }\n#endif\n")
    command = [*compiler(), "-target:library", "-define:NEEDLE_7F3", "a.cs",
               *[path for path in references() if path.endswith("/System.Runtime.dll")]]
    assert execute(*command).returncode == 0
    alone = Path("a.dll").read_bytes()
    Path("a.dll").unlink()
    record(["--values=2", *scope], command)
    assert Path("a.dll").read_bytes() == alone
    methods = {short(row["method"]) for row in view("trace", "--value", "NEEDLE_7F3", "--unique")["rows"]}
    assert {"Main", "Parse", "ParseConditionalCompilationSymbols"} <= methods


def quotes(file="out.clrs"):
    return [(row["args"]["order"]["Total"], row["result"])
            for row in view("trace", "--method", "Quote", file=file)["rows"] if short(row["method"]) == "Quote"]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_attaching_overlapping_and_pausing(runtime):
    with service(name="Shopfront", runtime=runtime) as shop:
        shop.ask("quote 1 a")
        with shop.attached("--values"):
            shop.ask("quote 2 b")
            with shop.attached("--values=3", "--redact", "Code", file="inner.clrs"):
                shop.ask("quote 3 c")
            shop.ctl("pause")
            shop.ask("quote 4 d")
            shop.ctl("resume")
            shop.ask("quote 5 e")
        assert shop.ask("quote 6 f") == "12"
    assert (quotes(), quotes("inner.clrs")) == ([(2, 4), (3, 6), (5, 10)], [(3, 6)])
    inner = view("trace", "--method", "Quote", file="inner.clrs")["rows"][0]["args"]["order"]
    assert (inner["Code"], inner["Previous"]["Total"]) == (REDACTED, 1)


def test_a_flight_recorder_that_is_killed_keeps_the_last_values():
    with running(["--values", "--keep", "1MB"], program("Shopfront")) as run:
        assert run.tool.stdout.readline() == "ready\n"
        for line in "quote 1 first", "hot 1000000", "quote 2 last", "pid":
            run.tool.stdin.write(line + "\n")
            run.tool.stdin.flush()
            answer = run.tool.stdout.readline()
        os.kill(int(answer), signal.SIGKILL)
        assert run.finish() == 128 + signal.SIGKILL
    assert quotes() == [(2, 4)]
    rates = view("trace", "--method", "Rate")["rows"]
    whole = [row for row in rates if row["start_ns"] is not None]
    assert 10_000 < len(whole) < 1_000_000 and len(rates) - len(whole) <= 1
    assert all(row["result"] == row["args"]["n"] + 1 for row in whole) and whole[-1]["result"] == 1_000_000


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_transitions(runtime):
    command = program("cases/NativeEdges", runtime=runtime)
    alone = execute(*command).stdout
    assert record(["--transitions", "--values"], command).stdout == alone
    trace = rows("trace")
    ways, calls = paths(trace), by_name(trace)
    assert ways["Main > Sort > qsort > Compare (from native) > Compare"] == len(calls["Compare"]) > 100
    assert ways["ForeignStart (from native) > ForeignStart > OnForeignThread"] == 5
    assert [calls[name][0]["transition"] for name in ("qsort", "Compare (from native)", "Compare")] == [
        "to_native", "from_native", None]
    assert {row["module"] for row in trace} == {"NativeEdges.dll"} and list(calls["Compare"][0]["args"])
    assert {row["outcome"] for row in trace if row["transition"]} == {"returned"}

    assert record(["--transitions=all"], command).stdout == alone
    trace = rows("trace")
    assert "Interop+Sys.Write" in {row["method"].split(" ")[0] for row in trace}
    assert paths(trace)["CallEntryPoint (from native) > " * (runtime >= 11) + "Main > Sort > qsort"] == 1
    done = clrsight("attach", os.getpid(), "--transitions")
    assert done.returncode == 2 and "launch only" in done.stderr
