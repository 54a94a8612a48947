"""The check `instructions`: each simulator must execute what was blessed, so a fault that both share is caught."""

from collections.abc import Iterator
from pathlib import Path

from harness.checks.check import Refused, VortexChecker
from harness.checks.finished_case import Trial
from harness.core.check_keys import InstructionsCheck
from harness.core.model import Checked, Finding
from harness.vortex import instruction_golden


class Instructions(VortexChecker[InstructionsCheck]):
    kind = "instructions"
    needs_trace = True

    @property
    def golden(self) -> Path:
        return self._per_generation(self.spec.golden, ".golden")

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        if not trial.with_goldens:
            return
        golden, compared = instruction_golden.load(self.golden), 0
        for name, log in trial.whole_vortex_logs().items():
            actual = instruction_golden.observe(log)
            compared += actual.instructions
            if difference := instruction_golden.compare(golden, actual):
                yield difference.of_run(name)
        yield Checked(self.kind, compared)

    def record(self, trial: Trial) -> str:
        first, *others = map(instruction_golden.observe, trial.whole_vortex_logs().values())
        for other in others:
            if difference := instruction_golden.compare(first, other):
                raise Refused(f"its simulators disagree at {difference.message}")
        return instruction_golden.render(first, f"vortex {self.platform.tool_version}")
