"""Real runtimes, the compiler and PowerShell, for the tests and the benchmarks.

Everything is made under build/ on first use, from the SDK and from NuGet, and kept.
"""
import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable, Dict, List, Sequence, Union

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
TOOL = Path(os.environ.get("CLRSIGHT_UNDER_TEST", BUILD / "clrsight"))
SANITIZED_TOOL = BUILD / "tests/sanitized/clrsight"
SDK_ROOT = (BUILD / "dotnet").resolve()
DOTNET = SDK_ROOT / "dotnet"
CACHE = BUILD / "cache"

OLDER_RUNTIMES = {3: "3.1.32", 5: "5.0.17", 6: "6.0.36", 7: "7.0.20", 8: "8.0.22", 9: "9.0.4"}
NEWER_RUNTIMES = {11: "11.0.0"}
REFERENCE_PACKS = {3: "3.1.0", 6: "6.0.36", 8: "8.0.22", 11: "11.0.0"}
POWERSHELL_VERSION, PRECOMPILED_POWERSHELL_VERSION = "7.6.10", "7.6.6"
CONDA = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")

Word = Union[str, Path]


def environment(**more: str) -> Dict[str, str]:
    """Ours, without another profiler's settings, and with nothing that phones home or lingers."""
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith(("CORECLR_", "CLRSIGHT_"))}
    return {**kept, "DOTNET_ROOT": str(SDK_ROOT), "DOTNET_NOLOGO": "1",
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_CLI_USE_MSBUILD_SERVER": "0",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true", "MSBUILDDISABLENODEREUSE": "1",
            "UseSharedCompilation": "false", "NuGetAudit": "false",
            "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off",
            "XDG_CACHE_HOME": str(CACHE / "xdg"), **more}


def must_run(*command: Word, cwd: Path = BUILD) -> None:
    brief = environment(DOTNET_TC_CallCountingDelayMs="10000", DOTNET_TieredPGO="0")  # halves a build's CPU time
    done = subprocess.run(command, cwd=cwd, env=brief, text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=900)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command[:6]))} failed:\n{done.stdout}")


def cached(name: str, inputs: Sequence[Word], make: Callable[[Path], None]) -> Path:
    """A folder that `make` has filled. Paths among the inputs count by their contents."""
    digest = hashlib.sha256(str(sdk()).encode())
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else item.encode())
    folder = CACHE / f"{name}-{digest.hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / ".done").touch()
    return folder


def sdk() -> Path:
    return max((SDK_ROOT / "sdk").glob("10.*"))


def nuget_package(name: str, version: str) -> Path:
    def restore(folder: Path) -> None:
        (folder / "get.csproj").write_text(
            '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>'
            "<TargetFramework>net10.0</TargetFramework></PropertyGroup><ItemGroup>"
            f'<PackageDownload Include="{name}" Version="[{version}]" /></ItemGroup></Project>')
        must_run(DOTNET, "restore", "--packages", "packages", cwd=folder)

    return cached(name, [version], restore) / "packages" / name.lower() / version


def moniker(major: int) -> str:
    return "netcoreapp3.1" if major == 3 else f"net{major}.0"


def list_framework(framework: Path, system: str) -> None:
    """Older packs come without the list of their files."""
    if (framework / "Microsoft.NETCore.App.deps.json").exists():
        return
    files = [file.name for file in framework.iterdir() if file.suffix in (".dll", ".so")]
    managed = [name for name in files if b"BSJB" in (framework / name).read_bytes() and "CoreLib" not in name
               and name.startswith(("System", "Microsoft.", "mscorlib", "netstandard", "WindowsBase"))]
    target, package = f".NETCoreApp/{system}", f"Microsoft.NETCore.App/{framework.name}"
    (framework / "Microsoft.NETCore.App.deps.json").write_text(json.dumps({
        "runtimeTarget": {"name": target},
        "targets": {target: {package: {"runtime": {name: {} for name in managed},
                                       "native": {name: {} for name in files
                                                  if name not in managed and name != "hostfxr.dll"}}}},
        "libraries": {package: {"type": "package", "serviceable": False, "sha512": ""}}}))


def host(major: int = 10) -> Path:
    """The `dotnet` of an installation whose only runtime is that version."""
    if major == 10:
        return DOTNET
    version = (OLDER_RUNTIMES | NEWER_RUNTIMES)[major]

    def assemble(folder: Path) -> None:
        pack = nuget_package("Microsoft.NETCore.App.Runtime.linux-x64", version) / "runtimes/linux-x64"
        framework = folder / "shared/Microsoft.NETCore.App" / version
        shutil.copytree(pack / "lib" / moniker(major), framework)
        shutil.copytree(pack / "native", framework, dirs_exist_ok=True)
        list_framework(framework, "linux-x64")
        shutil.copytree(SDK_ROOT / "host", folder / "host")
        shutil.copy(DOTNET, folder)

    return cached(f"net{major}", [version], assemble) / "dotnet"


def references(target: int = 8) -> List[str]:
    """One build of a program runs on that runtime and on all later ones."""
    pack = nuget_package("Microsoft.NETCore.App.Ref", REFERENCE_PACKS[target])
    return [f"-r:{path}" for path in sorted((pack / "ref" / moniker(target)).glob("*.dll"))]


def compiler() -> List[Word]:
    return [DOTNET, sdk() / "Roslyn/bincore/csc.dll", "-nologo", "-deterministic", "-unsafe"]


def write_runtime_config(assembly: Path, web: bool = False, target: int = 8) -> None:
    framework = {"name": "Microsoft.AspNetCore.App" if web else "Microsoft.NETCore.App", "version": f"{target}.0.0"}
    # Old runtimes do not know of today's ICU.
    more = {"configProperties": {"System.Globalization.Invariant": True}} if target < 8 else {}
    assembly.with_suffix(".runtimeconfig.json").write_text(
        json.dumps({"runtimeOptions": {"framework": framework, "rollForward": "Major", **more}}))


def web_references() -> List[str]:
    """Those of the SDK's own runtime, which is the only one that has ASP.NET Core."""
    folders = [max(SDK_ROOT.glob(f"shared/Microsoft.{name}.App/10.*")) for name in ("NETCore", "AspNetCore")]
    return [f"-r:{path}" for folder in folders for path in sorted(folder.glob("*.dll"))]


def compile_program(source: Path, debug: bool = False, library: bool = False, web: bool = False,
                    runtime: int = 8, runtime_async: bool = False) -> Path:
    target = 11 if runtime_async else max(major for major in REFERENCE_PACKS if major <= min(runtime, 8))
    flags: List[Word] = ["-debug:portable", "-optimize-" if debug else "-optimize+",
                         "-target:library" if library else "-target:exe"]
    if runtime_async:
        flags += ["-features:runtime-async=on"]
    if target < 8:
        flags += ["-define:BEFORE_NET8" + (",NETCOREAPP3_1" if target == 3 else ""), ROOT / "tests/programs/Missing.cs"]

    def build(folder: Path) -> None:
        must_run(*compiler(), *flags, *(web_references() if web else references(target)), f"-out:{source.stem}.dll",
                 source, cwd=folder)
        write_runtime_config(folder / f"{source.stem}.dll", web, target)

    return cached(source.stem, [source, *flags], build) / f"{source.stem}.dll"


def dotnet_tool(name: str, version: str) -> Path:
    """The folder that a tool from NuGet is installed in."""
    return cached(name.lower(), [version], lambda folder: must_run(
        DOTNET, "tool", "install", name, "--version", version, "--tool-path", folder))


def powershell() -> List[Word]:
    folder = dotnet_tool("PowerShell", POWERSHELL_VERSION)
    return [DOTNET, next(folder.glob(".store/**/unix/pwsh.dll")), "-NoProfile", "-NonInteractive"]


def precompiled_powershell() -> List[Word]:
    """As people install it. NuGet's has only IL, so it takes twice as long, and tracing adds less to that."""
    def install(folder: Path) -> None:
        if not CONDA:
            raise RuntimeError("a precompiled PowerShell comes from conda-forge: install micromamba or conda")
        must_run(CONDA, "create", "--yes", "--quiet", "--prefix", folder / "root", "--override-channels",
                 "--channel", "conda-forge", f"powershell={PRECOMPILED_POWERSHELL_VERSION}")

    folder = cached("precompiled-powershell", [PRECOMPILED_POWERSHELL_VERSION], install)
    return [folder / "root/powershell/pwsh", "-NoProfile", "-NonInteractive"]
