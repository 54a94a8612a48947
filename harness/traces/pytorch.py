"""Reads the Chrome traces of PyTorch's profiler (Kineto), from AMD and NVIDIA GPUs."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import msgspec

from harness.traces.launch_sizes import launch_sizes
from harness.traces.record import DEVICE_WORK, Kind, Reader, Record, kind_of_device_work
from harness.traces.source import read_whole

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


class _Document(msgspec.Struct, rename="camel"):
    trace_events: list[_Event]
    base_time_nanoseconds: int = 0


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
        document = msgspec.json.decode(read_whole(self.path), type=_Document)
        events = [pair for pair in enumerate(document.trace_events, 1) if pair[1].ph in _PHASES_OF_RECORDS]
        process = next((str(event.pid) for _, event in events if event.pid and _is_on_host(event)), "")
        launches = {_argument(event, "correlation"): event for _, event in events if _kind_of(event) is Kind.HIP}
        operators = {_argument(event, "External id"): event.name for _, event in events if event.cat == "cpu_op"}
        operators.pop(None, None)
        for number, event in events:
            record = _record(event, number, process, document.base_time_nanoseconds)
            record.fields = _fields(event)
            if record.kind is Kind.KERNEL:
                record.fields |= _sizes(event, launches.get(record.id))
            elif record.kind is Kind.HIP:
                sizes = {name: record.fields[field] for field, name in _ARGUMENTS.items() if field in record.fields}
                record.fields |= {name: str(size) for name, size in sizes.items()}
            if record.id is not None and (operator := operators.get(_argument(event, "External id"))):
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


def _sizes(kernel: _Event, launch: _Event | None) -> dict[str, int]:
    """The kernel's grid, workgroup and LDS, as far as it has them."""
    sizes = {}
    grid, workgroup = _argument(kernel, "grid"), _argument(kernel, "block")
    if grid and workgroup:
        call = launch.name if launch and _argument(launch, "grid") == grid else ""  # else it is already in blocks
        sizes = launch_sizes(call, grid, workgroup)
    if (lds := _argument(kernel, "shared memory")) is not None:
        sizes["lds_size"] = int(lds)
    return sizes
