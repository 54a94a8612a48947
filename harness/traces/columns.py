"""Keeps times and ids in columns, since a trace may have millions, and sorts them."""

import ctypes
import operator
from array import array
from collections.abc import Sequence

from harness import native
from harness.traces.record import Group

_LATEST_TIME = (1 << 63) - 1
_MANY = 100_000  # fewer are sorted sooner than the native library is compiled


class Times:
    """The starts and ends of records."""

    def __init__(self) -> None:
        self.starts, self.ends = array("q"), array("q")

    def add(self, start: int, end: int) -> None:
        """A time that needs more than 64 bits is clamped."""
        if not 0 <= start <= end <= _LATEST_TIME:
            start, end = (max(-_LATEST_TIME, min(time, _LATEST_TIME)) for time in (start, end))
        self.starts.append(start)
        self.ends.append(end)

    def add_group(self, group: Group) -> None:
        self.starts += group.starts
        self.ends += group.ends

    def order(self, tie_breakers: "array[int]") -> Sequence[int]:
        """The indexes of the records, by start.

        Of two that start together, the longer comes first: a caller can share its start with its callback's first call.
        """
        count = len(self.starts)
        if count >= _MANY and (library := native.library()):
            order = array("I", [0]) * count
            columns = self.starts, self.ends, tie_breakers, order
            library.sort_by_time(ctypes.c_int64(count), *map(address_of, columns))
            return order
        keys = list(zip(self.starts, map(operator.neg, self.ends), tie_breakers, strict=True))
        return sorted(range(count), key=keys.__getitem__)

    def sort(self) -> None:
        """Puts the records into that order."""
        order = self.order(self.starts)
        self.starts = array("q", map(self.starts.__getitem__, order))
        self.ends = array("q", map(self.ends.__getitem__, order))


def sort_numbers(numbers: "array[int]") -> None:
    if len(numbers) >= _MANY and (library := native.library()):
        library.sort_numbers(ctypes.c_int64(len(numbers)), address_of(numbers))
    else:
        numbers[:] = array("q", sorted(numbers))


def address_of(column: "array[int]") -> ctypes.c_void_p:
    """For a native function. It holds only until the column changes its size."""
    return ctypes.c_void_p(column.buffer_info()[0])
