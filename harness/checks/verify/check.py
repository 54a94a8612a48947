"""What every traced case gets: its tool must deliver what it was asked for, and all of that must be sound."""

from collections.abc import Iterator

from harness.checks.check import Check
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe
from harness.checks.step_files import CONSOLES
from harness.checks.verify import probes
from harness.checks.verify.examine import examine
from harness.core.model import Checked, Finding
from harness.traces import TRACE_FOLDER


class Verify(Check[None]):
    is_gate = True

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        counts = []
        for files in finished.steps:
            if deliverables := files.step.deliverables:
                logs = [files.folder / f"{console}.log" for console in CONSOLES]
                findings, count = examine(
                    files.folder / TRACE_FOLDER, deliverables, logs, self.case.spec.exit_code, finished.record_damage
                )
                counts.append(count)
                yield from (finding.of_step(files.step.name) for finding in findings)
        if counts:
            yield Checked("verify", sum(counts))

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        if deliverables := audited.finished.last_step.step.deliverables:
            yield from probes.of_files(audited, deliverables)
            yield from probes.of_records(audited, deliverables)
