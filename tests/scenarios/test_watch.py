"""`watch`, and `ctl static`."""
import json
import os
import re
import signal
from contextlib import contextmanager

import pytest
from driver import RUNTIMES, clrsight, eventually, line_of
from processes import read_line, service, started
from toolchain import TOOL


@contextmanager
def watching(shop, *words):
    with started([TOOL, "watch", shop.pid, *words]) as tool:
        said = read_line(tool.stderr)
        assert "watching" in said, said
        yield tool


def rest(tool, interrupt=False):
    if interrupt:
        tool.send_signal(signal.SIGINT)
    out, said = tool.communicate(timeout=60)
    assert tool.returncode == 0, said
    return out.decode().splitlines(), said.decode()


def static(shop, *words):
    return json.loads(shop.ctl("static", "--format", "json", *words))["value"]


@pytest.mark.everything
def test_the_code_of_a_stopped_program_is_not_said_to_be_restored():
    with service(name="Shopfront") as shop:
        with watching(shop, "Pricing.Quote") as tool:
            os.kill(shop.pid, signal.SIGSTOP)
            try:
                os.waitid(os.P_PID, shop.pid, os.WSTOPPED)
                said = rest(tool, interrupt=True)[1]
            finally:
                os.kill(shop.pid, signal.SIGCONT)
        assert "may be stopped" in said and "the code is not restored yet" in said
        eventually(lambda: shop.ctl("status") == "idle\n")
        assert shop.ask("quote 7 x") == "14"


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_calls_are_printed_as_they_happen(runtime):
    with service(name="Shopfront", runtime=runtime) as shop:
        with watching(shop, "Pricing.Quote", "--stack") as tool:
            assert shop.ask("quote 7 \x1b[2J") == "14"
            assert re.fullmatch(r'[\d:.]+ +[\d.]+ \w+  thread \d+ +Pricing.Quote\(order: Order \{ Total = 7, '
                                r'Code = "\\u001b\[2J", Previous = Order \{…\} \}\) = 14', read_line(tool.stdout))
            call = line_of("Shopfront", "Pricing.Quote(")
            assert read_line(tool.stdout) == f"at Shopfront.Serve (Shopfront.cs:{call})"
            assert read_line(tool.stdout).startswith("at Shopfront.Main")
            assert shop.ask("quote -1 x") == "refused"
            assert read_line(tool.stdout).endswith("throws System.ArgumentException: negative")
            assert "printed 2 calls and skipped 0; the code is restored" in rest(tool, interrupt=True)[1]
        assert shop.ctl("status") == "idle\n"

        condition = "order.Total > 100 && result == null"
        with watching(shop, "Quote", "--where", condition, "--count", 1, "--format", "jsonl") as large, \
                watching(shop, "Quote", "--slower-than", "250ms", "--values=3", "--format", "jsonl") as slow:
            for line in "quote 5 a", "quote 200 b", "quote 300 slow":
                shop.ask(line)
            assert [json.loads(line)["args"]["order"]["Code"] for line in rest(large)[0]] == ["b"]
            row = json.loads(read_line(slow.stdout))
            while row["args"]["order"]["Code"] != "slow":  # the machine may hold any call up
                row = json.loads(read_line(slow.stdout))
            assert row["duration_ns"] > 250e6 and row["args"]["order"]["Previous"]["Code"] == "before"
            rest(slow, interrupt=True)

        with watching(shop, "Confirm", "--count", 50, "--format", "jsonl") as tool:
            shop.ask("confirm 50")
            calls = {row["args"]["number"]: row for row in map(json.loads, rest(tool)[0])}
        assert [calls[number]["result"] for number in range(50)] == [f"confirmed {number}" for number in range(50)]
        assert calls[1]["duration_ns"] > 10e6


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_hot_inlined_method_is_seen_at_a_limited_rate(runtime):
    with service(name="Shopfront", runtime=runtime) as shop:
        with watching(shop, "Pricing.Rate", "--format", "jsonl", "--rate", 20) as tool:
            assert shop.ask("hot 2000000") == str(2000000 * 2000001 // 2)
            lines, said = rest(tool, interrupt=True)
    calls = [json.loads(line) for line in lines]
    assert 20 <= len(calls) < 2000 and all(row["result"] == row["args"]["n"] + 1 for row in calls)
    assert f"printed {len(calls):,} calls and skipped {2000000 - len(calls):,};" in said


def test_silence_is_explained():
    with service(name="Shopfront") as shop, watching(shop, "Pricing.Quote") as tool:
        assert "inlined into a loop that was already running" in read_line(tool.stderr)
        assert rest(tool, interrupt=True)[0] == []


def test_mistakes_and_a_tool_that_is_killed():
    with service(name="Shopfront") as shop:
        for words, code, text in [(["Pricing.Qoute"], 3, "nearest: Pricing.Quote"),
                                  (["Quote", "--where", "a ="], 2, "^"),
                                  (["Quote", "--count", "0"], 2, "1 or more"), ([], 2, "one method")]:
            done = clrsight("watch", shop.pid, *words)
            assert done.returncode == code and text in done.stderr, done.stderr
        for condition, code, text in ("order.Previous.Code == 'x'", 3, b"--values=3"), ("ordr == null", 2, b"order"):
            with watching(shop, "Quote", "--where", condition) as tool:
                shop.ask("quote 1 a")
                assert tool.wait(60) == code and text in tool.stderr.read()
        with watching(shop, "Quote") as tool:
            tool.kill()
            assert shop.ask("quote 4 a") == "8"


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_static_fields(runtime):
    with service(name="Shopfront", runtime=runtime) as shop:
        shop.ask("quote 9 nine")
        assert shop.ctl("static", "Pricing.Quotes") == "Pricing.Quotes = 1\n"
        assert static(shop, "pricing.box") == {"$type": "Size", "Width": 4, "Unit": "cm"}
        assert static(shop, "Totals") == {"nine": [9]}
        assert static(shop, "Pricing.Last", "--values=3")["Previous"]["Code"] == "before"
        assert static(shop, "ApiSecret") == {"$unread": "redacted"}
        assert static(shop, "ApiSecret", "--no-default-redact") == "hunter2"
        for name, text in [("Pricing.Lst", "nearest: Pricing.Last"), ("Quotes", "more than one"), ("Limit", "constant"),
                           ("Unused.Quotes", "not initialized"), ("Mine", "ThreadStatic"),
                           ("Idle.Tally", "needs an assembly")]:
            done = clrsight("ctl", shop.pid, "static", name)
            assert done.returncode == 3 and text in done.stderr, done.stderr
        assert shop.ctl("status") == "idle\n" and shop.ask("quote 1 a") == "2"
