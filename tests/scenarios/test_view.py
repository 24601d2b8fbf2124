"""The server of `view`, and the answers that the page gets from it and from the offline file."""
import base64
import collections
import gzip
import html.parser
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlencode, urlsplit

import pytest
from driver import PROGRAMS, clrsight, eventually, moves, program, record, rows, running, view
from processes import read_line
from toolchain import DOTNET, ROOT, TOOL, compiler, must_run, references, write_runtime_config

EVERY_PROBE = ROOT / "tests/recordings/v1-probes.clrs"
SUMS = {"cpu": "self_ns", "wall": "self_ns", "calls": "self_ns", "alloc": "bytes", "exceptions": "count",
        "locks": "wait_ns"}


class Viewer:
    def __init__(self, url):
        self.port, self.path = urlsplit(url).port, urlsplit(url).path

    def request(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method, path, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.read()

    def ask(self, *words):
        status, body = self.request(self.path + "ask?" + urlencode([("w", word) for word in words]))
        assert status == 200
        return json.loads(body)

    def press(self, button):
        return json.loads(self.request(self.path + button, "POST")[1])


@contextmanager
def viewing(file, *flags, launcher=()):
    with subprocess.Popen([*launcher, TOOL, "view", file, *flags], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as tool:
        try:
            yield Viewer(read_line(tool.stdout))
        finally:
            tool.send_signal(signal.SIGINT)
    assert tool.returncode == 0


@pytest.fixture(scope="module")
def viewer():
    with viewing(EVERY_PROBE) as one:
        yield one


class Offline(html.parser.HTMLParser):
    def __init__(self, file, *flags):
        super().__init__()
        done = clrsight("report", file, "--html", "out.html", *flags)
        assert done.returncode == 0, done.stderr
        self.answers, self.question = {}, None
        self.feed(Path("out.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.question = dict(attributes).get("data-question")

    def handle_data(self, data):
        if self.question:
            words = tuple(unquote(self.question).split("\n"))
            self.answers[words] = json.loads(gzip.decompress(base64.b64decode(data)))
        self.question = None


def self_by_name(flame):
    total = collections.Counter()
    for frame, value in zip(flame["frame"], flame["self"]):
        total[flame["frames"][frame]["name"]] += value
    return +total


def test_it_listens_on_loopback_only(viewer):
    listening = [fields[1] for name in ("tcp", "tcp6") if (table := Path("/proc/net", name)).exists()
                 for fields in map(str.split, table.read_text().splitlines())
                 if fields[3] == "0A" and fields[1].endswith(f":{viewer.port:04X}")]
    assert listening == [f"0100007F:{viewer.port:04X}"]


def test_it_needs_the_token(viewer):
    status, page = viewer.request(viewer.path)
    assert status == 200 and page.startswith(b"<!doctype html>")
    other = viewer.path[:-2] + ("0/" if viewer.path[-2] != "0" else "1/")
    for path in ("/", "/ask?w=info", other, other + "ask?w=info", viewer.path[:-2] + "/", viewer.path[:-1] + "0/"):
        status, body = viewer.request(path)
        assert status == 403 and b"token" in body and viewer.path[1:9].encode() not in body
    assert viewer.request(viewer.path + "../../etc/passwd")[0] == 404
    with viewing(EVERY_PROBE) as second:
        assert second.path != viewer.path and len(second.path) == 34


def test_it_checks_the_host_and_the_origin(viewer):
    for host in ("example.test", f"127.0.0.1.example.test:{viewer.port}", "localhost:1@example.test", ""):
        assert viewer.request(viewer.path, Host=host)[0] == 403
    assert viewer.request(viewer.path + "collect", "POST", Origin="http://example.test")[0] == 403
    assert viewer.request(viewer.path + "collect")[0] == 404
    assert viewer.request(viewer.path, Host="localhost:8080")[0] == 200


@pytest.mark.parametrize("text, status", [
    (b"GET /\r\n\r\n", 400), (b"GET / HTTP/1.1\r\nHost: localhost\r\nHost: localhost\r\n\r\n", 400),
    (b"GET /?w=%00 HTTP/1.1\r\n\r\n", 400), (b"\x16\x03\x01\x00", 400), (b"GET / HTTP/1.0\r\n\r\n", 403),
    (b"a" * 65536, 431)], ids=range(6))
def test_a_malformed_request_is_refused(viewer, text, status):
    with socket.create_connection(("127.0.0.1", viewer.port), 60) as stream:
        stream.sendall(text)
        assert stream.recv(4096).startswith(b"HTTP/1.1 %d " % status)


def test_silent_connections_do_not_shut_the_user_out(viewer):
    silent = [socket.create_connection(("127.0.0.1", viewer.port), 60) for _ in range(100)]
    assert viewer.ask("about")["served"]
    for stream in silent:
        stream.close()


def test_wrong_usage_and_wrong_questions_are_explained(viewer):
    done = clrsight("view", EVERY_PROBE, "--port", viewer.port)
    assert done.returncode == 3 and "--port" in done.stderr
    assert clrsight("view", EVERY_PROBE, "--port", 70000).returncode == clrsight("view").returncode == 2
    assert clrsight("view", "missing.clrs").returncode == 3
    for words in ([], ["run"], ["cpu", "other.clrs"], ["flame", "--probe", "disk"], ["flame", "--baseline"]):
        assert viewer.ask(*words).keys() == {"error", "hint"}


@pytest.mark.parametrize("name", ["gc", "trace", "alloc", "heap types", "memory", "dispose", "native", "report"])
def test_a_view_answers_as_on_the_command_line(viewer, name):
    answer = viewer.ask(name)
    assert answer.pop("heading", "") in clrsight(*name.split(), EVERY_PROBE).stdout
    assert answer == {**view(name, file=EVERY_PROBE), "cut": False}
    assert viewer.ask("events", "--limit", "2")["cut"]


@pytest.mark.parametrize("part", [[], ["--from", "200ms", "--to", "500ms"]])
@pytest.mark.parametrize("probe", SUMS)
def test_a_flame_graph_adds_up_to_its_view(viewer, probe, part):
    flame = viewer.ask("flame", "--probe", probe, *part)
    expected = collections.Counter()
    for row in view(probe, *part, file=EVERY_PROBE)["rows"]:
        expected[row["type"] or "(lock)" if "type" in row else row["method"]] += row[SUMS[probe]]
    assert self_by_name(flame) == +expected
    assert part or expected
    assert all(parent < node for node, parent in enumerate(flame["parent"]) if node)


def test_the_timeline_adds_up_to_the_views(viewer):
    timeline = viewer.ask("timeline")
    for series, probe in {"cpu_ns": "cpu", "alloc_bytes": "alloc", "exceptions": "exceptions"}.items():
        assert sum(timeline[series]) == sum(row[SUMS[probe]] for row in view(probe, file=EVERY_PROBE)["rows"]) > 0
    assert timeline["gcs"] == [[row[name] for name in ("time_ns", "generation", "pause_ns", "before_bytes",
                                                       "after_bytes")] for row in rows("gc", file=EVERY_PROBE)]
    assert timeline["resident"] and timeline["snapshots"]


def test_the_offline_file_has_the_same_answers_and_can_select_a_time(viewer):
    answers = Offline(EVERY_PROBE).answers
    assert os.stat("out.html").st_mode & 0o077 == 0
    assert {words[0] for words in answers} >= {"report", "timeline", "flame", "trace", "heap paths", "heap show"}
    for words, answer in answers.items():
        slices = answer.pop("slices") if words[0] == "flame" else None
        if words[0] != "about" and not answer.get("cut"):
            assert answer == viewer.ask(*words), words
        if slices:
            assert sum(slices["value"]) == pytest.approx(sum(answer["self"]), rel=1e-6)
            half = sum(value for place, value in zip(slices["slice"], slices["value"]) if place < 100)
            exact = sum(viewer.ask(*words, "--to", f"{100 * slices['slice_ns']}ns")["self"])
            assert half == pytest.approx(exact, abs=sum(answer["self"]) / 100), words


@pytest.mark.parametrize("command", [["report", "--html"], ["export", "--format=pprof", "-o"],
                                     ["check", "gc.count > 0", "--junit"]])
def test_no_answer_replaces_a_recording(command):
    for name in "one", "other":
        shutil.copy(EVERY_PROBE, name)
    os.symlink("one", "link.html")
    for out in "./one", "link.html", "other":
        done = clrsight(command[0], "one", *command[1:], out)
        assert done.returncode == 2 and "would be lost" in done.stderr
        assert Path(out).read_bytes() == EVERY_PROBE.read_bytes()
    assert sorted(os.listdir()) == ["link.html", "one", "other"]


def test_the_slices_of_a_flight_recording_divide_what_it_has_kept():
    record(["--calls", "--keep", "1MB"], program("Flight", "sleep=300", "flood=8000"))
    answers = Offline("out.clrs").answers
    timeline, flame = answers["timeline", ], answers["flame", "--probe", "calls"]
    start, length = timeline["start_ns"], timeline["slice_ns"]
    assert start > 300e6 and start + 200 * length == pytest.approx(answers["about", ]["duration_ns"], abs=200)
    assert view("calls", "--from", f"{start}ns")["complete"]
    assert not view("calls", "--from", f"{start - 1}ns")["complete"]
    assert (flame["slices"]["start_ns"], flame["slices"]["slice_ns"]) == (start, length)
    assert sum(flame["slices"]["value"]) == pytest.approx(sum(flame["self"]), rel=1e-3)


def test_a_huge_tree_keeps_its_sum_and_says_what_is_merged():
    record(["--calls"], program("Thicket"))
    whole = sum(row["self_ns"] for row in rows("calls"))
    with viewing("out.clrs") as served:
        flames = [served.ask("flame", "--probe", "calls")]
    answers = Offline("out.clrs").answers
    for flame in flames + [answers["flame", "--probe", "calls"]]:
        assert sum(flame["self"]) == whole and sum(flame["count"]) == 2 ** 19
        assert len(flame["self"]) <= 200_000 and flame["folded_nodes"] > 300_000
    left_out = " ".join(answers["about", ]["left_out"])
    assert "`flame --probe calls`" in left_out and "`trace`" in left_out and answers["trace", ]["cut"]
    assert os.stat("out.html").st_size < 10_000_000


def test_it_answers_with_few_descriptors():
    with viewing(EVERY_PROBE, launcher=["prlimit", "--nofile=32"]) as served:
        assert served.ask("cpu")["rows"]


def test_source_lines_are_those_of_the_view():
    source = Path(shutil.copy(PROGRAMS / "cases/SleepAndSpin.cs", ".")).resolve()
    built = source.with_suffix(".dll")
    must_run(*compiler(), *references(), "-debug:portable", "-optimize+", f"-out:{built}", source)
    write_runtime_config(built)
    record(["--cpu"], [DOTNET, built])
    with viewing("out.clrs") as served:
        [file] = served.ask("source", "--probe", "cpu")["files"]
        os.utime(source, ns=(0, built.stat().st_mtime_ns + 1000))
        [edited] = served.ask("source", "--probe", "cpu")["files"]
    assert file["text"] == source.read_text() and file["note"] is None
    assert "changed after the program was built" in edited["note"]
    assert {line: total for line, _, total in file["lines"]} == {
        row["line"]: row["total_ns"] for row in view("cpu", "--lines")["rows"] if row["file"]}


def test_a_recording_that_is_being_made_is_followed_and_steered():
    with running([], moves("wait")) as run:
        run.until_waiting()
        eventually(Path("out.clrs").exists)
        with viewing("out.clrs") as served:
            about = eventually(lambda: (answer := served.ask("about"))["can_control"] and answer)
            assert about["live"] and not about["complete"] and about["snapshots"] == []
            assert served.press("collect") == {}
            eventually(lambda: any(gc[1] == 2 for gc in served.ask("timeline")["gcs"]))
            assert served.press("snapshot") == {}
            assert eventually(lambda: served.ask("about")["snapshots"])[0]["objects"] > 100

            shutil.copy("out.clrs", "copy.clrs")
            with viewing("copy.clrs") as copy:
                assert not copy.ask("about")["can_control"] and "error" in copy.press("snapshot")

            run.go_on()
            assert run.finish() == 0
            eventually(lambda: not served.ask("about")["live"])
            assert "being recorded" in served.press("collect")["error"]
