"""The tool that runs on any Linux, an old system to run it on, and the job that each installation must do."""
import functools
import json
import shutil
from pathlib import Path

import pytest
from driver import counts, execute, moves
from toolchain import BUILD, CACHE, CONDA, OLDER_RUNTIMES, ROOT, cached, host, must_run, nuget_package

OLD_GLIBC = CACHE / "portable-x64/glibc"


def need_conda():
    if not CONDA:
        pytest.skip("glibc 2.17 comes from conda-forge, which takes micromamba or conda")


@functools.cache
def tool():
    if not OLD_GLIBC.exists():
        need_conda()
    must_run(ROOT / "scripts/build-portable.sh", "x64")
    return BUILD / "portable-x64/clrsight"


def agent():
    return tool().with_name("libclrsight.so")


def do_main_job(clrsight, command=None, flags=()):
    """Records Moves and asks about it. `clrsight` runs the tool, in the current folder."""
    def answer(*words):
        done = clrsight(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def rows(*words):
        whole = json.loads(answer(*words, "--format", "json"))
        assert whole["complete"], whole["warnings"]
        return whole["rows"]

    said = answer("run", "--calls", "--cpu", "--heap=exit", *flags, "-o", "app.clrs", "--", *(command or moves()),
                  "ticks=1234", "say=done")
    assert said.split() == ["done"]
    assert counts(rows("calls", "app.clrs"))["Moves.Tick"] == 1234
    assert rows("sql", "app.clrs", "SELECT count(*) AS n FROM calls WHERE method = 'Moves.Tick'") == [{"n": 1234}]
    assert "System.String" in {row["type"] for row in rows("heap", "types", "app.clrs")}
    answer("report", "app.clrs", "--html", "app.html")
    assert '<div id="page">' in Path("app.html").read_text()
    notices = answer("licenses")
    for holder in "The clrsight authors", "Mark Adler", "SQLite", "Jason Miller", "Leon Sorokin", "Mike Bostock":
        assert holder in notices
    return notices


def old_system(root):
    """Fills a folder with glibc 2.17, a C++ library of its age, .NET 8 and /app/Moves.
    Returns the words to put before a command, to run it with nothing else in sight."""
    need_conda()
    if execute("unshare", "-rm", "true").returncode:
        pytest.skip("this user may not make namespaces")
    tool()
    version = OLDER_RUNTIMES[8]
    cpp = cached("old-libstdc++", ["14"], lambda folder: must_run(
        CONDA, "create", "-y", "-q", "-p", folder / "env", "--override-channels", "-c", "conda-forge", "--no-deps",
        "libstdcxx=14", "libgcc=14"))
    shutil.copytree(OLD_GLIBC / "lib64", root / "lib64", symlinks=True)
    for name in "libstdc++.so.6", "libgcc_s.so.1":
        shutil.copy(cpp / "env/lib" / name, root / "lib64")

    framework = root / "dotnet/shared/Microsoft.NETCore.App" / version
    shutil.copytree(host(8).parent / "shared", root / "dotnet/shared")
    for folder in f"dotnet/host/fxr/{version}", "proc", "dev", "tmp", "etc":
        (root / folder).mkdir(parents=True)
    shutil.copy(framework / "libhostfxr.so", root / "dotnet/host/fxr" / version)
    shutil.copytree(moves()[1].parent, root / "app")
    launcher = nuget_package("Microsoft.NETCore.App.Host.linux-x64", version) / "runtimes/linux-x64/native/apphost"
    blank = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2"  # where the SDK puts the name
    (root / "app/Moves").write_bytes(launcher.read_bytes().replace(blank, b"Moves.dll".ljust(len(blank), b"\0")))
    (root / "app/Moves").chmod(0o755)

    script = 'mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev" && exec env -i DOTNET_ROOT=/dotnet ' \
             'DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 "$(PATH=$PATH:/usr/sbin command -v chroot)" "$0" "$@"'
    return ["unshare", "-rm", "sh", "-c", script, root]
