"""The tool library of the roctracer that is installed beside the runtime."""

from pathlib import Path

from harness.core.errors import Unavailable
from harness.core.model import Deliverables, Step
from harness.core.spec import CaseSpec
from harness.machine import Machine
from harness.tools.tool import HIP_DELIVERABLES, Tool, library_version, traces_hip
from harness.traces import TRACE_FOLDER
from harness.traces.record import Kind

BUFFER_SIZE = "4096"  # its own default costs gigabytes and seconds

_PRELOADED = "libroctracer_tool.so"  # since ROCm 5.3
_LOADED_BY_RUNTIME = "libtracer_tool.so"
_DOMAINS = {"hsa": Kind.HSA, "sys": Kind.HSA, "hip": Kind.HIP, "roctx": Kind.MARKER}


class Roctracer(Tool):
    name = "roctracer"
    is_tracer = True

    def __init__(self, machine: Machine) -> None:
        lib, prefix = Path(machine.runtime.lib), Path(machine.runtime.prefix)
        places = [
            lib / "roctracer" / _PRELOADED,
            lib / "roctracer" / _LOADED_BY_RUNTIME,
            prefix / "roctracer/tool" / _LOADED_BY_RUNTIME,
        ]
        library = next((place for place in places if place.exists()), None)
        if not library:
            raise Unavailable(
                f"roctracer is not installed: there is no {places[0]}; set ROCM_PATH to a ROCm that has it"
            )
        self._library = library
        self.version = library_version(lib, "libroctracer64")

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        loader = "LD_PRELOAD" if self._library.name == _PRELOADED else "HSA_TOOLS_LIB"
        defaults = {
            "ROCTRACER_DOMAIN": "hip:roctx" if traces_hip(spec) else "hsa",
            "ROCTRACER_BUFFER_SIZE": BUFFER_SIZE,
        }
        env = {name: spec.env.get(name, value) for name, value in defaults.items()} | {
            loader: self._library.name,  # both variables are split at spaces, so they cannot hold the folder
            "LD_LIBRARY_PATH": str(self._library.parent),
            "ROCP_OUTPUT_DIR": str(folder / TRACE_FOLDER),
        }
        if traces_hip(spec):
            return [Step(spec.run, env=env, deliverables=HIP_DELIVERABLES)]
        return [Step(spec.run, env=env, deliverables=_deliverables(env["ROCTRACER_DOMAIN"]))]


def _deliverables(domains: str) -> Deliverables:
    """roctracer searches the text for each domain's name. `sys` traces HIP too, and `hsa` turns off HIP's kernels."""
    kinds = {kind for domain, kind in _DOMAINS.items() if domain in domains} or {Kind.HSA}
    has_kernels = ("hip" in domains or "sys" in domains) and "hsa" not in domains
    return Deliverables(tuple(sorted(kinds)), (Kind.KERNEL,) if has_kernels else ())
