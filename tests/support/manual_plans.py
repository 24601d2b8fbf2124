"""For each page of the manual that has commands: what its reader is taken to have, and what cannot be run."""
from dataclasses import dataclass, field


@dataclass
class Plan:
    """Each key of a dictionary here is a piece of the text of a block or a command."""
    needs: str = ""  # the names of functions in test_manual_examples.py
    slow: bool = False  # only under `make test-all`
    tables: bool = False  # the commands in its tables are run too
    not_run: dict = field(default_factory=dict)  # blocks, and why
    instead: dict = field(default_factory=dict)  # what is typed in its place
    exits: dict = field(default_factory=dict)  # where that is not 0
    meanwhile: dict = field(default_factory=dict)  # what another terminal does while it runs
    varying: tuple = ()  # patterns for what differs from run to run, beyond terminal.VARYING


WINDOWS = "needs real Windows"
ENGINE = "needs Docker or Kubernetes; test_containers.py runs its clrsight command"
INSTALLS = "changes the machine or the user's settings; test_packages.py does the same in a folder"
UNTIL = "until clrsight {} --limit 0 | grep {}; do sleep 0.1; done"
COUNTS = r"(?<![\w:])\d[\d,]*"  # but not the number of a line

PLANS = {
    "README.md": Plan(not_run={"make test": "is what runs this; test_examples.py runs `make demo`",
                               "cmake --install": INSTALLS}),
    "CONTRIBUTING.md": Plan("recordings web", slow=True, not_run={
        "pytest": "is what runs this", "--emit": "test_contributing.py builds the probe, and runs these"}),
    "examples/minimal/README.md": Plan(),
    "docs/allocations.md": Plan("shop"),
    "docs/api.md": Plan(not_run={"nuget add source": INSTALLS}),
    "docs/attaching.md": Plan("shop"),
    "docs/check.md": Plan("recordings"),
    "docs/clickhouse.md": Plan("shop clickhouse older_version"),
    "docs/containers.md": Plan(not_run={"docker ": ENGINE, "kubectl ": ENGINE}),
    "docs/dispose.md": Plan("shop"),
    "docs/export.md": Plan("recordings flamegraph", instead={"--from 2s --to 3s": "--from 2ms --to 300s"}),
    "docs/fleet.md": Plan("shop recordings clickhouse pyroscope"),
    "docs/flight-recorder.md": Plan("shop", instead={"pause:200ms": "pause:1us"}, meanwhile={
        "attach": "clrsight ctl Shop gc; " + UNTIL.format("events shop.clrs", "1us")}),
    "docs/heap.md": Plan("shop", slow=True, varying=(r"\+[\d,]+",)),
    "docs/install.md": Plan(not_run={"cmake --install": INSTALLS}),
    "docs/integration.md": Plan(not_run={"--dotmemory": WINDOWS}),
    "docs/memory.md": Plan("shop", meanwhile={"attach": "clrsight ctl Shop snapshot && clrsight ctl Shop snapshot"}),
    "docs/other-profilers.md": Plan("other_profilers", slow=True),
    "docs/page.md": Plan("recordings"),
    "docs/powershell.md": Plan(slow=True, varying=(r"^\d+$",)),
    "docs/recording.md": Plan(slow=True),
    "docs/report.md": Plan("shop"),
    "docs/services.md": Plan("systemd", instead={" --duration 60s": ""}, varying=(r"\d{8}-\d{6}-\d+-\w{8}",),
                             meanwhile={"--service": UNTIL.format("calls shop.clrs", "Buy"),
                                        "listen": "dotnet Shop.dll"}),
    "docs/snapshots.md": Plan("shop"),
    "docs/sql.md": Plan("recordings query"),
    "docs/switching.md": Plan("shop", slow=True, tables=True),
    "docs/tests.md": Plan(slow=True),
    "docs/time.md": Plan("shop"),
    "docs/troubleshooting.md": Plan("systemd unreadable_agent", exits={"doctor": 3}, varying=(r"(?<=user )\d+",)),
    "docs/values.md": Plan("shop", exits={"order.Customer.Name": 3}),
    "docs/views.md": Plan(),
    "docs/windows-services.md": Plan(not_run={"C:\\": WINDOWS}),
    "docs/windows.md": Plan(not_run={"PS>": WINDOWS}),
    "docs/jobs/ci-gate.md": Plan(slow=True, exits={"--junit": 1, "EditorVeiw": 3}),
    "docs/jobs/leak.md": Plan("shop", slow=True, tables=True, instead={"leaks PID": "leaks PID --duration 9s"},
                              varying=(COUNTS,)),
    "docs/jobs/native-memory.md": Plan("shop", slow=True, tables=True, varying=(r"GC slack \d+ \+ ", COUNTS)),
    "docs/jobs/startup.md": Plan(slow=True, varying=("^Slowest.*", "^Longest.*", COUNTS)),
    "docs/jobs/starvation.md": Plan("shop", slow=True, varying=(r"Task\.Result", COUNTS)),
    "docs/jobs/values.md": Plan(slow=True, varying=(r"14\d,\d+",)),
}


def to_run(block, page):
    return not any(piece in block.text for piece in PLANS[page].not_run)
