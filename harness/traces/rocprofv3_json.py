"""Reads rocprofv3's JSON, where names are indexes into each file's own tables."""

import ctypes
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from harness.native.scanner import Position
from harness.traces.json_stream import JsonStream, open_json
from harness.traces.record import CALLS, DEVICE_WORK, Kind, Reader, Record, Wanted, kind_of
from harness.traces.scanning import GroupScanner, library_for

ROCPROFV3_KINDS = CALLS | DEVICE_WORK | {Kind.MARKER, Kind.ALLOCATION}

_PROCESSES = "rocprofiler-sdk-tool"


class _Handle(Struct, gc=False):
    handle: int = 0


class _Id(Struct, gc=False):
    internal: int
    external: int = 0


class _Size(Struct, gc=False):
    x: int
    y: int
    z: int


class _Dispatch(Struct, gc=False):
    kernel_id: int
    agent_id: _Handle
    queue_id: _Handle
    grid_size: _Size
    workgroup_size: _Size
    group_segment_size: int | None = None
    private_segment_size: int | None = None


class _Argument(Struct, gc=False):
    name: str = ""
    value: Any = None


class _Event(Struct, gc=False):
    kind: int
    start_timestamp: int
    end_timestamp: int
    operation: int = 0
    size: int | None = None
    thread_id: int = 0
    correlation_id: _Id | None = None
    dispatch_info: _Dispatch | None = None
    stream_id: _Handle | None = None
    bytes: int | None = None
    allocation_size: int | None = None
    address: Any = None
    args: list[_Argument] | None = None
    retval: Any = None


class _DriverEvent(Struct, gc=False):
    """Something that the kernel driver did. Some have a start and an end, and others only one time."""

    kind: int | None = None
    operation: int = 0
    timestamp: int = 0
    start_timestamp: int = 0
    end_timestamp: int = 0


class _Counted(Struct):
    counter_id: _Handle
    value: float


class _CountedDispatch(Struct):
    dispatch_info: _Dispatch
    correlation_id: _Id
    start_timestamp: int = 0
    end_timestamp: int = 0


class _Collection(Struct):
    dispatch_data: _CountedDispatch
    records: list[_Counted]


class _Named(Struct):
    id: _Handle
    name: str


class _Symbol(Struct):
    kernel_id: int
    formatted_kernel_name: str
    vgpr_count: int | None = field(default=None, name="arch_vgpr_count")
    accum_vgpr_count: int | None = None
    sgpr_count: int | None = None

    @property
    def registers(self) -> dict[str, int]:
        counts = {name: getattr(self, name) for name in ("vgpr_count", "accum_vgpr_count", "sgpr_count")}
        return {name: count for name, count in counts.items() if count is not None}


class _Domain(Struct):
    kind: str
    operations: list[str]


class _Text(Struct):
    key: int
    value: str


class _Metadata(Struct):
    pid: int


class _Tables:
    """What the events of one process refer to."""

    def __init__(self) -> None:
        self.pid = ""
        self.domains: list[_Domain] = []
        self.marker_texts: dict[int, str] = {}
        self.counter_names: dict[int, str] = {}
        self.registers: dict[int, dict[str, int]] = {}  # by kernel id
        self._kernel_names: dict[int, str] = {}
        self._range_names: dict[int, str] = {}

    def read(self, member: str, stream: JsonStream) -> None:
        """Reads this member of the process, if it is a table."""
        if member == "metadata":
            self.pid = str(stream.value(_Metadata).pid)
        elif member == "kernel_symbols":
            for symbol in stream.values(_Symbol):
                self._kernel_names[symbol.kernel_id] = symbol.formatted_kernel_name
                self.registers[symbol.kernel_id] = symbol.registers
        elif member == "counters":
            self.counter_names = {counter.id.handle: counter.name for counter in stream.values(_Named)}
        elif member == "strings":
            self._read_strings(stream)

    def _read_strings(self, stream: JsonStream) -> None:
        for member in _members(stream, needed=["buffer_records"]):
            if member == "buffer_records":
                self.domains = stream.value(list[_Domain])
            elif member == "marker_api":
                self.marker_texts = {text.key: text.value for text in stream.values(_Text)}
            elif member == "correlation_id":
                for inner in stream.members():
                    if inner == "external":
                        self._range_names = {text.key: text.value for text in stream.values(_Text)}

    def kernel_name(self, dispatch: _Dispatch, id_: _Id | None) -> str:
        """Names a dispatch as the CSV files do: after its kernel or, under --kernel-rename, its range."""
        if id_ and id_.external in self._range_names:
            return self._range_names[id_.external]
        return self._kernel_names[dispatch.kernel_id]


class Rocprofv3Json(Reader):
    format = "rocprofv3-json"
    kinds = ROCPROFV3_KINDS

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.lstrip().startswith(b"{") and b'"rocprofiler-sdk-tool"' in head[:200]

    def _records(self) -> Iterator[Record]:
        return _Reading(self.path, None, None).records()

    def _with_groups(self, wanted: Wanted) -> Iterator[Record]:
        return _Reading(self.path, library_for(self.path), wanted).records()


class _Reading:
    """One pass through a file."""

    def __init__(self, path: Path, library: ctypes.CDLL | None, wanted: Wanted | None) -> None:
        self._path = path
        self._library = library
        self._wanted = wanted
        self._position = Position()  # it counts the records

    def records(self) -> Iterator[Record]:
        with open_json(self._path) as stream:
            for member in _members(stream, needed=[_PROCESSES]):
                if member == _PROCESSES and stream.next_character() == b"[":
                    for _ in stream.elements():
                        yield from self._of_process(stream)
                elif member == _PROCESSES:
                    yield from self._of_process(stream)
            stream.expect_end()

    def _of_process(self, stream: JsonStream) -> Iterator[Record]:
        """Yields its events and then its counters. What comes too early in the file is skipped, and read later."""
        tables = _Tables()
        awaited = {"metadata", "strings", "kernel_symbols"}
        events_offset = counters_offset = None
        for member in _members(stream, needed=["metadata", "strings", "buffer_records"]):
            if member == "buffer_records" and awaited:
                events_offset = stream.offset
            elif member == "buffer_records":
                yield from self._events(stream, tables)
            elif member == "callback_records":
                counters_offset = _offset_of_counters(stream)
            else:
                tables.read(member, stream)
                awaited.discard(member)
        if events_offset:
            with open_json(self._path, events_offset) as again:
                yield from self._events(again, tables)
        if counters_offset:
            with open_json(self._path, counters_offset) as again:
                yield from self._numbered(_counters(again.values(_Collection), tables))

    def _events(self, stream: JsonStream, tables: _Tables) -> Iterator[Record]:
        for domain in stream.members():
            if domain.startswith("pc_sample"):
                yield from self._numbered(_sample(domain, tables) for _ in stream.values(msgspec.Raw))
            elif domain.startswith(("kfd", "page_migration")):
                yield from self._numbered(_driver_event(one, domain, tables) for one in stream.values(_DriverEvent))
            elif self._library and self._wanted:
                yield from self._scanned(stream, tables, GroupScanner(self._library, "rocprofv3_json"), self._wanted)
            else:
                yield from self._numbered(_event(event, tables) for event in stream.values(_Event))

    def _scanned(self, stream: JsonStream, tables: _Tables, scanner: GroupScanner, wanted: Wanted) -> Iterator[Record]:
        def untaken() -> Iterator[Record]:
            for _ in stream.elements():
                stream.pass_taken(scanner, self._position)
                yield _event(stream.value(_Event), tables)

        # A marker's name depends on its id.
        return scanner.with_groups(self._numbered(untaken()), lambda one: one.kind is not Kind.MARKER and wanted(one))

    def _numbered(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            record.line = self._position.passed = self._position.passed + 1
            yield record


def _members(stream: JsonStream, needed: list[str]) -> Iterator[str]:
    """The same as `stream.members()`, but raises KeyError at the end if a needed one was not among them."""
    missing = dict.fromkeys(needed)
    for member in stream.members():
        missing.pop(member, None)
        yield member
    if missing:
        raise KeyError(next(iter(missing)))


def _offset_of_counters(stream: JsonStream) -> int | None:
    """Passes over `callback_records`. Returns where its counter collections are, or None if it has none."""
    found = None
    for member in stream.members():
        if member == "counter_collection":
            offset = stream.offset
            if sum(1 for _ in stream.values(msgspec.Raw)):
                found = offset
    return found


def _event(event: _Event, tables: _Tables) -> Record:
    domain = tables.domains[event.kind]
    id_ = event.correlation_id.internal if event.correlation_id else None
    if event.dispatch_info:
        name = tables.kernel_name(event.dispatch_info, event.correlation_id)
    else:
        name = domain.operations[event.operation]
    kind = kind_of(domain.kind, name)
    if kind is Kind.MARKER and id_ in tables.marker_texts:
        name = tables.marker_texts[id_]
    return Record(
        kind,
        name,
        0,
        f"{tables.pid}:{event.thread_id}" if kind in CALLS or kind is Kind.MARKER else "",
        event.start_timestamp,
        event.end_timestamp,
        id=id_,
        process=tables.pid,
        category=domain.kind,
        fields=_fields(event, tables),
    )


def _sample(domain: str, tables: _Tables) -> Record:
    return Record(Kind.SAMPLE, domain, 0, process=tables.pid, category=domain, is_timed=False)


def _driver_event(event: _DriverEvent, domain: str, tables: _Tables) -> Record:
    name = category = domain
    if event.kind is not None:
        table = tables.domains[event.kind]
        name, category = table.operations[event.operation], table.kind
    start, end = event.start_timestamp or event.timestamp, event.end_timestamp or event.timestamp
    return Record(Kind.EVENT, name, 0, "", start, end, process=tables.pid, category=category)


def _counters(collections: Iterable[_Collection], tables: _Tables) -> Iterator[Record]:
    """Yields one value for each dispatch and counter: the sum over the instances of its hardware block."""
    for collection in collections:
        totals: defaultdict[str, float] = defaultdict(float)
        for instance in collection.records:
            totals[tables.counter_names[instance.counter_id.handle]] += instance.value
        dispatch = collection.dispatch_data
        id_ = dispatch.correlation_id.internal
        fields = {"kernel": tables.kernel_name(dispatch.dispatch_info, dispatch.correlation_id)}
        for name, total in totals.items():
            yield Record(Kind.COUNTER, name, 0, id=id_, process=tables.pid, fields=fields, value=total, is_timed=False)


def _fields(event: _Event, tables: _Tables) -> dict[str, Any]:
    fields = {
        "record_size": event.size,
        "bytes": event.allocation_size if event.bytes is None else event.bytes,
        "address": event.address,
        "stream": event.stream_id and event.stream_id.handle,
        "retval": event.retval,
    }
    if event.dispatch_info or event.bytes is not None:
        fields["thread_id"] = event.thread_id  # of the call that started this work
    if dispatch := event.dispatch_info:
        grid, workgroup = dispatch.grid_size, dispatch.workgroup_size
        fields |= tables.registers.get(dispatch.kernel_id, {})
        fields |= {
            "agent": dispatch.agent_id.handle,
            "queue": dispatch.queue_id.handle,
            "lds_size": dispatch.group_segment_size,
            "scratch_size": dispatch.private_segment_size,
            "grid_x": grid.x,
            "grid_y": grid.y,
            "grid_z": grid.z,
            "workgroup_x": workgroup.x,
            "workgroup_y": workgroup.y,
            "workgroup_z": workgroup.z,
        }
    if event.args is not None:
        fields |= {"argument_count": len(event.args)} | {argument.name: argument.value for argument in event.args}
    return {name: value for name, value in fields.items() if value is not None}
