"""Keeps the calls of a thread in columns, since there may be millions, and sorts them into the order they began."""

from array import array
from collections.abc import Sequence

from harness.checks.golden.operation import LINE_BITS, Operation, Places
from harness.traces.columns import Times
from harness.traces.record import Group


class Calls:
    """The calls of one thread. A file is given by its index among the sorted names of the trace's files."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []  # in the order that they were added
        self._times = Times()
        self._places = array("q")

    def add(self, operation: Operation, file: int, line: int, start: int, end: int) -> None:
        self.operations.append(operation)
        self._places.append((file << LINE_BITS) + line)
        self._times.add(start, end)

    def add_alike(self, operation: Operation, file: int, group: Group) -> None:
        self.operations += [operation] * group.count
        self._places.extend(map((file << LINE_BITS).__add__, group.lines) if file else group.lines)
        self._times.add_group(group)

    def in_order(self, files: Sequence[str]) -> tuple[list[Operation], Places]:
        """The operations and their places, by start."""
        order = self._times.order(self._places)
        return list(map(self.operations.__getitem__, order)), Places(files, map(self._places.__getitem__, order))
