"""Changes a trace's records as they are read, so that `audit` does the same damage to every format."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal

from msgspec.structs import replace

from harness.checks.calls import SUCCESS
from harness.core.model import Data
from harness.traces.record import Kind, Record
from harness.traces.trace import Placed, plain_name

Action = Literal[
    "drop", "duplicate", "rename", "swap", "status", "change", "reverse", "zero ids", "inflate", "deflate", "add",
    "noise",
]  # fmt: skip

NEW_NAME = "tampered"  # what the action `rename` gives

_START_OF_AN_ADDRESS = re.compile(r"(?<=\b0x)0*(?=[1-9a-f][0-9a-f]{5})|(?<=handle=)(?=[1-9])")
_HUGE_FACTOR = 10**12
_TIME_SHIFT = 1_000_000
_ID_SHIFT = 1000


class Target(Data, frozen=True):
    """Picks out one record, in whichever format it is read from."""

    kind: Kind
    name: str
    start: int

    @classmethod
    def of(cls, record: Record) -> "Target":
        return cls(record.kind, plain_name(record.kind, record.name), record.start)


class RecordDamage(Data, frozen=True):
    """An action on the targets. With no targets it acts on all records, or on those of these kinds and names.

    The action `add` makes one record: `kinds` has its kind, and `names` its name and its category.
    With targets, `names` has the fields and arguments that `change` alters, or the name that `rename` gives.
    """

    action: Action
    targets: tuple[Target, ...] = ()
    kinds: tuple[Kind, ...] = ()
    names: tuple[str, ...] = ()
    format: str = ""  # if set, the only format to change

    @classmethod
    def of_events(cls, action: Action, *records: Record) -> "RecordDamage":
        return cls(action, tuple(map(Target.of, records)))

    def __call__(self, format_: str, records: Iterable[Placed]) -> list[Placed]:
        """Given the records of one format, returns them damaged."""
        placed = list(records)
        if self.format not in ("", format_) or not placed:
            return placed
        if self.action == "noise":
            return _interleaved([(reader, _as_in_another_run(record)) for reader, record in placed])
        if self.action == "add":
            name, category = self.names
            return [*placed, (placed[0][0], Record(self.kinds[0], name, 0, "1:1", 1, 1, category=category))]

        chosen = self._chosen_indexes([record for _, record in placed])
        if self.action == "swap":
            if len(chosen) == 2:
                _swap(*(placed[index][1] for index in chosen))
            return placed
        damaged = []
        for index, (reader, record) in enumerate(placed):
            replacements = self._replacements(record) if index in chosen else [record]
            damaged += [(reader, replacement) for replacement in replacements]
        return damaged

    def _replacements(self, record: Record) -> list[Record]:
        """The records that stand in this one's place after the action."""
        match self.action:
            case "duplicate":
                return [record, replace(record)]
            case "rename":
                return [replace(record, name=self.names[0] if self.targets and self.names else NEW_NAME)]
            case "status":
                return [replace(record, result="1000" if record.result in SUCCESS else "0")]
            case "change":
                return [_changed(record, self.names)]
            case "reverse":
                return [replace(record, start=record.end + 1, end=record.start)]
            case "zero ids":
                return [replace(record, id=None if record.id is None else 0)]
            case "inflate":
                return [_scaled(record, _HUGE_FACTOR)]
            case "deflate":
                return [_scaled(record, 0)]
        return []  # it is dropped

    def _chosen_indexes(self, records: list[Record]) -> set[int]:
        if self.targets:
            first_index: dict[Target, int] = {}
            for index, record in enumerate(records):
                first_index.setdefault(Target.of(record), index)
            return {first_index[target] for target in self.targets if target in first_index}
        return {
            index
            for index, record in enumerate(records)
            if (not self.kinds or record.kind in self.kinds) and (not self.names or record.name in self.names)
        }


def _swap(one: Record, other: Record) -> None:
    one.start, other.start = other.start, one.start
    one.end, other.end = other.end, one.end
    one.line, other.line = other.line, one.line


def _changed(record: Record, names: Iterable[str]) -> Record:
    """The record with another value in each of these fields and printed arguments."""
    fields, arguments = dict(record.fields or {}), record.arguments
    for name in names:
        if isinstance(fields.get(name), int):
            fields[name] += 1
        elif name in fields:
            text = str(fields[name])
            fields[name] = re.sub(r"(\d)(?!.*\d)", r"\g<1>1", text) if re.search(r"\d", text) else NEW_NAME
        if arguments:
            arguments = re.sub(rf"\b{name}=(?:\{{z=)?", r"\g<0>1", arguments)
    return replace(record, fields=fields, arguments=arguments)


def _scaled(record: Record, factor: int) -> Record:
    """The record with its duration, its value and its whole-numbered fields multiplied."""
    fields = {key: one * factor if isinstance(one, int) else one for key, one in (record.fields or {}).items()}
    end = record.start + (record.end - record.start) * factor
    value = None if record.value is None else record.value * factor
    return replace(record, end=end, value=value, fields=fields)


def _as_in_another_run(record: Record) -> Record:
    """The record with other times, ids and addresses."""
    other = replace(record, thread=_renumbered(record.thread), process=_renumbered(record.process))
    if record.is_timed and record.start:
        other.start += _TIME_SHIFT
        other.end += _TIME_SHIFT
    if record.id:
        other.id = record.id + _ID_SHIFT
    if record.arguments:
        other.arguments = _START_OF_AN_ADDRESS.sub("1", record.arguments)
    if record.fields:
        other.fields = {name: _field_in_another_run(name, value) for name, value in record.fields.items()}
    return other


def _field_in_another_run(name: str, value: Any) -> Any:
    """Addresses and handles change as they do among the arguments, so that equal ones stay equal."""
    if isinstance(value, str):
        return _START_OF_AN_ADDRESS.sub("1", value)
    if name in ("thread_id", "tid"):
        return int(_renumbered(str(value)))
    if name in ("stream", "address") and isinstance(value, int):
        return int(_START_OF_AN_ADDRESS.sub("1", hex(value)), 16)
    return value


def _renumbered(ids: str) -> str:
    return re.sub(r"\d+", r"1\g<0>", ids)


def _interleaved(placed: list[Placed]) -> list[Placed]:
    """The records shuffled, except that those of each thread keep their order."""
    by_thread = defaultdict(list)
    for reader, record in placed:
        by_thread[record.thread].append((reader, record))
    remaining = {thread: iter(records) for thread, records in by_thread.items()}
    turns = [thread for thread, records in by_thread.items() for _ in records]
    random.Random(0).shuffle(turns)
    return [next(remaining[thread]) for thread in turns]
