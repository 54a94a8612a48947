"""What a program did, without the noise: times, ids, addresses and interleaving."""

import functools
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, get_args

from harness.core.files import short_path
from harness.core.keys import Mode, Words
from harness.core.text import matches
from harness.traces.record import NEVER_COMPARED, BadTrace, Kind, Record
from harness.traces.trace import Trace, plain_name

MODES: tuple[Mode, ...] = get_args(Mode)  # each needs all that the one before it does
CALL_KINDS = (Kind.HSA, Kind.LIFECYCLE, Kind.HIP)

_KINDS_WITH_BYTES = (Kind.COPY, Kind.ALLOCATION)
_SIGN_OF_A_REGEX = re.compile(r"\.[*+]|[|\\]")
_HANDLE = re.compile(r"\{handle=\w*\}|<\w+ 0x[0-9a-f]+>|(?:^|(?<=, ))(?=,|$)")
_ADDRESS = re.compile(r"\b0x[0-9a-f]+\b")
# These return the value that they read, and not a status code. Only the mode `exact` compares it.
_RETURNS_A_VALUE = re.compile(r"hsa_(?:amd_)?signal_(?:load|wait|exchange|cas)|hsa_queue_(?:load|cas|add)_")

Place = tuple[str, int]  # a file and a line
Detail = tuple[Kind, str]  # something that a tool tells about a kind of record, such as (HSA, "arguments")


class Event(NamedTuple):
    """What a golden counts: all the records of one kind and name."""

    kind: Kind
    name: str

    def __str__(self) -> str:
        if self.kind in CALL_KINDS:
            return self.name
        return f"{self.kind} {json.dumps(self.name, ensure_ascii=False)}"


_COPY_WITHOUT_DIRECTION = Event(Kind.COPY, "async-copy")

Counts = dict[Event, int | None]  # None means that the event occurs, however often


class Operation(NamedTuple):
    """One occurrence of an event. What its tool does not tell is None."""

    event: Event
    arguments: str | None = None
    result: str | None = None

    def __str__(self) -> str:
        text = str(self.event)
        if self.arguments is not None:
            text += f"({self.arguments})"
        if self.result is not None:
            text += f" = {self.result}"
        return text

    def without_values(self) -> "Operation":
        """Its event and its status code, which is what the mode `order` compares."""
        if _RETURNS_A_VALUE.match(self.event.name):
            return Operation(self.event)
        return Operation(self.event, None, self.result)


@dataclass
class Track:
    """The operations of one thread, in order."""

    label: str
    operations: list[Operation]
    places: list[Place]  # one for each operation

    def with_entries(self, entries: Sequence[tuple[Operation, Place]]) -> "Track":
        return replace(self, operations=[entry[0] for entry in entries], places=[entry[1] for entry in entries])


@dataclass(frozen=True)
class Rules:
    """The keys of the check that say what is compared."""

    mode: Mode
    only: Words = ()
    ignore: Words = ()
    any_count: Words = ()

    @property
    def is_ordered(self) -> bool:
        return self.mode in ("order", "exact")

    def keeps(self, event: Event) -> bool:
        """Whether the event is compared at all."""
        if self.only and not named_by(event, self.only):
            return False
        return not named_by(event, self.ignore)

    def counts(self, event: Event) -> bool:
        """Whether it matters how often the event occurs."""
        return self.mode != "events" and not named_by(event, self.any_count)


@dataclass(frozen=True)
class Allowances:
    """What a golden allows because `bless --repeat` saw it vary. None of it makes an event optional."""

    either: tuple[tuple[Event, ...], ...] = ()  # groups of events that may replace each other
    polled: frozenset[Event] = frozenset()  # may repeat, but must occur in each of its places
    unordered: frozenset[Event] = frozenset()
    any_arguments: frozenset[Event] = frozenset()

    def canonical(self, event: Event) -> Event:
        """The first event of this one's `either` group, or the event itself if it is in none."""
        return next((group[0] for group in self.either if event in group), event)

    def lets_values_vary(self, event: Event) -> bool:
        """Whether the event's arguments and sizes are left out of a comparison."""
        return event in self.polled or event in self.any_arguments or any(event in group for group in self.either)


@dataclass
class Behaviour:
    """One side of a comparison. It comes from a trace or from a golden file."""

    source: str
    kinds: frozenset[Kind]  # those that its tool can deliver
    counts: Counts
    tracks: list[Track]
    aliases: dict[str, str] = field(default_factory=dict)  # the names that had a suffix, and their plain names
    total_bytes: dict[Event, int] = field(default_factory=dict)  # copied or allocated, where the tool tells
    allowances: Allowances = Allowances()

    @functools.cached_property
    def details(self) -> frozenset[Detail]:
        """What it holds about each kind of record, beyond the name."""
        details = {(event.kind, "sizes") for event in self.total_bytes}
        for operation in {operation for track in self.tracks for operation in track.operations}:
            if operation.result is not None:
                details.add((operation.event.kind, "results"))
            if operation.arguments is not None:
                details.add((operation.event.kind, "arguments"))
        if _COPY_WITHOUT_DIRECTION not in self.counts:
            details.add((Kind.COPY, "directions"))
        return frozenset(details)

    def with_only(self, details: frozenset[Detail]) -> "Behaviour":
        """The behaviour as a tool that tells only these details would have seen it."""
        if self.details <= details:
            return self

        @functools.cache
        def reduced(operation: Operation) -> Operation:
            kind = operation.event.kind
            arguments = operation.arguments if (kind, "arguments") in details else None
            result = operation.result if (kind, "results") in details else None
            return Operation(operation.event, arguments, result)

        counts: Counts = {}
        for event, count in self.counts.items():
            loses_direction = event.kind is Kind.COPY and (Kind.COPY, "directions") not in details
            _add(counts, _COPY_WITHOUT_DIRECTION if loses_direction else event, count)
        tracks = [replace(track, operations=list(map(reduced, track.operations))) for track in self.tracks]
        return replace(self, counts=counts, tracks=tracks)

    def narrowed(self, rules: Rules, kinds: frozenset[Kind]) -> "Behaviour":
        """The part of the behaviour that the rules compare, among records of these kinds."""
        counts: Counts = {}
        for event, count in self.counts.items():
            if event.kind in kinds and rules.keeps(event):
                counts[event] = count if rules.counts(event) else None
        counted = {event for event, count in counts.items() if count}

        @functools.cache
        def in_mode(operation: Operation) -> Operation:
            return operation if rules.mode == "exact" else operation.without_values()

        tracks = []
        if rules.is_ordered:
            for track in self.tracks:
                kept = [index for index, operation in enumerate(track.operations) if operation.event in counted]
                if kept:
                    operations = [in_mode(track.operations[index]) for index in kept]
                    tracks.append(replace(track, operations=operations, places=[track.places[index] for index in kept]))
        total_bytes = {}
        if rules.mode in ("at_most", "exact"):
            total_bytes = {event: size for event, size in self.total_bytes.items() if event in counted and size}
        return Behaviour(self.source, kinds, counts, tracks, self.aliases, total_bytes)

    def loosened(self, allowances: Allowances) -> "Behaviour":
        """The behaviour in a normal form: two that differ only as the allowances permit become equal."""
        if allowances == Allowances():
            return self
        counts: Counts = {}
        for member, count in self.counts.items():
            event = allowances.canonical(member)
            if count and event in allowances.polled:
                counts[event] = 1
            else:
                _add(counts, event, count)
        tracks = [_loosened_track(track, allowances) for track in self.tracks]
        return replace(
            self,
            counts=counts,
            tracks=[track for track in tracks if track.operations],
            total_bytes={
                event: size for event, size in self.total_bytes.items() if not allowances.lets_values_vary(event)
            },
            allowances=allowances,
        )


def _add(counts: Counts, event: Event, count: int | None) -> None:
    counts[event] = None if count is None else count + (counts.get(event) or 0)


def _loosened_track(track: Track, allowances: Allowances) -> Track:
    """The track without its unordered events, and with each stretch of polling reduced to one of each call."""

    @functools.cache
    def loosened(operation: Operation) -> Operation:
        if allowances.lets_values_vary(operation.event):
            return operation.without_values()._replace(event=allowances.canonical(operation.event))
        return operation

    entries = zip(map(loosened, track.operations), track.places, strict=True)
    ordered = ((operation, place) for operation, place in entries if operation.event not in allowances.unordered)
    kept: list[tuple[Operation, Place]] = []
    for is_polling, stretch in itertools.groupby(ordered, key=lambda entry: entry[0].event in allowances.polled):
        if is_polling:
            kept += sorted(dict(stretch).items(), key=lambda entry: str(entry[0]))
        else:
            kept += stretch
    return track.with_entries(kept)


def named_by(event: Event, globs: Sequence[str]) -> bool:
    """Whether any of the globs matches the event's name. A kernel also goes by its name without the signature."""
    names = [event.name]
    if event.kind is Kind.KERNEL:
        names.append(event.name.partition("(")[0])
    return any(matches(name, [glob]) or _matches_as_regex(name, glob) for name in names for glob in globs)


def _matches_as_regex(name: str, pattern: str) -> bool:
    # roctracer's rule files give names as regexes, which as globs would match nothing.
    if not _SIGN_OF_A_REGEX.search(pattern):
        return False
    try:
        return bool(re.fullmatch(pattern, name))
    except re.error:
        return False


def observe(trace: Trace, mode: Mode) -> Behaviour:
    """The behaviour that a trace shows, as far as the mode needs it. Raises BadTrace if it is damaged or empty."""
    counts: Counter[Event] = Counter()
    total_bytes: Counter[Event] = Counter()
    entries_by_thread = defaultdict(list)
    aliases = {}
    operations: dict[Operation, Operation] = {}  # equal operations share one object, which saves memory
    is_ordered = Rules(mode).is_ordered
    file_of = functools.cache(short_path)

    @functools.cache
    def event_for(kind: Kind, name: str) -> Event:
        plain = plain_name(kind, name)
        if plain != name and kind is not Kind.COPY:
            aliases[name] = plain
        return Event(kind, plain)

    for reader, record in trace if is_ordered else trace.tallied():
        if record.kind in NEVER_COMPARED or not record.count:
            continue
        if record.end < record.start:
            raise BadTrace(f"{reader.place(record.line)}: damaged trace, {record.name} ends before it starts")
        event = event_for(record.kind, record.name)
        counts[event] += record.count
        if record.kind in _KINDS_WITH_BYTES and record.fields and isinstance(record.fields.get("bytes"), int):
            total_bytes[event] += record.fields["bytes"]
        if is_ordered and record.thread:
            operation = Operation(event, _stable_arguments(record) if mode == "exact" else None, record.result)
            operation = operations.setdefault(operation, operation)
            # A caller can share its start time with the first call of its callback, so the longer one sorts first.
            entry = (record.start, -record.end, file_of(reader.path), record.line, operation)
            entries_by_thread[record.thread].append(entry)
    if not counts:
        raise BadTrace(f"{trace.source} holds no records that can be compared, so nothing can be checked")

    tracks = []
    for thread, entries in entries_by_thread.items():
        entries.sort(key=lambda entry: entry[:4])
        tracks.append(Track(f"thread {thread}", [entry[4] for entry in entries], [entry[2:4] for entry in entries]))
    kinds = trace.kinds | {event.kind for event in counts}
    return Behaviour(trace.source, kinds, dict(counts), tracks, aliases, dict(total_bytes))


def _stable_arguments(record: Record) -> str | None:
    """The printed arguments, with the words `ptr` and `handle` in place of addresses and handles."""
    if not record.arguments:
        return record.arguments
    return _ADDRESS.sub("ptr", _HANDLE.sub("handle", record.arguments))
