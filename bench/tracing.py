"""--calls and --counts: the cost of a call, and of whole programs."""
import shutil
import statistics
from pathlib import Path
from typing import Callable, Dict, List, Optional, Sequence

from measure import Run, interleave, ratio, report, run, spread
from toolchain import BUILD, DOTNET, ROOT, TOOL, Word, compile_program, compiler, precompiled_powershell, references

PROGRAMS = ROOT / "bench/programs"


def profiled(flags: Sequence[str], command: Sequence[Word]) -> List[Word]:
    return [TOOL, "run", "-q", "-o", "bench.clrs", *flags, "--", *command]


def textbook(module: str) -> Dict[str, str]:
    return {"CORECLR_ENABLE_PROFILING": "1",
            "CORECLR_PROFILER": "{7e87b00c-0000-4000-8000-000000000000}",
            "CORECLR_PROFILER_PATH": str(BUILD / "tests/libtextbook.so"),
            "TEXTBOOK_MODULE": module, "TEXTBOOK_OUTPUT": "textbook.txt"}


def fib(calls: int, threads: int = 1) -> List[Word]:
    return [DOTNET, compile_program(PROGRAMS / "Fib.cs"), str(calls), str(threads)]


def calls_made(result: Run) -> int:
    return int(result.output.split()[0])


def thread_ns(runs: Sequence[Run]) -> List[float]:
    return [int(result.output.split()[1]) / calls_made(result) for result in runs]


def call_cost(folder: Path) -> None:
    """CPU time of all processes, so the tool's checksums and writes count too. Each variant's
    start-up is taken out by a run of it that makes no calls."""
    def variant(command: Callable[[int], Sequence[Word]], calls: int,
                settings: Dict[str, str]) -> Callable[[], Run]:
        def measure() -> Run:
            for old in folder.iterdir():
                old.unlink()
            empty, full = run(command(0), folder, settings), run(command(calls), folder, settings)
            full.cpu = (full.cpu - empty.cpu) * 1e9 / calls_made(full)
            return full
        return measure

    def ours(flag: str, calls: int) -> Callable[[], Run]:
        return variant(lambda count: profiled([flag], fib(count)), calls, {})

    hooks = variant(fib, 2_000_000, textbook("Fib.dll"))
    runs = interleave({"plain": variant(fib, 100_000_000, {}), "textbook": hooks, "again": hooks,
                       "--calls": ours("--calls", 40_000_000),
                       "--counts": ours("--counts", 40_000_000),
                       "--counts=untimed": ours("--counts=untimed", 100_000_000)}, 7)
    plain = statistics.median(result.cpu for result in runs["plain"])
    added = {name: [result.cpu - plain for result in results] for name, results in runs.items()}
    for name, share in ("--calls", 20), ("--counts", 20), ("--counts=untimed", 70):
        report(f"Added cost of a call, {name}", ratio(added[name], added["textbook"]), 1 / share,
               spread(added["textbook"], added["again"]),
               f"{statistics.median(added[name]):.1f} ns against the textbook's "
               f"{statistics.median(added['textbook']):.0f}; "
               f"{statistics.median(thread_ns(runs[name])) - plain:.1f} on the program's thread",
               lambda value: f"1/{1 / value:.1f}")


def two_threads(folder: Path) -> None:
    """Two separate processes share nothing but the machine; they show what the machine costs."""
    def on(threads: int) -> Callable[[], Run]:
        return lambda: run(profiled(["--counts"], fib(30_000_000, threads)), folder)

    both = ["sh", "-c", '"$@" >/dev/null & "$@"; wait', "sh", *fib(30_000_000)]
    runs = interleave({"one": on(1), "again": on(1), "two": on(2),
                       "apart": lambda: run(profiled(["--counts"], both), folder)}, 7)
    ns = {name: thread_ns(results) for name, results in runs.items()}
    report("--counts, two threads against one", ratio(ns["two"], ns["one"]), 1.1,
           spread(ns["one"], ns["again"]),
           f"{statistics.median(ns['two']):.1f} ns a call against {statistics.median(ns['one']):.1f}; "
           f"two processes {ratio(ns['apart'], ns['one']):.2f}x")


def whole_program(name: str, target: float, folder: Path, command: Sequence[Word], flags: Sequence[str],
                  module: Optional[str], rounds: int) -> None:
    """The textbook profiler traces `module`, or all if that is empty."""
    def variant(words: Sequence[Word], settings: Dict[str, str]) -> Callable[[], Run]:
        def measure() -> Run:
            # Each run leaves PowerShell a list of what to compile ahead. All start from a plain run's.
            shutil.copytree(folder / "warm", folder / "cache", dirs_exist_ok=True)
            return run(words, folder, {**settings, "XDG_CACHE_HOME": str(folder / "cache")})
        return measure

    (folder / "warm").mkdir(exist_ok=True)
    for _ in range(2):
        run(command, folder, {"XDG_CACHE_HOME": str(folder / "warm")})
    plain = variant(command, {})
    runs = interleave({"plain": plain, "again": plain, "ours": variant(profiled(flags, command), {})}, rounds)
    wall = {key: [result.wall for result in results] for key, results in runs.items()}
    cpu = {key: [result.cpu for result in results] for key, results in runs.items()}
    detail = (f"{statistics.median(wall['plain']) * 1000:.0f} ms plain; "
              f"CPU time {ratio(cpu['ours'], cpu['plain']):.2f}x")
    if module is not None:
        peer = interleave({"plain": plain, "hooks": variant(command, textbook(module))}, 3)
        detail += "; textbook {:.1f}x".format(ratio([result.wall for result in peer["hooks"]],
                                                    [result.wall for result in peer["plain"]]))
    report(name, ratio(wall["ours"], wall["plain"]), target, spread(wall["plain"], wall["again"]), detail)


def shell(folder: Path) -> None:
    command = [*precompiled_powershell(), "-File", ROOT / "tests/programs/script.ps1"]
    for name, target, module in (("one small module", 1.2, "Microsoft.PowerShell.Commands.Utility.dll"),
                                 ("all of its engine", 2.5, "System.Management.Automation.dll"),
                                 ("everything", 4, "")):
        whole_program(f"PowerShell, {name}", target, folder, command, ["--calls", "--include", module or "*"],
                      module, 11)


def compile_command() -> List[Word]:
    return [*compiler(), "-optimize+", "-out:out.dll", *references(),
            ROOT / "tests/programs/cases/ByRefShapes.cs"]


def csharp(folder: Path) -> None:
    module = "Microsoft.CodeAnalysis.dll"
    whole_program("The compiler, Microsoft.CodeAnalysis", 1.7, folder, compile_command(),
                  ["--calls", "--include", module], module, 11)


def hello(folder: Path) -> None:
    whole_program("Hello world, --events", 1.15, folder,
                  [DOTNET, compile_program(PROGRAMS / "Hello.cs")], ["--events"], None, 101)


def size(folder: Path) -> None:
    def bytes_per_call(flags: Sequence[str], command: Sequence[Word]) -> float:
        run(profiled(["--calls", *flags], command), folder)
        table = run([TOOL, "calls", "bench.clrs", "--by", "module", "--format", "csv"], folder).output
        calls = sum(int(line.split(",")[1]) for line in table.splitlines()[1:])
        return (folder / "bench.clrs").stat().st_size / calls

    real = bytes_per_call(["--include", "Microsoft.CodeAnalysis*"], compile_command())
    report("Bytes a call, the compiler", real, 8, 0,
           f"with all names; {bytes_per_call([], fib(20_000_000)):.1f} on the tiny method",
           "{:.1f}".format)


def reading(folder: Path) -> None:
    def record(calls: int) -> Run:
        return run(profiled(["--calls"], fib(calls)), folder)

    def read() -> Run:
        return run([TOOL, "calls", "bench.clrs"], folder)

    def peak_bytes() -> int:
        # Through time(1): a child of ours would inherit our own, larger peak.
        run(["time", "-f", "%M", "-o", "peak.txt", TOOL, "calls", "bench.clrs"], folder)
        return int((folder / "peak.txt").read_text()) * 1024

    record(20_000_000)
    small = peak_bytes()
    writes, reads = [], []
    for _ in range(4):
        writes.append(record(200_000_000).wall)
        reads.append(read().wall)
    report("`calls` over 200 million, to recording", ratio(reads, writes), 1,
           spread(writes[::2], writes[1::2]),
           f"{statistics.median(reads):.1f} s against {statistics.median(writes):.1f}; "
           f"{peak_bytes() / 1e6:.1f} MB resident, and {small / 1e6:.1f} for a tenth of the calls")


BENCHMARKS = [call_cost, two_threads, shell, csharp, hello, size, reading]
