"""The built-in tracers, which are generated from the runtime's own headers: one for HSA, and one for HIP."""

import functools
from pathlib import Path

from harness import __version__
from harness.core.model import Build, Deliverables, Step
from harness.core.spec import CaseSpec
from harness.device.tracer import hip_tracer_build, tracer_build
from harness.machine import Machine
from harness.tools.tool import HIP_DELIVERABLES, Tool, traces_hip
from harness.traces import TRACE_FOLDER
from harness.traces.record import Kind


class BuiltinTracer(Tool):
    name = "builtin"
    version = __version__
    is_tracer = True
    is_listed = False

    def __init__(self, machine: Machine) -> None:
        self._runtime = machine.runtime

    @functools.cached_property
    def _hsa_tracer(self) -> Build:
        return tracer_build(self._runtime)

    @functools.cached_property
    def _hip_tracer(self) -> Build:
        return hip_tracer_build(self._runtime)

    def builds(self, spec: CaseSpec) -> tuple[Build, ...]:
        return (self._hip_tracer if traces_hip(spec) else self._hsa_tracer,)

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        library = Path(self.builds(spec)[0].output)
        env = {
            "HSA_TOOLS_LIB": library.name,  # the runtime splits this at spaces, so it cannot hold the folder
            "LD_LIBRARY_PATH": str(library.parent),
            "HSA_TOOLS_DISABLE_REGISTER": "1",  # or rocprofiler-register may take our place
            "GPU_HARNESS_TRACE_DIR": str(folder / TRACE_FOLDER),
        }
        if traces_hip(spec):
            return [Step(spec.run, env=env | {"LD_PRELOAD": library.name}, deliverables=HIP_DELIVERABLES)]
        return [Step(spec.run, env=env, deliverables=Deliverables((Kind.HSA,)))]
