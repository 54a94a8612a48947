"""Tells a real change between two samples from noise."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from harness.core.ranks import least_p_value, normal_p_value, rank_p_value, rank_score

FALSE_ALARMS = 0.01  # the chance that a diff of two equal things reports anything
LEAST_CHANGE = 0.03  # two runs on one GPU differ by about this much, however many launches they have

_TESTS = 2  # of the medians, and of the means
_LEAST_FOR_MEANS = 100


class Evidence(NamedTuple):
    change: float  # as a fraction of the value before
    p_value: float


def evidence_of_change(before: Sequence[float], after: Sequence[float]) -> list[Evidence]:
    """For the medians, and in large samples also for the means, which show a change in a few of the values."""
    found = []
    change = relative_change(statistics.median(before), statistics.median(after))
    if change * rank_score(before, after) >= 0:  # the median of two modes can jump against all other values
        found.append(Evidence(change, min(1, _TESTS * rank_p_value(before, after))))
    if min(len(before), len(after)) >= _LEAST_FOR_MEANS:
        old, new = statistics.fmean(before), statistics.fmean(after)
        if error := math.hypot(_error_of_mean(before, old), _error_of_mean(after, new)):
            found.append(Evidence(relative_change(old, new), min(1, _TESTS * normal_p_value((new - old) / error))))
    return found


def real_change(before: Sequence[float], after: Sequence[float], threshold: float, least: float) -> float | None:
    """The change as a fraction, if it is at least `least`, and noise explains it with a chance within `threshold`."""
    for change, p_value in evidence_of_change(before, after):
        if p_value <= threshold and abs(change) >= least:
            return change
    return None


def best_p_value(size: int, other_size: int) -> float:
    """The strongest evidence that samples of these sizes could give."""
    return _TESTS * least_p_value(size, other_size) if size and other_size else 1


def threshold_for(best_p_values: Sequence[float]) -> float:
    """The p-value that each of several tests must reach, so that together they keep to FALSE_ALARMS.

    This is Bonferroni's correction as Tarone refined it: a test that could never reach the threshold does not count.
    """
    ordered = sorted(best_p_values)
    tests = 1
    while tests < len(ordered) and ordered[tests] <= FALSE_ALARMS / tests:
        tests += 1
    return FALSE_ALARMS / tests


def relative_change(before: float, after: float) -> float:
    if before == 0:
        return math.copysign(math.inf, after) if after else 0
    return (after - before) / abs(before)


def _error_of_mean(values: Sequence[float], mean: float) -> float:
    return math.dist(values, [mean] * len(values)) / math.sqrt(len(values) * (len(values) - 1))
