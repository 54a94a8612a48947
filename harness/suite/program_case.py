"""Makes a case of one program, for the task `run`, which has no suite."""

import shutil
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.keys import Words
from harness.core.model import Case, Suite
from harness.core.spec import CaseSpec, Requires
from harness.core.text import printable
from harness.tools import TOOLS, require_known
from harness.tools.tool import HIP_TRACE

# These trace whatever the case's own tool asks for, so they replace it later, as in any suite.
_GENERAL_TRACERS = ("builtin", "roctracer", "rocprof", "rocprofv3")


def program_case(command: Words, tool: str, timeout: float) -> Case:
    """A case that runs the command in the current folder, on a device that runs kernels. Raises HarnessError."""
    if not shutil.which(command[0]):
        raise HarnessError(f"'{command[0]}' is not an executable file, nor a program on PATH; build it, or correct it")
    if not tool or tool in _GENERAL_TRACERS:
        tool = HIP_TRACE
    require_known(tool)
    if TOOLS[tool].is_simulator:
        raise HarnessError(f"the tool '{tool}' runs no host program; use it in a suite")

    # As values of placeholders, the words stay as they are, whatever braces they hold.
    words = {f"word{number}": word for number, word in enumerate(command)}
    spec = CaseSpec(
        name=printable(Path(command[0]).name),
        run=tuple(f"{{{name}}}" for name in words),
        cwd=".",
        tool=tool,
        may_lack=("kernel", "copy", "marker") if TOOLS[tool].is_tracer else (),
        requires=Requires(kernels=True),
        timeout=timeout,
    )
    return Case(Suite("run", str(Path.cwd()), golden_dir="", builds={}, variables={}), spec.name, spec, words)
