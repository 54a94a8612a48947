"""Reads rocprofv3's CSV files, by column name, since their order has changed between releases."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from harness.traces.csv_rows import Row, header_of, number_in, rows
from harness.traces.record import Kind, Reader, Record, kind_of
from harness.traces.rocprofv3_json import ROCPROFV3_KINDS

_DOMAIN_SUFFIX = re.compile(r"(?:[a-z]+_api|kernel|memory_[a-z]+|scratch_memory)_trace\.csv(?:\.[gx]z)?$")
_NAME_COLUMNS = ("Function", "Kernel_Name", "Direction", "Operation")
_FIELDS = {
    "Agent_Id": "agent",
    "Queue_Id": "queue",
    "Stream_Id": "stream",
    "Allocation_Size": "bytes",
    "Grid_Size": "grid",
    "Workgroup_Size": "workgroup",
} | {f"{size}_Size_{axis}": f"{size}_{axis}".lower() for size in ("Grid", "Workgroup") for axis in "XYZ"}
_NO_FIELDS = {*_NAME_COLUMNS, "Domain", "Kind", "Process_Id", "Correlation_Id", "Start_Timestamp", "End_Timestamp"}


class Rocprofv3Trace(Reader):
    format = "rocprofv3-csv"
    kinds = ROCPROFV3_KINDS

    @staticmethod
    def recognises(head: bytes) -> bool:
        header = header_of(head)
        return "Start_Timestamp" in header and not header.isdisjoint(("Domain", "Kind"))

    @functools.cached_property
    def _prefix(self) -> str:
        return _DOMAIN_SUFFIX.sub("", str(self.path))

    def scope_of(self, record: Record) -> str:
        """The prefix that the files of one process share. The files of a device's work have no process id."""
        return self._prefix

    def _records(self) -> Iterator[Record]:
        for line, row in rows(self):
            category = row["Domain"] if "Domain" in row else row["Kind"]
            name = row[next((column for column in _NAME_COLUMNS if column in row), "Function")]
            record = _timed(self, line, row, Record(kind_of(category, name), name, line, category=category))
            if "Domain" in row:
                record.thread = f"{number_in(self, line, row, 'Process_Id')}:{number_in(self, line, row, 'Thread_Id')}"
            else:
                record.fields = _fields(row)
            yield record


class Rocprofv3Counters(Reader):
    """Reads `counter_collection.csv`, which has a row for each dispatch and counter."""

    format = "rocprofv3-counters"
    kinds = frozenset({Kind.KERNEL})

    @staticmethod
    def recognises(head: bytes) -> bool:
        return {"Counter_Name", "Counter_Value"} <= header_of(head)

    def _records(self) -> Iterator[Record]:
        dispatches = set()
        for line, row in rows(self):
            name, value, kernel = row.pop("Counter_Name"), float(row.pop("Counter_Value")), row["Kernel_Name"]
            pid = row.get("Process_Id", "")
            dispatch = pid, row["Dispatch_Id"]
            if dispatch not in dispatches:
                dispatches.add(dispatch)
                yield _timed(self, line, row, Record(Kind.KERNEL, kernel, line, process=pid, fields=_fields(row)))
            id_ = number_in(self, line, row, "Correlation_Id")
            yield Record(
                Kind.COUNTER, name, line, id=id_, process=pid, fields={"kernel": kernel}, value=value, is_timed=False
            )


class Statistics(Reader):
    """Reads the statistics of rocprofv3 and of rocprof. Only rocprofv3's have a minimum and a maximum."""

    format = "rocprof-stats"
    kinds = frozenset[Kind]()

    @staticmethod
    def recognises(head: bytes) -> bool:
        return {"Name", "Calls", "TotalDurationNs"} <= header_of(head)

    def _records(self) -> Iterator[Record]:
        for line, row in rows(self):
            calls, total = number_in(self, line, row, "Calls"), number_in(self, line, row, "TotalDurationNs")
            fields = {key: float(text) for key, text in row.items() if key in ("AverageNs", "MinNs", "MaxNs")}
            yield Record(Kind.STATISTIC, row["Name"], line, fields=fields, count=calls, value=total, is_timed=False)


class Agents(Reader):
    format = "rocprofv3-agents"
    kinds = frozenset[Kind]()

    @staticmethod
    def recognises(head: bytes) -> bool:
        return {"Node_Id", "Agent_Type"} <= header_of(head)

    def _records(self) -> Iterator[Record]:
        for line, row in rows(self):
            yield Record(Kind.AGENT, row["Name"], line, category=row["Agent_Type"], fields=_fields(row), is_timed=False)


def _timed(reader: Reader, line: int, row: Row, record: Record) -> Record:
    """Gives the record the times and the correlation id of its row, as far as the row has them."""
    record.is_timed = "Start_Timestamp" in row
    if record.is_timed:
        record.start = number_in(reader, line, row, "Start_Timestamp")
        record.end = number_in(reader, line, row, "End_Timestamp")
    if "Correlation_Id" in row:
        record.id = number_in(reader, line, row, "Correlation_Id")
    return record


def _fields(row: Row) -> dict[str, Any]:
    return {
        _FIELDS.get(column, column.lower()): int(text) if text.isdecimal() else text
        for column, text in row.items()
        if column not in _NO_FIELDS
    }
