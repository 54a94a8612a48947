"""Changes to a trace's records as they are read, so that an audit works alike on every format."""

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec.structs import replace

from harness.core.model import Data
from harness.traces.record import Kind, Record
from harness.traces.trace import Placed, plain_name

Action = Literal[
    "drop", "duplicate", "rename", "swap", "status", "reverse", "zero ids", "inflate", "deflate", "add", "noise"
]

_ADDRESS = re.compile(r"(?<=\b0x)(?=[0-9a-f]{6})|(?<=handle=)")
_LARGE = 1000


class Target(Data, frozen=True):
    """One event, as each of its formats has it."""

    kind: Kind
    name: str
    start: int

    @classmethod
    def of(cls, record: Record) -> "Target":
        return cls(record.kind, plain_name(record.kind, record.name), record.start)


class RecordDamage(Data, frozen=True):
    """Of the targets, or else of all records of these kinds and names, or else of all records."""

    action: Action
    targets: tuple[Target, ...] = ()
    kinds: tuple[Kind, ...] = ()
    names: tuple[str, ...] = ()
    format: str = ""  # the only one to change

    @classmethod
    def of_events(cls, action: Action, *records: Record) -> "RecordDamage":
        return cls(action, tuple(map(Target.of, records)))

    def __call__(self, format_: str, records: Iterable[Placed]) -> list[Placed]:
        placed = list(records)
        if self.format not in ("", format_) or not placed:
            return placed
        if self.action == "noise":
            return _interleaved([(reader, _elsewhere(record)) for reader, record in placed])
        if self.action == "add":
            new = Record(self.kinds[0], self.names[0], 0, "1:1", 1, 1, category=self.names[1])
            return [*placed, (placed[0][0], new)]
        chosen = self._chosen([record for _, record in placed])
        if self.action == "swap" and len(chosen) == 2:
            one, other = (placed[at][1] for at in chosen)
            one.start, one.end, one.line, other.start, other.end, other.line = (
                *(other.start, other.end, other.line),
                *(one.start, one.end, one.line),
            )
        return [
            (reader, changed)
            for at, (reader, record) in enumerate(placed)
            for changed in (_changed(record, self.action) if at in chosen else [record])
        ]

    def _chosen(self, records: list[Record]) -> set[int]:
        if self.targets:
            firsts = {Target.of(record): at for at, record in reversed(list(enumerate(records)))}
            return {firsts[target] for target in self.targets if target in firsts}
        return {
            at
            for at, record in enumerate(records)
            if (not self.kinds or record.kind in self.kinds) and (not self.names or record.name in self.names)
        }


def _changed(record: Record, action: Action) -> Iterator[Record]:
    match action:
        case "duplicate":
            yield from (record, replace(record))
        case "rename":
            yield replace(record, name="tampered")
        case "status":
            yield replace(record, result="1000" if record.result == "0" else "0")
        case "reverse":
            yield replace(record, start=record.end + 1, end=record.start)
        case "zero ids":
            yield replace(record, id=record.id and 0)
        case "inflate" | "deflate":
            factor = _LARGE**4 if action == "inflate" else 0
            fields = {key: one * factor if isinstance(one, int) else one for key, one in (record.fields or {}).items()}
            end, value = record.start + (record.end - record.start) * factor, record.value and record.value * factor
            yield replace(record, end=end, value=value, fields=fields)
        case "swap":
            yield record


def _elsewhere(record: Record) -> Record:
    """As another run would have it."""
    shift = _LARGE * _LARGE * bool(record.is_timed and record.start)
    thread, process = (re.sub(r"\d+", r"1\g<0>", ids) for ids in (record.thread, record.process))
    return replace(
        record,
        thread=thread,
        process=process,
        start=record.start + shift,
        end=record.end + shift,
        id=record.id and record.id + _LARGE,
        arguments=record.arguments and _ADDRESS.sub("1", record.arguments),
    )


def _interleaved(placed: list[Placed]) -> list[Placed]:
    """Each thread keeps its own order."""
    threads = defaultdict(list)
    for one in placed:
        threads[one[1].thread].append(one)
    turns = list(itertools.chain.from_iterable([iter(thread)] * len(thread) for thread in threads.values()))
    random.Random(0).shuffle(turns)
    return list(map(next, turns))
