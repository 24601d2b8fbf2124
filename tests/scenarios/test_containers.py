"""The recipes of docs/containers.md: the page's own clrsight commands, in containers that the tests make."""
import json
import os
import re
import shlex
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import portable
import pytest
from containers import (APP_USER, DAC_OVERRIDE, DOCKER_TMPFS, EMPTY_DIR, ENGINE_CAPABILITIES, SYS_PTRACE, alpine_image,
                        container, empty_image, inside)
from driver import eventually, execute, line_of, rows, view
from manual import blocks
from processes import Service, needs_root, read_line, started

pytestmark = [pytest.mark.everything, needs_root]


def section(title):
    return "".join(block.text for block in blocks("docs/containers.md") if block.heading == title)


def recipe(title):
    """Its attach command, which `ctl finish` ends here."""
    words = shlex.split(re.search(r"\S*clrsight attach [^>\n]*", section(title))[0])
    return [word.replace("30s", "10m") for word in words]


@contextmanager
def shop(**settings):
    with started(container(alpine_image(), "/app/Shop", **settings)) as process:
        yield Service(process, "Shop")
        process.stdin.close()
        assert process.wait(60) == 0


def record_with(command, target):
    """What it prints goes to out.clrs."""
    with started(["sh", "-c", 'exec "$@" > out.clrs', "sh", *command]) as tool:
        said = read_line(tool.stderr)
        assert "recording process" in said, said + tool.stderr.read().decode()
        target.ask("allocate")
        target.ctl("finish")
        assert tool.wait(60) == 0, tool.stderr.read()


def check_recording():
    """It is read where none of the container's files are."""
    shutil.rmtree("alpine")
    most = view("alloc", "--by", "method")["rows"][0]
    assert (most["method"], most["line"]) == ("Service.Allocate", line_of("Service", "string Allocate()"))
    assert most["bytes"] == pytest.approx(200_000_000, rel=0.3)
    assert [(row["name"], row["lost"]) for row in view("info")["rows"]] == [("Shop", 0)]


def place_tool(pid):
    """As `kubectl cp` does."""
    copy = Path(f"/proc/{pid}/root/tmp/clrsight")
    shutil.copy(portable.tool(), copy)
    os.chown(copy, APP_USER, APP_USER)


def test_from_the_host():
    with shop() as target:
        words = recipe("From the host")
        record_with([portable.tool(), "attach", target.pid, *words[3:]], target)
        memory = json.loads(execute(portable.tool(), "memory", target.pid, "--format", "json").stdout)
    leaves = {row["path"]: row["resident_bytes"] for row in memory["rows"]}
    assert any(path.startswith("stacks/.NET Finalizer (") for path in leaves), "threads have other ids in there"
    assert leaves["malloc/in_use"] > 500_000 and leaves["unidentified"] < 0.02 * sum(leaves.values())
    Path("shop.clrs").replace("out.clrs")
    check_recording()


def test_docker_exec():
    with shop(capabilities=ENGINE_CAPABILITIES) as target:
        record_with(inside(target.pid, *recipe("Docker: copy it in")), target)
    check_recording()


def test_a_second_container_beside_a_read_only_one():
    with shop(read_only=True, temporary=DOCKER_TMPFS) as target:
        record_with(container(empty_image("other"), *recipe("Docker: a second container"), beside=target.pid), target)
    check_recording()


def test_kubectl_cp_into_a_read_only_pod():
    with shop(read_only=True, temporary=EMPTY_DIR) as target:
        place_tool(target.pid)
        record_with(inside(target.pid, *recipe("Kubernetes: copy it in")), target)
        shutil.copy(f"/proc/{target.pid}/root/tmp/shop.clrs", "out.clrs")
    check_recording()


def test_an_ephemeral_container_without_capabilities():
    debug = empty_image("debug")
    shutil.copy(debug / "clrsight", debug / "tmp")
    with shop(read_only=True, temporary=EMPTY_DIR) as target:
        record_with(container(debug, *recipe("Kubernetes: an ephemeral container"), beside=target.pid), target)
        for command, answer in (["stacks", "Shop"], "Service.Obey"), (["memory", "Shop"], "managed"), (
                ["snapshot", "Shop", "-o", "/tmp/heap.clrs"], "paused the program"):
            done = execute(*container(debug, "/clrsight", *command, beside=target.pid))
            assert done.returncode == 0 and answer in done.stdout + done.stderr, done.stderr
    shutil.copy(debug / "tmp/shop.clrs", "out.clrs")
    check_recording()


def test_root_in_a_second_container_is_told_what_it_lacks():
    debug, command = empty_image("debug"), recipe("Docker: a second container")
    with shop() as target:
        for capabilities, remedy in (ENGINE_CAPABILITIES, "CAP_SYS_PTRACE"), ([SYS_PTRACE], "CAP_DAC_OVERRIDE"), (
                [SYS_PTRACE, DAC_OVERRIDE], "CAP_SETUID"):
            done = execute(*container(debug, *command, user=0, capabilities=capabilities, beside=target.pid))
            assert done.returncode == 3 and remedy in done.stderr, done.stderr
        record_with(container(debug, *command, user=0, capabilities=[*ENGINE_CAPABILITIES, SYS_PTRACE],
                              beside=target.pid), target)
    check_recording()


@pytest.mark.parametrize("temporary", [DOCKER_TMPFS, EMPTY_DIR])
def test_root_beside_a_read_only_root_is_told_to_be_the_user(temporary):
    with shop(read_only=True, temporary=temporary) as target:
        done = execute(*container(empty_image("debug"), *recipe("Docker: a second container"), user=0,
                                  capabilities=[*ENGINE_CAPABILITIES, SYS_PTRACE], beside=target.pid))
    assert done.returncode == 3 and "as its user" in done.stderr and "shares its process ids" in done.stderr


@pytest.mark.parametrize("temporary", ["mode=1777", EMPTY_DIR])
def test_as_the_entry_point_until_docker_stop(temporary):
    command = json.loads(re.search(r"ENTRYPOINT (.*)", section("From the start"))[1])
    Path("volume").mkdir()
    os.chown("volume", APP_USER, APP_USER)
    with started(container(alpine_image(), *command, read_only=True, temporary=temporary,
                           volumes={"/recordings": Path("volume").resolve()})) as process:
        target = Service(process, "clrsight")
        target.ask("allocate")
        os.kill(target.pid, signal.SIGTERM)
        assert eventually(lambda: process.poll() is not None) and process.returncode == 128 + signal.SIGTERM
    shutil.copy("volume/shop.clrs", "out.clrs")
    check_recording()


def test_the_variables_of_env_in_an_image():
    root, folder = alpine_image(), Path("volume").resolve()
    printed = execute(*container(root, "/clrsight", "env", "--shell", "docker", "-o", "/recordings", user=0)).stdout
    variables = dict(re.findall(r'^ENV (\w+)="(.*)"$', printed, re.M))
    folder.mkdir()
    os.chown(folder, APP_USER, APP_USER)
    (root / "clrsight").unlink()
    with started(container(root, "/app/Shop", read_only=True, temporary=DOCKER_TMPFS, environment=variables,
                           volumes={"/recordings": folder})) as process:
        Service(process, "Shop").ask("allocate")
        process.stdin.close()
        assert process.wait(60) == 0
    (recording,) = folder.glob("Shop-*.clrs")
    assert rows("alloc", "--by", "method", file=recording)[0]["method"] == "Service.Allocate"
