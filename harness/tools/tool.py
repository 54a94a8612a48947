"""What every tool provides. Used as it is, it runs the command untouched."""

from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.model import Build, Run
from harness.core.spec import CaseSpec
from harness.machine import Machine


class Tool:
    name = "none"
    version = ""
    needs_hsa = False
    builds: tuple[Build, ...] = ()
    shared_folder = ""  # only one case at a time may work there

    def __init__(self, machine: Machine) -> None:
        """Raises Unavailable if the tool is not installed."""

    def validate(self, spec: CaseSpec) -> None:
        if spec.tool_args:
            raise HarnessError(f"the tool '{self.name}' takes no `tool_args`; remove them, or set variables in `env`")

    def substitute(self, spec: CaseSpec) -> CaseSpec:
        """A case that was written for another tracer, with this one's options for the same records."""
        return spec

    def device_for(self, spec: CaseSpec) -> str:
        """Empty unless the tool brings its own."""
        return ""

    def version_for(self, spec: CaseSpec) -> str:
        return self.version

    def configuration(self, spec: CaseSpec) -> str:
        """Cases with the same one run in a row, since a change costs a rebuild."""
        return ""

    def runs(self, spec: CaseSpec, folder: Path) -> list[Run]:
        return [Run(spec.run)]


def library_version(lib: Path, name: str) -> str:
    """A tool's version, as the name of its library tells it."""
    return max((file.resolve().name.partition(".so.")[2] for file in lib.glob(f"{name}.so.*")), key=len, default="")
