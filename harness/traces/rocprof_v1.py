"""Reads what rocprof, the first generation, makes of its raw traces: a database, a Chrome trace and a CSV file."""

import functools
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from harness.core.files import short_path
from harness.traces.csv_header import Layout
from harness.traces.csv_rows import CsvReader
from harness.traces.database import MAGIC, open_database
from harness.traces.record import DEVICE_WORK, BadTrace, Kind, Reader, Record, kind_of_call, kind_of_device_work
from harness.traces.source import read_whole

_KINDS = DEVICE_WORK | {Kind.HSA, Kind.HIP}
_TRACE_TABLES = ("HSA", "HIP", "OPS", "COPY", "rocTX")
_KERNEL_TABLES = ("KERN", "A")  # earlier releases call it A
_COPY_DETAILS = "MM"  # it repeats the arguments of the calls
_OWN_TABLE = re.compile(rb"CREATE TABLE (?:(?:KERN|HSA|HIP|OPS|COPY|rocTX) ?\(|A ?\([^)]*KernelName)")
_QUOTE_IN_A_NAME = re.compile(rb'^ *"Name":"[^"\n]*"[^\n]*",?$', re.M)
_HSA_ARGUMENTS = re.compile(r"\((.*)\) = (\w+)")
_HIP_ARGUMENT = re.compile(r"\b(\w+)\((\{[^{}]*\}|[^()]*)\)")
_KERNEL_ARGUMENT = re.compile(r"^\( ?kernel\(.*?(?= (?:f|function_address|hostFunction)\()")  # it has brackets
_DISPATCH_COLUMNS = re.compile(
    r"Index|KernelName|[pt]id|\w+Ns|[\w-]*(?:id|index)|grd|wgr|lds|scr|\w*gpr|fbar|wave_size|sig|obj"
)
_FIELDS = {
    "gpu-id": "agent",
    "dev-id": "agent",
    "queue-id": "queue",
    "grd": "grid",
    "wgr": "workgroup",
    "lds": "lds_size",
    "scr": "scratch_size",
    "vgpr": "vgpr_count",
    "arch_vgpr": "vgpr_count",
    "accum_vgpr": "accum_vgpr_count",
    "sgpr": "sgpr_count",
    "stream-id": "stream",
    "tid": "thread_id",
}


class InvalidRocprofJson(BadTrace):
    """A JSON file that rocprof itself has written wrongly. The trace's other formats can still be read."""


class RocprofDatabase(Reader):
    format = "rocprof-db"
    kinds = _KINDS
    errors = (sqlite3.Error,)

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(MAGIC) and bool(_OWN_TABLE.search(head))

    def _records(self) -> Iterator[Record]:
        return _with_markers_in_their_process(self._records_of_tables())

    def _records_of_tables(self) -> Iterator[Record]:
        with open_database(self.path) as database:
            for table in _TRACE_TABLES:
                for number, row in enumerate(database.table(table), 1):
                    record = _traced(row, number, is_call=table in ("HSA", "HIP"))
                    if table in ("HIP", "OPS"):
                        record.id = int(row["Index"])
                    elif table == "rocTX":
                        record = _marker(row, number)
                    yield record
            for table in _KERNEL_TABLES:
                for number, row in enumerate(database.table(table), 1):
                    yield from _dispatch(
                        row | {"KernelName": str(row["KernelName"]).strip('"')}, number, _counters(row)
                    )
            for table in database.tables:
                if table not in (*_TRACE_TABLES, *_KERNEL_TABLES, _COPY_DETAILS) and any(database.table(table)):
                    self.warnings.append(f"{short_path(self.path)}: its table {table} is not known, and was not read")


class _Event(msgspec.Struct, gc=False):
    ph: str = ""
    args: dict[str, Any] = {}
    name: str = ""


class _ChromeTrace(msgspec.Struct, rename="camel"):
    trace_events: list[_Event]


class RocprofJson(Reader):
    format = "rocprof-json"
    kinds = _KINDS

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(re.match(rb'\s*(?:\{\s*"traceEvents"|,\{"args":)', head))

    def _records(self) -> Iterator[Record]:
        if (data := read_whole(self.path)).startswith(b","):
            raise InvalidRocprofJson(
                f"{short_path(self.path)} is not valid JSON: rocprof writes a fragment when it traces no calls"
            )
        if _QUOTE_IN_A_NAME.search(data):
            raise InvalidRocprofJson(
                f"{short_path(self.path)} is not valid JSON: rocprof does not escape a marker's quotes"
            )
        return _with_markers_in_their_process(_events(msgspec.json.decode(data, type=_ChromeTrace)))


def _events(trace: _ChromeTrace) -> Iterator[Record]:
    for number, event in enumerate(trace.trace_events, 1):
        if event.ph == "X" and "KernelName" in event.args:
            yield from _dispatch(event.args, number, _counters(event.args))
        elif event.ph == "X":
            is_call = event.name.lstrip("_").startswith(("hsa_", "hip")) and "args" in event.args
            yield _traced({"Name": event.name} | event.args, number, is_call)


class RocprofCsv(CsvReader):
    format = "rocprof-csv"
    kinds = frozenset({Kind.KERNEL})
    layouts = (
        Layout(
            "rocprof's list of kernels",
            "Index KernelName",
            "gpu-id queue-id queue-index pid tid grd wgr lds scr vgpr arch_vgpr accum_vgpr sgpr fbar wave_size sig obj "
            "DispatchNs BeginNs EndNs CompleteNs DurationNs",
        ),
    )

    def _records(self) -> Iterator[Record]:
        for line, row in self.rows():
            for column in ("Index", "grd", "wgr"):
                if column in row:
                    self.number_in(line, row, column)  # so that a row of totals is not taken for a kernel
            times = {column: self.number_in(line, row, column) for column in ("BeginNs", "EndNs") if column in row}
            counters = {name: self.value_in(line, row, name) for name in _counter_columns(tuple(row))}
            yield from _dispatch(row | times, line, counters)

    def holds_values(self, column: str) -> bool:
        return not _DISPATCH_COLUMNS.fullmatch(column)


def _traced(row: Mapping[str, Any], line: int, is_call: bool) -> Record:
    """The record of a call, a marker or work on a device. A marker is known by having no device."""
    name = str(row["Name"])
    kind = kind_of_call(name) if is_call else kind_of_device_work(name)
    record = Record(kind, name, line, "", int(row["BeginNs"]), int(row["EndNs"]), process=str(row["pid"]))
    if is_call:
        record.thread = f"{row['pid']}:{row['tid']}"
        if record.kind is Kind.HSA and (printed := _HSA_ARGUMENTS.fullmatch(str(row["args"]))):
            record.arguments, record.result = printed.groups()
        elif record.kind is Kind.HIP:
            record.fields = _hip_arguments(str(row.get("args", ""))).copy()
    elif record.kind is not Kind.COPY and "dev-id" not in row:
        record = _marker(row, line)
    else:
        record.fields = _fields(row)
    return record


def _marker(row: Mapping[str, Any], line: int) -> Record:
    text = str(row["Name"])
    if text.startswith('"') and text.endswith('"'):  # the database keeps the quotes of the raw trace
        text = text[1:-1]
    return Record(Kind.MARKER, text, line, f"{row['pid']}:{row['tid']}", int(row["BeginNs"]), int(row["EndNs"]))


def _with_markers_in_their_process(records: Iterable[Record]) -> Iterator[Record]:
    """Earlier releases give every marker the pid 0. Each gets the pid of the calls on its thread, or else none."""
    markers = []
    threads: dict[str, None] = {}  # in the order of their first records
    for record in records:
        if record.kind is Kind.MARKER and record.pid == "0":
            markers.append(record)
            continue
        threads[record.thread] = None
        yield record
    pids = {thread.partition(":")[2]: thread.partition(":")[0] for thread in reversed(threads)}  # by tid
    for marker in markers:
        tid = marker.thread.partition(":")[2]
        marker.thread = f"{pids.get(tid, '')}:{tid}"
        yield marker


def _dispatch(row: Mapping[str, Any], line: int, counters: Mapping[str, float]) -> Iterator[Record]:
    """Yields a kernel and its counters."""
    name, pid, is_timed = str(row["KernelName"]), str(row.get("pid", "")), "BeginNs" in row or "EndNs" in row
    start, end = (int(row["BeginNs"]), int(row["EndNs"])) if is_timed else (0, 0)
    yield Record(Kind.KERNEL, name, line, "", start, end, process=pid, fields=_fields(row), is_timed=is_timed)
    for counter, value in counters.items():
        yield Record(Kind.COUNTER, counter, line, process=pid, fields={"kernel": name}, value=value, is_timed=False)


def _counters(row: Mapping[str, Any]) -> dict[str, float]:
    return {column: float(row[column]) for column in _counter_columns(tuple(row))}


@functools.lru_cache(maxsize=64)
def _counter_columns(columns: tuple[str, ...]) -> list[str]:
    """Every column that does not describe the dispatch is a counter."""
    return [column for column in columns if not _DISPATCH_COLUMNS.fullmatch(column)]


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    fields = {field: row[column] for column, field in _FIELDS.items() if column in row}
    if "lds" in row:  # rocprof rounds it up to a whole block
        fields["lds_rounded_size"] = row["lds"]
    return fields


@functools.lru_cache(maxsize=1 << 12)  # most calls repeat earlier ones
def _hip_arguments(printed: str) -> dict[str, str]:
    """Reads `( size(8) dim({z(1) y(1) x(4}))`, which rocprof has made of `(size=8, dim={z=1, y=1, x=4})`."""
    arguments = _HIP_ARGUMENT.findall(_KERNEL_ARGUMENT.sub("", printed))
    return {name: value.replace("(", "=").replace(")", ",") for name, value in arguments}
