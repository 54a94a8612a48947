"""The shape of a kernel's launch or of a copy, by which their times are kept apart."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from harness.checks.calls import arguments_of, whole_number
from harness.checks.golden.values import values_of
from harness.traces.launch_sizes import launch_sizes
from harness.traces.record import Kind, Record

# The arguments that hold a launch's grid and workgroup. Each is one `dim3`, or three numbers with X, Y and Z behind.
_LAUNCH_ARGUMENTS = (("numBlocks", "dimBlocks"), ("gridDim", "blockDim"), ("globalWorkSize", "localWorkSize"))
_SIZE_ARGUMENTS = ("sizeBytes", "ByteCount", "size")
_REGISTERS = {
    "vgpr_count": "VGPRs",
    "accum_vgpr_count": "accumulation VGPRs",
    "sgpr_count": "SGPRs",
    "registers_per_thread": "registers",
}
_MEMORIES = {"lds": "LDS", "lds_rounded": "rounded LDS", "lds_block": "static LDS", "scratch": "scratch"}


class Shape(NamedTuple):
    """A part that the format does not tell is empty. Some formats give only the product of the axes."""

    grid: tuple[int, ...] = ()
    workgroup: tuple[int, ...] = ()
    bytes: tuple[int, ...] = ()

    @property
    def has_axes(self) -> bool:
        return len(self.grid) > 1

    def without_axes(self) -> "Shape":
        return Shape(*((math.prod(sizes),) if sizes else () for sizes in self))

    def in_words(self) -> dict[str, str]:
        """Each known part as text, without its trailing axes of size 1."""
        parts = {name: "x".join(map(str, sizes)) for name, sizes in self._asdict().items() if sizes}
        return {name: re.sub(r"(?:x1)+$", "", text) for name, text in parts.items()}

    def __str__(self) -> str:
        return ", ".join(f"{name} {text}" for name, text in self.in_words().items())


NO_SHAPE = Shape()


def shape_of(work: Record) -> Shape:
    """The shape that a kernel or a copy has in its own record."""
    values = dict(values_of(work, None))
    return Shape(*(_axes(values.get(part, "")) for part in Shape._fields))


def shape_in_call(call: Record) -> Shape:
    """The shape of the work that a HIP call starts, for the formats that have it only among the call's arguments."""
    if call.kind is not Kind.HIP:
        return NO_SHAPE
    if "Launch" in call.name:
        arguments = arguments_of(call)
        for names in _LAUNCH_ARGUMENTS:
            grid, workgroup = (_dimensions(name, arguments) for name in names)
            if len(grid) == len(workgroup) == 3:
                sizes = list(launch_sizes(call.name, grid, workgroup).values())
                return Shape(tuple(sizes[0::2]), tuple(sizes[1::2]))
    if "Memcpy" in call.name or "Memset" in call.name:
        arguments = arguments_of(call)
        for name in _SIZE_ARGUMENTS:
            if size := whole_number(arguments.get(name)):
                return Shape(bytes=(size,))
    return NO_SHAPE


def resources_of(kernel: Record) -> dict[str, str]:
    """The registers, LDS and scratch of a launch, as far as its format has them."""
    fields: Mapping[str, Any] = kernel.fields or {}
    resources = {word: str(fields[field]) for field, word in _REGISTERS.items() if field in fields}
    return resources | {_MEMORIES[name]: value for name, value in values_of(kernel, None) if name in _MEMORIES}


def _dimensions(name: str, arguments: Mapping[str, str]) -> tuple[int, ...]:
    if name in arguments:
        return _axes(arguments[name])[::-1]  # it is printed as {z=1, y=1, x=4}
    return _axes(" ".join(arguments.get(name + axis, "") for axis in "XYZ"))


def _axes(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,20}", text)))
