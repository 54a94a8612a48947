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

    def matches(self, wanted: Speedup) -> bool:
        """Whether this is a prediction that the entry of `speedups` is about."""
        return bool(
            self.virtual == wanted.virtual
            and re.search(wanted.experiment_regex, self.experiment)
            and re.search(wanted.progress_regex, self.progress)
        )


class _Measurement(NamedTuple):
    duration: int
    progress: int


def predictions(experiments: Iterable[Record], least: int) -> Iterator[Prediction]:
    """Yields a prediction for each place, progress point and virtual speedup that has `least` experiments or more.

    The predicted speedup compares their time per unit of progress with that of the experiments at 0%.
    """
    groups: defaultdict[tuple[str, str], dict[float, list[_Measurement]]] = defaultdict(dict)
    for experiment in experiments:
        fields = experiment.fields or {}
        for point, progress in fields["progress"].items():
            if progress > 0 and fields["duration"] > 0:
                by_speedup = groups[experiment.name, point]
                by_speedup.setdefault(experiment.value or 0, []).append(_Measurement(fields["duration"], progress))
    for (name, point), by_speedup in sorted(groups.items()):
        if 0 not in by_speedup:
            continue
        baseline = _time_per_progress(by_speedup[0])
        baseline_deviation = _deviation(by_speedup[0], baseline)
        for virtual, measurements in sorted(by_speedup.items()):
            if len(measurements) >= least:
                speedup = 100 * (1 - _time_per_progress(measurements) / baseline)
                yield Prediction(name, point, virtual, speedup, _deviation(measurements, baseline), baseline_deviation)


def unmet(check: CausalSpec, experiments: Iterable[Record]) -> Iterator[str]:
    """Yields a message for each entry of `speedups` that has no prediction, and for each prediction that is off."""
    measured = list(predictions(experiments, check.min_experiments))
    for wanted in check.speedups:
        matching = [prediction for prediction in measured if prediction.matches(wanted)]
        if not matching:
            yield (
                f"'{wanted.experiment_regex}' has no prediction at {wanted.virtual:g}%, which takes a progress point, "
                f"{check.min_experiments} experiments there and one at 0%; run for longer"
            )
        for prediction in matching:
            tolerance = wanted.tolerance + check.deviations * max(prediction.deviation, prediction.baseline_deviation)
            if abs(prediction.speedup - wanted.expected) > tolerance:
                yield f"{prediction}, expected {wanted.expected:g}% within {tolerance:.3g}"


def _time_per_progress(measurements: list[_Measurement]) -> float:
    return sum(one.duration for one in measurements) / sum(one.progress for one in measurements)


def _deviation(measurements: list[_Measurement], baseline: float) -> float:
    """The standard deviation of the speedups of single experiments, in percent."""
    return statistics.pstdev(100 * (1 - one.duration / one.progress / baseline) for one in measurements)
