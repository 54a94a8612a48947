"""Compares two samples by their ranks (Mann and Whitney), which outliers cannot sway."""

import bisect
import functools
import math
from collections.abc import Sequence

_MOST_PAIRS_COUNTED_EXACTLY = 900


def rank_score(before: Sequence[float], after: Sequence[float]) -> float:
    """By how many standard deviations `after` ranks above `before`. It is negative if `after` ranks below."""
    pairs = len(before) * len(after)
    deviation = math.sqrt(pairs * (len(before) + len(after) + 1) / 12)
    return (_rising_pairs(before, after) - pairs / 2) / deviation


def rank_p_value(before: Sequence[float], after: Sequence[float]) -> float:
    """The chance that two samples of one distribution rank at least this far apart."""
    pairs = len(before) * len(after)
    if pairs > _MOST_PAIRS_COUNTED_EXACTLY:
        return normal_p_value(rank_score(before, after))
    rising = _rising_pairs(before, after)
    orders = _orders_by_rising_pairs(len(before), len(after))
    as_extreme = sum(orders[: math.ceil(min(rising, pairs - rising)) + 1])
    return min(1, 2 * as_extreme / sum(orders))


def least_p_value(size: int, other_size: int) -> float:
    """The least that `rank_p_value` can be for samples of these sizes, which is when they do not overlap."""
    return rank_p_value([0] * size, [1] * other_size)


def normal_p_value(score: float) -> float:
    """The chance that a normal value is at least this many standard deviations from its mean."""
    return math.erfc(abs(score) / math.sqrt(2))


def _rising_pairs(before: Sequence[float], after: Sequence[float]) -> float:
    """In how many pairs of a value from each sample the one from `after` is larger. A tie counts as a half."""
    ordered = sorted(before)
    return sum(bisect.bisect_left(ordered, value) + bisect.bisect_right(ordered, value) for value in after) / 2


@functools.cache
def _orders_by_rising_pairs(size: int, other_size: int) -> list[int]:
    """For each number of rising pairs, in how many ways two samples of these sizes can be interleaved to give it.

    These are the coefficients of a Gaussian binomial, which is a product of (1 - q^(larger + i)) / (1 - q^i).
    """
    smaller, larger = sorted((size, other_size))
    counts = [1] + [0] * (smaller * larger)
    for i in range(1, smaller + 1):
        for power in reversed(range(larger + i, len(counts))):
            counts[power] -= counts[power - larger - i]
        for power in range(i, len(counts)):
            counts[power] += counts[power - i]
    return counts
