"""One file per tool. A tool only describes commands, and what they must deliver."""

from collections.abc import Callable

from harness.core.errors import HarnessError, Unavailable
from harness.core.text import suggest
from harness.machine import Machine
from harness.tools.builtin import BuiltinTracer
from harness.tools.rocprof import Rocprof
from harness.tools.rocprof_sys import RocprofSys
from harness.tools.rocprofv3 import Rocprofv3
from harness.tools.roctracer import Roctracer
from harness.tools.tool import Tool
from harness.vortex.replay import Replay
from harness.vortex.tool import Vortex


def _best_hsa_tracer(machine: Machine) -> Tool:
    try:
        return Roctracer(machine)
    except Unavailable:
        return BuiltinTracer(machine)


TOOLS: dict[str, Callable[[Machine], Tool]] = {
    "none": Tool,
    "hsa-trace": _best_hsa_tracer,
    "builtin": BuiltinTracer,
    "roctracer": Roctracer,
    "rocprof": Rocprof,
    "rocprofv3": Rocprofv3,
    "rocprof-sys": RocprofSys,
    "vortex": lambda machine: Vortex(machine.vortex) if machine.vortex else Replay(),
}


def require_known(name: str) -> None:
    if name not in TOOLS:
        raise HarnessError(f"unknown tool '{name}'; {suggest(name, TOOLS)}")
