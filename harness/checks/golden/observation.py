"""Turns the records of a trace into a behaviour."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from harness.checks.calls import result_without_timing
from harness.checks.golden.behaviour import Behaviour, Rules
from harness.checks.golden.operation import LAUNCHED_KERNEL, Event, Operation, Place, Track
from harness.checks.golden.streams import CallId, Streams
from harness.checks.golden.values import stable_arguments, values_in_arguments, values_of
from harness.core.files import short_path
from harness.core.keys import Mode
from harness.traces.record import CALLS, DEVICE_WORK, NEVER_COMPARED, BadTrace, Kind, Reader, Record
from harness.traces.trace import Placed, Trace, plain_name

LAUNCH = re.compile(r"hip\w*Launch(?:Kernel|CooperativeKernel|ByPtr)")

_KINDS_WITH_BYTES = (Kind.COPY, Kind.ALLOCATION)
_MODES_THAT_ONLY_COUNT = ("events", "count")


class _Entry(NamedTuple):
    """One record on a thread. Entries sort into the order in which they began."""

    start: int
    negative_end: int  # a caller can share its start time with the first call of its callback, and must sort first
    place: Place
    operation: Operation
    launch: tuple[CallId, str | None] | None  # for a launch: its id, and the kernel that its record names


def observe(trace: Trace, mode: Mode) -> Behaviour:
    """The behaviour that a trace shows, as far as the mode needs it. Raises BadTrace if it is damaged or empty."""
    counts: Counter[Event] = Counter()
    total_bytes: Counter[Event] = Counter()
    aliases = {}
    order = _Order(with_values=mode == "exact")
    is_ordered = Rules(mode).is_ordered

    @functools.cache
    def event_for(kind: Kind, name: str) -> Event:
        plain = plain_name(kind, name)
        if plain != name and kind is not Kind.COPY:
            aliases[name] = plain
        return Event(kind, plain)

    for reader, record in _records_for(mode, trace):
        if record.kind in NEVER_COMPARED or not record.count:
            continue
        if record.end < record.start:
            raise BadTrace(f"{reader.place(record.line)}: damaged trace, {record.name} ends before it starts")
        event = event_for(record.kind, record.name)
        counts[event] += record.count
        if record.kind in _KINDS_WITH_BYTES and mode not in _MODES_THAT_ONLY_COUNT:
            size = (record.fields or {}).get("bytes")
            if isinstance(size, int):
                total_bytes[event] += size
        if is_ordered:
            order.add(reader, record, event)
    if not counts:
        raise BadTrace(f"{trace.source} holds no records that can be compared, so nothing can be checked")

    kinds = trace.kinds | {event.kind for event in counts}
    return Behaviour(trace.source, kinds, dict(counts), order.tracks(), aliases, dict(total_bytes), sized=order.sized)


def _records_for(mode: Mode, trace: Trace) -> Iterable[Placed]:
    """The trace's records. Those of which the mode needs little may come as groups."""
    if mode in _MODES_THAT_ONLY_COUNT:
        return trace.tallied()
    if mode == "at_most":
        return trace.grouped(lambda record: record.kind not in _KINDS_WITH_BYTES)
    return trace


@functools.lru_cache(maxsize=1 << 14)  # most calls of a trace are alike
def _operation_of_text(event: Event, arguments: str | None, result: str | None) -> Operation:
    result = result_without_timing(event.name, result)
    return Operation(event, arguments, result, values_in_arguments(event.name, arguments) if arguments else ())


class _Order:
    """Collects the single operations, which only the modes `order` and `exact` need."""

    def __init__(self, with_values: bool) -> None:
        self.sized: Counter[Operation] = Counter()
        self._with_values = with_values
        self._threads: defaultdict[str, list[_Entry]] = defaultdict(list)
        self._streams = Streams()
        self._known: dict[Operation, Operation] = {}  # equal operations share one object, which saves memory
        self._files: dict[Reader, str] = {}

    def add(self, reader: Reader, record: Record, event: Event) -> None:
        operation = self._operation(record, event)
        if reader not in self._files:
            self._files[reader] = short_path(reader.path)
        place = self._files[reader], record.line

        launch = None
        if record.kind is Kind.HIP:
            scope = reader.scope_of(record)
            self._streams.add_call(record, scope)
            if self._with_values and LAUNCH.match(record.name):
                launch = (scope, record.id), (record.fields or {}).get("kernel")
        if record.thread:
            self._threads[record.thread].append(_Entry(record.start, -record.end, place, operation, launch))
            return
        if record.kind in DEVICE_WORK:
            self._streams.add_work(record, reader.scope_of(record), operation, place)
        if operation.values:
            self.sized[operation] += record.count

    def _operation(self, record: Record, event: Event) -> Operation:
        if not self._with_values:
            return _operation_of_text(event, None, record.result)
        arguments = stable_arguments(record.arguments)
        if arguments is not None and record.kind in CALLS:
            return _operation_of_text(event, arguments, record.result)
        result = result_without_timing(event.name, record.result)
        return self._shared(Operation(event, arguments, result, values_of(record, arguments)))

    def _shared(self, operation: Operation) -> Operation:
        return self._known.setdefault(operation, operation)

    def tracks(self) -> list[Track]:
        tracks = []
        for thread, entries in self._threads.items():
            entries.sort(key=itemgetter(0, 1, 2))
            operations = [self._with_kernel(entry) if entry.launch else entry.operation for entry in entries]
            tracks.append(Track(f"thread {thread}", operations, [entry.place for entry in entries]))
        return [*tracks, *self._streams.tracks()]

    def _with_kernel(self, entry: _Entry) -> Operation:
        """The operation of a launch, with the name of its kernel among the values if that is known."""
        kernel = entry.launch and self._streams.launched_kernel(*entry.launch)
        if not kernel:
            return entry.operation
        values = (*entry.operation.values, (LAUNCHED_KERNEL, plain_name(Kind.KERNEL, kernel)))
        return self._shared(entry.operation._replace(values=values))
