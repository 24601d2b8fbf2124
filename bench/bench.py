"""Measures each speed target beside its baseline. Arguments pick benchmarks by name."""
import sys
import tempfile
from pathlib import Path
from typing import Sequence

import fleet
import growth
import heap_views
import native
import page
import powershell_module
import sampling
import snapshots
import tracing
import values
import web
from toolchain import BUILD

BENCHMARKS = [*tracing.BENCHMARKS, *sampling.BENCHMARKS, *web.BENCHMARKS,
              *snapshots.BENCHMARKS, *heap_views.BENCHMARKS, *native.BENCHMARKS, *values.BENCHMARKS,
              *page.BENCHMARKS, *powershell_module.BENCHMARKS, *fleet.BENCHMARKS, *growth.BENCHMARKS]


def main(names: Sequence[str]) -> None:
    known = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    for name in names:
        if name not in known:
            sys.exit(f"there is no benchmark '{name}'; choose from: {' '.join(known)}")
    for name in names or known:
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            known[name](Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
