"""The page of `diff`: for each row, bars of its totals and the distributions of its times."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from harness.diff import words
from harness.diff.difference import Difference, Row
from harness.report.html.templates import new_environment

_LARGEST_ROWS = 60  # of each section
_MOST_ROWS = 300
_BINS = 40
_HEIGHT = 15
_TAIL = 200  # one time in this many at each end goes into the outermost bin, so that outliers do not set the scale


class Distributions(NamedTuple):
    shortest: int
    longest: int
    before: list[tuple[int, float]]  # the number and the height of each bin that has any times
    after: list[tuple[int, float]]


def render(difference: Difference) -> bytes:
    sections = [
        (section, rows, words.worth_showing(rows, _LARGEST_ROWS, _MOST_ROWS))
        for section, rows in difference.sections().items()
    ]
    template = new_environment().get_template("diff.html")
    return template.render(difference=difference, sections=sections, words=words, distributions=_distributions).encode()


def _distributions(row: Row) -> Distributions | None:
    """Both sides' times in the same bins, whose edges grow by a constant factor."""
    sides = [side.durations for side in (row.before, row.after) if side.durations]
    if not sides:
        return None
    shortest = min(times[len(times) // _TAIL] for times in sides)
    longest = max(times[-1 - len(times) // _TAIL] for times in sides)
    before, after = (_histogram(side.durations, shortest, longest) for side in (row.before, row.after))
    return Distributions(shortest, longest, before, after)


def _histogram(times: Sequence[int], shortest: int, longest: int) -> list[tuple[int, float]]:
    start, end = math.log1p(shortest), math.log1p(longest)
    counts = [0] * _BINS
    for time in times:
        position = (math.log1p(time) - start) / (end - start) if end > start else 0.5
        counts[min(max(int(position * _BINS), 0), _BINS - 1)] += 1
    return [(number, max(1, round(_HEIGHT * count / max(counts), 1))) for number, count in enumerate(counts) if count]
