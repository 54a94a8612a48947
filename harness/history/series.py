"""The numbers of a case over time, and the changes in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.core.model import GPU_SIM, REPLAY
from harness.history.shifts import Shift, find_shifts, is_exact
from harness.history.stored import CaseKey, StoredResult

DURATION = "wall_seconds"
_LEAST_SECONDS = 0.01  # starting a process varies by this much with the machine's load


class Series(NamedTuple):
    """The duration or one metric of a case."""

    metric: str
    values: list[float]
    results: list[StoredResult]  # that each value is from
    shifts: list[Shift]
    is_judged: bool

    def version_changes(self, shift: Shift) -> list[str]:
        """How the versions of ROCm and the tool changed within one run of a shift, which may be that far off."""
        return self.results[shift.position - 2].versions.changes_to(self.results[shift.position + 1].versions)


def series_of(key: CaseKey, results: Sequence[StoredResult]) -> Iterator[Series]:
    """The case's duration and each of its metrics. A red run has no duration, since it crashed or hung at some time."""
    having: defaultdict[str, list[StoredResult]] = defaultdict(list)
    for result in results:
        for metric in result.metrics:
            having[metric].append(result)

    if timed := [result for result in results if result.has_passed and not result.is_red]:
        seconds = [result.seconds for result in timed]
        is_judged = key.device not in (GPU_SIM, REPLAY)
        shifts = find_shifts(seconds) if is_judged else []
        shifts = [shift for shift in shifts if abs(shift.after - shift.before) >= _LEAST_SECONDS]
        yield Series(DURATION, seconds, timed, shifts, is_judged)

    for metric, measured in sorted(having.items()):
        values = [result.metrics[metric] for result in measured]
        # An app may print a time as a metric.
        is_judged = key.device != GPU_SIM or is_exact(values)
        yield Series(metric, values, measured, find_shifts(values) if is_judged else [], is_judged)
