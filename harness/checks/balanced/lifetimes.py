"""Follows each object from the call that makes it to the call that releases it."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.checks.balanced.actions import Action, ObjectKind
from harness.checks.calls import has_failed
from harness.traces.record import Kind, Reader, Record


class Call(NamedTuple):
    """A record that does something to an object."""

    reader: Reader
    record: Record
    action: Action

    def __str__(self) -> str:
        return f"{self.record.name} at {self.reader.place(self.record.line)}"

    def told_after(self, other: "Call | None") -> str:
        """The call for a message that has named the other one before. Their file is not named twice."""
        if other and other.reader is self.reader:
            return f"{self.record.name} at line {self.record.line}"
        return str(self)


@dataclass
class Lifetime:
    made_by: Call
    released_by: Call | None = None

    def described(self, after: Call | None = None) -> str:
        action = self.made_by.action
        size = f" of {action.size} bytes" if action.size else ""
        return f"the {action.kind}{size} made by {self.made_by.told_after(after)}"


class Misuse(NamedTuple):
    call: Call
    message: str


class Lifetimes:
    """The objects of a trace, and what was wrongly done with them."""

    def __init__(self, calls: Iterable[Call]) -> None:
        self.all: list[Lifetime] = []
        self.misuses: list[Misuse] = []
        self._handles: defaultdict[tuple[str, Kind, ObjectKind], _Handles] = defaultdict(_Handles)
        for call in sorted(calls, key=_moment):
            self._follow(call)

    @property
    def leaked(self) -> Iterator[Lifetime]:
        return (lifetime for lifetime in self.all if not lifetime.released_by)

    def _follow(self, call: Call) -> None:
        action, record = call.action, call.record
        if not action.handle:  # a null pointer or the null stream
            return
        handles = self._handles[call.reader.scope_of(record), record.kind, action.kind]
        if action.verb == "makes":
            if not has_failed(record):
                self.all.append(Lifetime(call))
                handles.add(action.handle, self.all[-1])
        elif action.verb == "releases":
            self._release(call, handles.exactly(action.handle))
        else:
            # The host's own allocator may have taken over the addresses, so there only the very start counts.
            lifetime = handles.exactly(action.handle) if action.may_be_the_hosts else handles.around(action.handle)
            if lifetime and lifetime.released_by:
                what = f"{lifetime.described(call)}, which {lifetime.released_by.told_after(call)} released"
                self.misuses.append(Misuse(call, f"use after release: {call} uses {what}"))

    def _release(self, call: Call, lifetime: Lifetime | None) -> None:
        if not lifetime:
            what = f"the {call.action.kind} {call.action.handle:#x}"
            self.misuses.append(Misuse(call, f"unknown release: {call} releases {what}, which no call made"))
        elif lifetime.released_by:
            what = f"{lifetime.described(call)}, which {lifetime.released_by.told_after(call)} released already"
            self.misuses.append(Misuse(call, f"double release: {call} releases {what}"))
        elif not has_failed(call.record):
            lifetime.released_by = call


def _moment(call: Call) -> tuple[int, int]:
    """When the action counts. Another thread may get a handle again before the call that released it has returned."""
    record = call.record
    return (record.end if call.action.verb == "makes" else record.start), record.line


class _Handles:
    """The latest object at each handle or address."""

    def __init__(self) -> None:
        self._lifetimes: dict[int, Lifetime] = {}
        self._sorted: list[int] = []

    def add(self, handle: int, lifetime: Lifetime) -> None:
        """Notes a new object, and forgets those that began within its addresses."""
        first = bisect.bisect_left(self._sorted, handle)
        last = bisect.bisect_left(self._sorted, handle + _extent(lifetime))
        replaced = self._sorted[first:last]
        # A live one stays: it is a part that the app still has to release, or a leak.
        kept = [other for other in replaced if other != handle and not self._lifetimes[other].released_by]
        for other in set(replaced).difference(kept):
            del self._lifetimes[other]
        self._sorted[first:last] = [handle, *kept]
        self._lifetimes[handle] = lifetime

    def exactly(self, handle: int) -> Lifetime | None:
        return self._lifetimes.get(handle)

    def around(self, address: int) -> Lifetime | None:
        """The object that begins at the address, or the allocation that holds it."""
        if after := bisect.bisect(self._sorted, address):
            start = self._sorted[after - 1]
            if address < start + _extent(self._lifetimes[start]):
                return self._lifetimes[start]
        return None


def _extent(lifetime: Lifetime) -> int:
    return lifetime.made_by.action.size or 1
