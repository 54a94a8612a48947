"""Reads rocprofv3's CSV files, by column name, since their order has changed between releases."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from harness.traces.csv_header import Layout
from harness.traces.csv_rows import CsvReader, Row
from harness.traces.record import Kind, Record, Wanted, kind_of
from harness.traces.rocprofv3_json import ROCPROFV3_KINDS
from harness.traces.scanning import GroupScanner, ScannedLines, library_for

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
# The columns that differ within a group, with the letters of native/rocprofv3_csv.cpp.
_ROLES = {"Start_Timestamp": "s", "End_Timestamp": "e", "Correlation_Id": "i", "Dispatch_Id": "n"}
_TIMES = "Start_Timestamp End_Timestamp"
_OF_KERNELS = (
    f"{' '.join(_FIELDS)} Thread_Id Dispatch_Id Kernel_Id Correlation_Id LDS_Block_Size Scratch_Size "
    "Private_Segment_Size Group_Segment_Size VGPR_Count Accum_VGPR_Count SGPR_Count"
)


class Rocprofv3Trace(CsvReader):
    format = "rocprofv3-csv"
    kinds = ROCPROFV3_KINDS
    layouts = (
        Layout("rocprofv3's trace of calls", f"Domain Function Process_Id Thread_Id {_TIMES}", "Guid Correlation_Id"),
        Layout("rocprofv3's trace of operations", f"Domain Operation Process_Id Thread_Id {_TIMES}"),
        Layout("rocprofv3's trace of kernels", f"Kind Kernel_Name {_TIMES}", _OF_KERNELS),
        Layout(
            "rocprofv3's trace of copies",
            f"Kind Direction {_TIMES}",
            "Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id",
        ),
        Layout(
            "rocprofv3's trace of allocations",
            f"Kind Operation {_TIMES}",
            "Agent_Id Queue_Id Thread_Id Allocation_Size Address Alloc_Flags Correlation_Id",
        ),
    )

    @functools.cached_property
    def _prefix(self) -> str:
        return _DOMAIN_SUFFIX.sub("", str(self.path))

    def scope_of(self, record: Record) -> str:
        """The prefix that the files of one process share. The files of a device's work have no process id."""
        return self._prefix

    def _records(self) -> Iterator[Record]:
        return self._records_in(self.rows())

    def _with_groups(self, wanted: Wanted) -> Iterator[Record]:
        header, library = self.header(), library_for(self.path)
        if not library or header.separator != "," or header.has_cr_ends:
            return self._records()
        roles = "".join(_ROLES.get(column, "k") for column in header.columns)
        scanner = GroupScanner(library, "rocprofv3_csv", roles.encode())
        return scanner.with_groups(self._records_in(self.rows(ScannedLines(self.path, scanner))), wanted)

    def _records_in(self, rows: Iterable[tuple[int, Row]]) -> Iterator[Record]:
        for line, row in rows:
            category = row["Domain"] if "Domain" in row else row["Kind"]
            name = row[next(column for column in _NAME_COLUMNS if column in row)]
            record = _timed(self, line, row, Record(kind_of(category, name), name, line, category=category))
            if "Domain" in row:
                record.thread = f"{self.number_in(line, row, 'Process_Id')}:{self.number_in(line, row, 'Thread_Id')}"
            else:
                record.fields = _fields(row)
            yield record


class Rocprofv3Counters(CsvReader):
    """Reads `counter_collection.csv`, which has a row for each dispatch and counter."""

    format = "rocprofv3-counters"
    kinds = frozenset({Kind.KERNEL})
    layouts = (
        Layout(
            "rocprofv3's counter collection",
            "Correlation_Id Dispatch_Id Kernel_Name Counter_Name Counter_Value",
            f"Process_Id {_OF_KERNELS} {_TIMES}",
        ),
    )

    def _records(self) -> Iterator[Record]:
        dispatches = set()
        for line, row in self.rows():
            name, kernel, value = row["Counter_Name"], row["Kernel_Name"], self.value_in(line, row, "Counter_Value")
            del row["Counter_Name"], row["Counter_Value"]  # they are no fields of the kernel
            pid = row.get("Process_Id", "")
            dispatch = pid, row["Dispatch_Id"]
            if dispatch not in dispatches:
                dispatches.add(dispatch)
                yield _timed(self, line, row, Record(Kind.KERNEL, kernel, line, process=pid, fields=_fields(row)))
            id_ = self.number_in(line, row, "Correlation_Id")
            yield Record(
                Kind.COUNTER, name, line, id=id_, process=pid, fields={"kernel": kernel}, value=value, is_timed=False
            )


class PcSamples(CsvReader):
    """Reads `pc_sampling_*.csv`. A sample is named after the instruction at which it found a wavefront."""

    format = "rocprofv3-samples"
    kinds = frozenset({Kind.SAMPLE})
    layouts = (
        Layout(
            "rocprofv3's PC samples",
            "Sample_Timestamp Dispatch_Id Instruction",
            "Exec_Mask Instruction_Comment Correlation_Id",
        ),
    )

    def _records(self) -> Iterator[Record]:
        for line, row in self.rows():
            self.number_in(line, row, "Sample_Timestamp")  # it stays a field, since it is of the GPU's own clock
            record = Record(Kind.SAMPLE, row.pop("Instruction"), line, category="pc_sample", fields=_fields(row))
            yield _timed(self, line, row, record)


class Statistics(CsvReader):
    """Reads the statistics of rocprofv3 and of rocprof. Only rocprofv3's have a minimum and a maximum."""

    format = "rocprof-stats"
    kinds = frozenset[Kind]()
    layouts = (
        Layout("a profiler's statistics", "Name Calls TotalDurationNs", "AverageNs Percentage MinNs MaxNs StdDev"),
    )

    def _records(self) -> Iterator[Record]:
        for line, row in self.rows():
            calls, total = self.number_in(line, row, "Calls"), self.number_in(line, row, "TotalDurationNs")
            fields = {key: self.value_in(line, row, key) for key in row if key in ("AverageNs", "MinNs", "MaxNs")}
            yield Record(Kind.STATISTIC, row["Name"], line, fields=fields, count=calls, value=total, is_timed=False)


class Agents(CsvReader):
    format = "rocprofv3-agents"
    kinds = frozenset[Kind]()
    layouts = (Layout("rocprofv3's list of agents", "Node_Id Agent_Type Name", "Domain"),)

    def _records(self) -> Iterator[Record]:
        for line, row in self.rows():
            yield Record(Kind.AGENT, row["Name"], line, category=row["Agent_Type"], fields=_fields(row), is_timed=False)


def _timed(reader: CsvReader, line: int, row: Row, record: Record) -> Record:
    """Gives the record the times and the correlation id of its row, as far as the row has them."""
    record.is_timed = "Start_Timestamp" in row or "End_Timestamp" in row
    if record.is_timed:
        record.start = reader.number_in(line, row, "Start_Timestamp")
        record.end = reader.number_in(line, row, "End_Timestamp")
    if "Correlation_Id" in row:
        record.id = reader.number_in(line, row, "Correlation_Id")
    return record


def _fields(row: Row) -> dict[str, Any]:
    return {
        field: int(text) if text.isdecimal() else text
        for field, text in zip(_field_names(tuple(row)), row.values(), strict=True)
        if field
    }


@functools.lru_cache(maxsize=64)
def _field_names(columns: tuple[str, ...]) -> list[str]:
    """The field for each column, or an empty name for a column that is no field."""
    return ["" if column in _NO_FIELDS else _FIELDS.get(column, column.lower()) for column in columns]
