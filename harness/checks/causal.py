"""The check `causal`: what a program would gain if one part of it were faster."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

from msgspec import Meta

from harness.checks.check import FileSpec, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe, of_named_numbers
from harness.core.keys import Table
from harness.core.model import Checked, Finding
from harness.traces.record import Kind, Record


class Speedup(Table, frozen=True):
    experiment_regex: str
    virtual: float
    expected: float
    tolerance: Annotated[float, Meta(ge=0)]
    progress_regex: str = ""


class CausalSpec(FileSpec, frozen=True, tag="causal"):
    speedups: Annotated[tuple[Speedup, ...], Meta(min_length=1)]
    min_experiments: Annotated[int, Meta(ge=1)] = 2
    deviations: Annotated[float, Meta(ge=0)] = 0


class Causal(TraceCheck[CausalSpec]):
    spec_type = CausalSpec

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        records = finished.last_step.records(self.spec.file)
        experiments = [record for _, record in records if record.kind is Kind.EXPERIMENT]
        return self._verdict(len(experiments), unmet(self.spec, experiments))

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return of_named_numbers()


class Prediction(NamedTuple):
    experiment: str
    progress: str
    virtual: float
    speedup: float  # these three in percent
    deviation: float
    baseline_deviation: float

    def __str__(self) -> str:
        gain = f"{self.speedup:.1f}% (deviation {self.deviation:.1f})"
        return f"{self.experiment} {self.virtual:g}% faster speeds {self.progress} up by {gain}"

    def answers(self, wanted: Speedup) -> bool:
        is_named = re.search(wanted.experiment_regex, self.experiment) and re.search(
            wanted.progress_regex, self.progress
        )
        return bool(is_named) and self.virtual == wanted.virtual


def predictions(experiments: Iterable[Record], least: int) -> Iterator[Prediction]:
    """A speedup compares the time per unit of progress with that of the experiments at 0%."""
    groups: defaultdict[tuple[str, str], defaultdict[float, list[tuple[int, int]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for experiment in experiments:
        fields = experiment.fields or {}
        for point, delta in fields["progress"].items():
            if delta > 0 and fields["duration"] > 0:
                groups[experiment.name, point][experiment.value or 0].append((fields["duration"], delta))
    for (name, point), by_speedup in sorted(groups.items()):
        if 0 in by_speedup:
            baseline = _period(by_speedup[0])
            for virtual, runs in sorted(by_speedup.items()):
                if len(runs) >= least:
                    speedup = 100 * (1 - _period(runs) / baseline)
                    yield Prediction(
                        name, point, virtual, speedup, _deviation(runs, baseline), _deviation(by_speedup[0], baseline)
                    )


def unmet(check: CausalSpec, experiments: Iterable[Record]) -> Iterator[str]:
    """Each wanted speedup must have a prediction, and every prediction that it names must hold."""
    measured = list(predictions(experiments, check.min_experiments))
    for wanted in check.speedups:
        if not (answers := [prediction for prediction in measured if prediction.answers(wanted)]):
            yield (
                f"'{wanted.experiment_regex}' has no prediction at {wanted.virtual:g}%, which takes a progress point, "
                f"{check.min_experiments} experiments there and one at 0%; run for longer"
            )
        for answer in answers:
            tolerance = wanted.tolerance + check.deviations * max(answer.deviation, answer.baseline_deviation)
            if abs(answer.speedup - wanted.expected) > tolerance:
                yield f"{answer}, expected {wanted.expected:g}% within {tolerance:.3g}"


def _period(runs: list[tuple[int, int]]) -> float:
    return sum(duration for duration, _ in runs) / sum(delta for _, delta in runs)


def _deviation(runs: list[tuple[int, int]], baseline: float) -> float:
    return statistics.pstdev(100 * (1 - duration / delta / baseline) for duration, delta in runs)
