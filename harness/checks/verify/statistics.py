"""Verifies a profiler's statistics: each row must be consistent, and must match the records that it sums up."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.core.files import short_path
from harness.traces.record import Group, Kind, Reader, Record
from harness.traces.trace import Placed, plain_name

_FILE_NAME = re.compile(
    r"(.*?)(hsa|hip|marker|kernel|copy|allocation|(?<=scratch_)memory|\.)(?:_api)?_?stats\.csv(?:\.[gx]z)?"
)
_TRACE_NAME = re.compile(r"(?:_api|kernel|copy|allocation)_trace\.csv")


class _Subject(NamedTuple):
    """What one statistics file sums up."""

    prefix: str  # of the paths of one process's files
    kind: Kind


class Statistics:
    """Sums up a trace's records by name, to compare them with the rows of the profiler's statistics."""

    def __init__(self) -> None:
        self._rows: list[Placed] = []
        self._calls: Counter[tuple[_Subject, str]] = Counter()
        self._nanoseconds: Counter[tuple[_Subject, str]] = Counter()

    def add(self, reader: Reader, record: Record) -> None:
        if record.kind is Kind.STATISTIC:
            self._rows.append((reader, record))
        elif record.category == "SCRATCH_MEMORY":  # it is no part of the statistics of allocations
            self._sum_up(f"{reader.scope_of(record)}scratch_", record)
        elif reader.format == "rocprofv3-csv":
            self._sum_up(reader.scope_of(record), record)
        elif reader.format == "rocprof-db":
            self._sum_up(str(reader.path).rpartition("db")[0], record)

    def _sum_up(self, prefix: str, record: Record) -> None:
        kind = Kind.KERNEL if record.kind is Kind.BARRIER else record.domain  # rocprof lists them together
        key = _Subject(prefix, kind), plain_name(kind, record.name)
        self._calls[key] += record.members
        self._nanoseconds[key] += record.duration if isinstance(record, Group) else record.end - record.start

    def mismatches(self, files: Sequence[Path]) -> Iterator[str]:
        """Yields a message for each row that contradicts itself or the trace, and for each name that has no row."""
        traced = {subject for subject, _ in self._calls} | _subjects_of_traces(files)
        listed = set()
        for reader, row in self._rows:
            where = f"{reader.place(row.line)}: {row.name}"
            if flaw := _flaw(row):
                yield f"{where}: {flaw}"
            subject = _subject_of(str(reader.path))
            if subject and subject in traced:
                key = subject, plain_name(subject.kind, row.name)
                listed.add(key)
                if (self._calls[key], self._nanoseconds[key]) != (row.count, row.value):
                    found = f"the trace has {self._calls[key]} in {self._nanoseconds[key]} ns"
                    yield f"{where}: the statistics have {row.count} calls in {row.value} ns, but {found}"
        statistics_files = {_subject_of(str(file)): file for file in files}
        for subject, name in sorted(self._calls.keys() - listed):
            if subject in statistics_files:
                yield f"{short_path(statistics_files[subject])}: {name} is in the trace, but not in these statistics"


def _subjects_of_traces(files: Sequence[Path]) -> set[_Subject | None]:
    """The subjects that have a trace file, even an empty one."""
    traces = [str(file) for file in files if _TRACE_NAME.search(file.name)]
    return {_subject_of(trace.replace("_trace.csv", "_stats.csv")) for trace in traces}


def _subject_of(path: str) -> _Subject | None:
    """What the statistics file with this path sums up, or None if its name does not tell."""
    match = _FILE_NAME.fullmatch(path)
    if not match:
        return None
    prefix, domain = match.groups()
    if domain == ".":  # rocprof's `NAME.stats.csv`
        return _Subject(f"{prefix}.", Kind.KERNEL)
    if domain == "memory":
        return _Subject(prefix, Kind.ALLOCATION)
    return _Subject(prefix.removesuffix("memory_"), Kind(domain))


def _flaw(row: Record) -> str:
    """How the row contradicts itself, or an empty string."""
    if not row.count:
        return "it has no calls"
    mean, fields = (row.value or 0) / row.count, row.fields or {}
    if not math.isclose(fields.get("AverageNs", mean), mean, rel_tol=1e-5, abs_tol=1):
        return f"the average is not the total over the calls, {mean:.0f}"
    if not fields.get("MinNs", mean) <= mean <= fields.get("MaxNs", mean):
        return "the average is not between the minimum and the maximum"
    return ""
