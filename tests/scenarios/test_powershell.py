"""The PowerShell module: Pester's tests in tests/powershell, and what needs a terminal, a signal or a compiler."""
import json
import os
import pty
import re
import select
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from driver import PROGRAMS, eventually, execute
from processes import compile_c
from toolchain import (BUILD, DOTNET, POWERSHELL_VERSION, ROOT, TOOL, compile_program, compiler, dotnet_tool,
                       environment, must_run, nuget_package, powershell)

MODULE = ROOT / "powershell/Clrsight"
# Without the compiler's second tier and its measuring, a short script takes half the CPU time.
BRIEF = {"DOTNET_TC_CallCountingDelayMs": "100000", "DOTNET_TieredPGO": "0"}


@pytest.fixture(autouse=True)
def own_folder(monkeypatch):
    """It is the TMPDIR too, and pytest's own can be too long for the name of a socket."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        yield


def settings():
    Path("bin").mkdir(exist_ok=True)
    Path("bin/pwsh").write_text(f'#!/bin/sh\nexec "{DOTNET}" "{powershell()[1]}" -NoProfile -NoLogo "$@"\n')
    Path("bin/pwsh").chmod(0o755)
    return {"CLRSIGHT_PATH": str(TOOL), "PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}", "TMPDIR": str(Path.cwd()),
            "TEST_DOTNET": str(DOTNET), "TEST_PWSH": str(powershell()[1]), "TEST_AGENT": str(BUILD / "libclrsight.so"),
            "TEST_ERRANDS": str(compile_program(PROGRAMS / "Errands.cs").resolve()),
            "TEST_DEBUGGER": str(compile_c("debugger")), "NO_COLOR": "1", **BRIEF}


def script(text):
    return [*powershell(), "-Command", f"$ErrorActionPreference = 'Stop'; Import-Module '{MODULE}'; "
                                       f"$errands = \"$env:TEST_DOTNET $env:TEST_ERRANDS\"; {text}"]


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@pytest.mark.parametrize("files, transitions", [("Frames,Values,Import,Sessions,Module,Examples", ""),
                                                pytest.param("Examples", "1", marks=pytest.mark.everything)])
def test_pester(files, transitions):
    pester = nuget_package("Pester", "5.9.1") / "tools/Pester.psd1"
    done = execute(*powershell(), "-File", ROOT / "tests/powershell/Run.ps1", pester, "results.json", files,
                   env={**settings(), "TEST_TRANSITIONS": transitions}, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    outcomes = json.loads(Path("results.json").read_text())
    failures = ["\n".join([test["name"], *test["errors"]]) for test in outcomes if test["result"] != "Passed"]
    assert outcomes and not failures, "\n\n".join(failures)
    assert not list(Path().glob("*.clrs"))


@pytest.mark.everything
def test_mutations_of_the_xml_get_clean_errors():
    done = execute(*powershell(), "-File", ROOT / "tests/powershell/Mutations.ps1", 1000,
                   env={**settings(), "DOTNET_GCHeapHardLimit": "0x20000000"}, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    accepted, most_bytes = map(int, done.stdout.split())
    assert 300 < accepted < 900 and most_bytes < 100_000_000


@contextmanager
def at_a_terminal(text):
    """Gives functions that wait for a pattern on the screen and that type, and the shell's process id."""
    command, variables, seen = list(map(str, script(text))), environment(**settings(), TERM="dumb"), [""]
    pid, terminal = pty.fork()
    if not pid:
        os.execve(command[0], command, variables)

    def expect(pattern):
        while not (found := re.search(pattern, seen[0])):
            assert select.select([terminal], [], [], 180)[0], seen[0]
            try:
                seen[0] += os.read(terminal, 65536).decode(errors="replace")
            except OSError:
                pytest.fail(seen[0])
        seen[0] = seen[0][found.end():]
        return found

    try:
        yield expect, lambda keys: os.write(terminal, keys), pid
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(terminal)


@pytest.mark.everything
def test_ctrl_c_ends_a_trace_and_keeps_it_and_the_program_dies_with_its_shell():
    with at_a_terminal("""
            $session = Start-DbgProfiler "$errands forever" -PassThru
            Watch-DbgProfilerStack Pay -DisableProgress
            "watched $(@(Get-DbgProfilerStackFrame Pay).Count) of $($session.PID)."
            Invoke-DbgProfilerCommand EnableTracing $true
            while ($session.GetSource().FrameCount -lt 12) { Start-Sleep -Milliseconds 20 }
            $null = [powershell]::Create().AddScript({
                while (-not [Console]::TreatControlCAsInput) { Start-Sleep -Milliseconds 20 }
                [Console]::WriteLine('tracing') }).BeginInvoke()
            "traced $(@(Trace-DbgProfilerStack | Get-DbgProfilerStackFrame Pay).Count)."
            try { 'sleeping'; Start-Sleep 900 }
            finally { [Console]::WriteLine("still $($session.IsAlive)"); [Threading.Thread]::Sleep(-1) }
            """) as (expect, press, shell):
        expect("Town.Shop.Pay")
        press(b"\x03")
        target = int(expect(r"watched [1-9]\d* of (\d+)\.")[1])
        expect("tracing")
        press(b"\x03")
        expect(r"traced [1-9]\d*\.")
        expect("sleeping")
        press(b"\x03")
        expect("still True")
        assert is_running(target)
    eventually(lambda: not is_running(target))


@pytest.mark.everything
def test_an_interrupt_without_a_terminal_stops_the_pipeline_and_keeps_the_trace():
    stale = Path("clrsight-powershell-2147483646-0.clrs")
    stale.touch()
    command = script("""
        $session = Start-DbgProfiler "$errands forever" -PassThru
        try { Watch-DbgProfilerStack Pay }
        finally { [Console]::WriteLine("kept $($session.LastTrace.Count) of $($session.PID)") }""")
    with subprocess.Popen(command, env=environment(**settings()), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          text=True) as shell:
        try:
            assert "Town.Shop.Pay" in shell.stdout.readline()
            assert not stale.exists()
            shell.send_signal(signal.SIGINT)
            target = int(re.search(r"kept 1 of (\d+)", shell.communicate(timeout=180)[0])[1])
        finally:
            shell.kill()
    eventually(lambda: not is_running(target))


@pytest.mark.everything
def test_its_csharp_is_that_of_windows_powershell():
    framework = nuget_package("Microsoft.NETFramework.ReferenceAssemblies.net462", "1.0.3") / "build/.NETFramework"
    automation = nuget_package("PowerShellStandard.Library", "5.1.1") / "lib/net452/System.Management.Automation.dll"
    sources = sorted(MODULE.glob("Source/*.cs"))
    assert all(source.read_bytes().isascii() for source in sources)
    must_run(*compiler(), "-langversion:5", "-warnaserror", "-noconfig", "-nostdlib", "-target:library",
             *(f"-r:{framework}/v4.6.2/{name}.dll" for name in ("mscorlib", "System", "System.Core", "System.Xml")),
             f"-r:{automation}", *sources, cwd=Path.cwd())


@pytest.mark.everything
def test_a_million_frames():
    done = execute(*script("""
        $null = Start-DbgProfiler "$errands many:1000000" -TraceStart -Detailed
        (Get-DbgProfilerStackFrame).Count
        $again = Export-DbgProfilerStackTrace many | Import-DbgProfilerStackTrace
        "$(Get-DbgProfilerStackFrame Tax -Int32Value 999998 -Session $again)" """), env=settings())
    assert (done.stdout.splitlines(), done.stderr) == (["1000002", "999998 Town.Shop.Tax(499999)"], "")


@pytest.mark.everything
def test_pwsh_as_a_dotnet_tool_is_seen_through():
    tool = dotnet_tool("PowerShell", POWERSHELL_VERSION) / "pwsh"
    done = execute(*script(f"""
        $null = Start-DbgProfiler '{tool} -Version' -TraceStart -NoTransitions
        (Get-DbgProfilerStackFrame -MethodName Main).MethodInfo.ModuleName"""), env=settings())
    assert (done.stdout, done.stderr) == ("pwsh.dll\n", "")


@pytest.mark.everything
def test_a_trace_ends_though_a_busy_process_cannot_be_reached():
    done = execute(*script("""
        $session = Start-DbgProfiler "$errands forever" -PassThru -NoTransitions
        Invoke-DbgProfilerCommand EnableTracing $true
        Remove-Item "clrsight-$($session.PID)-*-socket"
        while (-not $session.GetSource().FrameCount) { Start-Sleep -Milliseconds 20 }
        Invoke-DbgProfilerCommand EnableTracing $false 3>$null
        $session.LastTrace[0].Root.Incomplete"""), env=settings())
    assert "its last calls may be missing" in done.stdout, done.stderr


@pytest.mark.everything
@pytest.mark.parametrize("tool, traces", [("gone", 2), ("silent", 1)])
def test_the_global_session_owns_up_to_a_process_that_it_could_not_follow(tool, traces):
    Path("out").mkdir()
    Path("silent").write_text("#!/bin/sh\nexec cat\n")
    Path("silent").chmod(0o755)
    done = execute(*script(f"""
        Invoke-DbgProfilerCommand EnableTracing $false -Global
        $env:CLRSIGHT_PATH = '{tool}'
        $null = New-Item out/new.clrs
        1..{traces} | ForEach-Object {{ "$(Trace-DbgProfilerStack -Global -Duration 10ms 3>&1)" }}"""),
                   env={**settings(), "CLRSIGHT_OUTPUT": os.path.abspath("out")})
    assert done.stdout.count("a process was not followed") == traces, done.stdout + done.stderr


@pytest.mark.everything
def test_a_damaged_cache_is_compiled_anew():
    env = {**settings(), "XDG_CACHE_HOME": os.path.abspath("cache")}
    assert execute(*script(""), env=env).returncode == 0
    [kept] = Path("cache/clrsight").iterdir()
    kept.write_bytes(b"")
    done = execute(*script("@(Get-DbgProfiler).Count"), env=env)
    assert (done.stdout, done.stderr) == ("0\n", "") and kept.stat().st_size
