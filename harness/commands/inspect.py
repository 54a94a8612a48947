"""The task `inspect`: says what a trace holds."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.traces.record import DESCRIPTIONS, BadTrace, Kind, Record, for_totals
from harness.traces.trace import Trace


class Contents(NamedTuple):
    format: str
    threads: int
    records: Counter[Kind]  # without the counter samples
    counter_samples: int
    calls: Counter[tuple[Kind, str]]  # by kind and name; one row of a profile stands for many calls
    nanoseconds: Counter[tuple[Kind, str]]  # the total time of those that have one


def inspect_trace(path: Path) -> Contents:
    """Counts and times the records in a file or folder. Raises BadTrace."""
    trace = Trace.at(path)
    if not trace.files:
        raise BadTrace(f"{trace.source} holds no trace files")
    kinds: Counter[Kind] = Counter()
    calls: Counter[tuple[Kind, str]] = Counter()
    nanoseconds: Counter[tuple[Kind, str]] = Counter()
    threads = set()
    for record in _records_to_show(trace):
        kinds[record.kind] += record.members
        calls[record.kind, record.name] += record.count
        if record.duration:
            nanoseconds[record.kind, record.name] += record.duration
        threads.add(record.thread)
    if not kinds:
        raise BadTrace(f"{trace.source} holds no records")
    samples = kinds.pop(Kind.COUNTER, 0)
    return Contents("+".join(sorted(trace.formats)), len(threads - {""}), kinds, samples, calls, nanoseconds)


def _records_to_show(trace: Trace) -> Iterator[Record]:
    """All the records of a single file. Of a folder, each event once, and no statistics or agents."""
    if len(trace.files) == 1:
        return trace.readers[0].grouped(for_totals)
    return (record for _, record in trace.grouped(for_totals) if record.kind not in DESCRIPTIONS)
