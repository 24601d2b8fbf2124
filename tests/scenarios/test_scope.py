"""Which methods are traced, in every form that a program is shipped in."""
import shutil

import pytest
from driver import PROGRAMS, RUNTIMES, clrsight, counts, execute, moves, paths, program, record, rows, view
from toolchain import DOTNET, cached, must_run

SHOP = PROGRAMS / "shop"
SOURCES = sorted(path for path in SHOP.rglob("*") if path.is_file())
CALLS = {"Program.Main": 1, "Shop.Cart.Checkout": 50, "Shop.Cart.Rounded": 50, "Shop.Cart.Shipping": 50,
         "Shop.Cart+Line.Doubled": 50, "Shop.Prices.Tax": 50, "Shop.Prices.Apply": 50,
         "Shop.Prices+Fee.Flat": 50, "Shop.Cart+Line.Equals": 50}
FORMS = {
    "framework-dependent": ["--no-self-contained"],
    "self-contained": ["--self-contained"],
    "single-file": ["--self-contained", "-p:PublishSingleFile=true"],
    "ready-to-run": ["--self-contained", "-p:PublishReadyToRun=true"],
    "single-file-ready-to-run": ["--self-contained", "-p:PublishSingleFile=true", "-p:PublishReadyToRun=true"],
    "composite": ["--self-contained", "-p:PublishReadyToRun=true", "-p:PublishReadyToRunComposite=true",
                  "-p:PublishTrimmed=true"],
}


def published(form, runtime=10):
    def publish(folder):
        shutil.copytree(SHOP, folder / "source")
        props = folder / "source/Directory.Build.props"
        props.write_text(props.read_text().replace("net10.0", f"net{runtime}.0"))
        must_run(DOTNET, "publish", "source/Shop", "-r", "linux-x64", "-o", "out", *FORMS[form], cwd=folder)
        shutil.rmtree(folder / "source")

    return [cached(f"shop-{form}-{runtime}", [*SOURCES, *FORMS[form]], publish) / "out/Shop"]


def traced(*flags):
    done = record(["--counts", *flags], published("framework-dependent"))
    assert done.stdout == "total=6525\n"
    return counts(rows("calls"))


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("form", ["self-contained", "single-file", "ready-to-run",
                                  pytest.param("composite", marks=pytest.mark.everything),
                                  pytest.param("single-file-ready-to-run", marks=pytest.mark.everything)])
def test_published(form, runtime):
    if runtime > 10:
        pytest.skip("the SDK cannot publish for a later runtime")
    command = published(form, runtime)
    assert record(["--calls"], command).stdout == execute(*command).stdout
    assert counts(rows("calls")) == CALLS
    assert [(row["name"], row["runtime"].split(".")[0]) for row in rows("info")] == [("Shop", str(runtime))]

    # Now the callers keep their precompiled code, unless they have one of these inlined.
    for name in list(CALLS)[1:]:
        record(["--counts", "--method", name], command)
        assert counts(rows("calls")) == {name: 50}


def test_dotnet_run_profiles_the_program_and_not_the_sdk():
    shutil.copytree(SHOP, "sdk/10.0.100")  # a folder's name does not make it the SDK
    script = '"$0" restore -v q sdk/*/Shop && "$0" run --project sdk/*/Shop'
    assert record(["--calls"], ["sh", "-c", script, DOTNET]).stdout == "total=6525\n"
    assert [row["name"] for row in rows("info")] == ["Shop"]
    assert counts(rows("calls")) == CALLS


def test_dotnet_test_profiles_the_tests_and_not_their_framework():
    shutil.copytree(SHOP, "shop")
    assert "Passed!" in record(["--counts"], [DOTNET, "test", "shop/Shop.Tests"]).stdout
    assert [row["name"] for row in rows("info")] == ["testhost"]
    table = rows("calls")
    assert (counts(table)["Shop.PriceTests.TaxGrows"], counts(table)["Shop.Prices.Tax"]) == (3, 6)
    assert {row["module"] for row in table} <= {"Shop.Tests.dll", "Shop.Rules.dll", "Newtonsoft.Json.dll"}


def test_a_build_that_fails_is_explained():
    done = record(["--calls"], [DOTNET, "run"], code=125)
    assert "passed over" in done.stderr and "build failed" in done.stderr


def test_by_default_all_outside_the_runtime_is_traced():
    assert traced() == CALLS
    assert paths(rows("calls", "--tree"))["Main > Checkout > Apply > Shipping"] == 50
    modules = {row["module"]: row for row in rows("methods", "--by", "module")}
    assert modules["Shop.Rules.dll"]["traced"] and modules["Shop.Rules.dll"]["methods"] == 3
    assert not modules["System.Console.dll"]["traced"] and "--also" in modules["System.Console.dll"]["reason"]


def test_an_untraced_frame_vanishes():
    assert set(traced("--exclude", "shop.RULES")) == {name for name in CALLS if "Prices" not in name}
    assert paths(rows("calls", "--tree"))["Main > Checkout > Shipping"] == 50


@pytest.mark.parametrize("flags", [
    ["--include", "Shop.Rules.dll"], ["--include", "*rules"], ["--include", "*/out/Shop.R*"],
    ["--exclude", "Shop*", "--also", "Shop.Rules"], ["--method", "Prices*.*"],
    ["--method", "Tax", "--method", "fee.flat", "--method", "Shop.Prices.App*"]], ids=" ".join)
def test_patterns(flags):
    assert set(traced(*flags)) == {name for name in CALLS if "Prices" in name}
    assert view("calls")["warnings"] == []


def test_also_adds_a_module_of_the_framework():
    calls = traced("--also", "System.Console")
    assert calls["System.Console.WriteLine"] == 1 and calls["Shop.Cart.Checkout"] == 50


def test_a_method_brings_its_lambdas_and_resumptions():
    record(["--counts", "--method", "Program.Closures", "--method", "Box+Lid.Open"], program("cases/MadeUpNames"))
    assert len(rows("calls")) == 8


@pytest.mark.parametrize("flag, pattern, nearest", [
    ("--include", "Mves", "Moves.dll"), ("--exclude", "System.Consol", "System.Console.dll"),
    ("--also", "Movs.dll", "Moves.dll"), ("--method", "Moves.Tikcs", "Moves.Ticks")])
def test_a_pattern_that_matches_nothing_gets_the_nearest_names(flag, pattern, nearest):
    said = record(["--calls", flag, pattern], moves("say=hi")).stderr
    warning, = view("calls")["warnings"]
    assert f"{flag} '{pattern}' matched no" in warning and nearest in warning and warning in said


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_methods_says_why_one_is_left_alone(runtime):
    assert "cannot be traced" in record(["--calls"], program("cases/EmittedShapes", runtime=runtime)).stderr
    reasons = {row["method"]: row["reason"] for row in rows("methods", "--untraced")}
    assert "tail call" in reasons["Emitted.Foreign"] and "not valid" in reasons["Emitted.Broken"]
    assert "Emitted.Virtual" not in reasons


def test_methods_lists_dynamic_native_unchosen_and_unused_ones():
    record(["--calls"], program("cases/EmittedShapes"))
    assert "DynamicMethod" in rows("methods", "--method", "loose")[0]["reason"]
    record(["--calls", "--method", "Tick*", "--method", "memset", "--method", "Sleep"], moves("ticks=1"))
    methods = {row["method"]: row for row in rows("methods")}
    assert [methods["Moves.Tick"][key] for key in ("traced", "compiled", "reason")] == [True, True, None]
    assert [methods["Moves.Sleep"][key] for key in ("traced", "compiled")] == [True, False]
    assert "--method" in methods["Moves.Main"]["reason"] and "no IL" in methods["Moves.memset"]["reason"]


def test_asking_about_an_untraced_method_does_not_read_as_never_called():
    record(["--calls", "--method", "Tick"], moves("ticks=1"))
    assert "only methods that were not traced" in view("trace", "--method", "Main")["warnings"][0]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_hot_reload_is_named_as_the_reason_for_no_calls(runtime):
    record(["--calls"], program("Moves", runtime=runtime, debug=True), env={"DOTNET_MODIFIABLE_ASSEMBLIES": "debug"})
    assert not view("calls")["complete"] and "--no-hot-reload" in view("calls")["warnings"][0]
    record(["--calls"], moves(runtime=runtime), env={"DOTNET_MODIFIABLE_ASSEMBLIES": "debug"})
    assert counts(rows("calls")) == {"Moves.Main": 1}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_generic_code_over_a_struct_of_an_untraced_collectible_module(runtime):
    record(["--counts", "--include", "Borrowed.dll"], program("Borrowed", runtime=runtime))
    assert counts(rows("calls"))["Borrowed.Take"] == 2


def test_target_picks_processes():
    both = ["sh", "-c", '"$1" "$2" ticks=4 && "$3"', "sh", *moves(), *published("framework-dependent")]
    done = record(["--counts", "--target", "moves", "--target", "absent"], both)
    assert [row["name"] for row in rows("info")] == ["Moves"] and "'absent' matched no" in done.stderr
    done = clrsight("run", "--target", "Shoq", "--", *both)
    assert done.returncode == 125 and "Moves, Shop" in done.stderr
