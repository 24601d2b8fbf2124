"""Drives clrsight as a user does."""
import collections
import functools
import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from toolchain import ROOT, TOOL, compile_program, environment, host

PROGRAMS = ROOT / "tests/programs"
VIEWS = ["info", "events", "gc", "methods", "calls", "trace"]
RUNTIMES = [10, pytest.param(9, marks=pytest.mark.everything), pytest.param(8, marks=pytest.mark.everything)]
if "CLRSIGHT_TRY_RUNTIME" in os.environ:
    RUNTIMES = [int(os.environ["CLRSIGHT_TRY_RUNTIME"])]


def execute(*command, env=None, timeout=300, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("text", True)
    return subprocess.run(list(map(str, command)), env=environment(**(env or {})), capture_output=True,
                          timeout=timeout, **options)


def clrsight(*arguments, **options):
    return execute(TOOL, *arguments, **options)


@functools.cache
def help_of(command=""):
    return clrsight(*command.split(), "--help").stdout


def commands():
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)(?:  |$)", help_of(), re.MULTILINE)


def flags_of(command):
    """By name, what the help calls the value."""
    return dict(re.findall(r"^  (?:-\w, )?(--[\w-]+)(?:(?:\[=| )([^\s\]]+))?", help_of(command), re.MULTILINE))


def program(name, *arguments, runtime=10, debug=False):
    return [host(runtime), compile_program(PROGRAMS / f"{name}.cs", debug, runtime=runtime), *arguments]


def moves(*arguments, runtime=10):
    return program("Moves", *arguments, runtime=runtime)


def record(flags, command, code=0, **options):
    """Into out.clrs, in the test's own folder."""
    done = clrsight("run", "-q", "-o", "out.clrs", *flags, "--", *command, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def view(name, *flags, file="out.clrs"):
    done = clrsight(*name.split(), file, "--format", "json", *flags)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def rows(name, *flags, file="out.clrs"):
    """Of an answer that must be whole."""
    answer = view(name, *flags, file=file)
    assert answer["complete"], answer["warnings"]
    return answer["rows"]


def counts(table):
    total = collections.Counter()
    for row in table:
        total[row["method"]] += row["calls"]
    return total


def short(method):
    return method.rsplit(".", 1)[-1]


def paths(table):
    """Calls by "Main > Callee", from a tree or a trace. Deep paths are left out."""
    total, stack = collections.Counter(), []
    for row in table:
        assert row["depth"] <= len(stack)
        stack[row["depth"]:] = [short(row["method"])]
        if len(stack) <= 12:
            total[" > ".join(stack)] += row.get("calls", 1)
    return total


def header(source, key):
    return re.findall(rf"^// {key}: (.*)$", source.read_text(), re.MULTILINE)


def line_of(name, text):
    """The number of the line of that program that has the text."""
    lines = (PROGRAMS / f"{name}.cs").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def eventually(question, seconds=30):
    deadline = time.monotonic() + seconds
    while not (answer := question()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return answer


class Running:
    """The tool, with Moves under it. `program` is that one's process id, once it has waited."""

    def __init__(self, tool):
        self.tool, self.program = tool, None

    def until_waiting(self):
        assert select.select([self.tool.stdout], [], [], 60)[0], "the program did not get to `wait`"
        self.program = int(self.tool.stdout.readline().split()[1])

    def go_on(self):
        self.tool.stdin.write("\n")
        self.tool.stdin.flush()

    def finish(self):
        self.stdout, self.stderr = self.tool.communicate(timeout=120)
        return self.tool.returncode


@contextmanager
def running(flags, command):
    tool = subprocess.Popen(list(map(str, [TOOL, "run", "-q", "-o", "out.clrs", *flags, "--", *command])),
                            env=environment(), text=True, start_new_session=True,
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        yield Running(tool)
    finally:
        if tool.returncode is None:
            os.killpg(tool.pid, signal.SIGKILL)
            tool.wait()


def on_terminal(*arguments, env=None, keys=None):
    """All that the terminal gets, and the exit code. `keys` is what to type on seeing which text."""
    pid, terminal = pty.fork()
    if not pid:
        os.execve(TOOL, list(map(str, [TOOL, *arguments])),
                  environment(**{"TERM": "xterm", "NO_COLOR": "", **(env or {})}))
    seen = b""
    try:
        while select.select([terminal], [], [], 120)[0] and (more := os.read(terminal, 65536)):
            seen += more
            if keys and keys[0] in seen:
                os.write(terminal, keys[1])
                keys = None
    except OSError:
        pass  # Linux reports the far end's closing as an error
    os.close(terminal)
    return seen.decode(), os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
