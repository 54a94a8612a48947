"""The task `doctor`: says what this machine has, and how to get the rest."""

import functools
import platform
import shlex
from collections.abc import Callable
from typing import Literal, NamedTuple

from harness import __version__, native
from harness.core.errors import HarnessError, Unavailable, Unusable
from harness.core.files import cache_dir
from harness.device import gpu_sim
from harness.execution.backtraces import find_gdb
from harness.machine import Machine
from harness.machine.compiler import find_compiler
from harness.machine.gpus import system_root, usable_gpus
from harness.suite.locate import named_suites
from harness.tools import TOOLS


class Diagnosis(NamedTuple):
    topic: str
    state: Literal["ok", "absent", "MISSING"]  # what is absent only skips cases; what is missing stops a run
    text: str


def doctor() -> list[Diagnosis]:
    machine = Machine()
    questions: dict[str, Callable[[], str]] = {
        "gpu-harness": lambda: f"{__version__} on Python {platform.python_version()}",
        "C compiler": lambda: shlex.join(find_compiler("c")),
        "C++ compiler": lambda: shlex.join(find_compiler("c++")),
        "large files": _native_scanner,
        "HSA runtime": lambda: f"{machine.runtime} in {machine.runtime.prefix}",
        "HIP compiler": _hip_compiler,
        "GPU": lambda: _gpus(machine),
        "gpu-sim": _gpu_sim,
        **{tool.title(): functools.partial(tool.describe, machine) for tool in TOOLS.values() if tool.is_listed},
        "gdb": _gdb,
        "suites": lambda: ", ".join(named_suites()),
        "cache": lambda: str(cache_dir()),
    }
    return [_diagnose(topic, ask) for topic, ask in questions.items()]


def _diagnose(topic: str, ask: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(topic, "ok", ask())
    except Unavailable as absence:
        return Diagnosis(topic, "absent", str(absence))
    except HarnessError as problem:
        return Diagnosis(topic, "MISSING", str(problem))


def _hip_compiler() -> str:
    try:
        return shlex.join(find_compiler("hip"))
    except Unusable as lack:  # only a suite with .hip sources needs it
        raise Unavailable(str(lack)) from lack


def _native_scanner() -> str:
    try:
        native.require_library()
    except Unavailable as lack:
        raise Unavailable(f"are read by Python alone, which is many times slower: {lack}") from lack
    return "are read by the native scanner"


def _gdb() -> str:
    if gdb := find_gdb():
        return gdb
    raise Unavailable("crashes and timeouts get no backtrace; install gdb, and leave GPU_HARNESS_BACKTRACES unset")


def _gpu_sim() -> str:
    return f"a simulated {gpu_sim.ARCH}, built on first use in {gpu_sim.simulator_build().folder}"


def _gpus(machine: Machine) -> str:
    if machine.gpus:
        return ", ".join(f"{gpu.index}: {gpu.arch}" for gpu in machine.gpus)
    if usable_gpus():
        why = "ROCR_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES hides them all"
    elif (system_root() / "dev/kfd").exists():
        why = "/dev/kfd or the render nodes do not open; join the groups render and video"
    else:
        why = "there is no /dev/kfd"
    raise Unavailable(f"{why}, so HSA cases run on cpu-agent, and kernels on gpu-sim")
