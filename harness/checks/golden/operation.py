"""The pieces that a behaviour is made of: events, single operations, and the tracks that they follow each other on."""

import json
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from harness.checks.calls import RETURNS_A_VALUE
from harness.traces.kernel_names import kernel_names
from harness.traces.record import Kind

CALL_KINDS = (Kind.HSA, Kind.LIFECYCLE, Kind.HIP)
LAUNCHED_KERNEL = "kernel"  # the name of the value that says which kernel a call launches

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


@dataclass
class Track:
    """The calls of one thread, or the kernels and copies of one stream or queue, in order."""

    label: str
    operations: list[Operation]
    places: list[Place]  # one for each operation
    kind: TrackKind = "thread"

    def with_entries(self, entries: Sequence[tuple[Operation, Place]]) -> "Track":
        return replace(self, operations=[entry[0] for entry in entries], places=[entry[1] for entry in entries])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
