"""The real logs that the Vortex tests read. A few are in the project, and the rest in the corpus."""

import lzma
import re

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


def with_tmc_repeated(lines, times):
    """The lines of a 2.x simx that stops at the `TMC x0` of warp 3, and executes that again and again."""
    index = next(index for index, line in enumerate(lines) if "Instr: TMC x0, cid=0, wid=3" in line)
    tmc = "".join(lines[index - 1 : index + 2])
    uuid = int(re.search(r"#(\d+)", tmc)[1])
    return lines[: index - 1] + [tmc.replace(str(uuid), str(uuid + number)) for number in range(times)]
