"""What the checks of Vortex's logs have in common."""

from pathlib import Path
from typing import ClassVar, TypeVar

from harness.checks.check import Check
from harness.checks.finished_case import FinishedCase
from harness.checks.step_files import StepFiles
from harness.core.errors import HarnessError
from harness.core.spec import CheckSpec
from harness.traces.record import BadTrace
from harness.vortex.case_spec import as_vortex_case
from harness.vortex.logs import LOG_NAME, VortexLog

Spec = TypeVar("Spec", bound=CheckSpec)


class VortexCheck(Check[Spec]):
    needs_two_drivers: ClassVar[bool] = False
    needs_values: ClassVar[bool] = False

    def validate(self) -> None:
        kind = self.spec.kind
        if self.platform.tool != "vortex":
            raise HarnessError(f"the check '{kind}' needs tool = \"vortex\"")
        vortex = as_vortex_case(self.case.spec).vortex
        if self.needs_two_drivers and len(vortex.drivers) != 2:
            raise HarnessError(f'the check \'{kind}\' compares two runs; set vortex.driver = ["simx", "rtlsim"]')
        if self.needs_values and vortex.app and int(vortex.debug) < 2:
            raise HarnessError(f"the check '{kind}' needs a trace with values; set vortex.debug = 3")

    def _golden_for_generation(self, chosen_name: str, suffix: str) -> Path:
        return self._golden_path(chosen_name, suffix, [f"vortex-{self.platform.tool_version or 'unknown'}"])


def log_of(files: StepFiles) -> VortexLog:
    """The step's log file, or its stdout if it wrote none."""
    path = files.folder / LOG_NAME
    if not path.exists():
        path = files.folder / "stdout.log"
    return files.cached("vortex log", lambda: VortexLog(path))


def logs_of(finished: FinishedCase) -> dict[str, VortexLog]:
    """The log of each step, by the step's name, which is its driver."""
    return {files.step.name: log_of(files) for files in finished.steps}


def whole_logs_of(finished: FinishedCase) -> dict[str, VortexLog]:
    """The same as `logs_of`, but raises BadTrace if `output_limit` cut one of them."""
    for files in finished.steps:
        if (name := log_of(files).path.name) in files.outcome.cut_logs:
            raise BadTrace(f"{files.step.name}: {name} was cut, so its trace is not whole; raise `output_limit`")
    return logs_of(finished)
