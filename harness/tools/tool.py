"""What every tool provides."""

from pathlib import Path
from typing import ClassVar

from harness.core.errors import HarnessError
from harness.core.model import Build, Deliverables, Step
from harness.core.spec import CaseSpec
from harness.machine import Machine
from harness.traces.record import Kind

HIP_TRACE = "hip-trace"
HIP_DELIVERABLES = Deliverables((Kind.HIP,), possible=(Kind.KERNEL, Kind.COPY, Kind.MARKER))


class Tool:
    """Describes the commands that run a case under a tracer, a profiler or a simulator."""

    name: ClassVar[str]
    is_tracer: ClassVar[bool] = False  # it traces the HSA runtime, so --tool may replace it with another tracer
    is_simulator: ClassVar[bool] = False  # it runs its own kind of program, and writes a log in place of a trace
    writes_trace: ClassVar[bool] = True
    records_environment: ClassVar[bool] = False  # its files hold the app's variables
    is_listed: ClassVar[bool] = True  # by `doctor`
    how_to_go_live: ClassVar[str] = ""  # only a tool that replays recordings has this

    version = ""
    arch = ""  # of the device that it simulates, where that is not the usual one

    def __init__(self, machine: Machine) -> None:
        """Raises Unavailable if the tool is not installed."""

    @classmethod
    def find(cls, machine: Machine) -> "Tool":
        """The tool that serves this name on the machine. Raises Unavailable."""
        return cls(machine)

    @classmethod
    def describe(cls, machine: Machine) -> str:
        """What `doctor` says of the tool. Raises Unavailable."""
        tool = cls.find(machine)
        if tool.name != cls.name:
            return f"uses {tool.name}"
        return tool.version or "installed"

    @classmethod
    def title(cls) -> str:
        """The tool's name as `doctor` shows it."""
        return cls.name

    def validate(self, spec: CaseSpec) -> None:
        """Raises HarnessError if the case asks for something that the tool cannot do."""
        if spec.tool_args:
            raise HarnessError(f"the tool '{self.name}' takes no `tool_args`; remove them, or set variables in `env`")

    def substitute(self, spec: CaseSpec) -> CaseSpec:
        """Adapts a case that was written for another tracer, so that this one delivers the same records."""
        return spec

    def builds(self, spec: CaseSpec) -> tuple[Build, ...]:
        """What the tool itself needs built. Raises Unavailable."""
        return ()

    def device_for(self, spec: CaseSpec) -> str:
        """The device that the tool itself provides, or nothing if the case runs on the machine's."""
        return ""

    def version_for(self, spec: CaseSpec) -> str:
        return self.version

    def shared_folder(self, spec: CaseSpec) -> str:
        """A folder that the case works in, and in which only one case at a time may work. Most have none."""
        return ""

    def configuration(self, spec: CaseSpec) -> str:
        """A key for how the tool must be built. Cases with the same key run in a row, to save rebuilds."""
        return ""

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        """The commands that run the case once. The tool's files go into `folder`."""
        raise NotImplementedError


class NoTool(Tool):
    """Runs the case's command as it is."""

    name = "none"
    writes_trace = False
    is_listed = False

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        return [Step(spec.run)]


def traces_hip(spec: CaseSpec) -> bool:
    """Whether the case asks whichever tracer runs it for HIP calls, kernels, copies and markers."""
    return spec.tool == HIP_TRACE


def library_version(lib: Path, name: str) -> str:
    """The version in the file name of a library, such as 4.1.0 for `NAME.so.4.1.0`, or nothing."""
    return max((file.resolve().name.partition(".so.")[2] for file in lib.glob(f"{name}.so.*")), key=len, default="")
