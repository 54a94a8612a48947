"""Boils a trace down to what a program did, without the noise: times, ids, addresses and interleaving."""

import functools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, get_args

from harness.files import short_path
from harness.formats import open_trace
from harness.formats.record import BadTrace, Kind, Record
from harness.spec import Mode, Words
from harness.text import matches

MODES: tuple[Mode, ...] = get_args(Mode)  # each compares all that the one before it does
CALL_KINDS = (Kind.HSA, Kind.LIFECYCLE, Kind.HIP)

_VERSION_SUFFIX = re.compile(r"(?<=[a-z])R\d{4}$| \[clone \.kd\]$|\.kd$")
_HANDLE = re.compile(r"\{handle=\w*\}|<\w+ 0x[0-9a-f]+>|(?:^|(?<=, ))(?=,|$)")
_ADDRESS = re.compile(r"\b0x[0-9a-f]+\b")
# These return what they read, which is an argument in all but position, and not a status code.
_RETURNS_A_VALUE = re.compile(r"hsa_(?:amd_)?signal_(?:load|wait|exchange|cas)|hsa_queue_(?:load|cas|add)_")


class Event(NamedTuple):
    kind: Kind
    name: str

    def __str__(self) -> str:
        return self.name if self.kind in CALL_KINDS else f"{self.kind} {json.dumps(self.name, ensure_ascii=False)}"


class Step(NamedTuple):
    event: Event
    arguments: str | None = None
    result: str | None = None

    def __str__(self) -> str:
        arguments = "" if self.arguments is None else f"({self.arguments})"
        return f"{self.event}{arguments}" + ("" if self.result is None else f" = {self.result}")

    def in_mode(self, mode: Mode) -> "Step":
        if mode == "exact":
            return self
        return Step(self.event, None, None if _RETURNS_A_VALUE.match(self.event.name) else self.result)


@dataclass(frozen=True)
class Rules:
    mode: Mode
    only: Words = ()
    ignore: Words = ()
    any_count: Words = ()

    @property
    def is_ordered(self) -> bool:
        return self.mode in ("order", "exact")

    def keeps(self, event: Event) -> bool:
        return (not self.only or named_by(event, self.only)) and not named_by(event, self.ignore)

    def counts(self, event: Event) -> bool:
        return self.mode != "events" and not named_by(event, self.any_count)


@dataclass
class Thread:
    label: str
    steps: list[Step]
    places: list[tuple[str, int]]  # the file and line of each step


@dataclass
class Behaviour:
    source: str
    kinds: frozenset[Kind]
    counts: dict[Event, int | None]  # None where a golden says only that it occurs
    threads: list[Thread]
    aliases: dict[str, str] = field(default_factory=dict)

    @property
    def records(self) -> int:
        return sum(count or 1 for count in self.counts.values())

    def narrowed(self, rules: Rules, kinds: frozenset[Kind]) -> "Behaviour":
        """Only what the rules compare."""
        counts = {
            event: count if rules.counts(event) else None
            for event, count in self.counts.items()
            if event.kind in kinds and rules.keeps(event)
        }
        in_mode = functools.cache(lambda step: step.in_mode(rules.mode))
        threads = []
        for thread in self.threads if rules.is_ordered else []:
            if kept := [index for index, step in enumerate(thread.steps) if counts.get(step.event)]:
                steps = [in_mode(thread.steps[index]) for index in kept]
                threads.append(Thread(thread.label, steps, [thread.places[index] for index in kept]))
        return Behaviour(self.source, kinds, counts, threads, self.aliases)


def named_by(event: Event, globs: Iterable[str]) -> bool:
    """A kernel also goes by its name without the signature."""
    return matches(event.name, globs) or (event.kind is Kind.KERNEL and matches(event.name.split("(")[0], globs))


def observe(files: Sequence[Path], source: str, mode: Mode) -> Behaviour:
    """Reads the files of one run. Raises BadTrace if they are damaged or hold no records."""
    counts: Counter[Event] = Counter()
    timelines = defaultdict(list)
    aliases, kinds = {}, set[Kind]()
    steps: dict[Step, Step] = {}  # one object for all equal steps
    is_ordered = Rules(mode).is_ordered

    @functools.cache
    def event_for(kind: Kind, name: str) -> Event:
        plain = name if kind is Kind.MARKER else _VERSION_SUFFIX.sub("", name)
        if plain != name:
            aliases[name] = plain
        return Event(kind, plain)

    for path in files:
        reader, file = open_trace(path), short_path(path)
        for record in reader:
            if record.kind is Kind.SAMPLE:
                continue
            event = event_for(record.kind, record.name)
            counts[event] += 1
            if is_ordered and record.thread:
                step = Step(event, _stable_arguments(record) if mode == "exact" else None, record.result)
                # A caller can share its start time with the first call of its callback.
                timelines[record.thread].append(
                    (record.start, -record.end, file, record.line, steps.setdefault(step, step))
                )
        kinds |= reader.kinds
    if not counts:
        raise BadTrace(f"{source} holds no records, so nothing can be checked")

    threads = []
    for thread, timeline in timelines.items():
        timeline.sort()
        threads.append(Thread(f"thread {thread}", [entry[4] for entry in timeline], [entry[2:4] for entry in timeline]))
    kinds = (kinds | {event.kind for event in counts}) - {Kind.SAMPLE}
    return Behaviour(source, frozenset(kinds), dict(counts), threads, aliases)


def _stable_arguments(record: Record) -> str | None:
    if not record.arguments:
        return record.arguments
    return _ADDRESS.sub("ptr", _HANDLE.sub("handle", record.arguments))
