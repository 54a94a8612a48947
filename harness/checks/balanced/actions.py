"""Reads from a record which objects it makes, releases and uses."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from harness.checks.calls import direction_of_copy, whole_number
from harness.checks.fields import named_arguments, split_arguments
from harness.traces.record import Kind, Record

ObjectKind = Literal["allocation", "stream", "event", "queue", "signal"]

_MAKES: dict[ObjectKind, re.Pattern[str]] = {
    "allocation": re.compile(
        r"hip(?:Ext|Host)?Malloc\w*|hipHostAlloc|hipMemAlloc(?:Host|Pitch)|hipArray(?:3D)?Create"
        r"|hsa_memory_allocate|hsa_amd_memory_pool_allocate|MEMORY_ALLOCATION_(?:VMEM_)?ALLOCATE"
    ),
    "stream": re.compile(r"hip(?:Ext)?StreamCreate\w*"),
    "event": re.compile(r"hipEventCreate\w*|hipIpcOpenEventHandle"),
    "queue": re.compile(r"hsa_(?:soft_queue|queue|amd_queue_intercept)_create"),
    "signal": re.compile(r"hsa_(?:amd_)?signal_create|hsa_amd_ipc_signal_attach"),
}
_RELEASES: dict[ObjectKind, re.Pattern[str]] = {
    "allocation": re.compile(
        r"hipFree\w*|hipHostFree|hipArrayDestroy"
        r"|hsa_memory_free|hsa_amd_memory_pool_free|MEMORY_ALLOCATION_(?:VMEM_)?FREE"
    ),
    "stream": re.compile(r"hipStreamDestroy"),
    "event": re.compile(r"hipEventDestroy"),
    "queue": re.compile(r"hsa_queue_destroy"),
    "signal": re.compile(r"hsa_signal_destroy"),
}
_HIP_HANDLES: dict[str, ObjectKind] = {  # by the name of an argument
    "stream": "stream",
    "hStream": "stream",
    "event": "event",
    "start": "event",
    "stop": "event",
    "startEvent": "event",
    "stopEvent": "event",
}
_HIP_POINTERS = ("dst", "src", "dest", "dstDevice", "srcDevice", "dstHost", "srcHost", "dev_ptr")
_HSA_POINTERS = {  # the positions of the arguments that point to memory
    "hsa_amd_memory_async_copy": (0, 2),
    "hsa_amd_memory_async_copy_on_engine": (0, 2),
    "hsa_amd_memory_fill": (0,),
    "hsa_amd_agents_allow_access": (3,),
    "hsa_memory_assign_agent": (0,),
    "hsa_memory_copy": (0, 1),
}
_HSA_TAKES_SIGNALS = re.compile(r"hsa_(?:amd_)?signal_|hsa_amd_memory_async_copy")
_HSA_TAKES_A_QUEUE = re.compile(r"hsa_(?:amd_)?queue_")


class Action(NamedTuple):
    """What one record does to one object."""

    verb: Literal["makes", "releases", "uses"]
    kind: ObjectKind
    handle: int | None  # an address or handle. None if the format does not tell
    size: int = 0  # of an allocation that is made, if the record tells
    may_be_the_hosts: bool = False  # the address may also be of memory that no traced call has made


def actions_of(record: Record) -> Iterator[Action]:
    """Yields what a HIP call, an HSA call or a record of an allocation does to objects."""
    if made := _kind_for(record.name, _MAKES):
        yield Action("makes", made, _made_handle(record), _size(record))
    elif released := _kind_for(record.name, _RELEASES):
        yield Action("releases", released, _first_handle(record))
    if record.arguments and record.kind is Kind.HIP:
        uses = _uses_of_hip_call(record.name, named_arguments(record.arguments))
        own_kind = made or released
        yield from (use for use in uses if use.handle and use.kind != own_kind)
    elif record.arguments and not (made or released):
        yield from (use for use in _uses_of_hsa_call(record.name, split_arguments(record.arguments)) if use.handle)


def _kind_for(name: str, patterns: dict[ObjectKind, re.Pattern[str]]) -> ObjectKind | None:
    return next((kind for kind, pattern in patterns.items() if pattern.fullmatch(name)), None)


def _made_handle(record: Record) -> int | None:
    """The arguments of an HSA call hold only where the handle was stored, so the built-in tracer adds `made`."""
    if record.kind is Kind.HSA:
        return whole_number((record.fields or {}).get("made"))
    return _first_handle(record)


def _first_handle(record: Record) -> int | None:
    """Only printed arguments are trusted. For `hipMalloc`, other formats give the address of the app's variable."""
    if record.kind is Kind.ALLOCATION:
        return whole_number((record.fields or {}).get("address"))
    if not record.arguments:
        return None
    first = split_arguments(record.arguments)[0]
    return whole_number(first.partition("=")[2] if record.kind is Kind.HIP else first)


def _size(record: Record) -> int:
    if record.kind is Kind.ALLOCATION:
        return whole_number((record.fields or {}).get("bytes")) or 0
    if record.kind is Kind.HIP:
        arguments = named_arguments(record.arguments or "")
        return whole_number(arguments.get("size", arguments.get("sizeBytes"))) or 0
    if record.name.endswith("_allocate") and len(positional := split_arguments(record.arguments or "")) > 1:
        return whole_number(positional[1]) or 0
    return 0


def _uses_of_hip_call(call: str, arguments: dict[str, str]) -> Iterator[Action]:
    for name, value in arguments.items():
        if name in _HIP_HANDLES:
            yield Action("uses", _HIP_HANDLES[name], whole_number(value))
        elif name in _HIP_POINTERS:
            may_be_the_hosts = not _is_on_the_device(call, name, direction_of_copy(arguments.get("kind", "")))
            yield Action("uses", "allocation", whole_number(value), may_be_the_hosts=may_be_the_hosts)


def _is_on_the_device(call: str, argument: str, direction: str) -> bool:
    """Whether the call says that this pointer is to the device's memory."""
    if "Memset" in call:
        return True
    if argument.startswith("src"):
        return direction.startswith("Device") or "Dto" in call
    return direction.endswith("Device") or "toD" in call


def _uses_of_hsa_call(call: str, arguments: list[str]) -> Iterator[Action]:
    for position, value in enumerate(arguments):
        if position in _HSA_POINTERS.get(call, ()):
            yield Action("uses", "allocation", whole_number(value), may_be_the_hosts=call == "hsa_memory_copy")
        elif value.startswith("{handle=") and _HSA_TAKES_SIGNALS.match(call):
            yield Action("uses", "signal", whole_number(value))
        elif position == 0 and _HSA_TAKES_A_QUEUE.match(call):
            yield Action("uses", "queue", whole_number(value))
