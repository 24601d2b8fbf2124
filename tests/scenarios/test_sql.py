"""`sql`: its tables against the views, its joins against plain SQLite, and the queries of its manual."""
import collections
import csv
import io
import json
import re
import sqlite3

import pytest
from driver import clrsight, line_of, program, record, rows, view
from manual import blocks, text_of
from toolchain import ROOT

ORDERS = 3000  # its calls fill several batches
MANUAL = text_of("docs/sql.md")
QUERIES = [block.text for block in blocks("docs/sql.md", "sql")]
CALLS, COUNTS, PROBES = (ROOT / f"tests/recordings/v1-{name}.clrs" for name in ("calls", "counts", "probes"))
MAIN, OPEN, ITEM = (f"Orders.Program.{name}" for name in ("Main", "Open", "Item"))


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    record(["--values", "--cpu", "--wall", "--alloc=all", "--exceptions", "--locks", "--heap=exit", "--contents"],
           program("Orders", ORDERS), cwd=folder)
    return folder / "out.clrs"


@pytest.fixture(scope="module")
def plain(orders):
    assert clrsight("export", orders, "--format", "sqlite", "-o", orders.with_name("out.db")).returncode == 0
    return sqlite3.connect(orders.with_name("out.db"))


def select(file, query, *flags):
    return view("sql", query, *flags, file=file)["rows"]


def tuples(file, query, *flags):
    return [tuple(row.values()) for row in select(file, query, *flags)]


def one(file, query, *flags):
    (value,), = tuples(file, query, *flags)
    return value


def sums(table, key, value):
    total = collections.Counter()
    for row in table:
        total[row[key]] += row[value]
    return +total


def test_calls_are_the_rows_of_trace(orders):
    same = "thread seq depth method signature module pid start_ns end_ns duration_ns self_ns outcome exception".split()
    trace, calls = rows("trace", file=orders), select(orders, "SELECT * FROM calls")
    assert len(calls) == len(trace) > 7 * ORDERS
    open_calls = []
    for number, (call, traced) in enumerate(zip(calls, trace), 1):
        assert [call[name] for name in same] == [traced[name] for name in same]
        assert json.loads(call["args"]) == traced["args"] and json.loads(call["result"] or "null") == traced["result"]
        open_calls[call["depth"]:] = [call]
        parent = open_calls[-2] if call["depth"] else {"id": None, "method": None}
        assert (call["id"], call["parent_id"], call["caller"]) == (number, parent["id"], parent["method"])


def test_values_keep_their_types(orders):
    assert tuples(orders, "SELECT name, type, value, text, unread FROM values WHERE method LIKE '%.Extremes'") == [
        ("most", "System.UInt64", float(2 ** 64), str(2 ** 64 - 1), None),
        ("least", "System.Int64", -2 ** 63, str(-2 ** 63), None),
        ("small", "System.Double", 0.1, "0.1", None),
        ("yes", "System.Boolean", 1, "true", None),
        ("password", None, None, None, "redacted"),
        ("nothing", None, None, None, None)]
    assert one(orders, "SELECT count(*) FROM values WHERE value = 19.99 AND path = 'result.Price'") == 2 * ORDERS
    assert tuples(orders, "SELECT path FROM values WHERE name = 'number' AND value = 2999") == [("number",)] * 3
    assert one(orders, "SELECT count(*) FROM values WHERE kind = 'exception' AND value LIKE '%InvalidOp%'") == 3
    assert "values.unread" in view("sql", "SELECT count(*) FROM values", file=orders)["warnings"][0]


@pytest.mark.parametrize("query, name, key, value", [
    ("SELECT method, sum(cpu_ns) FROM samples GROUP BY 1", "cpu", "method", "self_ns"),
    ("SELECT method, sum(wall_ns) FROM wall_samples GROUP BY 1", "wall", "method", "self_ns"),
    ("SELECT thread, sum(wall_ns) FROM wall_samples WHERE state = 'lock' GROUP BY 1", "wall --by thread", "thread",
     "lock_ns"),
    ("SELECT m, sum(cpu_ns) FROM samples JOIN (SELECT DISTINCT stack_id, method m, signature, module FROM stacks) "
     "USING (stack_id) GROUP BY 1", "cpu", "method", "total_ns"),
    ("SELECT type, sum(bytes) FROM allocations GROUP BY 1", "alloc", "type", "bytes"),
    ("SELECT method, sum(count) FROM allocations GROUP BY 1", "alloc --by method", "method", "count"),
    ("SELECT type, count(*) FROM throws GROUP BY 1", "exceptions", "type", "count"),
    ("SELECT method, sum(wait_ns) FROM lock_waits GROUP BY 1", "locks", "method", "wait_ns"),
    ("SELECT method, sum(calls) FROM call_totals GROUP BY 1", "calls", "method", "calls"),
    ("SELECT type, sum(bytes) FROM objects GROUP BY 1", "heap types", "type", "bytes"),
    ("SELECT type, count(*) FROM objects GROUP BY 1", "heap types", "type", "count"),
])
def test_sums_are_those_of_the_views(orders, query, name, key, value):
    name, _, by = name.partition(" --by ")
    expected = sums(view(name, *(["--by", by] if by else []), file=orders)["rows"], key, value)
    assert dict(tuples(orders, query)) == expected and expected


@pytest.mark.parametrize("table, name", [
    ("events", "events"), ("gc", "gc"), ("processes", "info"), ("snapshots", "heap snapshots"), ("memory", "memory"),
    ("threadpool", "threadpool"), ("dispose", "dispose"), ("native", "native"), ("call_totals", "calls")])
def test_some_tables_are_views(table, name):
    answer, expected = view("sql", f"SELECT * FROM {table}", file=PROBES), view(name, file=PROBES)
    expected["rows"] = [{column: row[column] for column in answer["rows"][0]} for row in expected["rows"]]
    assert answer == expected


def test_the_heap(orders):
    (order, retained), = tuples(orders, """
        SELECT o.id, o.retained_bytes FROM objects s JOIN references code ON code.to_id = s.id
        JOIN references item ON item.to_id = code.from_id AND item.field = '[1]'
        JOIN references lines ON lines.to_id = item.from_id AND lines.field = 'Lines'
        JOIN objects o ON o.id = lines.from_id WHERE s.text = 'SAVE10' AND s.length = 6""")
    assert retained == 32 + 40 + 2 * 40 + 30 + 34  # itself, its array, two lines, "tea0" and "SAVE10"
    assert rows("heap show", "--object", order, file=orders)[0]["type"] == "Orders.Order"
    assert tuples(orders, f"SELECT field FROM references WHERE to_id = {order}") == [("[7]",)]
    assert one(orders, f"SELECT d.type FROM objects o JOIN objects d ON d.id = o.dominator_id WHERE o.id = {order}"
               ) == "Orders.Order[]"


def test_ids_of_several_snapshots_differ():
    record(["--heap=every:50ms", "--heap=exit"], program("Orders", 10))
    taken = {row["snapshot"]: row["objects"] for row in rows("heap snapshots")}
    count = "SELECT snapshot, count(DISTINCT id) FROM objects GROUP BY 1"
    assert len(taken) > 1 and dict(tuples("out.clrs", count, "--snapshot", "all")) == taken
    assert tuples("out.clrs", count) == [max(taken.items())]
    answer = view("sql", "SELECT * FROM objects WHERE text = 'SAVE10'")
    assert not answer["complete"] and "--contents" in answer["warnings"][0]
    assert tuples("out.clrs", count, "--snapshot", 1, "--snapshot", 1) == [(1, taken[1])]
    both = ["--snapshot", 1, "--snapshot", max(taken)]
    assert tuples("out.clrs", "SELECT count(*), sum(o.snapshot = r.snapshot AND o.id / 10000000000 = o.snapshot) "
                  "FROM references r JOIN objects o ON o.id = r.to_id", *both) == [
        (one("out.clrs", "SELECT count(*) FROM references", *both),) * 2]


@pytest.mark.parametrize("query", [
    'SELECT c.id, v.path FROM calls c JOIN "values" v ON v.call_id = c.id WHERE c.id % 97 = 0',
    'SELECT c.method, v.path FROM "values" v CROSS JOIN calls c ON c.id = v.call_id WHERE v.value < 3',
    "SELECT c.id, p.method FROM calls c LEFT JOIN calls p ON p.id = c.parent_id WHERE c.id % 89 < 2",
    "SELECT p.id, (SELECT count(*) FROM calls c WHERE c.parent_id = p.id) FROM calls p WHERE p.id < 40",
    "SELECT a.id, b.method FROM calls a CROSS JOIN calls b ON b.id = 21000 - a.id * 500 WHERE a.id < 60",
    "SELECT id FROM calls WHERE id IN (20000, 3, 9000, -1, 1e9, '12', 7.0, 7.5, NULL)",
    "SELECT id FROM calls WHERE id = 5 OR id = 9000 OR parent_id = 5",
    "SELECT id FROM calls WHERE id = '0.1e3'",
    "SELECT id FROM calls WHERE method = 'orders.program.WAIT' COLLATE NOCASE",
    "SELECT id FROM calls WHERE depth >= '3' AND id <= 30.5 AND method > 'Orders.L'",
    'SELECT call_id, path FROM "values" WHERE call_id < 50 AND value < \'a\'',
    'SELECT call_id, path FROM "values" WHERE text = 2999 OR value = \'2999\'',
    "SELECT e.time_ns, count(c.id) FROM events e LEFT JOIN calls c ON c.start_ns > e.time_ns "
    "AND c.start_ns <= e.time_ns + 1000000 GROUP BY 1",
    "SELECT t.name, s.method, sum(cpu_ns) FROM samples x JOIN threads t ON t.id = x.thread "
    "JOIN stacks s ON s.stack_id = x.stack_id AND s.frame = 1 GROUP BY 1, 2",
    'SELECT * FROM "references" WHERE from_id = 1 OR to_id = 100 OR from_id IN (100, 200, 300)',
    'SELECT o.id, r.from_id, r.field FROM objects o CROSS JOIN "references" r ON r.to_id = o.id WHERE o.id % 7 = 0',
    "SELECT o.id, d.id FROM objects o CROSS JOIN objects d ON d.dominator_id = o.id WHERE o.id < 500",
    *(f'SELECT c.id, count(*) FROM calls c CROSS JOIN "values" v ON {condition} WHERE c.id < 9 AND v.call_id < 99 '
      "GROUP BY 1" for condition in ["v.text < c.id", "v.value = iif(c.id % 2, c.id, 'tea0')",
                                     "v.text = CAST(c.id * 0 + 19.990 AS REAL)", "v.text = CAST(c.id AS REAL)"]),
    "SELECT r.name, o.type FROM roots r JOIN objects o ON o.id = r.object_id",
])
def test_every_plan_gives_what_plain_tables_do(orders, plain, query):
    expected = collections.Counter(plain.execute(query))
    assert collections.Counter(tuples(orders, query)) == expected and expected


def test_the_queries_of_the_manual(orders):
    answers = [tuples(orders, query) for query in QUERIES]
    typical, slowest, loops, origin, repeats, cpu, lines, held_up, fields, way = answers
    assert {row[0]: row[1] for row in typical}.items() >= {MAIN: 1, OPEN: ORDERS, ITEM: 2 * ORDERS}.items()
    assert len(slowest) == 5 and slowest[0][:2] == (next(row[3] for row in typical if row[0] == OPEN), MAIN)
    assert sorted(loops) == [(MAIN, "Orders.Program.Check", ORDERS), (MAIN, OPEN, ORDERS)]
    assert [row[1:] for row in origin] == [(OPEN, ITEM, "result.Code")]
    assert {row[0]: row[2] for row in repeats} == {"Orders.Line..ctor": 2 * ORDERS, "Orders.Order..ctor": ORDERS}
    spin = next(row for row in view("cpu", file=orders)["rows"] if row["method"] == "Orders.Program.Spin")
    assert sum(row[1] for row in cpu) == spin["total_ns"]
    assert (line_of("Orders", "SAVE10"), "Orders.Line", 2 * ORDERS * 40) in [row[1:] for row in lines]
    assert (2, MAIN) in [(row[1], row[4]) for row in held_up]
    assert fields == [("Orders.Line[]", "[*]", 2 * ORDERS)]
    assert [(row[0], row[2]) for row in way] == [
        ("System.Collections.Generic.List<Orders.Order>", "Orders.Program.kept"), ("Orders.Order[]", None),
        ("Orders.Order", None)]


def test_the_manual_has_the_schema():
    schema = collections.defaultdict(list)
    for row in json.loads(clrsight("sql", "--schema", "--format", "json").stdout)["rows"]:
        schema[row["table"]].append(row["column"])
    listed = {table: re.findall(r"`(\w+)`", columns)
              for table, columns in re.findall(r"^\| `(\w+)` \|.*\|.*\|(.*)\|$", MANUAL, re.MULTILINE)}
    assert listed == schema and len(QUERIES) == 10
    assert "memory: " in clrsight("sql", CALLS, "--schema").stdout  # the last, so it is not cut at 30 rows


def test_a_selection_narrows_the_tables(orders):
    waiter = ["--thread", "waiter"]
    assert tuples(orders, "SELECT method, t.name FROM calls, processes JOIN threads t ON t.id = thread", *waiter) == [
        ("Orders.Program.Wait", "waiter")]
    middle = one(orders, "SELECT start_ns FROM calls WHERE id = 9000")
    later = tuples(orders, "SELECT id FROM calls", "--from", f"{middle}ns")
    assert later == tuples(orders, f"SELECT id FROM calls WHERE start_ns >= {middle}") and later[0][0] > 1


def test_keywords_are_quoted_only_as_names(orders):
    query = "WITH x(n) AS (VALUES /* values */ (1), (2)) SELECT 'values', n FROM x -- it's references"
    assert tuples(orders, query) == [("values", 1), ("values", 2)]
    assert one(orders, "SELECT count(Values.value) FROM calls, Values WHERE id = values.call_id AND id = 3") == one(
        orders, 'SELECT count(value) FROM [values] WHERE "values".call_id = 3') > 0


def test_every_kind_of_result_in_every_format():
    query = """SELECT -5 AS n, 0.1 + 0.2 AS n, 2.0 AS n_2, 9e999 AS 'a"b,c', NULL AS '=x', x'00ff' AS '\x1b[31m',
               '-5' || char(0, 10) AS '', CAST(x'ff' AS TEXT) AS bad UNION ALL SELECT 'a', 1, 1, 1, 1, 1, 1, 1"""
    first = {"n": -5, "n_3": 0.1 + 0.2, "n_2": 2.0, 'a"b,c': float("inf"), "=x": None, "\x1b[31m": "00FF",
             "": "-5\u2400\n", "bad": "\ufffd"}
    answer = select(CALLS, query)
    assert answer[0] == first and isinstance(answer[0]["n_2"], float) and answer[1]["n"] == "a"
    printed = {name: clrsight("sql", CALLS, query, "--format", name).stdout for name in ("jsonl", "csv", "table")}
    assert list(map(json.loads, printed["jsonl"].splitlines())) == answer
    assert list(csv.reader(io.StringIO(printed["csv"])))[:2] == [
        ["n", "n_3", "n_2", 'a"b,c', "'=x", "\\u001b[31m", "", "bad"],
        ["-5", "0.30000000000000004", "2.0", "9e999", "", "00FF", "'-5\u2400\n", "\ufffd"]]
    assert len(printed["table"].splitlines()) == 3 and "\x1b" not in "".join(printed.values())
    assert clrsight("sql", CALLS, "SELECT NULL a", "--format=csv").stdout == 'a\n""\n'
    assert clrsight("sql", CALLS, "SELECT 1500000 a_ns, 2000 bytes, 2000 n").stdout.split()[3:] == [
        "1.50", "ms", "2.00", "kB", "2000"]
    assert len(select(CALLS, "SELECT * FROM calls a, calls b, calls c, calls d, calls e LIMIT 1")[0]) == 100


def test_a_query_from_stdin():
    done = clrsight("sql", CALLS, "-", "--format=csv", input="\ufeff-- one\r\nSELECT 1 AS one; -- done\r\n")
    assert (done.returncode, done.stdout) == (0, "one\n1\n")
    assert one(CALLS, "-- as from $(cat query.sql)\nSELECT 1") == 1


@pytest.mark.parametrize("query", [
    "DELETE FROM calls", "INSERT INTO events (kind) VALUES ('x')", "UPDATE gc SET generation = 0", "CREATE TABLE t (a)",
    "ATTACH 'made.db' AS made", "VACUUM INTO 'made.db'", "PRAGMA writable_schema = ON", "BEGIN",
    "UPDATE sqlite_master SET sql = ''", "SELECT load_extension('made')"])
def test_it_only_reads(query, tmp_path):
    done = clrsight("sql", CALLS, query)
    assert (done.returncode, done.stdout) == (2, "") and "can only be read" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("file, words, code, text", [
    (CALLS, ["SELECT * FROM call"], 2, "Did you mean calls?"),
    (CALLS, ["SELECT metod FROM calls"], 2,
     "SELECT metod FROM calls\nclrsight:          ^\nclrsight: Did you mean method"),
    (CALLS, ['SELECT 1 FROM calls WHERE method = "Shop.Main"'], 2, "single quotes"),
    (CALLS, ["SELECT 1 FORM calls"], 2, "syntax error"),
    (CALLS, ["SELECT 1; SELECT 2"], 2, "more than one"),
    (CALLS, ["SELECT ?"], 2, "parameter"),
    (CALLS, [" "], 2, "empty"),
    (CALLS, ["SELECT", "1"], 2, "in quotes"),
    (CALLS, ["SELECT json('{')"], 2, "malformed JSON"),
    (CALLS, ["SELECT " + "1, " * 100 + "1"], 2, "the limit is 100"),
    (CALLS, ["SELECT * FROM calls LEFT JOIN values ON 0"], 3, "--values"),
    (CALLS, ["SELECT count(*) FROM samples WHERE 0"], 3, "--cpu"),
    (CALLS, ["SELECT * FROM references"], 3, "--heap"),
    (COUNTS, ["SELECT * FROM calls"], 3, "call_totals"),
    (PROBES, ["SELECT * FROM objects", "--snapshot", "9"], 3, "no snapshot '9'"),
    ("missing.clrs", ["SELECT 1"], 3, "missing.clrs"),
])
def test_errors_say_what_to_do(file, words, code, text):
    done = clrsight("sql", file, *words)
    assert (done.returncode, done.stdout) == (code, "") and text in done.stderr


def test_what_is_missing_is_owned_up_to(orders, tmp_path):
    done = clrsight("sql", orders, "SELECT json(iif(id < 3, id, '{')) FROM calls", "--format=json")
    answer = json.loads(done.stdout)
    assert (done.returncode, len(answer["rows"]), answer["complete"]) == (2, 2, False)
    for columns in "count(*)", "*":
        answer = view("sql", f"SELECT {columns} FROM calls WHERE args LIKE '%x%'", file=CALLS)
        assert not answer["complete"] and "--values" in answer["warnings"][0]
    assert view("sql", "SELECT * FROM calls LIMIT 1", file=CALLS)["complete"]
    assert "--this" in view("sql", "SELECT count(this) FROM calls WHERE id < 9", file=orders)["warnings"][0]
    strings = "SELECT * FROM objects WHERE text = 'x' AND id IN (SELECT id FROM objects WHERE length {} 1000)"
    assert "only the start" in view("sql", strings.format(">"), file=orders)["warnings"][0]
    assert not view("sql", strings.format("<="), file=orders)["warnings"]
    (tmp_path / "cut.clrs").write_bytes(PROBES.read_bytes()[:-2000])
    answer = view("sql", "SELECT count(*) FROM calls", file="cut.clrs")
    assert not answer["complete"] and answer["warnings"] == view("trace", file="cut.clrs")["warnings"]
    assert "warning" in clrsight("sql", "cut.clrs", "SELECT 1 FROM samples", "--format=csv").stderr


def test_only_the_tables_in_the_query_have_a_say(orders):
    assert view("sql", "SELECT count(*) FROM dispose", file=PROBES)["warnings"]
    assert view("sql", "SELECT count(*) FROM gc", file=PROBES)["warnings"] == []
    assert len(select(orders, "SELECT * FROM calls, values", "--limit", 2)) == 2  # it stops readers midway
