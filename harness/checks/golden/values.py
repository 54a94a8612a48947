"""Finds the sizes and directions that the mode `exact` compares, and writes them alike for every format."""

import functools
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from harness.checks.calls import arguments_of, direction_of_copy, whole_number
from harness.checks.fields import named_arguments, split_arguments
from harness.checks.golden.operation import Operation, Values
from harness.traces.record import CALLS, Kind, Record

SHAPES = ("grid", "workgroup")  # written as `64x4x1`, or as `256` by a tool that tells only the product

# A kernel's sizes in bytes, by the field that holds them. Some tools do not tell the real size of the LDS:
# rocprof rounds it up, and rocprofv3's CSV also leaves out its dynamic part. Each of those has a name of its own, so
# that like is compared with like.
KERNEL_SIZES = {
    "lds_rounded_size": "lds_rounded",
    "lds_block_size": "lds_block",
    "lds_size": "lds",
    "group_segment_size": "lds",
    "LDS_Block_Size": "lds",
    "scratch_size": "scratch",
    "private_segment_size": "scratch",
    "Scratch_Size": "scratch",
}

_HAS_SIZES = re.compile(r"hip\w*(?:Memcpy|Memset|[aA]lloc|Launch)|hsa_(?:amd_)?memory_(?:\w*allocate|\w*copy)$")
_SIZE_ARGUMENTS = (
    *("size", "sizeBytes", "ByteCount", "count", "width", "height", "sharedMemBytes"),
    *(f"{shape}{axis}" for shape in ("gridDim", "blockDim", "globalWorkSize", "localWorkSize") for axis in "XYZ"),
)
_DIM3_ARGUMENTS = ("numBlocks", "dimBlocks", "gridDim", "blockDim")
_DIM3 = re.compile(r"\{z=(\d+), y=(\d+), x=(\d+)\}")
_INDEX_OF_SIZE = {  # roctracer does not name the arguments of HSA calls
    "hsa_memory_allocate": 1,
    "hsa_amd_memory_pool_allocate": 1,
    "hsa_memory_copy": 2,
    "hsa_amd_memory_async_copy": 4,
}

_HANDLE = re.compile(r"\{handle=\w*\}|<\w+ 0x[0-9a-f]+>")
_UNPRINTED_HANDLE = re.compile(r"(?:^|(?<=, ))(?=,|$)")  # an empty argument
_ADDRESS = re.compile(r"0x(?<!\w0x)[0-9a-f]+\b")  # a pattern that starts with plain text is found much faster
_MEASUREMENT = re.compile(r"^(ms|free)=[^,]*")  # what hipEventElapsedTime and hipMemGetInfo report


def stable_arguments(printed: str | None) -> str | None:
    """The printed arguments, with a word in place of each address, handle and measurement."""
    if not printed:
        return printed
    return _without_other_noise(_ADDRESS.sub("ptr", _HANDLE.sub("handle", printed)))


@functools.lru_cache(maxsize=1 << 12)  # without addresses and handles, few calls differ
def _without_other_noise(printed: str) -> str:
    return without_measurements(_UNPRINTED_HANDLE.sub("handle", printed))


def without_measurements(printed: str) -> str:
    return _MEASUREMENT.sub(r"\1=measured", printed)


def values_of(record: Record, stable: str | None) -> Values:
    """The values of a record whose stable arguments are these."""
    fields = record.fields or {}
    if record.kind is Kind.KERNEL:
        return (*_shapes(fields), *_kernel_sizes(fields))
    if record.kind in (Kind.COPY, Kind.ALLOCATION):
        size = whole_number(fields.get("bytes"))
        return (("bytes", str(size)),) if size else ()
    if stable is not None:
        return values_in_arguments(record.name, stable)
    if record.kind in CALLS and _HAS_SIZES.match(record.name):
        return tuple(_of_call(arguments_of(record)))
    return ()


@functools.lru_cache(maxsize=1 << 12)
def values_in_arguments(call: str, printed: str) -> Values:
    """The values among the arguments of a call, as roctracer prints them."""
    if not _HAS_SIZES.match(call):
        return ()
    if call in _INDEX_OF_SIZE:
        at = _INDEX_OF_SIZE[call]
        return tuple(("size", size) for size in split_arguments(printed)[at : at + 1])
    return tuple(_of_call(named_arguments(printed)))


def _shapes(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for shape in SHAPES:
        if f"{shape}_x" in fields:
            yield shape, "x".join(str(fields.get(f"{shape}_{axis}", 1)) for axis in "xyz")
        elif sizes := re.findall(r"\d+", str(fields.get(shape, ""))):  # a product, or rocprof-sys's `(8,8,1)`
            yield shape, "x".join(sizes)


def _kernel_sizes(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for memory in ("lds", "scratch"):
        for field, name in KERNEL_SIZES.items():
            if name.startswith(memory) and field in fields:
                yield name, str(fields[field])
                break


def _of_call(arguments: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name in _DIM3_ARGUMENTS:
        if dim3 := _DIM3.fullmatch(arguments.get(name, "")):
            yield name, "x".join(reversed(dim3.groups()))
    for name in _SIZE_ARGUMENTS:
        if name in arguments and (size := whole_number(arguments[name])) is not None:
            yield name, str(size)
    if "kind" in arguments:
        yield "kind", direction_of_copy(arguments["kind"])


def without_axes(operation: Operation) -> Operation:
    """The operation with each shape as the product of its axes."""
    values = []
    for name, value in operation.values:
        if name in SHAPES and re.fullmatch(r"\d{1,20}(?:x\d{1,20})+", value):
            values.append((name, str(math.prod(map(int, value.split("x"))))))
        else:
            values.append((name, value))
    return operation._replace(values=tuple(values))


def changed_values(expected: Operation, found: Operation) -> str:
    """Words how two operations of one event differ, as in `scale: grid 4096, was 2048`. Empty if no value does."""
    old, new = dict(expected.values), dict(found.values)
    changes = [
        f"{name} {_brief(new.get(name))}, was {_brief(old.get(name))}"
        for name in new | old
        if new.get(name) != old.get(name)
    ]
    return f"{found.event.short_name}: {'; '.join(changes)}" if changes else ""


def _brief(value: str | None) -> str:
    """A value without its trailing axes of size 1."""
    if value is None:
        return "unknown"
    return re.sub(r"^(\d+(?:x\d+)??)(?:x1)+$", r"\1", value)
