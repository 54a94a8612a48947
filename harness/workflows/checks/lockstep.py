"""The check `lockstep`: two simulators must execute the same instructions with the same values."""

from collections.abc import Iterator

from harness.compare.vortex import lockstep
from harness.model import Checked, Finding
from harness.spec.checks import LockstepCheck
from harness.workflows.checks.checker import VortexChecker
from harness.workflows.checks.trial import Trial


class Lockstep(VortexChecker[LockstepCheck]):
    kind = "lockstep"
    needs_pair = needs_trace = True

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        comparison = lockstep.compare(*trial.whole_vortex_logs().values())
        yield Checked(self.kind, comparison.agreed)
        yield comparison.divergence or comparison.shortfall or comparison.agreement

    def explain(self, trial: Trial, findings: list[Finding]) -> list[Finding]:
        if len(logs := trial.whole_vortex_logs()) != 2:
            return findings
        comparison = lockstep.compare(*logs.values())
        faults = [
            outcome.fault.line if outcome.fault and outcome.fault.source == logs[name].path.name else None
            for name, outcome in trial.outcomes.items()
        ]
        return comparison.among(findings, faults)
