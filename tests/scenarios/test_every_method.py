"""The JIT compiles every method of the shared frameworks and the SDK, with hooks in it, and finds none invalid."""
import collections
import os
import re
from pathlib import Path

import pytest
from driver import execute, program, record, rows
from toolchain import SDK_ROOT, host, sdk

BATCH_BYTES = 40 << 20  # of assemblies, for one process
NOT_FOR_HERE = r"\.resources\.dll$|/(net4\d+|netframework|ref|win[^/]*|TestHostNetFramework)/"
REASONS = ["no IL", "made by the compiler", "intrinsic", "inlined", "the runtime", "runtime-async", "tail",
           "DynamicMethod"]


def framework(name, runtime=10):
    return max(host(runtime).parent.glob(f"shared/Microsoft.{name}.App/{runtime}.*")).resolve()


def assemblies(folder):
    """One of each name, the nearest."""
    found = {}
    for file in sorted(folder.rglob("*.dll"), key=lambda file: (len(file.parts), file)):
        if not re.search(NOT_FOR_HERE, str(file)) and file.name not in found and b"BSJB" in file.read_bytes():
            found[file.name] = file
    return list(found.values())


def batches(files):
    size, batch = 0, []
    for file in files:
        if batch and size + file.stat().st_size > BATCH_BYTES:
            yield batch
            size, batch = 0, []
        size, batch = size + file.stat().st_size, [*batch, file]
    yield batch


def compile_all(files, probe, runtime):
    """A method may fail only as it does without hooks, as when it needs an assembly that is not there."""
    env = {"MORE_FOLDERS": os.pathsep.join(map(str, [framework("AspNetCore"), sdk(), sdk() / "Roslyn/bincore"]))}
    includes = [word for file in files for word in ("--include", file.name)] if len(files) < 20 else ["--include", "*"]
    failures = record([probe, "--paused", *includes], program("CompileAll", *files, runtime=runtime), env=env,
                      timeout=3600).stdout
    Path("failures").write_text(failures)
    if failures:
        assert execute(*program("CompileAll", "--only", "failures", *files, runtime=runtime),
                       env={**env, "DOTNET_ReadyToRun": "0"}, timeout=3600).stdout == failures
    names = {file.name for file in files}
    methods = [row for row in rows("methods") if row["module"] in names]
    return collections.Counter({"failing alike without hooks": failures.count("\n")}) + collections.Counter(
        row["reason"] or ("compiled" if row["compiled"] else "not compiled") for row in methods)


def check(files, probe, runtime, at_least):
    total = sum((compile_all(batch, probe, runtime) for batch in batches(files)), collections.Counter())
    print(*(f"{count:9,}  {what}" for what, count in total.most_common()), sep="\n")
    compiled, failing, missed = (total.pop(what, 0) for what in
                                 ("compiled", "failing alike without hooks", "not compiled"))
    assert compiled > at_least and missed <= failing + compiled / 100
    assert not [reason for reason in total if not any(known in reason for known in REASONS)]


@pytest.mark.everything
@pytest.mark.parametrize("probe", ["--calls", "--values"])
def test_libraries_of_awkward_shapes(probe):
    names = ["System.Linq", "System.Memory", "System.Reflection.Metadata", "System.Threading.Channels"]
    check([framework("NETCore") / f"{name}.dll" for name in names], probe, 10, 5000)


@pytest.mark.everything
@pytest.mark.parametrize("probe", ["--calls", "--values"])
@pytest.mark.parametrize("name, at_least", [("NETCore", 100_000), ("AspNetCore", 30_000)])
def test_a_shared_framework(name, at_least, probe):
    check(assemblies(framework(name)), probe, 10, at_least)


@pytest.mark.everything
def test_the_framework_of_the_newest_runtime():
    check(assemblies(framework("NETCore", 11)), "--values", 11, 100_000)


@pytest.mark.everything
def test_the_sdk():
    shared = {file.name for file in SDK_ROOT.glob("shared/*/10.*/*.dll")}
    check([file for file in assemblies(sdk()) if file.name not in shared], "--values", 10, 350_000)
