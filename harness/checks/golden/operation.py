"""The pieces that a behaviour is made of: events, single operations, and the tracks that they follow each other on."""

import functools
import itertools
import json
import re
from array import array
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, overload

from harness.checks.calls import RETURNS_A_VALUE
from harness.traces.kernel_names import kernel_names
from harness.traces.record import Kind

CALL_KINDS = (Kind.HSA, Kind.LIFECYCLE, Kind.HIP)
LAUNCHED_KERNEL = "kernel"  # the name of the value that says which kernel a call launches
LINE_BITS = 40  # of a number in Places

Place = tuple[str, int]  # a file and a line
Values = tuple[tuple[str, str], ...]  # by name, such as ("grid", "64x1x1"); values.py finds them in a record
TrackKind = Literal["thread", "stream", "queue"]

_PLAIN_VALUE = re.compile(r"\w+", re.ASCII)


class Event(NamedTuple):
    """What a golden counts: all the records of one kind and name."""

    kind: Kind
    name: str

    def __str__(self) -> str:
        if self.kind in CALL_KINDS:
            return self.name
        return f"{self.kind} {_quoted(self.name)}"

    @property
    def short_name(self) -> str:
        """The name for messages. A kernel's is without its return type and parameters."""
        return kernel_names(self.name)[1] if self.kind is Kind.KERNEL else self.name


class Operation(NamedTuple):
    """One occurrence of an event. What its tool does not tell is None, or is not among the values."""

    event: Event
    arguments: str | None = None
    result: str | None = None
    values: Values = ()

    def __str__(self) -> str:
        text = str(self.event)
        if self.arguments is not None:
            text += f"({self.arguments})"
        if self.result is not None:
            text += f" = {self.result}"
        for name, value in self.values:
            if self.arguments is None or name == LAUNCHED_KERNEL:  # the arguments show the other values already
                text += f" {name}={value if _PLAIN_VALUE.fullmatch(value) else _quoted(value)}"
        return text

    def without_values(self) -> "Operation":
        """Its event and its status code, which is what the mode `order` compares."""
        if RETURNS_A_VALUE.match(self.event.name):
            return Operation(self.event)
        return Operation(self.event, None, self.result)

    def with_values_in(self, names: Container[str]) -> "Operation":
        return self._replace(values=tuple((name, value) for name, value in self.values if name in names))


class Places(Sequence[Place]):
    """Places that take one number each: the index of the file, and below it the line."""

    def __init__(self, files: Sequence[str], numbers: Iterable[int]) -> None:
        self._files = files
        self._numbers = array("q", numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Place: ...
    @overload
    def __getitem__(self, index: slice) -> "Places": ...

    def __getitem__(self, index: int | slice) -> "Place | Places":
        if isinstance(index, slice):
            return Places(self._files, self._numbers[index])
        file, line = divmod(self._numbers[index], 1 << LINE_BITS)
        return self._files[file], line

    def compressed(self, are_kept: Iterable[bool]) -> "Places":
        return Places(self._files, itertools.compress(self._numbers, are_kept))


@dataclass
class Track:
    """The calls of one thread, or the kernels and copies of one stream or queue, in order. It is not changed."""

    label: str
    operations: list[Operation]
    places: Sequence[Place]  # one for each operation
    kind: TrackKind = "thread"

    @functools.cached_property
    def distinct(self) -> frozenset[Operation]:
        """Each of its operations once. However long it is, they are few."""
        return frozenset(self.operations)

    @functools.cached_property
    def fingerprint(self) -> int:
        """A hash of its operations."""
        return hash(tuple(self.operations))

    def changed(self, change: Callable[[Operation], Operation]) -> "Track":
        """The track with this change made to every operation."""
        changes = {operation: change(operation) for operation in self.distinct}
        if all(old == new for old, new in changes.items()):
            return self
        return replace(self, operations=list(map(changes.__getitem__, self.operations)))

    def with_only(self, is_kept: Callable[[Operation], bool]) -> "Track":
        kept = frozenset(filter(is_kept, self.distinct))
        if kept == self.distinct:
            return self
        are_kept = list(map(kept.__contains__, self.operations))
        operations = list(itertools.compress(self.operations, are_kept))
        if isinstance(self.places, Places):
            return replace(self, operations=operations, places=self.places.compressed(are_kept))
        return replace(self, operations=operations, places=list(itertools.compress(self.places, are_kept)))

    def with_entries(self, entries: Sequence[tuple[Operation, Place]]) -> "Track":
        return replace(self, operations=[entry[0] for entry in entries], places=[entry[1] for entry in entries])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
