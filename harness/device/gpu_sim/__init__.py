"""The simulated GPU, on which the real HIP and HSA runtimes run kernels. docs/gpu-sim.md describes it."""

import glob
import platform
from pathlib import Path

from harness.core.model import Build
from harness.machine.compiler import describe_build, find_compiler

ARCH = "gfx900"

_HERE = Path(__file__).resolve().parent
_DRIVER = _HERE.parent / "driver"

_FLAGS = (
    *("-std=c++20", "-O2", "-ftree-vectorize", "-fPIC", "-pthread", "-fvisibility=hidden"),
    # Each operation rounds by itself, as on the GPU. Without errno and traps, loops over lanes become vector code.
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
)
# With a C++ library of its own, it can be preloaded beside a runtime that brings a newer one.
_LINK_FLAGS = ("-shared", "-static-libstdc++", "-Wl,--exclude-libs,ALL", "-ldl")
_X86_LEVELS = {
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "x86-64-v3": {"avx2", "bmi2", "f16c", "fma", "movbe"},
}


def simulator_build() -> Build:
    """The library to preload, for this machine's vector instructions."""
    c, cxx, output = find_compiler("c"), find_compiler("c++"), "libgpu_harness_gpu_sim.so"
    driver = [*c, "-O2", "-fPIC", "-pthread", "-c", str(_DRIVER / "driver.c"), "-o", "driver.o"]
    # As one unit, the standard headers are parsed once, and calls between the files are inlined.
    unit = [word for source in sorted(_HERE.rglob("*.cpp")) for word in ("-include", str(source))]
    simulator = [*cxx, *_FLAGS, *_processor_flags(), "driver.o", *unit, "-x", "c++", "/dev/null"]
    files = [*_HERE.rglob("*.cpp"), *_HERE.rglob("*.h"), *_DRIVER.glob("driver.[ch]")]
    inputs = map(glob.escape, [c[0], cxx[0], *sorted(map(str, files))])
    return describe_build("gpu-sim", output, [driver, [*simulator, *_LINK_FLAGS, "-o", output]], inputs=inputs)


def simulator_env(memory_check: bool) -> dict[str, str]:
    """The variables that put a process on gpu-sim, once `simulator_build()` is made. They name its `folder`."""
    build = simulator_build()
    env = {
        "LD_PRELOAD": Path(build.output).name,
        "LD_LIBRARY_PATH": build.folder,
        "GPU_HARNESS_TOPOLOGY": str(_HERE / "topology"),
        "GPU_SIM_MEMORY_CHECK": str(int(memory_check)),
    }
    if memory_check:
        # The runtime then gives each allocation pages of its own, 1 MiB away from the next.
        env |= {"HSA_DISABLE_FRAGMENT_ALLOCATOR": "1", "HSA_SVM_GUARD_PAGES": "256"}
    return env


def _processor_flags() -> list[str]:
    if platform.machine() != "x86_64":
        return []
    features = set(Path("/proc/cpuinfo").read_text().split())
    for level, needed in _X86_LEVELS.items():
        if needed <= features:
            return [f"-march={level}"]
    return []
