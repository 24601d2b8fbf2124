"""An ASP.NET Core service under wrk, on loopback."""
import json
import os
import re
import signal
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Callable, Dict, Iterator, List, Sequence, Tuple

from measure import Run, interleave, ratio, report, run, spread
from pyroscope import pyroscope
from sampling import dotnet_trace
from toolchain import DOTNET, ROOT, TOOL, Word, compile_program, environment

WARM_UP_SECONDS = 12
RESOURCE_PROBES = ["--native", "--dispose"]


class Server:
    def __init__(self, process: "subprocess.Popen[str]", folder: Path) -> None:
        assert process.stdout
        self.pid, self.folder, self.url = process.pid, folder, process.stdout.readline().strip()

    def wrk(self, seconds: int) -> List[Word]:
        return ["wrk", "-t1", "-c16", f"-d{seconds}s", "--timeout", "10s", self.url]

    def load(self, seconds: int) -> Run:
        """Its `wall` is the time that a request takes of the server, on average."""
        result = run(self.wrk(seconds), self.folder)
        if failures(result.output):
            raise RuntimeError(f"requests failed:\n{result.output}")
        result.wall = 1 / float(re.findall(r"Requests/sec: +([\d.]+)", result.output)[0])
        return result

    def attach(self, *flags: str) -> List[Word]:
        return [TOOL, "attach", str(self.pid), "-q", "-o", f"{self.pid}.clrs", *flags]


def failures(wrk_output: str) -> int:
    lines = re.findall(r"(?:Socket errors|responses):(.*)", wrk_output)
    return sum(int(number) for line in lines for number in re.findall(r"\d+", line))


@contextmanager
def server(folder: Path) -> Iterator[Server]:
    command = [DOTNET, compile_program(ROOT / "bench/programs/Web.cs", web=True)]
    with subprocess.Popen(command, cwd=folder, env=environment(), text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        yield Server(process, folder)


@contextmanager
def beside(command: Sequence[Word], folder: Path) -> Iterator["subprocess.Popen[str]"]:
    """Runs it until the block ends, and then gives it a Ctrl+C."""
    with subprocess.Popen(command, cwd=folder, env=environment(), text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def throughput(folder: Path) -> None:
    """Each variant has a server of its own, so that no baseline has ever had the agent in it."""
    watchers: Dict[str, Callable[[Server], List[Word]]] = {
        "--cpu --exceptions --locks": lambda target: target.attach("--cpu", "--exceptions", "--locks"),
        "the default probes": lambda target: target.attach(),
        "dotnet-trace": lambda target: [dotnet_trace(), "collect", "-p", str(target.pid), "-o", "bench.nettrace"],
    }

    def variant(name: str, target: Server) -> Callable[[], Run]:
        def measure() -> Run:
            with ExitStack() as watching:
                if name in watchers:
                    watching.enter_context(beside(watchers[name](target), folder))
                target.load(1)  # while the watcher starts, and the server wakes up
                measured = target.load(2)
            return measured
        return measure

    with ExitStack() as stack:
        servers = {name: stack.enter_context(server(folder)) for name in ["plain", "again", "after tracing", *watchers]}
        for target in servers.values():
            target.load(WARM_UP_SECONDS)
        with beside(servers["after tracing"].attach("--counts", "--also", "Microsoft.AspNetCore.Http*"), folder):
            servers["after tracing"].load(3)
        servers["after tracing"].load(3)
        runs = interleave({name: variant(name, target) for name, target in servers.items()}, 9)
    cost = {name: [result.wall for result in results] for name, results in runs.items()}
    for name, limit in ("--cpu --exceptions --locks", 0.03), ("the default probes", 0.03), ("after tracing", 0.02):
        report(f"Time a request, {name}", ratio(cost[name], cost["plain"]), 1 / (1 - limit),
               spread(cost["plain"], cost["again"]),
               f"{1 / statistics.median(cost['plain']):,.0f} a second plain; "
               f"dotnet-trace {ratio(cost['dotnet-trace'], cost['plain']):.2f}x", "{:.3f}x".format)


def resources(folder: Path) -> None:
    """One recording lasts through all the rounds, so that the rewritten methods have tiered up."""
    with ExitStack() as stack:
        servers = {name: stack.enter_context(server(folder)) for name in ("plain", "again", "watched")}
        tool = stack.enter_context(beside(servers["watched"].attach(*RESOURCE_PROBES), folder))
        for target in servers.values():
            target.load(WARM_UP_SECONDS)
        runs = interleave({name: partial(target.load, 2) for name, target in servers.items()}, 9)
        if tool.poll() is not None:
            raise RuntimeError("the recording ended early")
    answer = json.loads(run([TOOL, "dispose", f"{servers['watched'].pid}.clrs", "--format", "json"], folder).output)
    if not answer["complete"]:
        raise RuntimeError(f"the recording is partial: {answer['warnings']}")
    cost = {name: [result.wall for result in results] for name, results in runs.items()}
    report(f"Time a request, {' '.join(RESOURCE_PROBES)}", ratio(cost["watched"], cost["plain"]), 1 / 0.9,
           spread(cost["plain"], cost["again"]),
           f"{1 / statistics.median(cost['plain']):,.0f} a second plain; "
           f"{sum(row['created'] for row in answer['rows']):,} disposable objects", "{:.3f}x".format)


def continuous(folder: Path) -> None:
    """One `push` lasts through all the rounds, with an interval a sixth of the usual. The server, which in a fleet is
    another machine, only takes the bytes."""
    with ExitStack() as stack:
        sink = stack.enter_context(pyroscope())
        sink.reads = False
        servers = {name: stack.enter_context(server(folder)) for name in ("plain", "again", "pushed")}
        with beside([TOOL, "push", str(servers["pushed"].pid), "--url", sink.url, "--spool", "spool",
                     "--interval", "10s"], folder) as tool:
            start = time.monotonic()
            for target in servers.values():
                target.load(WARM_UP_SECONDS)
            runs = interleave({name: partial(target.load, 2) for name, target in servers.items()}, 15)
            if tool.poll() is not None:
                raise RuntimeError("push ended early")
            ticks = sum(map(int, Path(f"/proc/{tool.pid}/stat").read_text().split()[13:15]))
            share = ticks / os.sysconf("SC_CLK_TCK") / (time.monotonic() - start)
            peak = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{tool.pid}/status").read_text())[0]) / 1000
        if tool.returncode or not sink.requests:
            raise RuntimeError("push did not send all")
    cost = {name: [result.wall for result in results] for name, results in runs.items()}
    report("Time a request, under push", ratio(cost["pushed"], cost["plain"]), 1 / 0.97,
           spread(cost["plain"], cost["again"]),
           f"{1 / statistics.median(cost['plain']):,.0f} a second plain; push itself took {share:.1%} of a core "
           f"and {peak:.0f} MB, and sent {len(sink.requests)} profiles", "{:.3f}x".format)


def footprint(pid: int) -> Tuple[int, int, float]:
    """Threads outside the runtime's pool, descriptors, and megabytes."""
    time.sleep(0.5)
    names = [(task / "comm").read_text() for task in Path(f"/proc/{pid}/task").iterdir()]
    status = Path(f"/proc/{pid}/status").read_text()
    return (sum(not name.startswith((".NET TP", ".NET Tiered", ".NET BGC")) for name in names),
            len(list(Path(f"/proc/{pid}/fd").iterdir())),
            sum(int(size) for size in re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status)) / 1000)


def cycles(folder: Path) -> None:
    """The first 50 let the service, and the runtime's own tables, reach their size."""
    mixes: List[List[str]] = [["--cpu"], ["--calls"], ["--wall", "--exceptions"], ["--counts", "--locks"], [],
                              ["--cpu", "--locks", "--alloc"]]
    with server(folder) as target, beside(target.wrk(3600), folder) as load:
        time.sleep(WARM_UP_SECONDS)
        sizes = []
        for count in 50, 200:
            for cycle in range(count):
                run(target.attach("--duration=50ms", *mixes[cycle % len(mixes)]), folder)
            sizes.append(footprint(target.pid))
        load.send_signal(signal.SIGINT)
        said = load.communicate()[0]
    threads, descriptors, megabytes = (sizes[1][i] - sizes[0][i] for i in range(3))
    requests = int(re.findall(r"(\d+) requests in", said)[0])
    report("200 attach cycles: growth of memory", sizes[1][2] / sizes[0][2], 1.02, 0,
           f"{megabytes:+.1f} MB, {threads:+} threads, {descriptors:+} descriptors; "
           f"{failures(said)} of {requests:,} requests failed", "{:.3f}x".format)


BENCHMARKS = [throughput, resources, continuous, cycles]
