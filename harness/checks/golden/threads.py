"""Keeps the calls of a thread in columns, since there may be millions, and sorts them into the order they began."""

import ctypes
import operator
from array import array
from collections.abc import Sequence

from harness import native
from harness.checks.golden.operation import LINE_BITS, Operation, Places
from harness.traces.record import Group

_LATEST_TIME = (1 << 63) - 1
_MANY_CALLS = 100_000  # fewer are sorted sooner than the native library is compiled


class Calls:
    """The calls of one thread. A file is given by its index among the sorted names of the trace's files."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []  # in the order that they were added
        self._starts, self._ends, self._places = array("q"), array("q"), array("q")

    def add(self, operation: Operation, file: int, line: int, start: int, end: int) -> None:
        self.operations.append(operation)
        self._places.append((file << LINE_BITS) + line)
        if not 0 <= start <= end <= _LATEST_TIME:
            start, end = (max(-_LATEST_TIME, min(time, _LATEST_TIME)) for time in (start, end))
        self._starts.append(start)
        self._ends.append(end)

    def add_alike(self, operation: Operation, file: int, group: Group) -> None:
        self.operations += [operation] * group.count
        self._places.extend(map((file << LINE_BITS).__add__, group.lines) if file else group.lines)
        self._starts += group.starts
        self._ends += group.ends

    def in_order(self, files: Sequence[str]) -> tuple[list[Operation], Places]:
        """The operations and their places, by start.

        Of two that start together, the longer comes first: a caller can share its start with its callback's first call.
        """
        order = self._order()
        return list(map(self.operations.__getitem__, order)), Places(files, map(self._places.__getitem__, order))

    def _order(self) -> Sequence[int]:
        count = len(self.operations)
        if count >= _MANY_CALLS and (library := native.library()):
            order = array("I", [0]) * count
            columns = self._starts, self._ends, self._places, order
            library.sort_by_time(ctypes.c_int64(count), *(ctypes.c_void_p(one.buffer_info()[0]) for one in columns))
            return order
        keys = list(zip(self._starts, map(operator.neg, self._ends), self._places, strict=True))
        return sorted(range(count), key=keys.__getitem__)
