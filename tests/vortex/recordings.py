"""The real logs that the Vortex tests read. A few are in the project, and the rest in the corpus."""

import lzma

from tests.support import DATA, shared

OLD, LATE, NEW = "v2.2", "v2.x-2025-10", "v3.0"
HEALTHY = [
    *(f"{OLD}/{name}" for name in ("vecadd", "diverge", "mix")),
    *(f"{LATE}/{name}" for name in ("vecadd", "diverge", "mix", "twice", "perf1", "2core-simd2")),
    *(f"{NEW}/{name}" for name in ("vecadd", "mix", "twice", "perf1")),
]


def recorded(name):
    own = DATA / "vortex" / name
    return own if own.exists() else shared(f"recordings/vortex/{name}")


def log(name, driver):
    return recorded(f"{name}.{driver}.log.xz")


def lines_of(name, driver):
    return lzma.decompress(log(name, driver).read_bytes()).decode().splitlines(keepends=True)
