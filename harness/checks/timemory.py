"""The check `timemory`: every rank's call graph must have the expected rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta

from harness.checks.check import FileSpec, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe, of_named_numbers
from harness.checks.wanted import Bounds, described, is_as_wanted
from harness.core.keys import Count, Table
from harness.core.model import Checked, Finding
from harness.core.text import suggest
from harness.traces.record import Record
from harness.traces.trace import is_named


class TimemoryRow(Table, frozen=True):
    label: str
    count: Count | Bounds | None = None
    depth: Count | None = None
    value: Bounds | None = None


class TimemorySpec(FileSpec, frozen=True, tag="timemory"):
    rows: Annotated[tuple[TimemoryRow, ...], Meta(min_length=1)]
    metric: str = "wall_clock"
    in_order: bool = False


class Timemory(TraceCheck[TimemorySpec]):
    spec_type = TimemorySpec

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        trace = finished.last_step.trace(self.spec.file)
        metric = self.spec.metric
        formats = [name for name in trace.formats if name.startswith("timemory")]
        all_rows = [row for _, row in trace.in_format(formats[0])] if formats else []
        rows = [row for row in all_rows if row.category.lower() == metric.lower()]
        if not rows:
            fix = suggest(metric, {row.category for row in all_rows}) if all_rows else "rocprof-sys writes one with -P"
            return self._verdict(0, [f"{trace.source} has no call graph of {metric}; {fix}"])
        return self._verdict(len(rows), unmet(self.spec, rows))

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return of_named_numbers()


def unmet(check: TimemorySpec, rows: Sequence[Record]) -> Iterator[str]:
    """Yields a message for each expected row that a rank's call graph does not have."""
    ranks = defaultdict(list)
    for row in rows:
        ranks[row.process, (row.fields or {}).get("rank", 0)].append(row)
    for (_, rank), graph in ranks.items():
        for at, expected in enumerate(check.rows):
            flaw = _flaw_at(at, expected, graph) if check.in_order else _flaw(expected, graph)
            if flaw:
                yield f"{check.metric}, rank {rank}: {flaw}"


def _flaw_at(at: int, expected: TimemoryRow, graph: Sequence[Record]) -> str:
    """How the graph's row at this index differs from the expected one, or an empty string."""
    if at >= len(graph):
        return f"row {at + 1} should be {expected.label}, but the graph has only {len(graph)}"
    if not is_named(graph[at], expected.label):
        return f"row {at + 1} is {graph[at].name}, expected {expected.label}"
    flaw = _flaw(expected, [graph[at]])
    return f"row {at + 1}: {flaw}" if flaw else ""


def _flaw(expected: TimemoryRow, graph: Sequence[Record]) -> str:
    """How the graph differs from the expected row, or an empty string. The rows of all threads are added up."""
    named = [row for row in graph if is_named(row, expected.label)]
    if not named:
        return f"there is no {expected.label}"
    rows = [row for row in named if expected.depth in (None, row.depth)]
    if not rows:
        depths = ", ".join(map(str, sorted({row.depth or 0 for row in named})))
        return f"{expected.label} is at depth {depths}, expected {expected.depth}"
    count, value = sum(row.count for row in rows), sum(row.value or 0 for row in rows)
    if expected.count is not None and not is_as_wanted(count, expected.count):
        return f"{expected.label} has a count of {count}, expected {described(expected.count)}"
    if expected.value and not is_as_wanted(value, expected.value):
        return f"{expected.label} has a value of {value:g}, expected {described(expected.value)}"
    return ""
