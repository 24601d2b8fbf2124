"""The commands of each page of the manual, typed in the page's order. manual_plans.py says what each page needs."""
import re
import shlex
import shutil
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from clickhouse import PASSWORD, USER, servers
from driver import eventually, execute, view
from fleet_database import Database
from manual import SHELLS, blocks, table_commands
from manual_plans import PLANS, to_run
from processes import OTHER_PROFILER, read_line, started
from pushes import make_certificates
from pyroscope import pyroscope as stand_in
from systemd_sandbox import booted
from terminal import Terminal
from toolchain import BUILD, DOTNET, ROOT, SDK_ROOT, TOOL, compile_program, dotnet_tool, powershell

SHOP = ROOT / "examples/shop/Shop.cs"
FOR_LONG = "1000000"  # orders
PATIENT = "--patience 4m"  # with a server on a busy machine
# Without the compiler's second tier and its measuring, a build takes half the CPU time.
BRIEF = "export DOTNET_TC_CallCountingDelayMs=10000 DOTNET_TieredPGO=0"


class Desk(ExitStack):
    """A folder like a checkout, with the shop built in it, and a terminal there. Each need below adds to it."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.folder.chmod(0o1777)
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        for name in "bin", "build":
            (self.folder / name).mkdir()
        for name in "src", "scripts", "powershell", "build/dotnet", "build/libclrsight.so":
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build/clrsight").symlink_to(TOOL)
        for file in compile_program(SHOP).parent.glob("Shop.*"):
            shutil.copy(file, self.folder)
        self.terminal = self.enter_context(Terminal(self.folder))
        self.terminal.type(f'export PATH="$PWD/bin:$PWD/build:{SDK_ROOT}:$PATH" XDG_STATE_HOME="$PWD"; {BRIEF}')
        self.instead, self.urls, self.pid = {}, [], None

    def serves(self, url, *named):
        self.urls.append(url)
        self.instead |= dict.fromkeys(named, url)

    def localize(self, line, plan):
        """Aims a command at the test's own process and servers, and at nothing else."""
        for written, typed in {**plan.instead, **self.instead}.items():
            line = line.replace(written, typed)
        assert all(url in self.urls for url in re.findall(r"\w+://\S+", line)), f"no server of ours: {line}"
        line = re.sub(r"--duration \d\d+s", "--duration 1s", line)
        line = re.sub(r"(clrsight push .*)--url", rf"\1{PATIENT} --url", line)

        def own_process(found):
            assert self.pid, f"the page's plan needs `shop`: {line}"
            return f"{found[1]} {self.pid}"

        if self.terminal.launcher:  # where there are no other processes
            return line
        return re.sub(r"(clrsight (?:attach|ctl|snapshot|leaks|watch|push|memory|stacks|doctor)) (?!-|\S+\.clrs)\S+",
                      own_process, line)


def shop(desk):
    process = desk.enter_context(started([DOTNET, desk.folder / "Shop.dll", FOR_LONG]))
    assert read_line(process.stdout) == "ready"
    desk.pid = process.pid


@cache
def shared_recording():
    execute(TOOL, "run", "-o", "shared.clrs", "--calls", "--cpu", "--alloc=all", "--exceptions", "--heap=exit", "--",
            DOTNET, compile_program(SHOP), check=True)
    return Path("shared.clrs").read_bytes()


def recordings(desk):
    for name in "shop", "main", "branch":
        (desk.folder / f"{name}.clrs").write_bytes(shared_recording())
    (desk.folder / "budget.rules").write_text("calls(Server.Buy) == 10\n")


def query(desk):
    (desk.folder / "query.sql").write_text(blocks("docs/sql.md", "sql")[0].text)


def flamegraph(desk):
    (desk.folder / "bin/flamegraph.pl").write_text(
        f'#!/bin/sh\nexec perl {next(Path("/usr/share/perl5").glob("**/flamegraph.pl"))}\n')
    (desk.folder / "bin/flamegraph.pl").chmod(0o755)


def web(desk):
    shutil.copytree(ROOT / "web", desk.folder / "web", ignore=shutil.ignore_patterns("node_modules"))


def clickhouse(desk):
    [desk.server] = desk.enter_context(servers(Path.cwd()))
    desk.serves(desk.server.url, "http://localhost:8123", "http://clickhouse:8123")


def older_version(desk):
    Path("older.clrs").write_bytes(shared_recording())
    Database(desk.server.url).push("older.clrs", version="1.4")


def pyroscope(desk):
    certificates = make_certificates(Path.cwd())
    desk.serves(desk.enter_context(stand_in(certificate=certificates / "good.pem")).url,
                "https://pyroscope.example/ingest")
    desk.terminal.type(f"export SSL_CERT_FILE={certificates}/ca.pem")


def other_profilers(desk):
    desk.instead["{324F817A-7420-4E6D-B3C1-143FBED6D855}=/opt/apm/libProfiler.so"] = \
        "{CORECLR_PROFILER}={CORECLR_PROFILER_PATH}".format(**OTHER_PROFILER)
    desk.terminal.type(f'export PATH="$PATH:{dotnet_tool("dotnet-coverage", "18.12.0")}" '
                       "DOTNET_COVERAGE_TELEMETRY_OPTOUT=1 TEXTBOOK_MODULE=none TEXTBOOK_OUTPUT=/dev/null")


def start_shop(desk, *lines):
    desk.systemd.add_unit("shop", "User=daemon", f"ExecStart=/run/dotnet/dotnet /srv/Shop.dll {FOR_LONG}",
                          "StandardOutput=truncate:/srv/shop.out", *lines)
    (desk.folder / "shop.out").write_text("")
    desk.systemd.systemctl("restart", "shop")
    eventually((desk.folder / "shop.out").read_text, 120)


def systemd(desk):
    """The terminal moves into a sandbox, where the shop is a service and clrsight is installed."""
    desk.systemd = desk.enter_context(booted(desk.folder, SDK_ROOT))
    assert desk.systemd.run("mount", "-t", "tmpfs", "-o", "mode=755", "none", "/usr/local/bin").returncode == 0
    shutil.copy(TOOL, desk.systemd.root / "usr/local/bin/clrsight")
    desk.terminal.launcher, desk.terminal.home = desk.systemd.inside, Path("/srv")
    desk.terminal.state = "export PATH=/usr/local/bin:/run/dotnet:$PATH"
    start_shop(desk)


def unreadable_agent(desk):
    agent = "/usr/local/lib/libclrsight.so"
    Path(shutil.copy(BUILD / "libclrsight.so", f"{desk.systemd.root}{agent}")).chmod(0o600)
    start_shop(desk, "Environment=CORECLR_ENABLE_PROFILING=1 CORECLR_PROFILER={C1A551C7-6B1E-4D0A-9F3B-5E2D7A40C001} "
               f"CORECLR_PROFILER_PATH={agent} CLRSIGHT_OUTPUT=/srv")


def examples_of(page):
    return [block for block in blocks(page, *SHELLS) if to_run(block, page)]


def type_in_powershell(desk, page, plan):
    """As one script, whose output is the page's `text`."""
    script = desk.localize("".join(block.text for block in examples_of(page)), plan)
    (desk.folder / "page.ps1").write_text(f"$ErrorActionPreference = 'Stop'\n{script}")
    desk.terminal.type(f"NO_COLOR=1 CLRSIGHT_PATH={TOOL} {shlex.join(map(str, powershell()))} -File page.ps1",
                       "".join(block.text for block in blocks(page, "text")), varying=plan.varying)


@pytest.mark.parametrize("page", [pytest.param(page, marks=[pytest.mark.everything] if plan.slow else [])
                                  for page, plan in PLANS.items() if examples_of(page) or plan.tables])
def test_the_page_can_be_followed(page):
    plan = PLANS[page]
    commands = [command for block in examples_of(page) for command in block.commands()]
    with Desk() as desk:
        for need in plan.needs.split():
            globals()[need](desk)
        if any(block.language == "powershell" for block in examples_of(page)):
            return type_in_powershell(desk, page, plan)
        code = 0
        for command in commands + (table_commands(page) if plan.tables else []):
            line = f"(exit {code}); {command.line}" if "$?" in command.line else desk.localize(command.line, plan)
            code = next((code for piece, code in plan.exits.items() if piece in command.line), 0)
            other = next((desk.localize(other, plan) for piece, other in plan.meanwhile.items() if piece in line), None)
            desk.terminal.type(line, command.shown, code, plan.varying, other)


def test_the_unit_of_push_follows_a_service_through_a_restart():
    [unit] = (block.text for block in blocks("docs/fleet.md", "ini"))
    with Desk() as desk:
        systemd(desk)
        desk.enter_context(desk.systemd.network())
        [server] = desk.enter_context(servers(Path.cwd()))
        (desk.folder / "credentials").write_text(f"user={USER}\npassword={PASSWORD}\n")
        (desk.folder / "credentials").chmod(0o600)
        for written, ours in {"https://clickhouse.example:8443": f"{server.url} {PATIENT}",
                              "User=shop": "User=daemon\nStandardError=append:/srv/said",
                              "/etc/clrsight/fleet-credentials": "/srv/credentials"}.items():
            assert written in unit
            unit = unit.replace(written, ours)
        for name, text in {"shop-push.service": unit, "sysinit.target": "[Unit]\nDefaultDependencies=no\n"}.items():
            (desk.systemd.root / "run/units" / name).write_text(text)
        done = desk.systemd.run("env", "SYSTEMD_UNIT_PATH=/run/units", "systemd-analyze", "verify", "shop-push.service")
        assert (done.returncode, done.stdout + done.stderr) == (0, "")
        desk.systemd.systemctl("daemon-reload")
        desk.systemd.systemctl("start", "shop-push")

        def is_recorded():
            assert desk.systemd.show("shop-push", "ExecMainStatus") == "0", (desk.folder / "said").read_text()
            return "true" in desk.systemd.run("/usr/local/bin/clrsight", "ps", "--format", "jsonl").stdout

        eventually(is_recorded, 120)
        start_shop(desk)
        eventually(is_recorded, 120)
        desk.systemd.systemctl("stop", "shop-push")
        assert desk.systemd.show("shop-push", "Result") == "success"
        [row] = view("info", file=Database(server.url).pull(service="shop"))["rows"]
        assert (row["name"], row["processes"]) == ("shop", 2)
