"""The page in Chromium, offline and served. web/tests/scenarios.js has what the reader does and must see."""
import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from browser import browse, offline, served
from driver import clrsight, program, record, rows, running, view
from toolchain import ROOT

EVERYTHING = pytest.mark.everything
BOTH = pytest.mark.parametrize("way", ["offline", "served"])
MAINLY_OFFLINE = pytest.mark.parametrize("way", ["offline", pytest.param("served", marks=EVERYTHING)])
BASELINE = ROOT / "tests/recordings/v1-probes.clrs"


@contextmanager
def page_of(way, recording, *flags):
    if way == "offline":
        yield offline(Path(recording).resolve(), Path("page.html").resolve(), *flags)
    else:
        with served(Path(recording), *flags) as address:
            yield address


def work(shop, what):
    print(what, file=shop.tool.stdin, flush=True)
    shop.until_waiting()


def steer(shop, *words):
    done = clrsight("ctl", shop.program, *words)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def bookshop(tmp_path_factory):
    """A recording, and what the views say of it."""
    os.chdir(tmp_path_factory.mktemp("bookshop"))
    flags = ("--cpu --wall --alloc --exceptions --locks --dispose --native --heap=manual --contents "
             "--values --method Bookshop.Sales.Till.* --method Bookshop.Program.*")
    with running(flags.split(), program("Bookshop")) as shop:
        shop.until_waiting()
        began = time.monotonic()
        for mark in "import", "search", "sell 1", "sell 2", "sell 3":
            # Offline, a range is widened to slices of a 200th of the whole. These must not reach other work.
            quiet = 0.1 + (time.monotonic() - began) / 20
            time.sleep(quiet)
            steer(shop, "mark", mark)
            time.sleep(quiet)
            work(shop, mark.split()[0])
            steer(shop, "snapshot")
        assert shop.finish() == 0
    marks = {row["name"]: row["time_ns"] for row in rows("events", "--kind", "mark")}
    cpu = view("cpu")["rows"]
    distance = sum(row["total_ns"] for row in cpu if row["method"].endswith("Ranker.Distance"))
    resident = sum(row["resident_bytes"] for row in view("memory")["rows"]) / 1e6
    return Path("out.clrs").resolve(), {
        "findings": [row["summary"] for row in view("report")["rows"]],
        "search": [marks["search"], marks["sell 1"]],
        "duration": rows("info")[0]["duration_ns"],
        "gc": rows("gc")[0]["time_ns"],
        "calls": len(rows("trace")),
        "distancePercent": 100 * distance / sum(row["self_ns"] for row in cpu),
        "residentMegabytes": resident,
    }


@BOTH
def test_every_part_gives_the_programs_known_answers(way, bookshop):
    recording, facts = bookshop
    with page_of(way, recording, "--baseline", BASELINE) as address:
        browse("scenarios.js", "tour", address, **facts)


@EVERYTHING
@BOTH
def test_every_section_bears_a_selection_and_a_garbled_address(way, bookshop):
    recording, facts = bookshop
    with page_of(way, recording) as address:
        browse("scenarios.js", "sections", address, **facts)


@MAINLY_OFFLINE
def test_names_and_values_stay_text(way):
    record(["--values", "--heap=exit"], program("cases/AwkwardNames"))
    shutil.move("out.clrs", "<img src=x>.clrs")
    with page_of(way, "<img src=x>.clrs") as address:
        browse("scenarios.js", "awkward", address)


@pytest.mark.parametrize("way", [pytest.param("offline", marks=EVERYTHING), "served"])
def test_what_is_partial_says_so(way):
    whole = BASELINE.read_bytes()
    Path("cut.clrs").write_bytes(whole[:len(whole) * 9 // 10])
    with page_of(way, "cut.clrs") as address:
        browse("scenarios.js", "cutShort", address)


@EVERYTHING
@BOTH
def test_each_process_has_its_own_heap(way):
    record(["--counts", "--heap=exit"], ["sh", "-c", '"$@" && "$@"', "sh", *program("cases/AwkwardNames")])
    with page_of(way, "out.clrs") as address:
        browse("scenarios.js", "twoProcesses", address, pid=rows("info")[0]["pid"])


@MAINLY_OFFLINE
def test_what_a_recording_does_not_know_is_not_made_up(way):
    record(["--counts=untimed"], program("Flight", "first"))
    shutil.move("out.clrs", "untimed.clrs")
    record(["--calls", "--exceptions", "--keep", "1MB"], program("Flight", "rounds=1000"))
    with page_of(way, "out.clrs", "--baseline", Path("untimed.clrs").resolve()) as address:
        browse("scenarios.js", "unknowns", address)


def test_a_live_recording_is_followed_and_steered():
    with running(["--heap=manual"], program("Bookshop")) as shop:
        shop.until_waiting()
        work(shop, "import")
        with served(Path("out.clrs")) as address:
            browse("scenarios.js", "live", address, pid=shop.program)
        shop.finish()
