"""What `push` does when the server is down, or refuses, or gives no answer."""
import collections
import os
import shlex
import shutil
import signal
import stat
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from driver import clrsight, eventually, execute, program
from processes import needs_root, read_line, started, with_own_mounts
from pushes import KEPT, push, spooled
from pyroscope import HANG, HANG_UP, pyroscope
from toolchain import TOOL

everything = pytest.mark.everything


def sent(server):
    """Each profile that is no note of a loss."""
    return sorted((sorted(profile.labels.items()), profile.body) for profile in server.profiles
                  if not profile.types[0].startswith("lost"))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with pyroscope() as server:
        push(server.url, KEPT, cwd=tmp_path_factory.mktemp("whole"))
    return sent(server)


def leave_in_spool(server, *flags):
    """With a refusal that ends it at once, and never in the middle of a request."""
    server.answer = lambda _: 401
    said = push(server.url, KEPT, "--patience", "120s", *flags, code=3)
    server.answer = lambda _: 200
    return said


def test_it_waits_for_a_server_that_is_down(whole):
    with pyroscope(up=False) as server:
        with started([TOOL, "push", KEPT, "--url", server.url, "--spool", "spool", "--patience", "120s"]) as tool:
            eventually(lambda: "Connection refused" in read_line(tool.stderr))
            server.start()
            assert tool.wait(120) == 0 and b"takes parcels again" in tool.stderr.read()
    assert sent(server) == whole and not spooled()


def test_the_spool_is_private_and_the_next_push_sends_it_once(whole):
    with pyroscope() as server, pyroscope() as other:
        assert f"{len(whole)} parcels were not sent, and wait in spool/pyroscope-" in leave_in_spool(server)
        paths = [Path("spool"), *Path("spool").rglob("*")]
        assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}
        push(other.url), push(server.url, env={"CLRSIGHT_TENANT": "another"})
        assert not server.profiles and not other.requests
        push(server.url, KEPT)
    assert sent(server) == whole and not spooled()


def test_several_pushes_share_a_spool(whole):
    with pyroscope() as server, ExitStack() as stack:
        for number in range(8):
            leave_in_spool(server, "--label", f"copy={number}")
        words = [TOOL, "push", "--url", server.url, "--spool", "spool", "--patience", "120s"]
        tools = [stack.enter_context(started(words))
                 for _ in range(4)]
        assert [tool.wait(120) for tool in tools] == [0] * 4
    assert len(sent(server)) == len(set(map(str, sent(server)))) == 8 * len(whole)


def test_past_its_bound_the_oldest_go_and_the_server_is_told(whole):
    with pyroscope() as server:
        for number in range(6):
            said = leave_in_spool(server, "--max-spool", "60kB", "--label", "service=shop", "--label", f"copy={number}")
            assert sum(path.stat().st_size for path in Path("spool").glob("*/*")) <= 60_000
        assert "the spool is full" in said
        push(server.url)
    lost = server.totals("lost_profiles")
    assert list(lost) == ["the spool was full"] and lost.total() + len(sent(server)) == 6 * len(whole)
    assert all(note.labels["service_name"] == "shop" and "copy" in note.labels for note in server.of("lost_profiles"))


def test_a_refused_parcel_is_a_loss_and_holds_up_no_other(whole):
    with pyroscope() as server:
        server.answer = lambda profile: 422 if profile.types[0].startswith("exceptions") else 200
        said = push(server.url, KEPT, "--patience", "120s", code=3)
    assert "answered 422" in said and "1 parcel was dropped" in said and "\033" not in said
    assert server.totals("lost_profiles") == {"the server refused them": 1} and len(sent(server)) == len(whole) - 1


@everything
def test_a_parcel_that_always_fails_holds_up_no_other(whole):
    with pyroscope() as server:
        server.answer = lambda profile: 500 if profile.types[0].startswith("exceptions") else 200
        with started([TOOL, "push", KEPT, "--url", server.url, "--spool", "spool", "--patience", "120s"]) as tool:
            eventually(lambda: len(spooled()) == 1 and len(server.profiles) == len(whole) - 1)
            tool.send_signal(signal.SIGINT)
            assert tool.wait(60) == 3 and b"1 parcel was not sent" in tool.stderr.read()


@everything
@pytest.mark.parametrize("status, headers, least", [(503, {}, [0.25, 0.5, 1]), (429, {"Retry-After": "2"}, [2])])
def test_it_backs_off(whole, status, headers, least):
    times = []
    with pyroscope() as server:
        server.more_headers = headers
        server.answer = lambda _: times.append(time.monotonic()) or (status if len(times) <= len(least) + 1 else 200)
        said = push(server.url, KEPT)
    assert all(later - earlier >= seconds for earlier, later, seconds in zip(times[1:], times[2:], least))
    assert sent(server) == whole and said.count(f"answered {status}") <= len(whole)


def test_what_got_no_answer_is_not_sent_again(whole):
    with pyroscope() as server:
        server.answer = lambda _: 200 if server.profiles else HANG_UP
        assert "it may have arrived" in push(server.url, KEPT, "--patience", "120s", code=3)
    assert sent(server) == whole and server.totals("lost_profiles") == {"no answer came, so they may have arrived": 1}


def test_nor_what_a_killed_push_was_sending(whole):
    with pyroscope() as server:
        server.answer = lambda _: 200 if server.profiles else HANG
        with started([TOOL, "push", KEPT, "--url", server.url, "--spool", "spool", "--patience", "120s"]) as tool:
            eventually(lambda: server.profiles)
            tool.kill()
        assert "it may have arrived" in push(server.url, "--patience", "120s", code=3)
    assert sent(server) == whole and server.totals("lost_profiles").total() == 1
    assert [path.name for path in Path("spool").glob("*/*")] == ["lock"]


def test_damage_in_the_spool_is_a_loss(whole):
    with pyroscope() as server:
        leave_in_spool(server)
        emptied, cut, changed = spooled()[:3]
        emptied.write_bytes(b"")
        cut.write_bytes(cut.read_bytes()[:-1])
        changed.write_bytes(changed.read_bytes()[:-8] + b"12345678")
        (cut.parent / ".clrsight-abcdef").write_text("half a file")
        assert "3 parcels were dropped" in push(server.url, "--patience", "120s", code=3)
    assert server.totals("lost_profiles").total() == 3 and len(sent(server)) == len(whole) - 3
    assert [path.name for path in cut.parent.iterdir()] == ["lock"]


def push_on_a_small_disk(server, file, size):
    os.mkdir("small")
    done = execute(*with_own_mounts(f"mount -t tmpfs -o size={size} none small"),
                   TOOL, "push", file, "--url", server.url, "--spool", "small", "--patience", "120s")
    assert done.returncode == 3 and "No space left" in done.stderr
    return done.stderr


@everything
@needs_root
def test_a_full_disk_is_a_loss(whole):
    with pyroscope() as server:
        push_on_a_small_disk(server, KEPT, "8k")
    assert server.totals("lost_profiles").total() + len(sent(server)) == len(whole)


@everything
@needs_root
def test_refused_parcels_do_not_keep_a_disk_full(whole):
    with pyroscope() as server:
        server.answer = lambda profile: 200 if profile.types[0].startswith("lost") else 422
        said = push_on_a_small_disk(server, KEPT, "8k")
    assert f"{len(whole)} parcels were dropped" in said and server.totals("lost_profiles").total() == len(whole)


@everything
@needs_root
def test_on_a_full_disk_each_service_is_told_of_its_own_loss():
    def by_service(server):
        parcels = collections.Counter()
        for profile in server.profiles:
            parcels[profile.name] += profile.samples[0][1][0] if profile.types[0].startswith("lost") else 1
        return parcels

    both = "; ".join(shlex.join(map(str, words)) for words in (program("Branch"), program("Errands", "throws")))
    assert clrsight("run", "-o", "two.clrs", "--cpu", "--alloc", "--exceptions", "--", "sh", "-c", both).returncode == 0
    with pyroscope() as roomy, pyroscope() as full:
        push(roomy.url, "two.clrs")
        push_on_a_small_disk(full, "two.clrs", "4k")
    assert by_service(full) == by_service(roomy) and len(by_service(full)) == 2


@needs_root
def test_a_parcel_that_cannot_be_marked_as_begun_waits(whole):
    """Or else the next push would send it again, if this one were killed."""
    os.mkdir("small")
    fill = ("mount -t tmpfs -o nr_inodes=100 none small && cp -a spool/* small && "
            "for n in $(seq 100); do touch small/$n 2>/dev/null || break; done")
    with pyroscope() as server:
        leave_in_spool(server)
        with started([*with_own_mounts(fill), TOOL, "push", "--url", server.url, "--spool", "small",
                      "--patience", "120s"]) as tool:
            assert "No space left" in read_line(tool.stderr) and not server.profiles
            os.remove(f"/proc/{tool.pid}/cwd/small/1")
            assert tool.wait(120) == 0
    assert sent(server) == whole


@everything
@needs_root
def test_the_spool_leaves_room_for_that_mark(whole):
    os.mkdir("small")
    with pyroscope(up=False) as server:
        with started([*with_own_mounts("mount -t tmpfs -o nr_inodes=6 none small"), TOOL, "push", KEPT,
                      "--url", server.url, "--spool", "small", "--patience", "120s"]) as tool:
            eventually(lambda: "dropped 1 parcel" in read_line(tool.stderr))
            server.start()
            assert tool.wait(120) == 3
    assert sent(server) and server.totals("lost_profiles").total() + len(sent(server)) == len(whole)


def test_a_spool_that_others_can_use_is_refused():
    with pyroscope() as server:
        leave_in_spool(server)
        spooled()[0].parent.chmod(0o777)
        assert "other users" in push(server.url, code=3) and not server.profiles


@pytest.mark.parametrize("variables, place", [
    ({"STATE_DIRECTORY": "state"}, "state/spool"), ({"XDG_STATE_HOME": "xdg"}, "xdg/clrsight/spool"),
    ({"HOME": "home"}, "home/.local/state/clrsight/spool"), ({"HOME": "file", "TMPDIR": "tmp"}, "tmp")])
def test_the_usual_place(variables, place):
    shutil.copy(KEPT, "file")
    env = {"STATE_DIRECTORY": "", "XDG_STATE_HOME": "", **{name: os.path.abspath(to) for name, to in variables.items()}}
    with pyroscope(up=False) as server:
        assert clrsight("push", KEPT, "--url", server.url, "--patience", "0", env=env).returncode == 3
    assert list(Path(place).glob("*/*.parcel"))
