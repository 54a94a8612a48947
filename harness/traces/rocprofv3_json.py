"""Reads rocprofv3's JSON, where names are indexes into each file's own tables."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from harness.traces.record import CALLS, DEVICE_WORK, Kind, Reader, Record, kind_of
from harness.traces.source import read_whole

ROCPROFV3_KINDS = CALLS | DEVICE_WORK | {Kind.MARKER, Kind.ALLOCATION}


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


class _Domain(Struct):
    kind: str
    operations: list[str]


class _Text(Struct):
    key: int
    value: str


class _Renames(Struct):
    external: list[_Text] = []


class _Strings(Struct):
    buffer_records: list[_Domain]
    marker_api: list[_Text] = []
    correlation_id: _Renames = msgspec.field(default_factory=_Renames)  # the names that --kernel-rename gives


class _Metadata(Struct):
    pid: int


class _Callbacks(Struct):
    counter_collection: list[_Collection] = []


class _Process(Struct):
    metadata: _Metadata
    strings: _Strings
    buffer_records: dict[str, list[msgspec.Raw]]
    kernel_symbols: list[_Symbol] = []
    counters: list[_Named] = []
    callback_records: _Callbacks = msgspec.field(default_factory=_Callbacks)


class _Document(Struct):
    processes: list[_Process] | _Process = msgspec.field(name="rocprofiler-sdk-tool")


class Rocprofv3Json(Reader):
    format = "rocprofv3-json"
    kinds = ROCPROFV3_KINDS

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.lstrip().startswith(b"{") and b'"rocprofiler-sdk-tool"' in head[:200]

    def _records(self) -> Iterator[Record]:
        processes = msgspec.json.decode(read_whole(self.path), type=_Document).processes
        if not isinstance(processes, list):
            processes = [processes]
        records = (record for process in processes for record in itertools.chain(_events(process), _counters(process)))
        for number, record in enumerate(records, 1):
            record.line = number
            yield record


def _events(process: _Process) -> Iterator[Record]:
    pid = str(process.metadata.pid)
    decode = msgspec.json.Decoder(_Event).decode
    kernel_names = _KernelNames(process)
    marker_texts = {text.key: text.value for text in process.strings.marker_api}
    for domain, events in process.buffer_records.items():
        if domain.startswith("pc_sample"):
            yield from (Record(Kind.SAMPLE, domain, 0, process=pid, category=domain, is_timed=False) for _ in events)
            continue
        if domain.startswith(("kfd", "page_migration")):
            yield from _driver_events(process, domain, events)
            continue
        for event in map(decode, events):
            table = process.strings.buffer_records[event.kind]
            id_ = event.correlation_id.internal if event.correlation_id else None
            if event.dispatch_info:
                name = kernel_names.of(event.dispatch_info, event.correlation_id)
            else:
                name = table.operations[event.operation]
            kind = kind_of(table.kind, name)
            if kind is Kind.MARKER and id_ in marker_texts:
                name = marker_texts[id_]
            yield Record(
                kind,
                name,
                0,
                f"{pid}:{event.thread_id}" if kind in CALLS or kind is Kind.MARKER else "",
                event.start_timestamp,
                event.end_timestamp,
                id=id_,
                process=pid,
                category=table.kind,
                fields=_fields(event),
            )


def _driver_events(process: _Process, domain: str, events: list[msgspec.Raw]) -> Iterator[Record]:
    pid = str(process.metadata.pid)
    for raw in events:
        event = msgspec.json.decode(raw, type=_DriverEvent)
        name = category = domain
        if event.kind is not None:
            table = process.strings.buffer_records[event.kind]
            name, category = table.operations[event.operation], table.kind
        start, end = event.start_timestamp or event.timestamp, event.end_timestamp or event.timestamp
        yield Record(Kind.EVENT, name, 0, "", start, end, process=pid, category=category)


def _counters(process: _Process) -> Iterator[Record]:
    """Yields one value for each dispatch and counter: the sum over the instances of its hardware block."""
    pid = str(process.metadata.pid)
    kernel_names = _KernelNames(process)
    counter_names = {counter.id.handle: counter.name for counter in process.counters}
    for collection in process.callback_records.counter_collection:
        totals: defaultdict[str, float] = defaultdict(float)
        for instance in collection.records:
            totals[counter_names[instance.counter_id.handle]] += instance.value
        dispatch = collection.dispatch_data
        id_ = dispatch.correlation_id.internal
        fields = {"kernel": kernel_names.of(dispatch.dispatch_info, dispatch.correlation_id)}
        for name, total in totals.items():
            yield Record(Kind.COUNTER, name, 0, id=id_, process=pid, fields=fields, value=total, is_timed=False)


class _KernelNames:
    """Names each dispatch as the CSV files do: after its kernel or, under --kernel-rename, its range."""

    def __init__(self, process: _Process) -> None:
        self._of_symbols = {symbol.kernel_id: symbol.formatted_kernel_name for symbol in process.kernel_symbols}
        self._of_ranges = {text.key: text.value for text in process.strings.correlation_id.external}

    def of(self, dispatch: _Dispatch, id_: _Id | None) -> str:
        if id_ and id_.external in self._of_ranges:
            return self._of_ranges[id_.external]
        return self._of_symbols[dispatch.kernel_id]


def _fields(event: _Event) -> dict[str, Any]:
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
