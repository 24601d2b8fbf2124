"""--wall, `stacks`, --locks and --exceptions, on threads that wait in known ways."""
import json
import time

import pytest
from driver import RUNTIMES, clrsight, eventually, line_of, program, record, rows, running, view
from processes import read_line, started

MS = 1_000_000
KINDS = {"sleeper": ("sleep", "Waits.Nap"), "spinner": ("running", "Waits.Spin"), "locked out": ("lock", "Waits.Post"),
         "throttled": ("lock", "Waits.Throttle"), "awaiter": ("wait", "Waits.AwaitResult"),
         "receiver": ("io", "Waits.Receive")}


def waits(scene, runtime=10):
    return program("Waits", scene, runtime=runtime)


def stacks_now(target):
    done = clrsight("stacks", target, "--format", "json")
    assert (done.returncode, done.stderr) == (0, "")
    answer = json.loads(done.stdout)
    assert answer["complete"]
    return answer["rows"]


def has_settled(table):
    seen = {(row["thread_name"], row["state"], row["method"]) for row in table}
    return all((name, *kind) in seen for name, kind in KINDS.items())


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_elapsed_time_is_split_by_what_each_thread_waits_for(runtime):
    with running(["--wall"], waits("kinds", runtime)) as run:
        run.until_waiting()
        eventually(lambda: has_settled(stacks_now(run.program)))
        clrsight("ctl", run.program, "mark", "settled")
        time.sleep(1)
        clrsight("ctl", run.program, "mark", "enough")
        run.go_on()
        assert run.finish() == 0
    part = ["--from", "settled", "--to", "enough"]
    start, end = (row["time_ns"] for row in rows("events", "--kind", "mark"))
    threads = {row["name"]: row for row in rows("wall", "--by", "thread", *part)}
    methods = {row["method"]: row for row in rows("wall", *part)}
    for name, (kind, method) in KINDS.items():
        assert threads[name]["total_ns"] == end - start
        assert min(threads[name][f"{kind}_ns"], methods[method][f"{kind}_ns"]) > 0.7 * (end - start), name
    assert methods["Waits.UntilTold"]["io_ns"] == end - start
    assert set(threads) <= {*KINDS, "", ".NET Tiered Compilation Worker", ".NET TP Gate"}
    assert not [name for name in methods if "Semaphore.Wait" in name]
    assert [row for row in rows("wall", "--idle", *part) if "Semaphore.Wait" in row["method"] and row["idle_ns"]]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_gc_pause_holds_up_those_who_run_and_not_those_who_sleep(runtime):
    record(["--wall"], waits("collections", runtime))
    threads = {row["name"]: row for row in rows("wall", "--by", "thread")}
    paused = sum(row["pause_ns"] for row in rows("gc") if row["reason"] == "induced")
    assert threads["bystander"]["gc_pause_ns"] == pytest.approx(paused, rel=0.35)
    assert threads["sleeper"]["sleep_ns"] > 0.7 * threads["sleeper"]["total_ns"]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_brief_wait_is_not_put_on_the_code_that_follows_it(runtime):
    record(["--wall=250"], waits("fidget", runtime))
    methods = {row["method"]: row for row in rows("wall")}
    assert methods["Waits.Reckon"]["total_ns"] == methods["Waits.Reckon"]["running_ns"]
    assert methods["Waits.Doze"]["sleep_ns"] > 0


def wakeups(pid, thread):
    with open(f"/proc/{pid}/task/{thread}/status") as status:
        return [line for line in status if "ctxt_switches" in line]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_stacks_prints_every_thread_and_wall_wakes_none(runtime):
    with started(waits("kinds", runtime)) as process:
        pid = int(read_line(process.stdout).split()[1])
        table = eventually(lambda: has_settled(table := stacks_now(pid)) and table)
        post = next(row for row in table if row["method"] == "Waits.Post")
        assert post["line"] == line_of("Waits", "the waiting line")
        assert [row["method"] for row in table if row["tid"] == pid][-3:] == [
            "Waits.UntilTold", "Waits.Kinds", "Waits.Main"]
        text = clrsight("stacks", pid).stdout
        assert '"locked out"' in text and f"Waits.Post (Waits.cs:{post['line']})" in text

        before = wakeups(pid, post["tid"])
        assert clrsight("attach", pid, "--wall=250", "--duration=1s", "-o", "out.clrs").returncode == 0
        assert wakeups(pid, post["tid"]) == before
    assert {row["method"]: row for row in rows("wall")}["Waits.Post"]["lock_ns"] > 800 * MS
    assert ("locked out", "lock") in {(row["thread_name"], row["state"]) for row in rows("stacks")}


def longest_wait():
    row = rows("locks")[0]
    assert row["count"] == 3 and row["longest_ns"] >= 190 * MS and row["wait_ns"] >= 570 * MS
    return row


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_lock_wait_names_the_lock_and_its_holder(runtime):
    record(["--locks"], waits("monitor", runtime))
    row = longest_wait()
    assert (row["type"], row["method"], row["holder"], row["line"]) == (
        "Ledger<System.String>" if runtime < 11 else "(monitor)", "Waits.Post", "auditor in Waits.Audit",
        line_of("Waits", "the waiting line"))
    assert rows("locks", "--by", "place")[0] == {**row, "holder": "Waits.Audit", "holder_thread": None}


@pytest.mark.parametrize("runtime", RUNTIMES[:2])
def test_the_lock_class_is_seen_too(runtime):
    record(["--locks"], waits("lock", runtime))
    row = longest_wait()
    assert (row["type"], row["holder_thread"]) == ("System.Threading.Lock", "auditor")


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_wait_that_is_interrupted_ends_there(runtime):
    record(["--locks"], waits("interrupt", runtime))
    answer = view("locks")
    (row,) = (row for row in answer["rows"] if row["method"] == "Waits.Post")
    assert not answer["warnings"] and row["count"] == 1 and row["wait_ns"] < 1500 * MS


@pytest.mark.parametrize("runtime", RUNTIMES[:2])
def test_waits_that_time_out_are_counted_and_owned_up_to(runtime):
    record(["--locks"], waits("timeout", runtime))
    answer = view("locks")
    (warning,) = answer["warnings"]
    assert not answer["complete"] and "5 waits for a System.Threading.Lock gave up" in warning
    assert answer["rows"][0]["count"] == 5 and answer["rows"][0]["longest_ns"] < 1500 * MS


def test_a_deadlock_shows_both_sides():
    record(["--locks"], waits("deadlock"))
    answer = view("locks")
    assert {(row["type"], row["holder_thread"]) for row in answer["rows"][:2]} == {
        ("System.String", "right"), ("Ledger<System.String>", "left")}
    assert "2 waits had not ended" in answer["warnings"][0]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_starved_pool_shows_its_workers_and_its_queue(runtime):
    def pool():
        return [(row["workers"], row["blocked"], row["queued"], row["blocked_in"])
                for row in view("threadpool")["rows"]]

    with running(["--locks"], waits("starve", runtime)) as run:
        run.until_waiting()
        eventually(lambda: (4, 4, 101, "Waits.AwaitResult") in pool())
        run.go_on()
        assert run.finish() == 0
    assert pool()[-1] == (4, 0, 0, None)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_exception_is_counted_where_it_was_thrown_and_caught(runtime):
    record(["--exceptions"], waits("exceptions", runtime))
    table = rows("exceptions")
    stock, message = "OutOfStock<System.Int32>", "line\nbreak \x1b[31m"
    assert {(row["type"], row["message"], row["called_from"], row["caught_in"]): row["count"] for row in table} == {
        (stock, "no item 0", "Waits.Reserve", "Waits.Order"): 500,
        (stock, "no item 1", "Waits.Reserve", "Waits.Order"): 500,
        (stock, "no item 1", "Waits.Reserve", "Waits.Relay"): 1,
        (stock, "no item 1", "Waits.Relay", "Waits.Exceptions"): 1,
        ("System.FormatException", "The input string 'x' was not in a correct format.", "Waits.Parse",
         "Waits.Exceptions"): 1,
        ("System.NullReferenceException", "Object reference not set to an instance of an object.", "Waits.Length",
         "Waits.Exceptions"): 1,
        ("System.TimeoutException", "inner", "Waits.CleanUp", "Waits.CleanUp"): 1,
        ("System.TimeoutException", "outer", "Waits.CleanUp", "Waits.Exceptions"): 1,
        ("System.IO.IOException", message, "Waits.Fetch (resumed)", "Waits.Fetch (resumed)"): 1,
        ("System.IO.IOException", message, "Waits.Handle (resumed)", "Waits.Handle (resumed)"): 1,
    }
    for row in table:
        by_framework = "Format" in row["type"] and runtime < 11  # which inlines the method that throws
        assert row["thrown_in"] == ("System.Number.ThrowFormatException" if by_framework else row["called_from"])
        assert row["line"]
    assert table[0]["line"] == line_of("Waits", "the throwing line")
    assert rows("exceptions", "--by", "type")[0]["count"] == 1002
    assert "\x1b" not in clrsight("exceptions", "out.clrs").stdout


def test_an_exception_that_is_in_flight_at_a_pause_or_a_resume_keeps_its_own_handler():
    with running(["--exceptions"], waits("linger")) as run:
        for command in "pause", "resume":
            run.until_waiting()
            assert clrsight("ctl", run.program, command).returncode == 0
            run.go_on()
        assert run.finish() == 0
    assert {row["message"]: row["caught_in"] for row in view("exceptions")["rows"]} == {
        "outer": "Waits.Linger", "first": "Waits.First"}


def test_the_exception_that_ends_the_program_is_there():
    record([], program("Moves", "throw"), code=134)
    assert [(row["message"], row["thrown_in"], row["caught_in"]) for row in view("exceptions")["rows"]] == [
        ("unhandled", "Moves.Main", None)]
