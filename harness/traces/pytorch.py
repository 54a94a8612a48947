"""Reads the Chrome traces of PyTorch's profiler (Kineto), from AMD and NVIDIA GPUs."""

import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from harness.traces.json_stream import open_json
from harness.traces.launch_sizes import LAUNCHES_IN_WORK_ITEMS, launch_sizes
from harness.traces.record import DEVICE_WORK, Kind, Reader, Record, kind_of_device_work

_SIGNS = re.compile(rb'"(?:schemaVersion|deviceProperties|External id)"|"cat": *"(?:cpu_op|cuda_runtime|kernel)"')
_KINDS = {
    "cuda_runtime": Kind.API,
    "cuda_driver": Kind.API,
    "kernel": Kind.KERNEL,
    "gpu_memcpy": Kind.COPY,
    "gpu_memset": Kind.COPY,
    "cpu_op": Kind.REGION,
    "python_function": Kind.REGION,
    "user_annotation": Kind.MARKER,
    # As PyTorch 1 names them:
    "runtime": Kind.API,
    "memcpy": Kind.COPY,
    "memset": Kind.COPY,
    "operator": Kind.REGION,
}
_PHASES_OF_RECORDS = ("X", "i", "I")  # the others name tracks, or draw the arrows that the correlation ids give
_FIELDS = {"device": "agent", "addr": "address"}
_OBJECT_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_ARGUMENTS = {"bytes": "sizeBytes", "size": "size", "shared_memory": "sharedMemBytes"}  # as HIP names them


class _Event(msgspec.Struct, gc=False):
    ph: str
    name: str = ""
    cat: str = ""
    pid: int | str = 0
    tid: int | str = 0
    ts: Decimal = Decimal(0)  # microseconds; a float would lose the nanoseconds
    dur: Decimal = Decimal(0)
    args: dict[str, Any] | None = None


class _Document:
    """Reads a file once for what its records need from elsewhere in it. `events` reads it again."""

    def __init__(self, path: Path) -> None:
        self.base_time = 0
        self.process = ""
        self.launches: dict[Any, tuple[str, Any]] = {}  # the name and grid of those in work-items, by correlation id
        self.operators: dict[Any, str] = {}  # by external id
        self._path = path
        offset = None
        with open_json(path) as stream:
            for member in stream.members():
                if member == "baseTimeNanoseconds":
                    self.base_time = stream.value(int)
                elif member == "traceEvents":
                    offset = stream.offset
                    for event in stream.values(_Event):
                        self._note(event)
            stream.expect_end()
        if offset is None:
            raise KeyError("traceEvents")
        self._offset_of_events = offset
        self.operators.pop(None, None)

    def _note(self, event: _Event) -> None:
        if event.ph not in _PHASES_OF_RECORDS:
            return
        if not self.process and event.pid and _is_on_host(event):
            self.process = str(event.pid)
        if event.name in LAUNCHES_IN_WORK_ITEMS and _kind_of(event) is Kind.HIP:
            self.launches[_argument(event, "correlation")] = event.name, _argument(event, "grid")
        if event.cat == "cpu_op":
            self.operators[_argument(event, "External id")] = sys.intern(event.name)

    def events(self) -> Iterator[tuple[int, _Event]]:
        """Yields the events that become records, with their numbers."""
        with open_json(self._path, self._offset_of_events) as stream:
            for number, event in enumerate(stream.values(_Event), 1):
                if event.ph in _PHASES_OF_RECORDS:
                    yield number, event


class Pytorch(Reader):
    format = "pytorch"
    kinds = DEVICE_WORK | {Kind.HIP, Kind.API, Kind.MARKER, Kind.REGION}
    is_window = True

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.lstrip().startswith(b"{") and b'"traceEvents"' in head and bool(_SIGNS.search(head))

    def scope_of(self, record: Record) -> str:
        return str(self.path)

    def _records(self) -> Iterator[Record]:
        document = _Document(self.path)
        for number, event in document.events():
            record = _record(event, number, document.process, document.base_time)
            record.fields = _fields(event)
            if record.kind is Kind.KERNEL:
                record.fields |= _sizes(event, document.launches.get(record.id, ("", None)))
            elif record.kind is Kind.HIP:
                sizes = {name: record.fields[field] for field, name in _ARGUMENTS.items() if field in record.fields}
                record.fields |= {name: str(size) for name, size in sizes.items()}
            if record.id is not None and (operator := document.operators.get(_argument(event, "External id"))):
                record.fields["operator"] = operator
            if record.kind is Kind.ALLOCATION:
                record.name = "allocate" if record.fields["bytes"] >= 0 else "release"
                record.fields["bytes"] = abs(record.fields["bytes"])
            yield record


def _kind_of(event: _Event) -> Kind:
    if event.name == "[memory]":  # of PyTorch's own allocator
        return Kind.ALLOCATION
    kind = _KINDS.get(event.cat.lower(), Kind.EVENT)
    if kind is Kind.API and event.name.lstrip("_").startswith("hip"):
        return Kind.HIP
    if kind is Kind.KERNEL:  # earlier releases list all of an AMD GPU's work as kernels
        return kind_of_device_work(event.name)
    return kind


def _is_on_host(event: _Event) -> bool:
    """Whether the event's pid and tid name a thread. Those of work on a GPU name a device and a stream."""
    return _kind_of(event) in (Kind.HIP, Kind.API, Kind.MARKER, Kind.REGION)


def _argument(event: _Event, name: str) -> Any:
    return (event.args or {}).get(name)


def _record(event: _Event, number: int, process: str, base_time: int) -> Record:
    name = event.name
    if event.cat == "python_function":
        name = _OBJECT_ADDRESS.sub("", name)
    record = Record(_kind_of(event), name, number, process=process, category=event.cat)
    if event.ts:
        record.start = base_time + int(event.ts * 1000)
        record.end = record.start + int(event.dur * 1000)
    if _is_on_host(event):
        record.thread = f"{event.pid or process}:{event.tid}"
    if (id_ := _argument(event, "correlation")) is not None:
        record.id = int(id_)
    return record


def _fields(event: _Event) -> dict[str, Any]:
    """The event's arguments that are single values, under names such as `shared_memory`."""
    fields: dict[str, Any] = {}
    for key, value in (event.args or {}).items():
        name = key.lower().replace(" ", "_")
        if isinstance(value, str) and value.isdecimal():
            value = int(value)
        if isinstance(value, int | float | str):
            fields[_FIELDS.get(name, name)] = value
    return fields


def _sizes(kernel: _Event, launch: tuple[str, Any]) -> dict[str, int]:
    """The kernel's grid, workgroup and LDS, as far as it has them. `launch` is its call's name and grid."""
    sizes = {}
    grid, workgroup = _argument(kernel, "grid"), _argument(kernel, "block")
    if grid and workgroup:
        call, grid_of_call = launch
        if grid_of_call != grid:
            call = ""  # the kernel's is already in blocks
        sizes = launch_sizes(call, grid, workgroup)
    if (lds := _argument(kernel, "shared memory")) is not None:
        sizes["lds_size"] = int(lds)
    return sizes
