"""The chart of what each job slot did. A position is a percentage of the chart's width."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.core.model import Report, Result, SlotUse
from harness.core.text import first_of
from harness.report.html.rows import rows_of

_MOST_BARS = 1500
_THINNEST = 0.3
_BUILD = "build"
# A bar for several things has the colour of the first of their kinds here. These go into attributes, which work
# without a style sheet. Black text can be read on each.
_COLOURS = {
    "failed": "#f7797d",
    "error": "#e68ad0",
    "flaky": "#e8bb56",
    "xfailed": "#e8bb56",
    "skipped": "#b4bbc5",
    "passed": "#74cf9f",
    _BUILD: "#9dbcf5",
}


class Work(NamedTuple):
    """A build, or an attempt at a case."""

    run: str  # its label and shard
    slot: SlotUse  # the number is 0 in results that are older than that field
    name: str
    kind: str  # a verdict, or `build`
    result: Result | None = None


class Bar(NamedTuple):
    left: float
    width: float
    seconds: float
    name: str
    work: Work  # the worst of those that it stands for

    @property
    def colour(self) -> str:
        return _COLOURS[self.work.kind]


class Chart(NamedTuple):
    rows: list[tuple[str, list[Bar]]]
    seconds: float


def chart_of(report: Report) -> Chart:
    """A row for each job slot of each run. Every run starts at the left edge, and all have the same scale."""
    by_run = defaultdict(list)
    for work in sorted(_all_work(report), key=lambda work: work.slot.start):
        by_run[work.run].append(work)
    seconds = max((max(work.slot.end for work in own) - own[0].slot.start for own in by_run.values()), default=0)

    rows = []
    for run, own in sorted(by_run.items()):
        for slot, of_slot in _by_slot(own):
            rows.append((", ".join(filter(None, [run, slot])), of_slot, own[0].slot.start))
    thinnest = max(_THINNEST, 100 * len(rows) / _MOST_BARS)
    scale = 100 / (seconds or 1)
    bars = [(name, list(_bars(of_slot, zero, scale, thinnest))) for name, of_slot, zero in rows]
    return Chart(bars, seconds)


def _all_work(report: Report) -> Iterator[Work]:
    for build in report.builds:
        yield Work(_run(build.label, build.shard), build.slot, build.name, _BUILD)
    for result in report.results:
        for attempt in (*result.earlier_attempts, result):
            slot = attempt.slot or SlotUse(0, attempt.started, attempt.started + attempt.wall_seconds)
            if slot.start:
                yield Work(_run(result.label, result.shard), slot, result.name, attempt.verdict, result)


def _run(label: str, shard: str) -> str:
    return ", ".join(filter(None, [label, shard and f"shard {shard}"]))


def _by_slot(of_run: Sequence[Work]) -> list[tuple[str, list[Work]]]:
    """The name and the work of each slot. If the slots are not known, work that overlaps is on nameless rows."""
    has_slots = all(work.slot.number for work in of_run)
    if has_slots:
        numbers = [work.slot.number for work in of_run]
    else:
        numbers = rows_of([(work.slot.start, work.slot.end) for work in of_run])
    by_number = defaultdict(list)
    for number, work in zip(numbers, of_run, strict=True):
        by_number[number].append(work)
    return [(f"slot {number}" if has_slots else "", own) for number, own in sorted(by_number.items())]


def _bars(of_slot: Sequence[Work], zero: float, scale: float, thinnest: float) -> Iterator[Bar]:
    """Yields a bar for each piece of work. The cases of a batch share one, and so do neighbours too short to see."""
    groups: list[list[Work]] = []
    for work in of_slot:
        first = groups[-1][0].slot if groups else None
        if first and (first == work.slot or (work.slot.end - first.start) * scale < thinnest):
            groups[-1].append(work)
        else:
            groups.append([work])
    kinds = list(_COLOURS)
    for group in groups:
        start, seconds = group[0].slot.start, group[-1].slot.end - group[0].slot.start
        worst = min(group, key=lambda work: kinds.index(work.kind))
        width = max(_THINNEST, round(seconds * scale, 2))
        yield Bar(round((start - zero) * scale, 2), width, seconds, first_of(worst.name, len(group)), worst)
