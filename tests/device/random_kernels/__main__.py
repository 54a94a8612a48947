"""Compares random kernels on gpu-sim with the host. Kernel N is the same on every machine."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from tests.device.random_kernels.compare import Comparison

KERNELS_PER_BUILD = 50


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.device.random_kernels", description=__doc__)
    parser.add_argument("count", type=int, help="how many kernels")
    parser.add_argument("--first", type=int, default=0, help="the first kernel's seed (default: 0)")
    options = parser.parse_args()
    if options.count < 1 or options.first < 0:
        parser.error("the count must be at least 1, and the first seed at least 0")

    seeds = range(options.first, options.first + options.count)
    folder = Path(tempfile.mkdtemp(prefix="random-kernels-"))
    comparison = Comparison(folder)
    problems = 0
    for start in range(0, len(seeds), KERNELS_PER_BUILD):
        batch = seeds[start : start + KERNELS_PER_BUILD]
        for problem in comparison.run(batch):
            print(problem)
            problems += 1
        print(f"kernels {seeds[0]} to {batch[-1]} at -O0 to -O3: {problems} problems", flush=True)
    if problems:
        sys.exit(f"the sources and code objects are in {folder}")
    shutil.rmtree(folder)


main()
