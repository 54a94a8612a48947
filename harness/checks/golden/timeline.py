"""Cuts the part around one record out of a trace of any size."""

import functools
import heapq
from collections import defaultdict

from harness.core.figures import Span, Timeline
from harness.core.files import short_path
from harness.core.text import shorten
from harness.traces.record import NEVER_COMPARED, Record
from harness.traces.trace import Trace

_MOST_SPANS, _MOST_THREADS = 120, 12


def around(trace: Trace, place: tuple[str, int] | None) -> Timeline | None:
    """Without a place, it is the trace's beginning."""
    file_of = functools.cache(short_path)
    found = (
        record for reader, record in trace if place and record.line == place[1] and file_of(reader.path) == place[0]
    )
    mark, records = next(found, None) if place else None, 0

    def distance(record: Record) -> int:
        nonlocal records
        records += 1
        return -1 if record == mark else abs(record.start - (mark.start if mark else 0))

    timed = (record for _, record in trace if record.is_timed and record.kind not in NEVER_COMPARED)
    threads = defaultdict(list)
    for record in heapq.nsmallest(_MOST_SPANS, timed, key=distance):
        threads[f"thread {record.thread}" if record.thread else f"{record.kind} records"].append(record)
    if not (shown := dict(list(threads.items())[:_MOST_THREADS])):
        return None
    zero = min(record.start for thread in shown.values() for record in thread)
    spans = {
        label: tuple(Span(one.start - zero, one.end - zero, shorten(one.name, 80), one == mark) for one in thread)
        for label, thread in sorted(shown.items())
    }
    return Timeline(spans, records)
