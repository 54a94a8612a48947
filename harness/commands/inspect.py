"""The task `inspect`: says what a trace holds."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness.traces.record import DESCRIPTIONS, BadTrace, Kind
from harness.traces.trace import Trace


class Contents(NamedTuple):
    format: str
    threads: int
    records: Counter[Kind]  # without the counter samples
    counter_samples: int
    calls: Counter[tuple[Kind, str]]  # by kind and name; one row of a profile stands for many calls


def inspect_trace(path: Path) -> Contents:
    """Counts the records in a file or folder. Raises BadTrace."""
    trace = Trace.at(path)
    if not trace.files:
        raise BadTrace(f"{trace.source} holds no trace files")
    # A single file is shown as it is; a folder has each event once, however many formats hold it.
    records = iter(trace.readers[0]) if len(trace.files) == 1 else (record for _, record in trace)
    kinds: Counter[Kind] = Counter()
    counts: Counter[tuple[Kind, str]] = Counter()
    threads = set()
    for record in records:
        if len(trace.files) == 1 or record.kind not in DESCRIPTIONS:
            kinds[record.kind] += 1
            counts[record.kind, record.name] += record.count
            threads.add(record.thread)
    samples = kinds.pop(Kind.COUNTER, 0)
    return Contents("+".join(sorted(trace.formats)), len(threads - {""}), kinds, samples, counts)
