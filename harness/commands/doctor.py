"""Says what this machine has, and how to get the rest."""

import functools
import platform
import shlex
from collections.abc import Callable

from harness import __version__
from harness.core.errors import HarnessError, Unavailable
from harness.core.files import cache_dir
from harness.core.model import ExitCode
from harness.machine import Machine
from harness.machine.compiler import find_compiler
from harness.machine.gpus import system_root, usable_gpus
from harness.suite.locate import named_suites
from harness.tools import TOOLS
from harness.vortex.tree import HOW_TO_GO_LIVE

_PROFILERS = ("roctracer", "rocprof", "rocprofv3", "rocprof-sys")


def doctor() -> int:
    machine = Machine()
    questions: dict[str, Callable[[], str]] = {
        "gpu-harness": lambda: f"{__version__} on Python {platform.python_version()}",
        "C compiler": lambda: shlex.join(find_compiler("c")),
        "C++ compiler": lambda: shlex.join(find_compiler("c++")),
        "HSA runtime": lambda: f"{machine.runtime} in {machine.runtime.prefix}",
        "GPU": lambda: _gpus(machine),
        **{name: functools.partial(_version, name, machine) for name in _PROFILERS},
        "hsa-trace": lambda: f"uses {TOOLS['hsa-trace'](machine).name}",
        "Vortex": lambda: _vortex(machine),
        "suites": lambda: ", ".join(named_suites()),
        "cache": lambda: str(cache_dir()),
    }
    is_usable = True
    for topic, ask in questions.items():
        try:
            state, answer = "ok", ask()
        except Unavailable as absence:
            state, answer = "absent", str(absence)
        except HarnessError as problem:
            state, answer, is_usable = "MISSING", str(problem), False
        print(f"{state:8}{topic:14}{answer}")
    return ExitCode.PASSED if is_usable else ExitCode.UNUSABLE


def _version(tool: str, machine: Machine) -> str:
    return TOOLS[tool](machine).version or "installed"


def _vortex(machine: Machine) -> str:
    if not machine.vortex:
        raise Unavailable(f"Vortex cases replay recordings; to run them, {HOW_TO_GO_LIVE}")
    return str(machine.vortex)


def _gpus(machine: Machine) -> str:
    if machine.gpus:
        return ", ".join(f"{gpu.index}: {gpu.arch}" for gpu in machine.gpus)
    if usable_gpus():
        why = "ROCR_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES hides them all"
    elif (system_root() / "dev/kfd").exists():
        why = "/dev/kfd or the render nodes do not open; join the groups render and video"
    else:
        why = "there is no /dev/kfd"
    raise Unavailable(f"{why}, so HSA cases run on cpu-agent, which cannot run kernels")
