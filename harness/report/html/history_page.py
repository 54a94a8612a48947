"""The page of `history`, with a plot of each series. Positions in a plot are from 0 to 1000 across and 100 down."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from harness.history.series import Series
from harness.history.stored import CaseKey
from harness.history.summary import Change, Summary
from harness.report.html.templates import new_environment

# These keep the page to a few megabytes.
_MOST_LARGE_PLOTS = 200
_MOST_SMALL_PLOTS = 3000
_POINTS_OF_LARGE_PLOT = 500
_POINTS_OF_SMALL_PLOT = 100


class Level(NamedTuple):
    left: int
    right: int
    y: int


class Plot(NamedTuple):
    key: CaseKey
    metric: str
    points: str
    lowest: float
    highest: float
    last: float
    runs: int
    first_run: str
    last_run: str
    is_judged: bool
    levels: list[Level]
    changes: Sequence[Change]
    upgrades: list[tuple[int, str]]  # where the version of ROCm or the tool changed, and how


class HistoryPage:
    """Collects plots, which are much smaller than their series."""

    def __init__(self) -> None:
        self._changed: list[Plot] = []
        self._steady: list[Plot] = []
        self._left_out = 0

    def add_plot(self, key: CaseKey, series: Series, changes: Sequence[Change]) -> None:
        if changes and len(self._changed) < _MOST_LARGE_PLOTS:
            self._changed.append(_plot(key, series, changes, _POINTS_OF_LARGE_PLOT))
        elif not changes and len(self._steady) < _MOST_SMALL_PLOTS:
            self._steady.append(_plot(key, series, changes, _POINTS_OF_SMALL_PLOT))
        else:
            self._left_out += 1

    def render(self, summary: Summary) -> bytes:
        values = {"summary": summary, "changed": self._changed, "steady": self._steady, "left_out": self._left_out}
        return new_environment().get_template("history.html").render(values).encode()


def _plot(key: CaseKey, series: Series, changes: Sequence[Change], most_points: int) -> Plot:
    values = series.values
    lowest, highest = min(values), max(values)

    def x(position: float) -> int:
        return round(1000 * (position + 0.5) / len(values))

    def y(value: float) -> int:
        if lowest == highest:
            return 50
        return round(95 - 90 * ((value / 2 - lowest / 2) / (highest / 2 - lowest / 2)))  # halves cannot overflow

    levels = []
    upgrades = []
    if series.shifts:
        starts = [0, *(shift.position for shift in series.shifts), len(values)]
        heights = [series.shifts[0].before, *(shift.after for shift in series.shifts)]
        for (start, end), height in zip(itertools.pairwise(starts), heights, strict=True):
            levels.append(Level(x(start - 0.5), x(end - 0.5), y(height)))
        for position, (earlier, later) in enumerate(itertools.pairwise(series.results)):
            if earlier.versions != later.versions:
                upgrades.append((x(position + 0.5), " and ".join(earlier.versions.changes_to(later.versions))))
    return Plot(
        key,
        series.metric,
        " ".join(f"{x(position)},{y(value)}" for position, value in _outline(values, most_points)),
        lowest,
        highest,
        last=values[-1],
        runs=len(values),
        first_run=series.results[0].run.name,
        last_run=series.results[-1].run.name,
        is_judged=series.is_judged,
        levels=levels,
        changes=changes,
        upgrades=upgrades,
    )


def _outline(values: Sequence[float], most_points: int) -> list[tuple[int, float]]:
    """The values with their positions. Of a long series, the lowest and the highest of each stretch."""
    if len(values) == 1:
        return [(0, values[0])] * 2  # a line of no length shows as a dot
    if len(values) <= most_points:
        return list(enumerate(values))
    size = math.ceil(2 * len(values) / most_points)
    points = []
    for start in range(0, len(values), size):
        stretch = values[start : start + size]
        points += sorted((start + stretch.index(value), value) for value in (min(stretch), max(stretch)))
    return points
