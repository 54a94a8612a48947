"""Holds a profiler's own statistics against themselves, and against the records that they sum up."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.files import short_path
from harness.traces.record import Kind, Reader, Record
from harness.traces.trace import Placed, plain_name

_FILE_NAME = re.compile(r"(.*?)(hsa|hip|marker|kernel|copy|allocation|\.)(?:_api)?_?stats\.csv(?:\.[gx]z)?")
_TRACE_NAME = re.compile(r"(?:_api|kernel|copy|allocation)_trace\.csv")
_SUMMED_FORMATS = ("rocprofv3-csv", "rocprof-db")


class Totals:
    """Of one format's records, by the prefix that their statistics file has."""

    def __init__(self) -> None:
        self.rows: list[Placed] = []
        self.calls: Counter[tuple[str, Kind, str]] = Counter()
        self.nanoseconds: Counter[tuple[str, Kind, str]] = Counter()

    def add(self, reader: Reader, record: Record) -> None:
        if record.kind is Kind.STATISTIC:
            self.rows.append((reader, record))
        elif reader.format in _SUMMED_FORMATS:
            prefix = (
                reader.scope_of(record) if reader.format == "rocprofv3-csv" else str(reader.path).rpartition("db")[0]
            )
            self.calls[key := (prefix, record.domain, plain_name(record.domain, record.name))] += 1
            self.nanoseconds[key] += record.end - record.start


def mismatches(formats: Sequence[Totals], files: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Where, and what."""
    calls = sum((one.calls for one in formats), Counter())
    nanoseconds = sum((one.nanoseconds for one in formats), Counter())
    traced = {key[:2] for key in calls} | {
        _source(str(file).replace("_trace.csv", "_stats.csv")) for file in files if _TRACE_NAME.search(file.name)
    }
    listed = set()
    for reader, row in (placed for one in formats for placed in one.rows):
        if flaw := _flaw(row):
            yield reader.place(row.line), f"{row.name}: {flaw}"
        if (source := _source(str(reader.path))) and source in traced:
            listed.add(key := (*source, plain_name(source[1], row.name)))
            if (calls[key], nanoseconds[key]) != (row.count, row.value):
                found = f"the trace has {calls[key]} in {nanoseconds[key]} ns"
                yield (
                    reader.place(row.line),
                    f"{row.name}: the statistics have {row.count} calls in {row.value} ns, but {found}",
                )
    summaries = {source: file for file in files if (source := _source(str(file)))}
    for prefix, kind, name in sorted(calls.keys() - listed):
        if file := summaries.get((prefix, kind)):
            yield short_path(file), f"{name} is in the trace, but not in these statistics"


def _source(path: str) -> tuple[str, Kind] | None:
    if not (name := _FILE_NAME.fullmatch(path)):
        return None
    return (name[1] + ".", Kind.KERNEL) if name[2] == "." else (name[1].removesuffix("memory_"), Kind(name[2]))


def _flaw(row: Record) -> str:
    if not row.count:
        return "it has no calls"
    mean, fields = (row.value or 0) / row.count, row.fields or {}
    if not math.isclose(fields.get("AverageNs", mean), mean, rel_tol=1e-5, abs_tol=1):
        return f"the average is not the total over the calls, {mean:.0f}"
    if not fields.get("MinNs", mean) <= mean <= fields.get("MaxNs", mean):
        return "the average is not between the minimum and the maximum"
    return ""
