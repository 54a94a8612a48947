"""What a program did, without the noise: times, ids, addresses and interleaving."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from harness.checks.golden.operation import Event, Operation, Place, Track
from harness.checks.golden.values import SHAPES, without_axes
from harness.core.keys import Mode, Words
from harness.core.text import matches
from harness.traces.kernel_names import kernel_names
from harness.traces.record import Kind

MODES: tuple[Mode, ...] = get_args(Mode)  # each needs all that the one before it does
VERSION = 2  # of the golden files that are written. Version 1 holds no streams, queues or values

_SIGN_OF_A_REGEX = re.compile(r"\.[*+]|[|\\]")
_COPY_WITHOUT_DIRECTION = Event(Kind.COPY, "async-copy")
_AXES = (Kind.KERNEL, "grids by axis")
_SIGNATURES = (Kind.KERNEL, "signatures")  # roctracer writes `scale` for `void blas::scale<double>(double*)`

Detail = tuple[Kind, str]  # something that a tool tells about a kind of record, such as (HSA, "arguments")
Counts = dict[Event, int | None]  # None means that the event occurs, however often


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
    sized: Counter[Operation] = field(default_factory=Counter)  # the kernels, copies and allocations that have values
    version: int = VERSION

    @functools.cached_property
    def _operations(self) -> set[Operation]:
        return set(self.sized).union(*(track.distinct for track in self.tracks))

    @functools.cached_property
    def details(self) -> frozenset[Detail]:
        """What it holds about each kind of record, beyond the name and the values."""
        details = {(event.kind, "sizes") for event in self.total_bytes}
        for operation in self._operations:
            if operation.result is not None:
                details.add((operation.event.kind, "results"))
            if operation.arguments is not None:
                details.add((operation.event.kind, "arguments"))
            if any(name in SHAPES and "x" in value for name, value in operation.values):
                details.add(_AXES)
        if _COPY_WITHOUT_DIRECTION not in self.counts:
            details.add((Kind.COPY, "directions"))
        kernels = [event.name for event in self.counts if event.kind is Kind.KERNEL]
        if not kernels or any("(" in name for name in kernels):
            details.add(_SIGNATURES)
        for track in self.tracks:
            if track.kind != "thread":
                details |= {(operation.event.kind, self._device_order) for operation in track.distinct}
        return frozenset(details)

    @functools.cached_property
    def _device_order(self) -> str:
        """Streams may share a queue, so the order on streams cannot be compared with that on queues."""
        has_streams = any(track.kind == "stream" for track in self.tracks)
        return "order on streams" if has_streams else "order on queues"

    @functools.cached_property
    def value_names(self) -> dict[Event, set[str]]:
        """The names of the values that it holds for each event."""
        names: defaultdict[Event, set[str]] = defaultdict(set)
        for operation in self._operations:
            names[operation.event].update(name for name, _ in operation.values)
        return dict(names)

    def with_only(self, details: frozenset[Detail]) -> "Behaviour":
        """The behaviour as a tool that tells only these details would have seen it."""
        if self.details <= details:
            return self

        def renamed(event: Event) -> Event:
            if event.kind is Kind.KERNEL and _SIGNATURES in self.details - details:
                return Event(Kind.KERNEL, kernel_names(event.name)[-1])
            loses_direction = event.kind is Kind.COPY and (Kind.COPY, "directions") not in details
            return _COPY_WITHOUT_DIRECTION if loses_direction else event

        def reduced(operation: Operation) -> Operation:
            kind = operation.event.kind
            arguments = operation.arguments if (kind, "arguments") in details else None
            result = operation.result if (kind, "results") in details else None
            values = operation.values if _AXES in details else without_axes(operation).values
            return Operation(renamed(operation.event), arguments, result, values)

        counts: Counts = {}
        for event, count in self.counts.items():
            _add(counts, renamed(event), count)
        tracks = []
        for track in self.tracks:
            if track.kind == "thread":
                tracks.append(track)
            else:
                tracks.append(track.with_only(lambda one: (one.event.kind, self._device_order) in details))
        return replace(self, counts=counts, tracks=[track for track in tracks if track.operations])._changed(reduced)

    def with_values_of(self, other: "Behaviour") -> "Behaviour":
        """The behaviour with only those values that the other one holds too."""
        if self.value_names == other.value_names:
            return self
        return self._changed(lambda operation: operation.with_values_in(other.value_names.get(operation.event, ())))

    def _changed(self, change: Callable[[Operation], Operation]) -> "Behaviour":
        """The behaviour with this change made to every operation."""
        change = functools.cache(change)
        tracks = [track.changed(change) for track in self.tracks]
        sized: Counter[Operation] = Counter()
        for operation, count in self.sized.items():
            if change(operation).values:
                sized[change(operation)] += count
        return replace(self, tracks=tracks, sized=sized)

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
                kept = track.with_only(lambda operation: operation.event in counted)
                if kept.operations:
                    tracks.append(kept.changed(in_mode))
        total_bytes = {}
        if rules.mode in ("at_most", "exact"):
            total_bytes = {event: size for event, size in self.total_bytes.items() if event in counted and size}
        sized: Counter[Operation] = Counter()
        if rules.mode == "exact":
            sized.update({operation: count for operation, count in self.sized.items() if operation.event in counted})
        return Behaviour(
            self.source, kinds, counts, tracks, self.aliases, total_bytes, Allowances(), sized, self.version
        )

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
            sized=Counter(
                {one: count for one, count in self.sized.items() if not allowances.lets_values_vary(one.event)}
            ),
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
    """Whether any of the globs matches the event's name. A kernel also goes by its shorter names."""
    names = [event.name]
    if event.kind is Kind.KERNEL:
        names += kernel_names(event.name)
    return any(matches(name, [glob]) or _matches_as_regex(name, glob) for name in names for glob in globs)


def _matches_as_regex(name: str, pattern: str) -> bool:
    # roctracer's rule files give names as regexes, which as globs would match nothing.
    if not _SIGN_OF_A_REGEX.search(pattern):
        return False
    try:
        return bool(re.fullmatch(pattern, name))
    except re.error:
        return False
