"""Cuts the part around one record out of a trace of any size, for the report's picture."""

import functools
import heapq
from collections import defaultdict

from harness.checks.golden.operation import Place
from harness.core.figures import Span, Timeline
from harness.core.files import short_path
from harness.core.text import shorten
from harness.traces.record import NEVER_COMPARED, Record
from harness.traces.trace import Trace

_MOST_SPANS = 120
_MOST_ROWS = 12


def around(trace: Trace, place: Place | None) -> Timeline | None:
    """The records that start nearest to the one at this place, or else the first. None if no record has times."""
    marked = _record_at(trace, place) if place else None
    centre = marked.start if marked else 0
    total = 0

    def distance(record: Record) -> int:
        nonlocal total
        total += 1
        return -1 if record == marked else abs(record.start - centre)

    timed = (record for _, record in trace if record.is_timed and record.kind not in NEVER_COMPARED)
    rows = defaultdict(list)
    for record in heapq.nsmallest(_MOST_SPANS, timed, key=distance):
        label = f"thread {record.thread}" if record.thread else f"{record.kind} records"
        rows[label].append(record)
    if not rows:
        return None

    nearest_rows = dict(list(rows.items())[:_MOST_ROWS])
    zero = min(record.start for row in nearest_rows.values() for record in row)
    spans = {
        label: tuple(Span(one.start - zero, one.end - zero, shorten(one.name, 80), one == marked) for one in row)
        for label, row in sorted(nearest_rows.items())
    }
    return Timeline(spans, total)


def _record_at(trace: Trace, place: Place) -> Record | None:
    file, line = place
    file_of = functools.cache(short_path)
    for reader, record in trace:
        if record.line == line and file_of(reader.path) == file:
            return record
    return None
