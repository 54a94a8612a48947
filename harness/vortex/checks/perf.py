"""The checks `perf` and `parity`, on the numbers in a Vortex log's PERF lines."""

from collections.abc import Iterator
from pathlib import Path

from harness.checks import baseline
from harness.checks.check import VortexChecker
from harness.checks.finished_case import Trial
from harness.core.check_keys import ParityCheck, PerfCheck
from harness.core.errors import HarnessError
from harness.core.keys import Words
from harness.core.model import Checked, Finding
from harness.core.text import suggest
from harness.traces.record import BadTrace
from harness.vortex.counters import metrics_of


class Perf(VortexChecker[PerfCheck]):
    kind = "perf"

    @property
    def golden(self) -> Path:
        return self._per_generation(self.spec.baseline, ".baseline")

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        metrics = _chosen(trial, self.spec.metrics)
        if trial.with_goldens:
            blessed = baseline.load(self.golden)
            trial.baselines |= blessed
            yield Checked(self.kind, len(metrics))
            yield from baseline.compare(self.golden, blessed, metrics, self.spec.tolerance)

    def record(self, trial: Trial) -> str:
        return baseline.render(_chosen(trial, self.spec.metrics), f"vortex {self.platform.tool_version}")


class Parity(VortexChecker[ParityCheck]):
    kind = "parity"
    needs_pair = True

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        for log in trial.vortex_logs.values():
            if log.dialect.driver and any(instruction.launch > 1 for instruction in log.instructions()):
                raise HarnessError("the check 'parity' needs a single launch, since simulators sum several differently")
        (name, cycles), (other, reference) = _chosen(trial, ("cycles",)).items()
        yield Checked(self.kind, 2)
        if gap := baseline.drift(cycles, reference, self.spec.tolerance):
            limit = f"the tolerance is {self.spec.tolerance:.1%}"
            yield Finding("perf", f"{name} is {cycles:.0f}, {gap} {other} of {reference:.0f}; {limit}")


def _chosen(trial: Trial, names: Words) -> dict[str, float]:
    """Such as `simx.cycles`. Each run must have every one of them."""
    chosen = {}
    for run, log in trial.vortex_logs.items():
        if not (metrics := metrics_of(log)):
            raise BadTrace(f"{run} printed no 'PERF: instrs=' line; from Vortex 3.0 on, the app calls vx_dump_perf")
        for name in names:
            if name not in metrics:
                raise BadTrace(f"{run} has no counter '{name}'; {suggest(name, metrics)}")
            chosen[f"{run}.{name}"] = metrics[name]
    return chosen
