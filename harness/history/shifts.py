"""Finds where a series of numbers moves to a new level and stays there.

Outliers are evened out, and the series is cut wherever its mean moves by much more than its noise. A cut is then kept
only if the original values on its two sides bear it out.
"""

import functools
import itertools
import math
import operator
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.core.ranks import rank_score

_LEAST_RUNS = 3  # at one level; fewer are outliers
_WINDOW = 60  # the runs on each side of a cut that give its levels, and the stretch in which a short level is sought
# These are in standard deviations of the noise.
_OUTLIER = 4.5
_LEAST_CUT_SCORE = 5
_LEAST_RANK_SCORE = 3.7
_OBVIOUS_SHIFT = 8
_MEDIAN_MOVE = 0.954  # from one normal value to the next


class Shift(NamedTuple):
    position: int  # of the first value at the new level
    before: float  # the medians of the two levels
    after: float


def find_shifts(values: Sequence[float]) -> list[Shift]:
    """The lasting changes of level, in order."""
    if len(values) < 2 * _LEAST_RUNS or min(values) == max(values):
        return []
    # The noise of a time grows with the time, so that of its logarithm is the same at every level.
    scaled = list(map(math.log, values)) if min(values) > 0 else _within_one(values)
    edges = _Series(scaled).edges_of_levels()
    shifts = []
    for start, cut, end in _triples(edges):
        before, after = _sides(values, start, cut, end)
        shifts.append(Shift(cut, statistics.median(before), statistics.median(after)))
    return shifts


def is_exact(values: Sequence[float]) -> bool:
    """Whether most values equal the one before, as counts do and times do not."""
    return len(values) < 2 or statistics.median(_moves(values)) == 0


class _Series:
    def __init__(self, values: Sequence[float]) -> None:
        self._values = values
        moves = _moves(values)
        # Even an exact series has the rounding of its sums.
        self._noise = max(statistics.median(moves) / _MEDIAN_MOVE, 1e-9)

        cleaned = list(values)
        farthest_outlier = 0.0
        for index, median in _outliers(values, moves, _OUTLIER * self._noise):
            cleaned[index] = median
            if 2 <= index < len(values) - 2:  # one at an end may be part of a level that is cut off
                farthest_outlier = max(farthest_outlier, abs(values[index] - median))
        # A shift that is well beyond every outlier needs no long stay to be believed.
        self._obvious = max(_OBVIOUS_SHIFT * self._noise, 1.5 * farthest_outlier)
        self._sums = [0, *itertools.accumulate(cleaned)]

    def edges_of_levels(self) -> list[int]:
        """The index at which each level starts, and then the length of the series."""
        edges = self._possible_edges()
        evidence = functools.cache(self._evidence)
        while len(edges) > 2:
            weakest = min(_triples(edges), key=lambda triple: evidence(*triple))
            if evidence(*weakest) >= _LEAST_RANK_SCORE:
                break
            edges.remove(weakest[1])
        # A cut that was made while other shifts were still in its stretch may be a little off.
        for at in range(1, len(edges) - 1):
            _, edges[at] = self._best_cut(edges[at - 1], edges[at + 1])
        return edges

    def _possible_edges(self) -> list[int]:
        edges = [0, len(self._values)]
        stretches = [(0, len(self._values))]
        while stretches:
            start, end = stretches.pop()
            if end - start >= 2 * _LEAST_RUNS and (cut := self._clear_cut(start, end)):
                edges.append(cut)
                stretches += [(start, cut), (cut, end)]
        return sorted(edges)

    def _clear_cut(self, start: int, end: int) -> int | None:
        """Where the mean of a stretch moves by more than noise explains, if it does anywhere."""
        # A short level hardly moves the means of a long stretch, so its windows are tried too.
        windows = [(first, min(first + _WINDOW, end)) for first in range(start, end - _WINDOW // 2, _WINDOW // 2)]
        for first, last in [(start, end), *windows]:
            score, cut = self._best_cut(first, last)
            if score >= _LEAST_CUT_SCORE:
                return cut
        return None

    def _best_cut(self, start: int, end: int) -> tuple[float, int]:
        """The score and the index of the cut with which two means fit the stretch best."""
        size = end - start
        base = self._sums[start]
        mean = (self._sums[end] - base) / size
        sums = self._sums[start + _LEAST_RUNS : end - _LEAST_RUNS + 1]
        steady_sums = itertools.count(base + _LEAST_RUNS * mean, mean)  # as they would be without a shift
        distances = map(abs, map(operator.sub, sums, steady_sums))
        scores = list(map(operator.truediv, distances, _deviations_of_sums(size)))
        best = max(scores)
        return best / self._noise, start + _LEAST_RUNS + scores.index(best)

    def _evidence(self, start: int, cut: int, end: int) -> float:
        """How strongly the values on the two sides of a cut differ, as a rank score."""
        before, after = _sides(self._values, start, cut, end)
        size = abs(statistics.median(after) - statistics.median(before))
        if size > self._obvious:
            return math.inf
        if size < self._noise:
            return 0
        return abs(rank_score(before, after))


@functools.lru_cache(maxsize=256)
def _deviations_of_sums(size: int) -> list[float]:
    """For each possible cut of a steady stretch with a noise of 1, the standard deviation of the sum before it."""
    return [math.sqrt(count * (size - count) / size) for count in range(_LEAST_RUNS, size - _LEAST_RUNS + 1)]


def _moves(values: Sequence[float]) -> list[float]:
    """The distance from each value to the next. Neither outliers nor shifts inflate the median of these."""
    return list(map(abs, map(operator.sub, values[1:], values)))


def _outliers(values: Sequence[float], moves: Sequence[float], limit: float) -> Iterator[tuple[int, float]]:
    """The index of each value that is further than `limit` from the median of the five around it, and that median."""
    jumps = [index for index, move in enumerate(moves) if move > limit]
    # A value that is near both its neighbours is near that median too.
    for index in {0, *jumps, *(jump + 1 for jump in jumps), len(values) - 1}:
        first = min(max(index - 2, 0), len(values) - 5)
        median = sorted(values[first : first + 5])[2]
        if abs(values[index] - median) > limit:
            yield index, median


def _within_one(values: Sequence[float]) -> list[float]:
    largest = max(map(abs, values))
    return [value / largest for value in values]


def _triples(edges: Sequence[int]) -> list[tuple[int, int, int]]:
    """Each cut, between the start of the level before it and the end of the level after it."""
    return list(zip(edges, edges[1:], edges[2:], strict=False))


def _sides(values: Sequence[float], start: int, cut: int, end: int) -> tuple[Sequence[float], Sequence[float]]:
    return values[max(start, cut - _WINDOW) : cut], values[cut : min(end, cut + _WINDOW)]
