"""The geometry of the page's pictures, and its diffs. Positions are percentages of a picture's width."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.core.figures import Span, Timeline
from harness.core.model import Result, Verdict

_MOST_BARS = 1000
_MOST_ROWS = 32
_THINNEST_BAR = 0.25
# These go into SVG attributes, so that they work without a style sheet. Each is distinct on white and on black.
COLOURS = {
    Verdict.PASSED: "#2f9e6b",
    Verdict.FAILED: "#e5484d",
    Verdict.ERROR: "#c2369e",
    Verdict.FLAKY: "#c98a0c",
    Verdict.XFAILED: "#c98a0c",
    Verdict.SKIPPED: "#868e9a",
}


class Bar(NamedTuple):
    left: float
    width: float
    row: int
    key: int  # the index of the result or span that it shows


class Chart(NamedTuple):
    bars: list[Bar]
    rows: int
    length: float  # the time that its whole width stands for


class DiffRow(NamedTuple):
    golden: str | None
    actual: str | None


class Diff(NamedTuple):
    titles: tuple[str, str]
    rows: list[DiffRow]
    rest: str  # the text that follows the diff


class _Interval(NamedTuple):
    start: float
    end: float
    key: int


def chart_of_run(results: Sequence[Result]) -> Chart:
    """A chart of when each case ran. If there are too many, it shows the red ones and then the longest."""
    started = {number: result for number, result in enumerate(results) if result.started}
    run_start = min((result.started for result in started.values()), default=0)
    length = max((result.started + result.wall_seconds - run_start for result in started.values()), default=0)

    def importance(number: int) -> tuple[bool, float]:
        return started[number].verdict.is_red, started[number].wall_seconds

    intervals = []
    for number in heapq.nlargest(_MOST_BARS, started, key=importance):
        start = started[number].started - run_start
        intervals.append(_Interval(start, start + started[number].wall_seconds, number))
    return _chart(intervals, length)


def charts_of_trace(timeline: Timeline) -> Iterator[tuple[str, Sequence[Span], Chart]]:
    """Yields the label, the spans and the chart of each thread. A nested call is on a row below its caller."""
    length = max(span.end for spans in timeline.lanes.values() for span in spans)
    for label, spans in timeline.lanes.items():
        intervals = [_Interval(span.start, span.end, key) for key, span in enumerate(spans)]
        yield label, spans, _chart(intervals, length)


def _chart(intervals: Sequence[_Interval], length: float) -> Chart:
    """Makes a bar of each interval, on the first row that is free when it starts."""
    scale = (100 - _THINNEST_BAR) / (length or 1)
    row_ends: list[float] = []
    bars = []
    for start, end, key in sorted(intervals, key=lambda interval: (interval.start, -interval.end)):
        row = _first_free_row(row_ends, start)
        if row < len(row_ends):
            row_ends[row] = end
        else:
            row_ends.append(end)
        width = max(_THINNEST_BAR, (end - start) * scale)
        bars.append(Bar(round(start * scale, 2), round(width, 2), row, key))
    return Chart(bars, len(row_ends), length)


def _first_free_row(row_ends: Sequence[float], start: float) -> int:
    """The first row whose last bar ends by `start`, or else a new row. At the limit of rows, bars share the last."""
    for row, end in enumerate(row_ends):
        if end <= start:
            return row
    return min(len(row_ends), _MOST_ROWS - 1)


def metric_bar_widths(value: float, baseline: float) -> tuple[float, float]:
    """The widths for a value and for its baseline. The larger one is 100."""
    scale = 100 / (max(abs(value), abs(baseline)) or 1)
    return round(abs(value) * scale, 1), round(abs(baseline) * scale, 1)


def side_by_side(detail: str) -> Diff | None:
    """Turns the diff at the start of a finding's detail into two columns. Returns None if it starts with none."""
    lines = detail.split("\n")
    if len(lines) < 3 or not (lines[0].startswith("--- ") and lines[1].startswith("+++ ")):
        return None
    titles = lines[0].removeprefix("--- "), lines[1].removeprefix("+++ ")
    body = list(itertools.takewhile(lambda line: line.startswith(("- ", "+ ", "  ")), lines[2:]))
    rest = lines[2 + len(body) :]

    rows = []
    for is_unchanged, group in itertools.groupby(body, key=lambda line: line.startswith(" ")):
        block = list(group)
        if is_unchanged:
            rows += [DiffRow(line[2:], line[2:]) for line in block]
        else:
            removed = [line[2:] for line in block if line.startswith("-")]
            added = [line[2:] for line in block if line.startswith("+")]
            rows += [DiffRow(golden, actual) for golden, actual in itertools.zip_longest(removed, added)]
    return Diff(titles, rows, "\n".join(rest))


def duration(seconds: float) -> str:
    """A time in the unit that suits it, such as `2.5 s` or `40.0 µs`."""
    if seconds >= 1:
        return f"{seconds:.1f} s"
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.1f} ms"
    return f"{seconds * 1e6:.1f} µs"
