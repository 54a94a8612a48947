"""rocprof, the first generation: a shell script that splits its paths at spaces and gives the app's words to `eval`."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.model import Deliverables, Step
from harness.core.spec import CaseSpec
from harness.machine import Machine
from harness.tools.input_file import counters_in, passes_in_input_file
from harness.tools.options import has, refuse
from harness.tools.roctracer import BUFFER_SIZE
from harness.tools.tool import Tool, traces_hip
from harness.traces import TRACE_FOLDER
from harness.traces.record import Kind

_DOMAINS = {"--hsa-trace": Kind.HSA, "--sys-trace": Kind.HSA, "--hip-trace": Kind.HIP, "--roctx-trace": Kind.MARKER}
_PLAIN = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
# An open descriptor gives any folder a plain name, and the shell's id gives each rank files of its own.
_IN_FOLDER = 'exec 9<"$0"; to=/proc/$$/fd/9; tool=$1; shift; exec "$tool" -d $to -o $to/$$.csv "$@"'


class Rocprof(Tool):
    name = "rocprof"
    is_tracer = True

    def __init__(self, machine: Machine) -> None:
        self._program = machine.rocm_program(self.name)
        self.version = "v1"

    def validate(self, spec: CaseSpec) -> None:
        refuse(spec.tool_args, "which the harness sets itself", "-d", "-o", "-t", "--cmd-qts", "--")
        refuse(spec.tool_args, "under which rocprof exits 0 whatever the app does", "--tool-version", "--merge-traces")
        for word in spec.tool_args:
            if not _PLAIN.fullmatch(word):
                raise HarnessError(f"`tool_args`: rocprof would give {word!r} to a shell; use a plainer name")
        passes_in_input_file(spec)  # a damaged file is a mistake in the suite

    def substitute(self, spec: CaseSpec) -> CaseSpec:
        if spec.tool_args:
            return spec
        if traces_hip(spec):
            return replace(spec, tool_args=("--hip-trace", "--roctx-trace"), may_lack=(*spec.may_lack, "marker"))
        return replace(spec, tool_args=("--hsa-trace",))

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        # rocprof gives the command to `eval`, so a word with special characters is passed in a variable.
        app, env = list(spec.run), {}
        for at, word in enumerate(spec.run):
            if not _PLAIN.fullmatch(word):
                app[at] = f"$GPU_HARNESS_WORD{at}"
                env[f"GPU_HARNESS_WORD{at}"] = word
        env |= {
            # rocprof needs rocminfo, which is in its own folder.
            "PATH": f"{self._program.parent}:{spec.env.get('PATH', os.environ.get('PATH', os.defpath))}",
            "ROCTRACER_BUFFER_SIZE": spec.env.get("ROCTRACER_BUFFER_SIZE", BUFFER_SIZE),
        }
        command = ("/bin/sh", "-c", _IN_FOLDER, str(folder / TRACE_FOLDER), str(self._program), *spec.tool_args, *app)
        return [Step(command, env=env, deliverables=_deliverables(spec))]


def _deliverables(spec: CaseSpec) -> Deliverables:
    options = spec.tool_args
    kinds = sorted({kind for flag, kind in _DOMAINS.items() if has(options, flag)})
    if kinds:
        possible = (Kind.KERNEL,) if has(options, "--hip-trace", "--sys-trace") else ()
        return Deliverables(tuple(kinds), possible, ("roctracer", "rocprof-db"))
    formats = ("rocprof-csv", "rocprof-stats") if has(options, "--stats") else ("rocprof-csv",)
    counters = counters_in(tuple(word for one_pass in passes_in_input_file(spec) for word in one_pass))
    return Deliverables((Kind.KERNEL,), formats=formats, counters=counters)
