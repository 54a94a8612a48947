"""Runs the benchmarks that are named, or all. docs/performance.md has their latest figures."""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench import baselines, batches, gpu_sim, growth, history, large_files, pages, soak, supervision
from tests.support import ROOT, Project

BENCHMARKS = {
    function.__name__: function
    for function in (
        *large_files.BENCHMARKS,
        *baselines.BENCHMARKS,
        *growth.BENCHMARKS,
        *pages.BENCHMARKS,
        *supervision.BENCHMARKS,
        *batches.BENCHMARKS,
        *soak.BENCHMARKS,
        *gpu_sim.BENCHMARKS,
        *history.BENCHMARKS,
    )
}


def main(names):
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"unknown benchmark {min(unknown)}; choose from: {', '.join(BENCHMARKS)}")
    compileall.compile_dir(ROOT / "harness", quiet=1)  # as an installer does
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        fault = Path(scratch, "fault")
        subprocess.run(["cc", "-O2", ROOT / "tests/fault.c", "-o", fault], check=True)
        for name in names or BENCHMARKS:
            for figure, is_on_target in BENCHMARKS[name](Project(Path(scratch, name)), fault):
                print(f"{'ok' if is_on_target else 'MISSED':7}{name}: {figure}", flush=True)
                missed += not is_on_target
    sys.exit(bool(missed))


main(sys.argv[1:])
