"""Pairs the calls that launch kernels with the kernels' dispatches."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from harness.core.text import counted
from harness.traces.record import Kind, Reader, Record
from harness.traces.trace import Placed

_LAUNCH = re.compile(r"hip\w*Launch(?:Kernel\w*|CooperativeKernel(?:_spt)?|ByPtr)")
_SUCCESS = (None, 0, "0", "hipSuccess")
_DEEPEST_NESTING = 8
_DOORBELL = "hsa_signal_store_screlease"


class Launches:
    """Where HSA is traced too, a dispatch has the id of the call within its launch that rang the doorbell."""

    def __init__(self) -> None:
        self._launches: list[Placed] = []
        self._doorbells: dict[tuple[str, int | None], tuple[str, int]] = {}
        self._hip_scopes: set[str] = set()
        self._hip_calls: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)

    def note(self, reader: Reader, call: Record, scope: str) -> None:
        if call.kind is Kind.HIP:
            self._hip_scopes.add(scope)
            self._hip_calls[call.thread].append((call.start, call.end))
            if _LAUNCH.fullmatch(call.name) and _succeeded(call):
                self._launches.append((reader, call))
        elif call.name == _DOORBELL:
            self._doorbells[scope, call.id] = call.thread, call.start

    def unpaired(
        self, kernels: Sequence[Placed], ids: Mapping[str, Mapping[str, set[int]]], are_asked_for: bool
    ) -> Iterator[tuple[str, Placed, str]]:
        """The sort of problem, its record and what is wrong. Many kernels may share an id, as those of a graph do."""
        dispatched: defaultdict[str, set[int]] = defaultdict(set)
        rings: defaultdict[str, list[int]] = defaultdict(list)
        for calls in self._hip_calls.values():
            calls.sort()
        for reader, kernel in (placed for placed in kernels if placed[1].id is not None):
            scope = reader.scope_of(kernel)
            dispatched[scope].add(id_ := kernel.id or 0)
            if doorbell := self._doorbells.get((scope, id_)):
                rings[doorbell[0]].append(doorbell[1])
                if scope in self._hip_scopes and not self._is_in_a_hip_call(*doorbell):
                    yield "strays", (reader, kernel), "was started outside any HIP call, so its launch may be lost"
            if not id_ or (scope in self._hip_scopes and not any(id_ in known for known in ids[scope].values())):
                yield "orphans", (reader, kernel), f"has the correlation id {id_}, which no call has"
        for times in rings.values():
            times.sort()

        recorded = f"{counted(len(kernels), 'dispatch')} {'was' if len(kernels) == 1 else 'were'}"
        totals = f"{counted(len(self._launches), 'launch')} succeeded, and {recorded if kernels else 'no dispatch was'}"
        for reader, launch in self._launches:
            scope, times = reader.scope_of(launch), rings[launch.thread]
            has_rung = bisect.bisect_left(times, launch.start) < bisect.bisect_right(times, launch.end)
            is_due = scope in dispatched or (are_asked_for and (dispatched or not kernels))
            if is_due and not has_rung and launch.id not in dispatched.get(scope, ()):
                yield "lost", (reader, launch), f"has no dispatch: {totals} recorded"

    def _is_in_a_hip_call(self, thread: str, time: int) -> bool:
        calls = self._hip_calls[thread]
        at = bisect.bisect_right(calls, time, key=lambda call: call[0])
        return any(end >= time for _, end in calls[max(0, at - _DEEPEST_NESTING) : at])


def _succeeded(call: Record) -> bool:
    result = (call.fields or {}).get("retval")
    return (next(iter(result.values()), None) if isinstance(result, dict) else result) in _SUCCESS
