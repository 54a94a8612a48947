"""Boils a trace down to what a program did, without the noise: times, ids, addresses and interleaving."""

import contextlib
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

_SIZED = (Kind.COPY, Kind.ALLOCATION)
_UNDIRECTED_COPY = "async-copy"
_SIGN_OF_A_REGEX = re.compile(r"\.[*+]|[|\\]")
_HANDLE = re.compile(r"\{handle=\w*\}|<\w+ 0x[0-9a-f]+>|(?:^|(?<=, ))(?=,|$)")
_ADDRESS = re.compile(r"\b0x[0-9a-f]+\b")
# These return what they read, which is an argument in all but position, and not a status code.
_RETURNS_A_VALUE = re.compile(r"hsa_(?:amd_)?signal_(?:load|wait|exchange|cas)|hsa_queue_(?:load|cas|add)_")


class Event(NamedTuple):
    kind: Kind
    name: str

    def __str__(self) -> str:
        return self.name if self.kind in CALL_KINDS else f"{self.kind} {json.dumps(self.name, ensure_ascii=False)}"


class Call(NamedTuple):
    event: Event
    arguments: str | None = None
    result: str | None = None

    def __str__(self) -> str:
        arguments = "" if self.arguments is None else f"({self.arguments})"
        return f"{self.event}{arguments}" + ("" if self.result is None else f" = {self.result}")

    def in_mode(self, mode: Mode) -> "Call":
        if mode == "exact":
            return self
        return Call(self.event, None, None if _RETURNS_A_VALUE.match(self.event.name) else self.result)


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


@dataclass(frozen=True)
class Slack:
    """What a golden allows because it was seen to vary between runs. None of it makes an event optional."""

    either: tuple[tuple[Event, ...], ...] = ()  # each stands for the first of its group
    polled: frozenset[Event] = frozenset()  # at least once, in each of its places
    unordered: frozenset[Event] = frozenset()
    any_arguments: frozenset[Event] = frozenset()

    def firsts(self) -> dict[Event, Event]:
        """For each member of an `either` group, the event that it stands for."""
        return {member: group[0] for group in self.either for member in group}


@dataclass
class Thread:
    label: str
    steps: list[Call]
    places: list[tuple[str, int]]  # the file and line of each step


@dataclass
class Behaviour:
    source: str
    kinds: frozenset[Kind]
    counts: dict[Event, int | None]  # None where a golden says only that it occurs
    threads: list[Thread]
    aliases: dict[str, str] = field(default_factory=dict)
    sizes: dict[Event, int] = field(default_factory=dict)  # the bytes copied or allocated, where the tool tells
    slack: Slack = Slack()

    @functools.cached_property
    def details(self) -> frozenset[tuple[Kind, str]]:
        """What its tool tells about each kind of record, beyond the name."""
        steps = {step for thread in self.threads for step in thread.steps}
        told = {(step.event.kind, "results") for step in steps if step.result is not None}
        told |= {(step.event.kind, "arguments") for step in steps if step.arguments is not None}
        told |= {(event.kind, "sizes") for event in self.sizes}
        has_directions = Event(Kind.COPY, _UNDIRECTED_COPY) not in self.counts
        return frozenset(told | ({(Kind.COPY, "directions")} if has_directions else set()))

    def with_only(self, details: frozenset[tuple[Kind, str]]) -> "Behaviour":
        """As a tool that tells less would have seen it."""
        if self.details <= details:
            return self

        @functools.cache
        def reduced(step: Call) -> Call:
            arguments = step.arguments if (step.event.kind, "arguments") in details else None
            return Call(step.event, arguments, step.result if (step.event.kind, "results") in details else None)

        counts: dict[Event, int | None] = {}
        for event, count in self.counts.items():
            is_undirected = event.kind is Kind.COPY and (Kind.COPY, "directions") not in details
            key = Event(Kind.COPY, _UNDIRECTED_COPY) if is_undirected else event
            counts[key] = count and count + (counts.get(key) or 0)
        threads = [Thread(thread.label, list(map(reduced, thread.steps)), thread.places) for thread in self.threads]
        return replace(self, counts=counts, threads=threads)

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
        sizes = {event: size for event, size in self.sizes.items() if counts.get(event) and size}
        sizes = sizes if rules.mode in ("at_most", "exact") else {}
        return Behaviour(self.source, kinds, counts, threads, self.aliases, sizes)

    def loosened(self, slack: Slack) -> "Behaviour":
        """In the one form that all its allowed variations share."""
        if slack == Slack():
            return self
        firsts = slack.firsts()
        counts: dict[Event, int | None] = {}
        for member, count in self.counts.items():
            event = firsts.get(member, member)
            counts[event] = count and (1 if event in slack.polled else count + (counts.get(event) or 0))

        @functools.cache
        def plain(step: Call) -> Call:
            if step.event in firsts or step.event in slack.polled or step.event in slack.any_arguments:
                return step.in_mode("order")._replace(event=firsts.get(step.event, step.event))
            return step

        threads = []
        for thread in self.threads:
            placed = zip(map(plain, thread.steps), thread.places, strict=True)
            ordered = (one for one in placed if one[0].event not in slack.unordered)
            kept = []
            for is_polling, run in itertools.groupby(ordered, key=lambda one: one[0].event in slack.polled):
                steps = list(run)
                kept += sorted(dict(steps).items(), key=lambda one: str(one[0])) if is_polling else steps
            if kept:
                threads.append(Thread(thread.label, [step for step, _ in kept], [place for _, place in kept]))
        varying = {*firsts, *slack.polled, *slack.any_arguments}
        sizes = {event: size for event, size in self.sizes.items() if event not in varying}
        return replace(self, counts=counts, threads=threads, sizes=sizes, slack=slack)


def named_by(event: Event, globs: Sequence[str]) -> bool:
    """A kernel also goes by its name without the signature."""
    names = (event.name, event.name.partition("(")[0]) if event.kind is Kind.KERNEL else (event.name,)
    return any(matches(name, [glob]) or _matches_as_regex(name, glob) for name in names for glob in globs)


def _matches_as_regex(name: str, pattern: str) -> bool:
    """roctracer's rule files give names as regexes, which as globs would quietly match nothing."""
    with contextlib.suppress(re.error):
        return bool(_SIGN_OF_A_REGEX.search(pattern) and re.fullmatch(pattern, name))
    return False


def observe(trace: Trace, mode: Mode) -> Behaviour:
    """Raises BadTrace if it is damaged or holds no records."""
    counts: Counter[Event] = Counter()
    sizes: Counter[Event] = Counter()
    timelines = defaultdict(list)
    aliases = {}
    steps: dict[Call, Call] = {}  # one object for all equal steps
    is_ordered, file_of = Rules(mode).is_ordered, functools.cache(short_path)

    @functools.cache
    def event_for(kind: Kind, name: str) -> Event:
        if (plain := plain_name(kind, name)) != name and kind is not Kind.COPY:
            aliases[name] = plain
        return Event(kind, plain)

    for reader, record in trace if is_ordered else trace.tallied():
        if record.kind in NEVER_COMPARED or not record.count:
            continue
        if record.end < record.start:
            raise BadTrace(f"{reader.place(record.line)}: damaged trace, {record.name} ends before it starts")
        event = event_for(record.kind, record.name)
        counts[event] += record.count
        if record.fields and isinstance(size := record.fields.get("bytes"), int) and record.kind in _SIZED:
            sizes[event] += size
        if is_ordered and record.thread:
            step = Call(event, _stable_arguments(record) if mode == "exact" else None, record.result)
            # A caller can share its start time with the first call of its callback.
            timelines[record.thread].append(
                (record.start, -record.end, file_of(reader.path), record.line, steps.setdefault(step, step))
            )
    if not counts:
        raise BadTrace(f"{trace.source} holds no records that can be compared, so nothing can be checked")

    threads = []
    for thread, timeline in timelines.items():
        timeline.sort(key=lambda entry: entry[:4])
        threads.append(Thread(f"thread {thread}", [entry[4] for entry in timeline], [entry[2:4] for entry in timeline]))
    kinds = trace.kinds | {event.kind for event in counts}
    return Behaviour(trace.source, kinds, dict(counts), threads, aliases, dict(sizes))


def _stable_arguments(record: Record) -> str | None:
    if not record.arguments:
        return record.arguments
    return _ADDRESS.sub("ptr", _HANDLE.sub("handle", record.arguments))
