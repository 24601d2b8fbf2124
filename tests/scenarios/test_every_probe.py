"""Large programs under every probe at once, with the framework traced too, give the results of a plain run."""
import re
import shutil
from pathlib import Path

import pytest
from driver import PROGRAMS, clrsight, counts, execute, record, rows, view
from toolchain import DOTNET, cached, compiler, must_run, powershell, references, sdk

pytestmark = pytest.mark.everything

# Strings and collections are cut short, or the compilers would fill gigabytes.
EVERY_PROBE = ["--values=1", "--transitions=all", "--include", "*", "--cpu", "--wall", "--exceptions", "--locks",
               "--alloc=all", "--dispose", "--native", "--heap=exit", "--heap=every:20s", "--max-size", "2GB"]
VIEWS = ["events", "gc", "cpu", "wall", "exceptions", "locks", "threadpool", "alloc", "dispose", "native", "memory",
         "heap types"]
HOUR = 3600


def profile(command, *flags, **options):
    done = record([*EVERY_PROBE, *flags], command, timeout=HOUR, **options)
    assert {row["lost"] for row in rows("info")} == {0}
    for name in VIEWS:
        last = ["--process", rows("info")[-1]["pid"]] if name in ("memory", "heap types") else []
        assert view(name, *last, "--limit", 1)["complete"], name
    assert clrsight("report", "out.clrs", timeout=HOUR).returncode == 0
    return done


def profile_in_flight(command, *flags):
    """For one that makes gigabytes of calls. Every hook runs to the end. Returns its output and the newest calls."""
    done = record([*EVERY_PROBE, "--keep", "100MB", *flags], command, timeout=HOUR)
    info = view("info")
    assert [(row["ended"], row["lost"]) for row in info["rows"]] == [("exited", 0)]
    whole_from = re.search(r"is whole from (\S+) on", " ".join(info["warnings"]))[1]
    for name in VIEWS:
        view(name, "--limit", 1)
    return done.stdout, counts(rows("calls", "--from", whole_from))


def calls_of(*methods):
    calls = counts(rows("calls"))
    assert calls["System.String.Concat"] > 0
    return [calls[method] for method in methods]


def test_powershell():
    command = [*powershell(), "-File", PROGRAMS / "script.ps1"]
    alone = execute(*command)
    assert '{"total":30300,"words":["a","b","c"]}' in alone.stdout
    assert profile(command).stdout == alone.stdout
    assert calls_of("Microsoft.PowerShell.Commands.WhereObjectCommand.ProcessRecord") == [300]


def test_the_compiler():
    command = [*compiler(), "-optimize+", "-out:a.dll", *references(), PROGRAMS / "cases/ByRefShapes.cs"]
    assert execute(*command).returncode == 0
    alone = Path("a.dll").rename("alone.dll")
    profile(command)
    assert Path("a.dll").read_bytes() == alone.read_bytes()
    assert calls_of("Microsoft.CodeAnalysis.CommonCompiler.Run") == [1]


def test_the_fsharp_compiler():
    Path("a.fs").write_text("module A\nlet rec count n = if n = 0 then 0 else count (n - 1)\n")
    needed = r"/(mscorlib|netstandard|System\.(Collections|Net\.(Requests|WebClient)|Runtime(\.Numerics)?))\.dll$"
    command = [DOTNET, sdk() / "FSharp/fsc.dll", "--nologo", "--deterministic", "--noframework", "-a", "a.fs",
               "--targetprofile:netcore", "--nocopyfsharpcore", f"-r:{sdk()}/FSharp/FSharp.Core.dll",
               *(flag for flag in references() if re.search(needed, str(flag)))]
    assert execute(*command).returncode == 0
    alone = Path("a.dll").rename("alone.dll")
    _, calls = profile_in_flight(command)
    assert Path("a.dll").read_bytes() == alone.read_bytes()
    assert calls["FSharp.Compiler.AbstractIL.ILBinaryWriter.WriteILBinaryFile"] == 1


def test_msbuild_building_a_solution():
    shutil.copytree(PROGRAMS / "shop", "shop")
    Path("shop/Shop.slnx").write_text(
        '<Solution><Project Path="Shop/Shop.csproj" /><Project Path="Shop.Rules/Shop.Rules.csproj" /></Solution>')
    must_run(DOTNET, "restore", cwd=Path("shop"))
    command = [DOTNET, sdk() / "MSBuild.dll", "-nologo", "-verbosity:minimal", "-terminalLogger:off",
               "-property:UseSharedCompilation=false", "shop/Shop.slnx"]

    def take_built():
        built = {file: file.read_bytes() for file in Path("shop").glob("*/bin/**/*") if file.is_file()}
        for folder in [*Path("shop").glob("*/bin"), *Path("shop").glob("*/obj/Debug")]:
            shutil.rmtree(folder)
        return built

    alone, built = execute(*command), take_built()
    assert Path("shop/Shop/bin/Debug/net10.0/Shop.Rules.dll") in built
    printed, calls = profile_in_flight(command, "--target", "MSBuild")
    assert printed == alone.stdout
    assert take_built() == built
    assert calls["Microsoft.Build.Execution.BuildManager.EndBuild"] == 1


def built(name, project):
    def build(folder):
        shutil.copytree(PROGRAMS / name, folder, dirs_exist_ok=True)
        must_run(DOTNET, "build", project, "-c", "Release", "-o", "out", cwd=folder)

    return cached(name, sorted(file for file in (PROGRAMS / name).rglob("*") if file.is_file()), build) / "out"


def test_a_web_service_with_entity_framework_and_sqlite():
    command = [DOTNET, built("library", ".") / "Library.dll"]
    alone = execute(*command)
    assert "409 " in alone.stdout and '{"key":"Author 0","pages":663}' in alone.stdout
    assert profile(command).stdout == alone.stdout
    assert calls_of("Desk.Add", "Desk.Find", "Desk.Sum") == [20, 24, 1]


def test_an_xunit_run():
    def verdicts(done):
        return sorted(re.findall(r"^ +((?:Passed|Failed) .*?) \[", done.stdout, re.MULTILINE))

    command = [DOTNET, "test", built("suites", "OnXunit") / "OnXunit.dll", "--logger", "console;verbosity=normal"]
    alone = verdicts(execute(*command))
    assert len(alone) == 13
    assert verdicts(profile(command, code=1)) == alone
    assert len(rows("tests")) == 11
