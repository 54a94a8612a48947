"""Reads the CSV files of rocprofv2, and rocprof-compute's `pmc_perf.csv`, which has the same columns."""

import functools
import re
from collections.abc import Iterator
from decimal import Decimal

from harness.traces.csv_header import Layout
from harness.traces.csv_rows import CsvReader, Row
from harness.traces.record import DEVICE_WORK, Kind, Record, kind_of_call, kind_of_device_work

_AROUND_RUN_NAME = re.compile(r"^(?:hip_api|hsa_api|hcc_ops|async_copy|roctx)_trace_|\.csv.*", re.I)
_RANGE_END = "(end of a range)"
_DISPATCH = "Dispatch_ID GPU_ID Kernel_Name Grid_Size Workgroup_Size"
_OF_A_DISPATCH = (
    "Start_Timestamp End_Timestamp Queue_ID Queue_Index PID TID LDS_Per_Workgroup Scratch_Per_Workitem Arch_VGPR "
    "Accum_VGPR SGPR Wave_Size Correlation_ID Kernel_ID XCC_Index Counter_Name Counter_Value sig obj"
)
# rocprof-compute joins the tables of many passes, and numbers the columns that they repeat.
_NO_COUNTER = re.compile(rf"(?:{'|'.join(f'{_DISPATCH} {_OF_A_DISPATCH}'.split())})(?:_\d+)?", re.I)
_FIELDS = {
    "GPU_ID": "agent",
    "Queue_ID": "queue",
    "Dispatch_ID": "dispatch_id",
    "Grid_Size": "grid",
    "Workgroup_Size": "workgroup",
    "LDS_Per_Workgroup": "lds_size",
    "Scratch_Per_Workitem": "scratch_size",
    "Arch_VGPR": "vgpr_count",
    "Accum_VGPR": "accum_vgpr_count",
    "SGPR": "sgpr_count",
    "TID": "thread_id",
}


class Rocprofv2Trace(CsvReader):
    """Reads calls, device work and markers. The files name no threads, so all calls count as those of one."""

    format = "rocprofv2-trace"
    kinds = DEVICE_WORK | {Kind.HSA, Kind.HIP, Kind.MARKER}
    layouts = (
        Layout(
            "rocprofv2's trace of calls",
            "Domain Function Start_Timestamp End_Timestamp Correlation_ID",
            "Kernel_Name",
            has_others=False,
        ),
        Layout(
            "rocprofv2's trace of kernels and copies",
            "Domain Operation Start_Timestamp Stop_Timestamp Correlation_ID",
            "Kernel_Name",
        ),
        Layout("rocprofv2's trace of markers", "Domain ROCTX_ID Message Timestamp"),
    )

    @functools.cached_property
    def _run_name(self) -> str:
        """What the files of one process share: its id, or the name that -o gave."""
        return _AROUND_RUN_NAME.sub("", self.path.name)

    def scope_of(self, record: Record) -> str:
        return f"{self.path.parent}/{self._run_name}"

    def _records(self) -> Iterator[Record]:
        thread = f"{self._run_name}:all"
        for line, row in self.rows():
            if "Message" in row:  # nothing tells a mark from the start of a range
                time = self.number_in(line, row, "Timestamp")
                record = Record(Kind.MARKER, row["Message"] or _RANGE_END, line, thread, time, time)
            elif "Function" in row:
                record = Record(kind_of_call(row["Function"]), row["Function"], line, thread)
                self._add_times_and_id(record, row, "End_Timestamp")
            else:
                record = _device_work(line, row)
                self._add_times_and_id(record, row, "Stop_Timestamp")
            record.process, record.category = self._run_name, row["Domain"]
            yield record

    def _add_times_and_id(self, record: Record, row: Row, end_column: str) -> None:
        record.start = self.number_in(record.line, row, "Start_Timestamp")
        record.end = self.number_in(record.line, row, end_column)
        if row["Domain"] != "HSA_OPS_DOMAIN":  # HSA counts its ids apart from HIP's
            record.id = self.number_in(record.line, row, "Correlation_ID")


def _device_work(line: int, row: Row) -> Record:
    operation = row["Operation"]
    if row["Domain"] == "HSA_OPS_DOMAIN":
        operation = {"COPY": "async-copy", "BARRIER": "Barrier"}.get(operation, operation)
    return Record(kind_of_device_work(operation), row.get("Kernel_Name") or operation, line)


class Rocprofv2Kernels(CsvReader):
    """Reads `results_*.csv`: a row for each dispatch, and a column for each counter."""

    format = "rocprofv2-kernels"
    kinds = frozenset({Kind.KERNEL})
    layouts = (Layout("rocprofv2's list of kernels", f"{_DISPATCH} PID", _OF_A_DISPATCH),)

    def _records(self) -> Iterator[Record]:
        dispatches = set()
        counters: list[str] | None = None
        for line, row in self.rows():
            name, pid = row["Kernel_Name"], row.get("PID", "")
            dispatch = pid, row["GPU_ID"], row["Dispatch_ID"]
            if dispatch not in dispatches:  # it may have a row for each counter, or for each die of the GPU
                dispatches.add(dispatch)
                yield self._kernel(line, row)
            if counters is None:
                counters = [column for column in row if not _NO_COUNTER.fullmatch(column)]
            columns = {counter: counter for counter in counters if row[counter]}  # a pass may lack the dispatch
            if "Counter_Name" in row:
                columns[row["Counter_Name"]] = "Counter_Value"
            for counter, column in columns.items():
                fields, value = {"kernel": name}, self.value_in(line, row, column)
                yield Record(Kind.COUNTER, counter, line, process=pid, fields=fields, value=value, is_timed=False)

    def holds_values(self, column: str) -> bool:
        return super().holds_values(column) or not _NO_COUNTER.fullmatch(column)

    def _kernel(self, line: int, row: Row) -> Record:
        kernel = Record(Kind.KERNEL, row["Kernel_Name"], line, process=row.get("PID", ""))
        kernel.fields = {field: self.number_in(line, row, column) for column, field in _FIELDS.items() if column in row}
        if "lds_size" in kernel.fields:  # the profiler rounds it up to a whole block
            kernel.fields["lds_rounded_size"] = kernel.fields["lds_size"]
        kernel.is_timed = "Start_Timestamp" in row or "End_Timestamp" in row
        if kernel.is_timed:
            kernel.start = self._time_in(line, row, "Start_Timestamp")
            kernel.end = self._time_in(line, row, "End_Timestamp")
        return kernel

    def _time_in(self, line: int, row: Row, column: str) -> int:
        return self.number_in(line, row, column)


class RocprofCompute(Rocprofv2Kernels):
    format = "rocprof-compute"
    layouts = (Layout("rocprof-compute's pmc_perf.csv", _DISPATCH, _OF_A_DISPATCH),)

    def _time_in(self, line: int, row: Row, column: str) -> int:
        """A time here is the mean over all passes, and need not be whole."""
        if re.fullmatch(r"\d+\.\d+(?:e\+\d\d)?", row[column]):
            return int(Decimal(row[column]))
        return self.number_in(line, row, column)
