"""The geometry of a trace's timeline. A position across is a percentage of the width, and one down is in pixels."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.core.figures import Span, Timeline
from harness.report.html.rows import rows_of

_ROW_HEIGHT = 20
_MARGIN = 1  # on each side, so that a mark at the very edge is whole
_THINNEST = 0.00001  # a bar with no width would not even get its outline
_NEIGHBOURS_IN_VIEW = 12


class Bar(NamedTuple):
    left: float
    width: float
    top: int
    span: Span
    is_on_thread: bool


class Mark(NamedTuple):
    """The gap or the record at which the trace first differs from its golden."""

    left: float
    width: float
    top: int
    label: str
    label_top: int
    is_gap: bool

    @property
    def middle(self) -> float:
        return round(self.left + self.width / 2, 5)


class Drawing(NamedTuple):
    lane_tops: dict[str, int]
    bars: list[Bar]
    joins: list[tuple[Bar, Bar]]  # a call, and a kernel or copy that it started
    mark: Mark | None
    height: int
    nanoseconds: float  # that its whole width stands for
    zoom: float  # at which the mark and its neighbours fill the view


def draw(timeline: Timeline) -> Drawing:
    """Each lane has a row for its name and rows of bars. The lane with the mark has one more, for its label."""
    gap, lanes = timeline.gap, dict(timeline.lanes)
    if gap:
        lanes.setdefault(gap.lane, ())  # a whole thread or queue may be missing
    length = max((span.end for spans in lanes.values() for span in spans), default=0)
    scale = (100 - 2 * _MARGIN) / max(length, 1)

    def across(start: int, end: int) -> tuple[float, float]:
        return round(_MARGIN + start * scale, 5), max(_THINNEST, round((end - start) * scale, 5))

    lane_tops, bars, mark, top = {}, [], None, 0
    for label, spans in lanes.items():
        lane_tops[label] = top
        top += _ROW_HEIGHT
        rows = rows_of([(span.start, span.end) for span in spans])
        own = [
            Bar(*across(span.start, span.end), top + row * _ROW_HEIGHT, span, label.startswith("thread"))
            for span, row in zip(spans, rows, strict=True)
        ]
        bars += own
        bottom = top + (max(rows, default=0) + 1) * _ROW_HEIGHT
        if gap and gap.lane == label:
            # Within a callback, the gap is on the row of the calls beside it.
            beside = [bar.top for bar in own if bar.span.start == gap.end or bar.span.end == gap.start]
            row_top = max(beside, default=top)
            mark = Mark(*across(gap.start, gap.end), row_top, f"missing: {gap.name}", bottom, is_gap=True)
            bottom += _ROW_HEIGHT
        elif marked := next((bar for bar in own if bar.span.is_marked), None):
            name = f"first difference: {marked.span.name}"
            mark = Mark(marked.left, marked.width, marked.top, name, bottom, is_gap=False)
            bottom += _ROW_HEIGHT
        top = bottom
    return Drawing(lane_tops, bars, _joins(bars), mark, top, 100 / scale, _zoom_on(mark, bars))


def _joins(bars: Sequence[Bar]) -> list[tuple[Bar, Bar]]:
    calls = {bar.span.link: bar for bar in bars if bar.span.link and bar.is_on_thread}
    return [(calls[bar.span.link], bar) for bar in bars if bar.span.link in calls and not bar.is_on_thread]


def _zoom_on(mark: Mark | None, bars: Sequence[Bar]) -> float:
    if not mark or len(bars) <= _NEIGHBOURS_IN_VIEW:
        return 1
    distances = sorted(max(bar.left - mark.middle, mark.middle - bar.left - bar.width, 0) for bar in bars)
    half_of_view = 1.2 * max(distances[_NEIGHBOURS_IN_VIEW], mark.width)
    return round(max(1, 50 / half_of_view), 2)
