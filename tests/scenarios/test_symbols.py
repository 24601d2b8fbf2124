"""Source lines and native names: compiles real files, and runs unit/symbols and the fuzzer on them."""
import ctypes
import os
import re
import shutil
from pathlib import Path

import pytest
from driver import PROGRAMS, execute
from fuzzing import fuzz
from toolchain import (BUILD, DOTNET, OLDER_RUNTIMES, cached, compile_program, compiler, must_run,
                       nuget_package, references, sdk)

SOURCES = PROGRAMS / "symbols"
BUILD_ID, OTHER_ID = "00c0ffee" * 5, "0badcafe" * 5
CROSSGEN_VERSION = "8.0.30"


def passes(name, *arguments, **facts):
    done = execute(BUILD / "tests" / name, *arguments, env=facts)
    assert done.returncode == 0 and "[  PASSED  ]" in done.stderr, done.stdout + done.stderr


def put(source, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, path))


def assembly(debug, optimize="+"):
    """The symbol that is defined gives each kind of PDB an id of its own."""
    source, flags = SOURCES / "Lines.cs", [f"-debug:{debug}", f"-define:{debug}", f"-optimize{optimize}"]
    return cached("Lines", [source, *flags], lambda folder: must_run(
        *compiler(), *flags, *references(), "-out:Lines.dll", source, cwd=folder)) / "Lines.dll"


def listing(path):
    must_run(DOTNET, compile_program(SOURCES / "ListLines.cs"), path, cwd=Path.cwd())
    return Path(f"{path.stem}.lines")


def guid(path):
    return listing(path).read_text().split()[0]


def ready_to_run(path):
    pack = nuget_package("Microsoft.NETCore.App.Crossgen2.linux-x64", CROSSGEN_VERSION)
    runtime = nuget_package("Microsoft.NETCore.App.Runtime.linux-x64", OLDER_RUNTIMES[8]) / "runtimes/linux-x64"
    (pack / "tools/crossgen2").chmod(0o755)
    done = execute(pack / "tools/crossgen2", path, "-o", "Lines.dll",
                   "-r", runtime / "lib/net8.0/*.dll", "-r", runtime / "native/*.dll")
    assert done.returncode == 0 and b"RTR\0" in Path("Lines.dll").read_bytes(), done.stdout + done.stderr
    return Path("Lines.dll").resolve()


def test_lines():
    beside, embedded = assembly("portable"), assembly("embedded")
    pdb = beside.with_suffix(".pdb")
    for folder in "beside", "moved":
        put(beside, f"{folder}/Lines.dll")
    for folder in "embedded", "stale":
        put(embedded, f"{folder}/Lines.dll")
    for folder in "beside", "bundled", "stale", "huge":
        put(pdb, f"{folder}/Lines.pdb")
    put(pdb, "late")
    os.truncate("huge/Lines.pdb", 1 << 30)
    # Only the name in the assembly leads to this PDB: the folder that it was built in is gone.
    Path("renamed/Other.dll").parent.mkdir()
    built = str(pdb.parent).encode()
    Path("renamed/Other.dll").write_bytes(beside.read_bytes().replace(built, b"/" + b"x" * (len(built) - 1)))
    put(pdb, "renamed/Lines.pdb")
    os.mkdir("pipes")
    os.mkfifo("pipes/Lines.dll")
    os.mkfifo("pipes/Lines.pdb")
    passes("lines", BESIDE=guid(beside), EMBEDDED=guid(embedded))


@pytest.mark.parametrize("debug, optimize, precompiled", [
    ("portable", "-", False), ("embedded", "+", False), ("portable", "+", True), ("embedded", "+", True)])
def test_lines_agree_with_the_reader_of_dotnet(debug, optimize, precompiled):
    built = assembly(debug, optimize)
    passes("lines", ready_to_run(built) if precompiled else built, listing(built))


def test_lines_of_a_large_assembly():
    large = max((path for path in sdk().glob("*.dll") if b"MPDB" in path.read_bytes()), key=os.path.getsize,
                default=None)
    if not large:
        pytest.skip("no assembly of this SDK embeds its PDB")
    passes("lines", large, listing(large))


def tool(*command):
    must_run(*command, cwd=Path.cwd())


def library(name, build_id=BUILD_ID):
    tool("cc", "-shared", "-nostdlib", "-Wl,--section-start=.text=0x1000,-z,noexecstack",
         f"-Wl,--build-id={'0x' + build_id if build_id else 'none'}", SOURCES / "library.s", "-o", name)
    return name


def build_id_of(path):
    return re.search(r"Build ID: (\w+)", execute("readelf", "-n", path, env={"LC_ALL": "C"}).stdout)[1]


def own_mapping(name):
    return re.search(rf"^(\w+)-(\w+) .* (\S*{name})$", Path("/proc/self/maps").read_text(), re.MULTILINE)


def test_native_names():
    put(library("whole.so"), "shrinking.so")
    library("anonymous.so", None)
    tool("objcopy", "--only-keep-debug", "whole.so", "names.debug")
    tool("objcopy", "--strip-all", "whole.so", "stripped.so")
    tool("objcopy", "--add-gnu-debuglink=names.debug", "stripped.so", "linked.so")
    for folder, debug_file in ("linked", "names.debug"), ("tucked", ".debug/names.debug"), ("dbg", "library.so.dbg"):
        put("linked.so", f"{folder}/library.so")
        put("names.debug", f"{folder}/{debug_file}")
    put("linked.so", "stale/library.so")
    put(library("rebuilt.so", OTHER_ID), "stale/names.debug")
    os.mkfifo("pipe.so")
    start, end = (int(address, 16) for address in own_mapping(r"\[vdso\]").group(1, 2))
    Path("vdso.so").write_bytes(ctypes.string_at(start, end - start))
    passes("native_names", BUILD_ID=BUILD_ID, VDSO_ID=build_id_of("vdso.so"),
           LIBC_ID=build_id_of(own_mapping(r"/libc[.-][\w.]*")[3]))


def test_a_recording_is_annotated_as_it_is_written():
    library("whole.so")
    passes("annotation", BUILD_ID=BUILD_ID)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a process as another user, with another root")
def test_files_are_opened_as_the_process_would():
    library("whole.so")
    for name, mode in ("inside", 0o644), ("only-for-root", 0o600), ("only-for-its-group", 0o640):
        put("whole.so", f"root/{name}.so").chmod(mode)
    os.symlink("/inside.so", "root/link-to-inside.so")
    os.symlink(Path("whole.so").resolve(), "root/link-to-outside.so")
    put(library("other.so", OTHER_ID), f"root/usr/lib/debug/.build-id/{OTHER_ID[:2]}/{OTHER_ID[2:]}.debug")
    tool("objcopy", "--strip-all", "other.so", "root/stripped.so")
    tool("chmod", "-R", "a+rX", "root/usr", "root/stripped.so")
    os.chmod("root", 0o755)
    passes("annotation", "as-root", BUILD_ID=BUILD_ID, OTHER_ID=OTHER_ID)


@pytest.mark.parametrize("target", ["pdb", "assembly", "library"])
def test_fuzz(target):
    if target == "library":
        tool("objcopy", f"--add-gnu-debuglink={library('whole.so')}", "whole.so", "sample.so")
        sample = ["sample.so", BUILD_ID]
    else:
        built = assembly("portable" if target == "pdb" else "embedded")
        sample = [built.with_suffix(".pdb") if target == "pdb" else built, guid(built)]
    fuzz(target, 30_000, *sample)


def test_the_tool_needs_only_libc():
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", execute("readelf", "-d", BUILD / "clrsight").stdout)
    assert "libc" in needed and set(needed) <= {"libc", "libm", "libpthread", "libdl"}
