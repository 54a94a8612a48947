"""The check `lockstep`: two simulators must execute the same instructions with the same values."""

from collections.abc import Iterator

from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe
from harness.checks.step_files import StepFiles
from harness.core.model import Checked, Finding
from harness.core.spec import CheckSpec
from harness.vortex import lockstep
from harness.vortex.checks import probes
from harness.vortex.checks.base import VortexCheck, log_of, whole_logs_of, with_source_lines


class LockstepSpec(CheckSpec, frozen=True, tag="lockstep"):
    pass


class Lockstep(VortexCheck[LockstepSpec]):
    spec_type = LockstepSpec
    needs_two_drivers = True
    needs_values = True

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        comparison = lockstep.compare(*whole_logs_of(finished).values())
        yield Checked(self.spec.kind, comparison.agreed)
        yield from with_source_lines(finished, [comparison.divergence or comparison.shortfall or comparison.agreement])

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return probes.of_instructions(audited)

    def explain(self, finished: FinishedCase, findings: list[Finding]) -> list[Finding]:
        logs = whole_logs_of(finished)
        if len(logs) != 2:
            return findings
        comparison = lockstep.compare(*logs.values())
        fault_lines = [_line_of_fault(files) for files in finished.steps]
        return with_source_lines(finished, comparison.added_to(findings, fault_lines))


def _line_of_fault(files: StepFiles) -> int | None:
    """The number of the line in the step's log that matched an abort pattern, if one did."""
    fault = files.outcome.fault
    if fault and fault.source == log_of(files).path.name:
        return fault.line
    return None
