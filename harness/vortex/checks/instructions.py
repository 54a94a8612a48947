"""The check `instructions`: each simulator must execute what was blessed, so a fault that both share is caught."""

from collections.abc import Iterator
from pathlib import Path

from harness.checks.check import Refused
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe
from harness.core.model import Checked, Finding
from harness.core.spec import CheckSpec
from harness.vortex import instruction_golden
from harness.vortex.checks import probes
from harness.vortex.checks.base import Per, VortexCheck, whole_logs_of, with_source_lines


class InstructionsSpec(CheckSpec, frozen=True, tag="instructions"):
    golden: str = ""
    per: Per = ()


class Instructions(VortexCheck[InstructionsSpec]):
    spec_type = InstructionsSpec
    fails_as = "golden"
    needs_values = True

    @property
    def golden(self) -> Path:
        return self._golden_for_tree(self.spec.golden, ".golden", self.spec.per)

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        if not finished.with_goldens:
            return
        golden = instruction_golden.load(self.golden)
        compared = 0
        for name, log in whole_logs_of(finished).items():
            actual = instruction_golden.observe(log)
            compared += actual.instructions
            if difference := instruction_golden.compare(golden, actual):
                yield from with_source_lines(finished, [difference.of_step(name)])
        yield Checked(self.spec.kind, compared)

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return probes.of_instructions(audited)

    def record(self, finished: FinishedCase) -> str:
        first, *others = map(instruction_golden.observe, whole_logs_of(finished).values())
        for other in others:
            if difference := instruction_golden.compare(first, other):
                raise Refused(f"its simulators disagree at {difference.message}")
        return instruction_golden.render(first, f"vortex {self.platform.tool_version}")
