"""Input and output that are no plain files: descriptors, pipes and links."""
import fcntl
import os
import subprocess
from pathlib import Path

import pytest
from driver import clrsight, eventually, execute
from processes import needs_root, with_own_mounts
from toolchain import ROOT, TOOL

KEPT = ROOT / "tests/recordings/v1-probes.clrs"
EXPORT = [TOOL, "export", KEPT, "--format", "folded", "-q", "-o"]


@pytest.fixture
def folded():
    # The test's own /dev/stdout, so that a fault cannot replace the machine's.
    os.symlink("/proc/self/fd/1", "stdout")
    text = execute(*EXPORT, "-").stdout
    assert text
    return text


def in_shell(script, *words):
    return execute("sh", "-c", script, "sh", *words)


def test_a_descriptor_is_appended_to(folded):
    assert in_shell('echo first > log; { "$@"; echo last; } >> log', *EXPORT, "stdout").returncode == 0
    assert Path("log").read_text() == f"first\n{folded}last\n"


def test_a_descriptor_of_a_deleted_file_is_written(folded):
    done = in_shell('exec 4> gone 5< gone; rm gone; "$@" >&4; cat <&5', *EXPORT, "stdout")
    assert done.stdout == folded and Path("stdout").is_symlink()


@pytest.mark.parametrize("number", [3, 9])
def test_a_descriptor_that_was_not_given_is_refused(number):
    os.symlink(f"/proc/self/fd/{number}", "link")
    done = execute(*EXPORT, "link")
    assert done.returncode and "Bad file descriptor" in done.stderr and Path("link").is_symlink()


@needs_root
def test_a_link_that_the_kernel_will_not_follow_is_not_written_through():
    os.mkdir("guarded")
    Path("precious").write_text("kept")
    mounts = with_own_mounts("mount -t tmpfs -o nosymfollow none guarded && ln -s ../precious guarded/out")
    if execute(*mounts, "true").returncode:
        pytest.skip("nosymfollow needs Linux 5.10")
    assert "cannot create guarded/out" in execute(*mounts, *EXPORT, "guarded/out").stderr
    assert Path("precious").read_text() == "kept"


def waits_or_has_ended(tool):
    return tool.poll() is not None or Path(f"/proc/{tool.pid}/stat").read_text().rsplit(")")[-1].split()[0] == "S"


def test_a_full_pipe_that_does_not_block_is_waited_for(folded):
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    filling = b"x" * fcntl.fcntl(theirs, fcntl.F_GETPIPE_SZ)
    os.write(theirs, filling)
    with subprocess.Popen([*EXPORT, "-"], stdout=theirs) as tool, open(ours, "rb") as pipe:
        os.close(theirs)
        eventually(lambda: waits_or_has_ended(tool))
        assert pipe.read() == filling + folded.encode() and tool.wait(60) == 0


def test_so_is_an_empty_one_and_it_is_left_as_it_was():
    theirs, ours = os.pipe()
    os.set_blocking(theirs, False)
    with subprocess.Popen([TOOL, "info", "-"], stdin=theirs, stdout=subprocess.DEVNULL) as tool:
        with open(ours, "wb") as pipe:
            eventually(lambda: waits_or_has_ended(tool))
            assert tool.poll() is None
            pipe.write(KEPT.read_bytes())
        assert tool.wait(60) == 0 and not os.get_blocking(theirs)
    os.close(theirs)


def test_a_piped_recording_is_kept_in_tmpdir():
    def info():
        return clrsight("info", "-", input=KEPT.read_bytes(), text=False, env={"TMPDIR": "room"})

    assert b"temporary file in room: No such file" in info().stderr
    os.mkdir("room")
    assert info().returncode == 0 and not os.listdir("room")
