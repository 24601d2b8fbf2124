"""Short seeded runs of the fuzzer, which is built with ASan and UBSan. Those on files that other scenarios make
stand beside them."""
import pytest
from driver import program, record
from fuzzing import fuzz
from toolchain import ROOT

pytestmark = pytest.mark.unsanitized  # the fuzzer is, in any case
RECORDINGS = sorted((ROOT / "tests/recordings").glob("*.clrs"))


@pytest.mark.parametrize("target, rounds", [
    ("made_up", 700), ("heap", 400), ("il", 100_000), ("inlinings", 30_000), ("eh_frame", 50_000), ("prologs", 30_000),
    ("payloads", 10_000), ("control", 4000), ("diagnostics", 1000), ("proc", 5000), ("options", 8000),
    ("text", 30_000), ("values", 15_000), ("condition", 20_000), ("http", 50_000), ("reply", 10_000),
    ("bare_code", 10_000), ("landmarks", 10_000), ("executable", 1000), ("keys", 1000), ("event_log", 5000),
    ("parcel", 1500), ("rows", 300), ("spool", 150), ("span", 5000), ("unwind_data", 50_000)])
def test_fuzz(target, rounds):
    fuzz(target, rounds)


@pytest.mark.parametrize("target, rounds", [("recording", 150), ("rules", 5000), ("sql", 2000)])
def test_fuzz_on_recordings(target, rounds):
    fuzz(target, rounds, *RECORDINGS)


def test_fuzz_metadata():
    fuzz("metadata", 5000, program("Values")[1])


@pytest.mark.everything
@pytest.mark.parametrize("target, rounds", [("recording", 500), ("made_up", 2500)])
def test_longer_runs(target, rounds):
    fuzz(target, rounds, *RECORDINGS)


@pytest.mark.everything
@pytest.mark.parametrize("scene", ["exceptions", "monitor", "boot"])
def test_fuzz_the_views_of_stacks(scene):
    record(["--startup", "--exceptions", "--locks"], program("Waits", scene))
    fuzz("recording", 60, "out.clrs")
