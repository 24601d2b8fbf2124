import re

from driver import execute
from toolchain import ROOT


def test_make_demo_shows_the_answer():
    done = execute("make", "-o", "all", "demo", "MAKE=true", cwd=ROOT)  # `make test` has built the tool
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(re.findall(r"^ *600,000 .* Shop\.Catalog\.ParseRow$", done.stdout, re.MULTILINE)) == 2
