"""The check of every Vortex case: its logs are of the device that it asked for, and their counters make sense."""

from collections.abc import Iterator

from harness.checks.check import Check
from harness.checks.finished_case import FinishedCase
from harness.checks.golden.check import GoldenSpec
from harness.checks.probe import AuditedCase, Probe
from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Checked, Finding
from harness.vortex.case_spec import as_vortex_case
from harness.vortex.checks import probes
from harness.vortex.checks.base import log_of, logs_of, with_source_lines
from harness.vortex.counters import implausible_counters, metrics_of
from harness.vortex.logs import VortexLog
from harness.vortex.warp_states import warp_states


class Simulation(Check[None]):
    def validate(self) -> None:
        if any(isinstance(check, GoldenSpec) and not check.file for check in self.case.spec.check):
            raise HarnessError('the golden of a Vortex log is the check { kind = "instructions" }; use that')

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        for name, log in logs_of(finished).items():
            finished.last_output = log.summary.last_output
            findings = [*self._wrong_device(name, log), *implausible_counters(log, self.case.spec.ignore_regex)]
            for finding in findings:
                yield finding.of_step(name)
            finished.metrics |= {f"{name}.{key}": value for key, value in metrics_of(log).items()}

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return probes.of_noise(audited)

    def explain(self, finished: FinishedCase, findings: list[Finding]) -> list[Finding]:
        """Adds the states of the warps to the first failure of each step."""
        unexplained = {files.step.name: files for files in finished.steps}
        if files := unexplained.get(findings[0].step):
            finished.last_output = log_of(files).summary.last_output or files.outcome.last_output
        explained = []
        for finding in findings:
            if finding.level == "failure" and finding.step in unexplained:
                finding = warp_states(log_of(unexplained.pop(finding.step))).added_to(finding)
            explained.append(finding)
        return with_source_lines(finished, explained)

    def _wrong_device(self, name: str, log: VortexLog) -> Iterator[Finding]:
        """Yields a finding if the log of the step `name` has another shape, driver or trace than the case asked for."""
        vortex = as_vortex_case(self.case.spec).vortex
        driver, _, shape = log.dialect
        file = short_path(log.path)
        for key, wanted in vortex.shape.items():
            found = shape.get(f"num_{key}", wanted)
            if found != wanted:
                yield Finding("setup", f"{file} is of a device with {key} = {found}, not {wanted}", level="error")
        if driver and name in ("simx", "rtlsim") and driver != name:
            yield Finding("setup", f"{file} is a log of {driver}", level="error")
        if not driver and (vortex.app or vortex.is_assembly) and int(vortex.debug):
            yield Finding("trace", f"{file} holds no instructions, although `vortex.debug` asks for them")
