"""Turns the records of a trace into a behaviour."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from harness.checks.calls import result_without_timing
from harness.checks.golden.behaviour import Behaviour, Rules
from harness.checks.golden.operation import LAUNCHED_KERNEL, Event, Operation, Track
from harness.checks.golden.streams import CallId, Streams, takes_a_stream
from harness.checks.golden.threads import Calls
from harness.checks.golden.values import stable_arguments, values_in_arguments, values_of
from harness.core.files import short_path
from harness.core.keys import Mode
from harness.traces.record import CALLS, DEVICE_WORK, NEVER_COMPARED, BadTrace, Group, Kind, Reader, Record
from harness.traces.trace import Placed, Trace, plain_name

LAUNCH = re.compile(r"hip\w*Launch(?:Kernel|CooperativeKernel|ByPtr)")

_KINDS_WITH_BYTES = (Kind.COPY, Kind.ALLOCATION)
_MODES_THAT_ONLY_COUNT = ("events", "count")


_Launch = tuple[CallId, str | None]  # its id, and the kernel that its record names


def observe(trace: Trace, mode: Mode) -> Behaviour:
    """The behaviour that a trace shows, as far as the mode needs it. Raises BadTrace if it is damaged or empty."""
    counts: Counter[Event] = Counter()
    total_bytes: Counter[Event] = Counter()
    aliases = {}
    order = _Order(trace, with_values=mode == "exact")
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
    return trace.grouped(_is_a_plain_call) if mode == "order" else trace


def _is_a_plain_call(record: Record) -> bool:
    """Whether the mode `order` needs none of the record's arguments and fields."""
    return bool(record.thread) and record.kind not in _KINDS_WITH_BYTES and not takes_a_stream(record.name)


@functools.lru_cache(maxsize=1 << 14)  # most calls of a trace are alike
def _operation_of_text(event: Event, arguments: str | None, result: str | None) -> Operation:
    result = result_without_timing(event.name, result)
    return Operation(event, arguments, result, values_in_arguments(event.name, arguments) if arguments else ())


class _Order:
    """Collects the single operations, which only the modes `order` and `exact` need."""

    def __init__(self, trace: Trace, with_values: bool) -> None:
        self.sized: Counter[Operation] = Counter()
        self._with_values = with_values
        self._threads: defaultdict[str, Calls] = defaultdict(Calls)
        self._launches: list[tuple[Calls, int, _Launch]] = []  # each with its thread, and its index there
        self._streams = Streams()
        self._known: dict[Operation, Operation] = {}  # equal operations share one object, which saves memory
        readers = sorted(trace.readers, key=lambda reader: short_path(reader.path))
        self._files = [short_path(reader.path) for reader in readers]
        self._file_indexes = {reader: index for index, reader in enumerate(readers)}

    def add(self, reader: Reader, record: Record, event: Event) -> None:
        operation = self._operation(record, event)
        file = self._file_indexes[reader]
        if record.kind is Kind.HIP:
            self._streams.add_call(record, reader.scope_of(record), file)
        if isinstance(record, Group):
            self._threads[record.thread].add_alike(operation, file, record)
        elif record.thread:
            calls = self._threads[record.thread]
            if self._with_values and record.kind is Kind.HIP and LAUNCH.match(record.name):
                launch = (reader.scope_of(record), record.id), (record.fields or {}).get("kernel")
                self._launches.append((calls, len(calls.operations), launch))
            calls.add(operation, file, record.line, record.start, record.end)
        else:
            if record.kind in DEVICE_WORK:
                self._streams.add_work(record, reader.scope_of(record), operation, (self._files[file], record.line))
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
        for calls, index, launch in self._launches:
            calls.operations[index] = self._with_kernel(calls.operations[index], launch)
        tracks = [Track(f"thread {thread}", *calls.in_order(self._files)) for thread, calls in self._threads.items()]
        return [*tracks, *self._streams.tracks()]

    def _with_kernel(self, operation: Operation, launch: _Launch) -> Operation:
        """The operation of a launch, with the name of its kernel among the values if that is known."""
        kernel = self._streams.launched_kernel(*launch)
        if not kernel:
            return operation
        values = (*operation.values, (LAUNCHED_KERNEL, plain_name(Kind.KERNEL, kernel)))
        return self._shared(operation._replace(values=values))
