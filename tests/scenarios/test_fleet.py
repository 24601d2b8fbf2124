"""`push` to a real ClickHouse, `pull`, and what is made of a pulled recording."""
import itertools
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from browser import browse, offline, served
from clickhouse import PASSWORD, USER, ask, proxy, servers
from driver import clrsight, rows, view
from fleet_database import Database, answer, cpu_ns, push_large_and_small, record_branch, simulate, sums
from manual import blocks
from processes import service
from pushes import push, pushing
from pyroscope import pyroscope
from recording_file import chunks, file_header
from toolchain import ROOT, cached, must_run

EVERYTHING = pytest.mark.everything
DAY = 86400
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with servers(tmp_path_factory.mktemp("server")) as [one]:
        yield one


@pytest.fixture
def database(server):
    return Database(server.url, f"test_{next(NUMBERS)}")


@pytest.fixture(scope="module")
def branches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("branches")
    return [record_branch(folder / f"{number}.clrs") for number in range(2)]


@pytest.fixture(scope="module")
def pulled():
    return ROOT / "tests/recordings/v1-pulled.clrs"


def stamp(seconds, zone=timezone.utc):
    return datetime.fromtimestamp(int(seconds), zone).isoformat()


def test_each_row_of_a_fleet_is_the_sum_of_those_of_its_recordings(database, branches):
    for number, file in enumerate(branches):
        database.push(file, service="shop", version="1", host=f"web-{number}")
    database.push(branches[0], service="other")
    assert sums(database.pull(service="shop")) == sums(*branches)
    thrown = rows("exceptions", file="fleet.clrs")
    assert sum(row["count"] for row in thrown if row["caught_in"] == "Branch.Orders") == 600
    [shop] = rows("info", file="fleet.clrs")
    assert (shop["name"], shop["processes"], shop["intervals"], shop["ended"]) == ("shop", 2, 2, "merged")
    assert abs(shop["watched_ns"] - sum(rows("info", file=file)[0]["duration_ns"] for file in branches)) <= 2
    waits = [row for file in branches for row in view("locks", file=file)["rows"] if row["type"] == "Till"]
    [wait] = [row for row in view("locks", file="fleet.clrs")["rows"] if row["type"] == "Till"]
    assert (wait["count"], wait["longest_ns"]) == (2, max(row["longest_ns"] for row in waits))
    assert wait["holder_thread"] is None

    database.pull(service="shop", host="web-1")
    for words in ["cpu", "--tree"], ["cpu", "--by", "module"], ["alloc", "--by", "method"]:
        ours, theirs = (sorted(tuple(map(row.get, ("depth", "method", "total_ns", "bytes")))
                               for row in view(*words, file=file)["rows"]) for file in ("fleet.clrs", branches[1]))
        assert ours == theirs
    database.pull()
    assert sums("fleet.clrs", views=["exceptions"]) == sums(*branches, branches[0], views=["exceptions"])
    assert sum(row["count"] for row in rows("exceptions", "--process", "other", file="fleet.clrs")) == 300


def test_a_running_process_arrives_whole(server, database):
    def intervals():
        return int(server.sql(f"SELECT uniqExact(id) FROM {database.name}.intervals"))

    database.push()
    thrown = 0
    with service(name="Pushed") as target, pushing(target.pid, server.url, "--database", database.name):
        target.ask("hold")
        while intervals() < 2:
            target.ask("trickle 50")
            thrown += 50
            assert thrown < 100_000
        waited_ns = int(target.ask("release"))
        target.ask("burn 200"), target.ask("allocate 50")
    file = database.pull(service="Pushed")
    [info] = rows("info", file=file)
    assert (info["processes"], info["intervals"]) == (1, intervals())
    assert abs(info["watched_ns"] - info["duration_ns"]) < 1e6 * intervals()
    assert {row["type"]: row["count"] for row in rows("exceptions", "--by", "type", file=file)} == {"SoldOut": thrown}
    [wait] = [row for row in rows("locks", file=file) if row["type"] == "Till"]
    assert wait["count"] == 1 and wait["wait_ns"] < 1.01 * waited_ns
    assert wait["longest_ns"] == pytest.approx(wait["wait_ns"], rel=0.01)
    assert "Pushed.Burn" in [row["method"] for row in view("cpu", file=file)["rows"]]
    assert "Pushed.Allocate" in [row["method"] for row in view("alloc", "--by", "method", file=file)["rows"]]
    assert {"managed", "stacks"} <= {row["path"].split("/")[0] for row in rows("memory", file=file)}


@EVERYTHING
def test_a_process_that_is_pushed_again_is_one_process(database):
    with service(name="Pushed") as one, service(name="Pushed") as other:
        for target in one, one, other:
            database.push(target.pid, "--duration", "1s")
    [info] = rows("info", file=database.pull())
    assert (info["processes"], info["intervals"]) == (2, 3)
    assert "resident in 2 processes" in clrsight("memory", "fleet.clrs").stdout


@EVERYTHING
def test_a_sum_is_incomplete_if_some_processes_lack_the_probe(database, branches):
    database.push(branches[0], service="shop")
    database.push(record_branch("cpu.clrs", probes=["--cpu"]), service="till")
    file = database.pull()
    assert rows("cpu", file=file) and rows("exceptions", "--process", "shop", file=file)
    for name in "alloc", "exceptions", "locks":
        found = view(name, file=file)
        assert not found["complete"] and f"process 2 (till) was recorded without --{name}" in found["warnings"]
    assert not answer("sql", file, "SELECT sum(count) FROM throws")["complete"]
    exported = clrsight("export", file, "--format", "folded", "--probe", "alloc", "-o", "-")
    assert "without --alloc" in exported.stderr


def test_a_pulled_recording_is_not_pushed_to_pyroscope(pulled):
    with pyroscope() as server:
        assert "count twice" in push(server.url, pulled, code=3)
    assert not server.requests


def test_what_is_sent_again_counts_once_before_any_merge(server, database, branches):
    database.push(branches[0])
    server.sql("SYSTEM STOP MERGES")
    try:
        database.push(branches[0])
        database.push(branches[0], "--interval", "1s")
        assert server.sql(f"SELECT count(), uniqExact(id) FROM {database.name}.intervals").split() == ["3", "1"]
        assert sums(database.pull()) == sums(branches[0])
    finally:
        server.sql("SYSTEM START MERGES")


def test_a_stack_is_stored_once_for_all_processes(server, database, branches):
    for file in branches:
        database.push(file)
    thrown = f"SELECT uniqExact(id) FROM {database.name}.sites WHERE id % 8 = 3 AND message = 'sold out'"
    assert server.sql(thrown) == "1\n"


def test_labels_and_names_stay_data(server, database, branches):
    values = ["'", "\\", "a\\' OR 1 = 1 --", "') OR has(labels, 'host=x", '"`{x:String}%é=\\x27']
    for value in values:
        database.push(branches[0], service=value, note=value)
    for value in values:
        [row] = rows("info", file=database.pull(service=value, note=value))
        assert (row["name"], row["processes"]) == (value, 1)
    [odd] = [row for row in rows("exceptions", file="fleet.clrs") if "DROP TABLE" in row["message"]]
    assert odd in rows("exceptions", file=branches[0]) and odd["count"] == 100 and "\n" in odd["message"]
    assert database.try_pull(note="x' OR '' = '").returncode == 3
    for value in "a\nb", "\udcff":
        assert database.try_pull(note=value).returncode == 2
    for flag in "--database", "--cluster":
        assert "is not a name" in database.push(branches[0], flag, "a`; DROP TABLE x", code=2)


@EVERYTHING
def test_bytes_that_are_no_text_pass_through(server, database, branches):
    made = chunks(branches[0].read_bytes())
    for chunk in made:
        chunk.payload = chunk.payload.replace(b"Refuse\0", b"R\xff'\\\n\xc0\0")
    Path("odd.clrs").write_bytes(file_header(1) + b"".join(chunk.encode() for chunk in made))
    database.push("odd.clrs")
    assert sums(database.pull()) == sums("odd.clrs") != sums(branches[0])
    # No recording has a NUL in a name, but another writer may have stored one.
    table = f"{database.name}.sites"
    server.sql(f"CREATE TABLE {table}_new ENGINE = Log AS SELECT day, id, frames, other_frames, "
               f"concat(type, '\\0!') AS odd, message FROM {table}")
    server.sql(f"TRUNCATE TABLE {table}")
    server.sql(f"INSERT INTO {table} SELECT * FROM {table}_new")
    assert rows("exceptions", "--by", "type", file=database.pull())[0]["type"] == "System.InvalidOperationException␀!"


def test_spans_divide_the_intervals_among_them(database):
    midnight = int(time.time()) // DAY * DAY - DAY
    whole = simulate("night.clrs", 1, midnight - 120, 5)
    database.push("night.clrs")
    before = database.pull("--since", "3d", "--until", stamp(midnight + 1, timezone(timedelta(hours=-5))), to="a.clrs")
    after = database.pull("--since", stamp(midnight + 1), to="b.clrs")
    assert (cpu_ns(before), cpu_ns(after)) == (whole // 5 * 3, whole // 5 * 2)
    assert sums(after, views=["memory"]) == sums("night.clrs", views=["memory"])
    resident = [row["resident_bytes"] for row in rows("memory", "--over-time", file="night.clrs")]
    assert sum(row["resident_bytes"] for row in rows("memory", file=before)) == resident[2]
    assert rows("info", file=after)[0]["start_unix_ns"] == (midnight + 60) * 10**9


@EVERYTHING
def test_a_recording_that_has_grown_adds_only_what_is_new(database):
    start = time.time() - 3600
    simulate("early.clrs", 1, start, 2)
    whole = simulate("late.clrs", 1, start, 4)
    for file in "early.clrs", "late.clrs", "early.clrs":
        database.push(file)
    assert cpu_ns(database.pull()) == whole


def test_with_no_match_it_says_what_there_is(server, database, branches):
    Path("fleet.clrs").write_text("kept")
    assert "no tables" in database.try_pull().stderr
    database.push(branches[0], service="shop", version="1.4")
    done = database.try_pull(service="shops")
    assert done.returncode == 3 and "service=shop\n" in done.stderr and "version=1.4" in done.stderr
    done = database.try_pull("--since", "2001-01-01", "--until", "2001-01-02", service="shop")
    began = stamp(rows("info", file=branches[0])[0]["start_unix_ns"] // 10**9)[:19]
    assert done.returncode == 3 and f"from {began}Z to {began}Z: all the labels" in done.stderr
    assert Path("fleet.clrs").read_text() == "kept"


@pytest.mark.parametrize("flags, cause", [
    ("--since yesterday", "is not a time"), ("--since 2026-02-30", "is not a time"), ("--since 5", "is not a time"),
    ("--since 2026-01-01T08", "is not a time"), ("--since 1h --until 2h", "no time from"), ("", "from when"),
    ("--since 1h out.clrs", "only flags"), ("--since 1h --label shop", "shop")])
def test_wrong_usage_is_refused(server, flags, cause):
    done = clrsight("pull", "--url", server.url, *flags.split())
    assert done.returncode == 2 and cause in done.stderr


@EVERYTHING
def test_days_past_the_retention_time_are_dropped(server, database):
    now = time.time()
    simulate("old.clrs", 1, now - 10 * DAY, 1)
    kept = simulate("new.clrs", 2, now - 2 * DAY, 1)
    database.push("old.clrs", "--retain", "90d")
    database.push("new.clrs")
    retention = f"SELECT argMax(value, change) FROM {database.name}.settings WHERE name = 'retain_days'"
    assert server.sql(retention) == "90\n"
    assert cpu_ns(database.pull("--since", "20d")) == 2 * kept
    database.push("new.clrs", "--retain", "5d")
    for table in "intervals", "sites", "frames":
        assert server.sql(f"SELECT count() FROM {database.name}.{table} WHERE day < today() - 7") == "0\n"
    cpu = view("cpu", file=database.pull("--since", "20d"))
    assert cpu_ns("fleet.clrs") == kept and not cpu["complete"] and "retention" in cpu["warnings"][0]
    assert rows("cpu", file=database.pull("--since", "3d"))
    assert "keeps none from before" in database.push("old.clrs", code=3)
    assert "whole days" in database.push("new.clrs", "--retain", "12h", code=2)


@EVERYTHING
def test_tables_that_are_missing_are_made_and_later_ones_are_left_alone(server, database, branches):
    database.push(branches[0])
    server.sql(f"DROP TABLE {database.name}.frames")
    assert database.try_pull().returncode == 3
    server.sql(f"DROP TABLE {database.name}.sites")
    database.push(branches[1])
    cpu = view("cpu", file=database.pull())
    assert cpu_ns("fleet.clrs") == sum(map(cpu_ns, branches))
    assert not cpu["complete"] and "without their names" in " ".join(cpu["warnings"])
    server.sql(f"INSERT INTO {database.name}.settings VALUES ('schema', '2', 2)")
    assert "of version 2" in database.push(branches[0], code=3)
    assert "of version 2" in database.try_pull().stderr


@EVERYTHING
def test_what_a_recording_lacks_travels_with_it(database, branches):
    database.push(branches[0], service="shop")
    database.push(record_branch("killed.clrs", "die", "ids", code=137), service="shop")
    thrown = view("exceptions", file=database.pull())
    assert not thrown["complete"] and sum(row["count"] for row in thrown["rows"]) == 600
    assert any(re.match(r"in 1 of 2 intervals of shop: .* cut short by signal 9", text) for text in thrown["warnings"])
    assert [row["count"] for row in thrown["rows"] if row["message"] == "(other messages)"] == [100]
    assert clrsight("check", "fleet.clrs", "exceptions <= 1000").returncode == 3
    assert "count twice" in database.push("fleet.clrs", code=3)


@EVERYTHING
def test_what_the_spool_dropped_makes_the_answer_incomplete(tmp_path):
    with servers(tmp_path) as [server]:
        database = Database(server.url)
        server.stop()
        start = time.time() - 3600
        for seed in 1, 2, 3:
            each = simulate("one.clrs", seed, start, 1)
            database.push("one.clrs", "--max-spool", "150kB", "--patience=0", code=3, service="shop")
        server.start()
        database.push()
        cpu = view("cpu", file=database.pull())
        dropped = sum(int(re.match(r"`push` dropped (\d+)", text)[1]) for text in cpu["warnings"])
        assert dropped and not cpu["complete"] and cpu_ns("fleet.clrs") == (3 - dropped) * each


def test_a_page_in_place_of_an_insert_is_no_delivery(server, database):
    pushed = simulate("one.clrs", 1, time.time() - 3600, 1)
    page = [200, {}, b"<html>Please sign in</html>"]
    with proxy(server, lambda target: "INSERT" in target and "intervals" in target and page) as url:
        behind = Database(url, database.name)
        assert "1 parcel was not sent" in behind.push("one.clrs", code=3)
        page.clear()
        behind.push()
    assert cpu_ns(database.pull()) == pushed


@EVERYTHING
@pytest.mark.parametrize("refused", ["", "intervals"])
def test_it_waits_as_long_as_it_is_asked_to(server, database, refused):
    simulate("one.clrs", 1, time.time() - 3600, 1)
    times = []

    def instead(target):
        if times or refused in target:
            times.append(time.monotonic())
            return len(times) == 1 and (429, {"Retry-After": "2"}, b"")

    with proxy(server, instead) as url:
        Database(url, database.name).push("one.clrs")
    assert times[1] - times[0] >= 2


@EVERYTHING
def test_exact_counts_stay_exact_and_a_snapshot_gives_its_tree(database):
    file = record_branch("exact.clrs", probes=["--alloc=all", "--heap=exit"])
    database.push(file)
    database.pull()
    assert sums("fleet.clrs", views=["alloc --by stack", "memory"]) == sums(file, views=["alloc --by stack", "memory"])
    assert rows("alloc", file="fleet.clrs") == rows("alloc", file=file)
    assert "nothing of --cpu" in clrsight("cpu", "fleet.clrs").stderr
    assert "no profile" in database.push(record_branch("bare.clrs", probes=["--events"]), code=3)


@EVERYTHING
def test_credentials_are_needed_and_never_shown(server, database, branches):
    flags = [*database.flags, "--since", "1d", "-o", "fleet.clrs"]
    database.push(branches[0])
    assert clrsight("pull", *flags, env={"CLRSIGHT_USER": USER, "CLRSIGHT_PASSWORD": PASSWORD}).returncode == 0
    done = clrsight("pull", *flags, env={"CLRSIGHT_USER": USER, "CLRSIGHT_PASSWORD": "hunter2"})
    assert done.returncode == 3 and "401" in done.stderr and "hunter2" not in done.stderr


def test_diff_compares_fleets_of_different_sizes_for_equal_time(database):
    start = time.time() - 3600
    for seed, version, minutes in (1, "1", 2), (2, "1", 2), (3, "1", 2), (4, "2", 3):
        simulate("one.clrs", seed, start, minutes)
        database.push("one.clrs", version=version)
    old, new = database.pull(version="1", to="old.clrs"), database.pull(version="2", to="new.clrs")
    changes = answer("diff", old, new, "--all")
    totals = {row["measure"]: row for row in changes["rows"] if row["by"] == "total"}
    assert set(totals) == {"cpu", "alloc", "exceptions", "locks"} and "multiplied by 0.5" in changes["warnings"][0]
    assert totals["cpu"]["old"] == totals["cpu"]["new"] == 36 * 10**9
    assert [row for row in changes["rows"] if row["verdict"] != "same"] == []
    assert answer("diff", old, new, "--unscaled")["rows"][0]["old"] == 72 * 10**9
    assert clrsight("check", old, "alloc.bytes <= baseline + 50%", "--baseline", new).returncode == 0


@EVERYTHING
def test_diff_and_report_find_what_a_release_made_worse(database, branches):
    for file in branches:
        database.push(file, service="shop", version="1")
    database.push(record_branch("worse.clrs", "hoard"), service="shop", version="2")
    database.push(record_branch("busy.clrs", "busy"), service="shop", version="3")
    old, new = database.pull(version="1", to="old.clrs"), database.pull(version="2", to="new.clrs")
    more = [row["name"] for row in answer("diff", old, new)["rows"] if row["verdict"] == "more"]
    assert "Branch.Hoard" in more and "System.Int64[]" in more
    alone, merged = (answer("report", file)["rows"] for file in ("busy.clrs", database.pull(version="3")))
    hot = [[row["method"] for row in found if row["kind"] == "hot_path"] for found in (alone, merged)]
    assert hot[0] == hot[1]


@pytest.mark.parametrize("words, lacking", [
    ("cpu --by thread", "threads"), ("cpu --thread 1", "threads"), ("cpu --from 1s", "times"), ("gc", "`gc`"),
    ("events", "`events`"), ("threadpool", "`threadpool`"), ("startup", "`startup`"), ("stacks", "`stacks`"),
    ("alloc --live", "survived"), ("memory --over-time", "last tree"), ("wall", "`wall`"),
    ("export --format chrome -o out.json", "timeline"), ("check gc.pause.max<1s", "GCs")])
def test_a_pulled_recording_says_what_it_cannot_answer(pulled, words, lacking):
    name, *flags = words.split()
    done = clrsight(name, pulled, *flags)
    assert done.returncode == 3 and re.search(f"a pulled recording has .* no .*{lacking}", done.stderr + done.stdout)


def test_sql_exports_and_rules_agree_with_the_views(pulled):
    total = cpu_ns(pulled)
    query = ("SELECT (SELECT sum(cpu_ns) FROM samples) AS ns, (SELECT sum(count) FROM throws) AS throws, "
             "(SELECT sum(count) FROM lock_waits WHERE type = 'Till') AS waits, "
             "(SELECT count(time_ns) + count(thread) FROM samples) AS made_up, "
             "(SELECT min(estimated) FROM allocations) AS e")
    found = answer("sql", pulled, query)
    assert found["rows"] == [{"ns": total, "throws": 900, "waits": 3, "made_up": 0, "e": 1}]
    assert "sum(count)" in found["warnings"][0]
    folded = clrsight("export", pulled, "--format", "folded", "-o", "-").stdout
    assert sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines()) == total
    for form in "pprof", "speedscope", "sqlite":
        assert clrsight("export", pulled, "--format", form, "-o", f"out.{form}").returncode == 0
    assert clrsight("check", pulled, "exceptions == 900").returncode == 0
    assert clrsight("check", pulled, "exceptions < 900").returncode == 1
    report = clrsight("report", pulled)
    assert "600 exceptions were thrown within" in report.stdout and "of process time" in report.stdout
    assert "GC pauses" in report.stdout.split("Not looked for:")[1]


@EVERYTHING
def test_the_page_shows_a_pulled_recording(pulled):
    browse("scenarios.js", "pulled", offline(pulled, Path("page.html").resolve()))
    with served(pulled) as address:
        browse("scenarios.js", "pulled", address)


@contextmanager
def current_clickhouse():
    def install(folder):
        for name in "package.json", "package-lock.json", ".npmrc":
            shutil.copy(ROOT / "tests/chdb" / name, folder)
        # `npm ci` would want the engines of all other systems in the lock.
        must_run("npm", "install", "--ignore-scripts", cwd=folder)

    packages = cached("chdb", [ROOT / "tests/chdb/package-lock.json"], install)
    with subprocess.Popen(["node", ROOT / "tests/chdb/server.js", packages, Path("chdb").resolve()], text=True,
                          stdout=subprocess.PIPE) as engine:
        try:
            yield f"http://127.0.0.1:{int(engine.stdout.readline())}"
        finally:
            engine.kill()


@EVERYTHING
def test_a_current_clickhouse_takes_the_same_statements(branches):
    start = time.time() - 10 * 3600
    simulate("old.clrs", 1, time.time() - 10 * DAY, 1)
    with current_clickhouse() as url:
        database, sql = Database(url), lambda statement: ask(url, statement)
        assert int(sql("SELECT version()").split(".")[0]) >= 26
        database.push("old.clrs", service="old")
        database.push("--retain", "5d")
        assert sql("SELECT count() FROM clrsight.sites") == "0\n"
        sql("SYSTEM STOP MERGES")
        database.push(branches[0], service="shop", version=0, host="web-0")
        check_documented_queries(database, sql, branches)
        assert sums(database.pull(service="shop")) == sums(*branches)
        assert "service=shop\n" in database.try_pull(service="'\\").stderr
        large = Database(url, "large")
        for _ in "once", "again":
            pushed = push_large_and_small(large, start)
            assert sums(large.pull()) == pushed


def test_the_documented_queries_run(server, branches):
    check_documented_queries(Database(server.url), server.sql, branches)


def check_documented_queries(database, sql, branches):
    for number, file in enumerate(branches):
        database.push(file, service="shop", version=number, host=f"web-{number}")
    queries = [block.text for block in blocks("docs/clickhouse.md", "sql")]
    cpu, thrown, hot = ([line.split("\t") for line in sql(query).splitlines()] for query in queries)
    assert {row[0]: int(row[1]) for row in cpu} == {str(number): cpu_ns(file) for number, file in enumerate(branches)}
    assert thrown == [["System.InvalidOperationException", "600"]]
    own = {row["method"]: row["self_ns"] for row in view("cpu", file=database.pull())["rows"]}
    assert ["Branch.Price", str(own["Branch.Price"])] in hot
