"""Types a page's commands as its reader does, and compares what they print with what the page shows."""
import os
import re
import signal
import subprocess
from contextlib import suppress

from driver import eventually
from toolchain import environment

# What differs from run to run on every page: times, sizes, shares, and the ids of processes and threads.
VARYING = [r"[\d.,]*\d (?:ns|us|ms|s|[kMG]B)\b", r"[\d.]+%", r"\d\d:\d\d:[\d.]*\d", r"\.NET [\d.]+",
           r"(?:(?<=[pt]id )|(?<=process )|(?<=thread ))\d+"]
# What some runs say and others do not: the code after an await may run on the thread that began the call.
SOMETIMES = r" \[on thread \d+\]"

# A command that goes on until Ctrl+C, and what it says once it has begun.
ENDLESS = {r"attach": "recording process", r"push \d+ ": "pushing process", r"watch": "watching",
           r"listen": "listening to", r"view": "http://127.0.0.1", r"run .*--service": "recording "}


def first_missing(shown, printed, varying=()):
    """The lines that are shown must be printed in that order, with any between them. `...` stands for anything."""
    shown, printed = (re.sub(SOMETIMES, "", text) for text in (shown, printed))
    lines = iter(" ".join(line.split()) for line in printed.splitlines())
    for line in shown.splitlines():
        fixed = re.split("|".join([*VARYING, *varying, r"\.\.\."]), " ".join(line.split()))
        pattern = ".*".join(map(re.escape, fixed))
        if any(fixed) and not any(re.fullmatch(pattern, candidate) for candidate in lines):
            return line
    return None


class Job:
    """One command in a shell of its own. It reports through files, which also works from within a sandbox."""

    def __init__(self, terminal, line):
        self.line, name = line, f".terminal/{len(terminal.jobs)}"
        self.output, self.code, self.state = (terminal.folder / f"{name}.{end}" for end in ("out", "code", "state"))
        script = (f'{terminal.state}\nset -o pipefail; trap : INT\n{line}\ncode=$?\n'
                  f'{{ export -p; printf "cd %q" "$PWD"; }} >"$0.state"; echo $code >"$0.code"')
        words = [*terminal.launcher, "bash", "-c", script, terminal.home / name]
        with self.output.open("w") as output:
            self.shell = subprocess.Popen(list(map(str, words)), cwd=terminal.folder, env=environment(),
                                          stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                          start_new_session=True)

    def printed(self):
        return self.output.read_text(errors="replace")

    def has_ended(self):
        return self.code.exists() and self.code.read_text() or (self.shell.poll() or 0) > 0

    def until(self, question, seconds=120):
        with suppress(AssertionError):
            eventually(lambda: self.has_ended() or question(self.printed()), seconds)
        assert question(self.printed()), f"$ {self.line}\n{self.printed()}"

    def send(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.shell.pid, number)

    def finish(self, code=0):
        self.until(lambda _: self.has_ended(), 900)
        assert self.code.exists() and int(self.code.read_text()) == code, f"$ {self.line}\n{self.printed()}"


class Terminal:
    """Variables and the working folder last from one command to the next. Behind `launcher`, `folder` is `home`."""

    def __init__(self, folder, launcher=(), home=None):
        self.folder, self.launcher, self.home = folder, launcher, home or folder
        self.state, self.jobs, self.background = "", [], []
        (folder / ".terminal").mkdir()

    def start(self, line):
        self.jobs.append(Job(self, line))
        return self.jobs[-1]

    def type(self, line, shown="", code=0, varying=(), meanwhile=None):
        """An endless command gets Ctrl+C once `meanwhile` has run and it has printed what is shown."""
        job = self.start(line.removesuffix("&"))
        begun = next((text for name, text in ENDLESS.items() if re.search(rf"clrsight {name}", line)), None)
        if begun and "--duration" not in line:
            job.until(lambda printed: begun in printed)
            if line.endswith("&"):
                return self.background.append(job)
            if meanwhile:
                self.type(meanwhile)
            job.until(lambda printed: not first_missing(shown, printed, varying))
            job.send(signal.SIGINT)
        job.finish(code)
        missing = first_missing(shown, job.printed(), varying)
        assert not missing, f"the page shows\n{missing}\nwhich is not in\n$ {line}\n{job.printed()}"
        self.state = job.state.read_text()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            for job in [] if failure else self.background:
                job.send(signal.SIGINT)
                job.finish()
        finally:
            for job in self.jobs:
                if job.shell.poll() is None:
                    job.send(signal.SIGKILL)
                    job.shell.wait()
