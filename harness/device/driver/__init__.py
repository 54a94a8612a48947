"""The driver stand-in, on which the real HSA runtime starts with one CPU agent."""

import glob
from pathlib import Path

from harness.core.model import Build
from harness.machine.compiler import describe_build, find_compiler

_HERE = Path(__file__).resolve().parent

DRIVER_ENV = {"GPU_HARNESS_TOPOLOGY": str(_HERE / "topology")}


def driver_build() -> Build:
    compiler, output = find_compiler("c"), "libgpu_harness_driver.so"
    sources = [str(_HERE / "driver.c"), str(_HERE / "no_gpu.c")]
    compile_ = [*compiler, "-O2", "-shared", "-fPIC", "-pthread", *sources, "-o", output, "-ldl"]
    inputs = map(glob.escape, [compiler[0], *sources, str(_HERE / "driver.h")])
    return describe_build("driver stand-in", output, [compile_], inputs=inputs)
