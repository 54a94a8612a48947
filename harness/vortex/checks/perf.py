"""The checks `perf` and `parity`, on the numbers in a Vortex log's PERF lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from harness.checks import baseline
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe
from harness.core.errors import HarnessError
from harness.core.keys import Fraction, Words
from harness.core.model import Checked, Finding
from harness.core.spec import CheckSpec
from harness.core.text import suggest
from harness.traces.record import BadTrace
from harness.vortex.checks import probes
from harness.vortex.checks.base import Per, VortexCheck, logs_of
from harness.vortex.counters import metrics_of


class PerfSpec(CheckSpec, frozen=True, tag="perf"):
    metrics: Annotated[Words, Meta(min_length=1)] = ("instrs", "cycles")
    tolerance: Fraction = 0.02
    baseline: str = ""
    per: Per = ()


class ParitySpec(CheckSpec, frozen=True, tag="parity"):
    tolerance: Fraction = 0.05
    equal_instrs: bool | None = None  # by default only on 3.0, since earlier simulators count them differently


class Perf(VortexCheck[PerfSpec]):
    spec_type = PerfSpec

    @property
    def golden(self) -> Path:
        return self._golden_for_tree(self.spec.baseline, ".baseline", self.spec.per)

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        metrics = counters_named(finished, self.spec.metrics)
        if finished.with_goldens:
            blessed = baseline.load(self.golden)
            finished.baselines |= blessed
            yield Checked(self.spec.kind, len(metrics))
            yield from baseline.compare(self.golden, blessed, metrics, self.spec.tolerance)

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return probes.of_counters(audited)

    def record(self, finished: FinishedCase) -> str:
        return baseline.render(counters_named(finished, self.spec.metrics), f"vortex {self.platform.tool_version}")


class Parity(VortexCheck[ParitySpec]):
    spec_type = ParitySpec
    fails_as = "perf"
    needs_two_drivers = True

    @property
    def _needs_equal_instrs(self) -> bool:
        if self.spec.equal_instrs is None:
            return self.platform.tool_version == "3.0"
        return self.spec.equal_instrs

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        for log in logs_of(finished).values():
            if log.dialect.driver and any(instruction.launch > 1 for instruction in log.instructions()):
                raise HarnessError("the check 'parity' needs a single launch, since simulators sum several differently")
        (name, cycles), (other, reference) = counters_named(finished, ("cycles",)).items()
        yield Checked(self.spec.kind, 2)
        if self._needs_equal_instrs:
            (first, count), (second, other_count) = counters_named(finished, ("instrs",)).items()
            if count != other_count:
                message = f"{first} is {count:.0f}, but {second} is {other_count:.0f}"
                yield Finding("perf", message, 'The check { kind = "lockstep" } finds the first that differs.')
        if gap := baseline.drift(cycles, reference, self.spec.tolerance):
            limit = f"the tolerance is {self.spec.tolerance:.1%}"
            yield Finding("perf", f"{name} is {cycles:.0f}, {gap} {other} of {reference:.0f}; {limit}")

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return probes.of_counters(audited)


def counters_named(finished: FinishedCase, names: Words) -> dict[str, float]:
    """The named counters of every step, under keys such as `simx.cycles`. Raises BadTrace if one is missing."""
    chosen = {}
    for step, log in logs_of(finished).items():
        metrics = metrics_of(log)
        if not metrics:
            raise BadTrace(f"{step} printed no 'PERF: instrs=' line; from Vortex 3.0 on, the app calls vx_dump_perf")
        for name in names:
            if name not in metrics:
                raise BadTrace(f"{step} has no counter '{name}'; {suggest(name, metrics)}")
            chosen[f"{step}.{name}"] = metrics[name]
    return chosen
