"""The check `lockstep`: two simulators must execute the same instructions with the same values."""

from collections.abc import Iterator

from harness.checks.check import VortexChecker
from harness.checks.finished_case import Trial
from harness.core.check_keys import LockstepCheck
from harness.core.model import Checked, Finding
from harness.vortex import lockstep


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
