"""The geometry of the page's pictures, and its diffs. Positions are percentages of a picture's width."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.core.figures import Span, Timeline
from harness.core.model import Result, Verdict

_MOST_BARS = 1000
_MOST_ROWS = 32
_THINNEST = 0.25
# As attributes, so that they hold without a style sheet. Each is distinct on white and on black.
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
    key: int  # of what it stands for


class Chart(NamedTuple):
    bars: list[Bar]
    rows: int
    length: float


class DiffRow(NamedTuple):
    golden: str | None
    actual: str | None


class Diff(NamedTuple):
    titles: tuple[str, str]
    rows: list[DiffRow]
    rest: str


def of_step(results: Sequence[Result]) -> Chart:
    """Cases that ran at once are on different rows. Of very many, it has the red ones and then the longest."""
    ran = [(number, result) for number, result in enumerate(results) if result.started]
    zero = min((result.started for _, result in ran), default=0)
    length = max((result.started + result.wall_seconds - zero for _, result in ran), default=0)
    shown = heapq.nlargest(_MOST_BARS, ran, key=lambda one: (one[1].verdict.is_red, one[1].wall_seconds))
    return _chart([(one.started - zero, one.started - zero + one.wall_seconds, key) for key, one in shown], length)


def of_trace(timeline: Timeline) -> Iterator[tuple[str, Sequence[Span], Chart]]:
    """Calls within calls are on rows below them."""
    length = max(span.end for spans in timeline.threads.values() for span in spans)
    for label, spans in timeline.threads.items():
        yield label, spans, _chart([(span.start, span.end, key) for key, span in enumerate(spans)], length)


def _chart(spans: Sequence[tuple[float, float, int]], length: float) -> Chart:
    ends: list[float] = []
    bars, scale = [], (100 - _THINNEST) / (length or 1)
    for start, end, key in sorted(spans, key=lambda span: (span[0], -span[1])):
        row = next((row for row, busy in enumerate(ends) if busy <= start), min(len(ends), _MOST_ROWS - 1))
        ends[row : row + 1] = [end]
        bars.append(Bar(round(start * scale, 2), round(max(_THINNEST, (end - start) * scale), 2), row, key))
    return Chart(bars, len(ends), length)


def of_metric(value: float, baseline: float) -> tuple[float, float]:
    """How long the bars of a value and its baseline are."""
    scale = 100 / (max(abs(value), abs(baseline)) or 1)
    return round(abs(value) * scale, 1), round(abs(baseline) * scale, 1)


def side_by_side(detail: str) -> Diff | None:
    """Of a finding whose detail starts with a unified diff."""
    lines = detail.split("\n")
    if len(lines) < 3 or not (lines[0].startswith("--- ") and lines[1].startswith("+++ ")):
        return None
    body = list(itertools.takewhile(lambda line: line[:2] in ("- ", "+ ", "  "), lines[2:]))
    rows: list[DiffRow] = []
    for is_same, group in itertools.groupby(body, key=lambda line: line[0] == " "):
        run = list(group)
        sides = ([line[2:] for line in run if is_same or line[0] == mark] for mark in "-+")
        rows += itertools.starmap(DiffRow, itertools.zip_longest(*sides))
    return Diff((lines[0][4:], lines[1][4:]), rows, "\n".join(lines[2 + len(body) :]))


def duration(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in (("s", 1), ("ms", 1e-3)) if seconds >= size), ("µs", 1e-6))
    return f"{seconds / size:.1f} {unit}"
