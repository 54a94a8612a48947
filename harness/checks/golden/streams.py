"""Finds the stream or queue of each kernel and copy, and the kernel that each launch names.

The order of work is the program's own only within what one thread put on one stream. All other order is noise.
"""

import bisect
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.checks.calls import arguments_of, whole_number
from harness.checks.golden.operation import Operation, Place, Track, TrackKind
from harness.traces.record import RUNTIME_KERNEL, Group, Kind, Record

_TAKES_A_STREAM = re.compile(r"hip\w*(?:Launch|Memcpy|Memset|Prefetch|StreamCreate)")
_STREAM_ARGUMENT = re.compile(r"\b(?:stream|hStream)=([^,]*)")
_MOVES_MEMORY = re.compile(r"hip\w*(?:Memcpy|Memset|Prefetch|GraphLaunch)")
_RUNTIME_KERNELS_THAT_MOVE_MEMORY = (f"{RUNTIME_KERNEL}copy", f"{RUNTIME_KERNEL}fill")
_NULL_STREAM = 0

CallId = tuple[str, int | None]  # a scope, and a correlation id in it


class _Call(NamedTuple):
    name: str
    thread: str
    start: int
    stream: int | None
    position: tuple[int, int]  # its file's index, and its line. Of two calls with one id, the later counts


@dataclass(slots=True)
class _Work:
    """One kernel or copy. What its record does not tell is None."""

    operation: Operation
    place: Place
    start: int
    call_id: CallId
    agent: Hashable
    queue: Hashable
    stream: int | None
    thread: str | None


class _Key(NamedTuple):
    """Tells one stream or queue from all others."""

    kind: TrackKind
    number: Hashable
    scope: str
    agent: Hashable = None
    generation: int = 0  # a new stream may get the handle of one that was destroyed


class Streams:
    """Takes a trace's HIP calls, kernels and copies in any order, and then answers for all of them."""

    def __init__(self) -> None:
        self._calls: dict[CallId, _Call] = {}
        self._creations: defaultdict[tuple[str, int | None], list[int]] = defaultdict(list)  # by scope and handle
        self._groups: list[tuple[Group, str, int]] = []  # of calls, each with its scope and file
        self._work: list[_Work] = []

    def add_call(self, call: Record, scope: str, file: int) -> None:
        """`file` is the index of the call's file. Only calls that take no stream may come as a group."""
        if isinstance(call, Group):
            self._groups.append((call, scope, file))
            return
        stream = _stream_of(call) if takes_a_stream(call.name) else None
        if "StreamCreate" in call.name:
            bisect.insort(self._creations[scope, stream], call.start)
        earlier = self._calls.get((scope, call.id))
        if call.id and not (earlier and earlier.position > (file, call.line)):
            self._calls[scope, call.id] = _Call(call.name, call.thread, call.start, stream, (file, call.line))

    def _add_grouped_calls(self) -> None:
        """Adds those calls in the groups that started some work. They are few."""
        work_ids = {work.call_id[1] for work in self._work}
        while self._groups:
            group, scope, file = self._groups.pop()
            for call in group.members_with(work_ids):
                self.add_call(call, scope, file)

    def add_work(self, record: Record, scope: str, operation: Operation, place: Place) -> None:
        fields = record.fields or {}
        stream = whole_number(fields.get("stream", fields.get("stream_id")))
        tid = fields.get("thread_id", fields.get("tid"))
        agent, queue = fields.get("agent"), fields.get("queue")
        if record.kind is Kind.COPY and agent is None:
            queue = None  # rocpd gives every copy the queue 0
        thread = None if tid is None else str(tid)
        self._work.append(_Work(operation, place, record.start, (scope, record.id), agent, queue, stream, thread))

    def launched_kernel(self, call_id: CallId, named: str | None) -> str | None:
        """The kernel of a launch, given the name in the call's own record.

        A launch that dispatched nothing, as when a graph captured it, has none: only some tools could name it.
        """
        if not self._kernels_by_call:
            return named
        dispatched = self._kernels_by_call.get(call_id)
        return (named or dispatched) if dispatched else None

    @functools.cached_property
    def _kernels_by_call(self) -> dict[CallId, str]:
        return {
            work.call_id: work.operation.event.name
            for work in self._work
            if work.call_id[1] and not _is_the_runtimes(work)
        }

    def tracks(self) -> Iterator[Track]:
        """Yields a track for what each thread put on each stream or queue. Some work is on none."""
        self._add_grouped_calls()
        has_several_agents = len({work.agent for work in self._work if work.queue is not None}) > 1
        by_key: defaultdict[_Key, list[_Work]] = defaultdict(list)
        for work in sorted(self._work, key=lambda work: (work.start, work.place)):
            if self._has_a_fixed_place(work) and (key := self._key_of(work)):
                by_key[key._replace(agent=work.agent) if has_several_agents else key].append(work)

        for key, all_work in by_key.items():
            number = f"{key.number:#x}" if isinstance(key.number, int) and key.number > 0xFFFF else key.number
            for of_one_thread in self._by_thread(all_work):
                ordered = list(_with_branches_by_name(of_one_thread))
                operations, places = [work.operation for work in ordered], [work.place for work in ordered]
                yield Track(f"{key.kind} {number}", operations, places, key.kind)

    def _has_a_fixed_place(self, work: _Work) -> bool:
        """False for the work with which the runtime sets itself up, in whichever call happens to come first."""
        if not _is_the_runtimes(work):
            return True
        if call := self._calls.get(work.call_id):
            return bool(_MOVES_MEMORY.match(call.name))
        event = work.operation.event
        return event.kind is Kind.COPY or event.name.startswith(_RUNTIME_KERNELS_THAT_MOVE_MEMORY)

    def _key_of(self, work: _Work) -> _Key | None:
        scope, call = work.call_id[0], self._calls.get(work.call_id)
        stream = work.stream
        if stream is None and call:
            stream = call.stream
        # rocprofv3 also writes the stream 0 for work that is on no stream, such as that of an HSA program.
        if stream == _NULL_STREAM and not call and scope not in self._scopes_with_null_stream:
            stream = None
        if stream is not None:
            generation = bisect.bisect(self._creations[scope, stream], call.start if call else work.start)
            return _Key("stream", stream, scope, generation=generation)
        if work.queue is not None:
            return _Key("queue", work.queue, scope)
        return None

    @functools.cached_property
    def _scopes_with_null_stream(self) -> set[str]:
        """The scopes in which the stream 0 behaves like a stream: it has kernels, on one queue of each agent."""
        queues = defaultdict(set)
        for work in self._work:
            if work.stream == _NULL_STREAM and work.queue is not None and not _is_the_runtimes(work):
                queues[work.call_id[0], work.agent].add(work.queue)
        with_several_queues = {scope for (scope, _), used in queues.items() if len(used) > 1}
        return {scope for scope, _ in queues} - with_several_queues

    def _by_thread(self, all_work: list[_Work]) -> list[list[_Work]]:
        """Splits the work of a stream that several threads share. Work of an unknown thread is then left out."""
        by_thread = defaultdict(list)
        for work in all_work:
            call = self._calls.get(work.call_id)
            by_thread[call.thread.partition(":")[2] if call else work.thread].append(work)
        by_thread.pop(None, None)
        return list(by_thread.values()) if len(by_thread) > 1 else [all_work]


def takes_a_stream(call: str) -> bool:
    return bool(_TAKES_A_STREAM.match(call))


def _stream_of(call: Record) -> int | None:
    """The stream that a call names, or else the null stream. None if its format has no arguments."""
    if call.arguments:  # a search is much faster than splitting them
        named = _STREAM_ARGUMENT.search(call.arguments)
        return whole_number(named[1]) if named else _NULL_STREAM
    if arguments := arguments_of(call):
        return whole_number(arguments.get("stream", arguments.get("hStream", _NULL_STREAM)))
    return None


def _is_the_runtimes(work: _Work) -> bool:
    """Whether it is a copy or one of the runtime's own kernels, and so not a kernel of the app."""
    return work.operation.event.kind is Kind.COPY or work.operation.event.name.startswith(RUNTIME_KERNEL)


def _with_branches_by_name(all_work: list[_Work]) -> Iterator[_Work]:
    """Yields the work, sorting by name what one call spread over several queues, as the branches of a graph are."""
    for (_, id_), of_one_call in itertools.groupby(all_work, key=lambda work: work.call_id):
        pieces = list(of_one_call)
        if id_ and len({work.queue for work in pieces} - {None}) > 1:
            pieces.sort(key=lambda work: str(work.operation))
        yield from pieces
