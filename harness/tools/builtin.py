"""The built-in HSA tracer, which is generated from the runtime's own headers."""

from pathlib import Path

from harness import __version__
from harness.core.model import Deliverables, Step
from harness.core.spec import CaseSpec
from harness.device.tracer import tracer_build
from harness.machine import Machine
from harness.tools.tool import Tool
from harness.traces import TRACE_FOLDER
from harness.traces.record import Kind


class BuiltinTracer(Tool):
    name = "builtin"
    version = __version__
    is_tracer = True
    is_listed = False

    def __init__(self, machine: Machine) -> None:
        self.builds = (tracer_build(machine.runtime),)

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        library = Path(self.builds[0].output)
        env = {
            "HSA_TOOLS_LIB": library.name,  # the runtime splits this at spaces, so it cannot hold the folder
            "LD_LIBRARY_PATH": str(library.parent),
            "HSA_TOOLS_DISABLE_REGISTER": "1",  # or rocprofiler-register may take our place
            "GPU_HARNESS_TRACE_DIR": str(folder / TRACE_FOLDER),
        }
        return [Step(spec.run, env=env, deliverables=Deliverables((Kind.HSA,)))]
