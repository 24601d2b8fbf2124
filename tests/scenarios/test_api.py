"""Clrsight.Api: packed, restored from a folder into an xunit project outside the checkout, and run."""
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from driver import PROGRAMS, RUNTIMES, clrsight, counts, execute, record, rows, view
from manual import blocks
from toolchain import DOTNET, ROOT, TOOL, cached, compiler, host, must_run, references, write_runtime_config

SOURCES = PROGRAMS / "api"
FACTS = sum(source.read_text().count("[Fact]") for source in SOURCES.glob("*.cs"))


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    """Kept by the tool's contents, so that pytest's workers share one build."""
    def restore(folder):
        shutil.copy(SOURCES / "Api.Tests.csproj", folder)
        must_run(DOTNET, "restore", "--packages", "packages", cwd=folder)

    def build(folder):
        patch.setenv("DOTNET_TC_CallCountingDelayMs", "10000")  # as in pack-api.sh
        patch.setenv("DOTNET_TieredPGO", "0")
        outside = tmp_path_factory.mktemp("api")
        shutil.copytree(SOURCES, outside / "tests")
        must_run(ROOT / "scripts/pack-api.sh", outside / "feed", TOOL)
        others = cached("xunit", [SOURCES / "Api.Tests.csproj"], restore) / "packages"
        must_run(DOTNET, "build", "--source", outside / "feed", "--packages", outside / "packages", "-o", folder,
                 f"-p:RestoreAdditionalProjectFallbackFolders={others}", "-warnaserror",
                 f"-p:ApiVersion={clrsight('--version').stdout.split()[1]}", cwd=outside / "tests")

    inputs = [*sorted((ROOT / "dotnet").rglob("*.cs*")), *sorted(SOURCES.glob("*.cs*")), ROOT / "scripts/pack-api.sh"]
    with pytest.MonkeyPatch.context() as patch:
        return cached("api", [TOOL, *inputs], build) / "Api.Tests.dll"


def dotnet_test(assembly, runtime=10):
    return [DOTNET, "test", assembly, "--", f"RunConfiguration.DotNetHostPath={host(runtime)}",
            "xUnit.MaxParallelThreads=8"]


def all_passed(done):
    return re.search(rf"Failed: +0, Passed: +{FACTS}, Skipped: +0,", done.stdout) and done.returncode == 0


def play(assembly, scene, runtime=10, **options):
    done = execute(host(runtime), assembly, scene, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_under_plain_dotnet_test(assembly, runtime):
    done = execute(*dotnet_test(assembly, runtime))
    assert all_passed(done), done.stdout


@pytest.mark.everything
@pytest.mark.parametrize("flags, env", [(["--counts", "--cpu"], {}), (["--events"], {"DOTNET_gcServer": "1"})])
def test_under_dotnet_test_that_is_being_recorded(assembly, flags, env):
    assert all_passed(record(flags, dotnet_test(assembly), env=env))
    assert "in a scope" in {row["name"] for row in rows("events", "--kind", "mark")}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_program_steers_its_recording(assembly, runtime):
    assert record(["--calls", "--paused"], [host(runtime), assembly, "steer"]).stdout == "True True True True 40 5\n"
    calls = view("calls")["rows"]
    assert counts(calls) == {"Api.Program.During": 5, "Api.Program+Order..ctor": 5}
    marks = [row["name"] for row in view("events", "--kind", "mark")["rows"]]
    assert marks[:3] == ["resume", "é " + "x" * 200, "pause"]
    assert sorted(marks[3:]) == sorted(f"parallel {i}" for i in range(40))
    assert [row["name"] for row in view("heap snapshots")["rows"]] == ["five"]
    assert [row["count"] for row in view("heap types", "--type", "Api.Program+Order")["rows"]] == [5]


def test_control_does_nothing_without_a_recording(assembly):
    assert play(assembly, "steer") == "False False False False 0 5\n"
    assert play(assembly, "count") == "24\n1 False False\n"


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_program_records_itself_and_its_sizes_are_those_of_the_views(assembly, runtime):
    answers, refusal = play(assembly, "record", runtime).split("\n", 1)
    size, *others = answers.split()
    assert others == ["True", "1"]
    calls = counts(view("calls")["rows"])
    assert (calls["Api.Program.During"], calls["Api.Program.Before"], calls["Api.Program.After"]) == (1, 0, 0)
    [table] = rows("heap types", "--type", "Dictionary<String*List<Int32[]>>>")
    # It reaches the comparer of strings too, which all dictionaries share.
    assert table["retained_bytes"] > 2_000_000 and int(size) - table["retained_bytes"] == 24 + 24
    assert "Did you mean --calls?" in refusal and not Path("never.clrs").exists()


def test_a_recording_shares_neither_the_programs_files_nor_its_ctrl_c(assembly):
    assert play(assembly, "apart", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) == "True True\n"
    assert [row["name"] for row in rows("events", "--kind", "mark")] == ["shutting down"]


def test_asking_is_not_seen_and_leaves_nothing(assembly):
    with tempfile.TemporaryDirectory() as folder:  # the test's own has too long a path for a socket
        ours, first, second = play(assembly, "unseen", env={"TMPDIR": folder}).splitlines()
        assert not os.listdir(folder)
    assert ours == "0" and first == second and second.endswith(", 1, 0)")


def test_a_chain_of_finalizers_is_run_to_its_end(assembly):
    assert play(assembly, "chain") == "dead\n"


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_scope_owns_up_to_a_background_collection(assembly, runtime):
    assert play(assembly, "background", runtime, env={"DOTNET_gcConcurrent": "1"}) == "True True False\n"


def ignore_children():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


@pytest.mark.parametrize("env, before, said", [
    ({"DOTNET_EnableDiagnostics": "0"}, None, "threw: .*DOTNET_EnableDiagnostics"),
    ({"DOTNET_EnableDiagnostics": "0"}, ignore_children, "threw: .*DOTNET_EnableDiagnostics"),
    ({"CLRSIGHT_PATH": "missing"}, None, "threw: Cannot start clrsight from missing: No such file"),
    ({"TMPDIR": "missing"}, None, "threw: Cannot make a file in missing"),
    ({"CLRSIGHT_PATH": str(TOOL)}, ignore_children, "1 False False"),
])
def test_a_question_is_answered_or_throws_with_the_cause(assembly, env, before, said):
    assert re.match(f"24\n{said}", play(assembly, "count", env=env, preexec_fn=before), re.DOTALL)


def build_examples(assembly, examples):
    source = (PROGRAMS / "ApiManual.cs").read_text()
    using, test, sizes, *others = *examples[0].split("\n", 1), *examples[1:]
    sizes = re.sub(r"^(.*); +// (.*)", lambda line: "{ var size = %s; Console.WriteLine($\"%s\"); }" % (
        line[1], re.sub(r"(\w+) = \d+", r"\1 = {size.\1}", line[2])), sizes, flags=re.M)
    for place, text in {"0 USING": using, **dict(enumerate([test, sizes, *others]))}.items():
        assert f"// EXAMPLE {place}\n" in source
        source = source.replace(f"// EXAMPLE {place}\n", text + "\n")
    Path("Shop.cs").write_text(source)
    libraries = [shutil.copy(assembly.with_name(name), ".")
                 for name in ("Clrsight.Api.dll", "xunit.core.dll", "xunit.assert.dll", "xunit.abstractions.dll")]
    must_run(*compiler(), *references(), *(f"-r:{file}" for file in libraries), "-optimize+", "Shop.cs", cwd=Path())
    write_runtime_config(Path("Shop.exe").rename("Shop.dll"))
    return Path("Shop.dll")


def test_the_examples_of_the_manual(assembly):
    examples = [block.text for block in blocks("docs/api.md", "csharp")]
    shop = build_examples(assembly, examples)
    assert play(shop, "editors") == blocks("docs/api.md", "")[0].text
    assert play(shop, "sizes").splitlines() == re.findall(r"// (.*)", examples[1])
    assert play(shop, "allocations") == "True\n"
    record(["--calls", "--paused"], [DOTNET, shop, "steering"])
    assert counts(rows("calls"))["Shop.Examples.Checkout"] == 1
    assert "checkout" in [row["name"] for row in rows("events", "--kind", "mark")]
    assert [row["name"] for row in view("heap snapshots")["rows"]] == ["after"]
    play(shop, "recording")
    assert counts(view("calls", file="checkout.clrs")["rows"])["Shop.Examples.Checkout"] == 1
