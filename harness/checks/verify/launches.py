"""Pairs the calls that launch kernels with the kernels' dispatches."""

import bisect
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from harness.checks.verify.problems import Problems
from harness.core.text import counted
from harness.traces.record import Kind, Reader, Record
from harness.traces.trace import Placed

CallIds = Mapping[str, Mapping[str, set[int]]]  # the correlation ids of all calls, by scope and process

_LAUNCH = re.compile(r"hip\w*Launch(?:Kernel\w*|CooperativeKernel(?:_spt)?|ByPtr)")
_SUCCESS = (None, 0, "0", "hipSuccess")
_DEEPEST_NESTING = 8
_DOORBELL = "hsa_signal_store_screlease"


class Launches:
    """Finds the launches that have no dispatch, and the dispatches that have no launch.

    A dispatch has the correlation id of its launch. If HSA is traced too, it has the id of the HSA call inside the
    launch that wrote the queue's doorbell signal. Many kernels may share an id, as those of a graph do.
    """

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._launches: list[Placed] = []
        self._doorbells: dict[tuple[str, int | None], tuple[str, int]] = {}  # by scope and id: the thread and time
        self._hip_scopes: set[str] = set()
        self._hip_calls: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)  # by thread: starts and ends

    def add_call(self, reader: Reader, call: Record, scope: str) -> None:
        if call.kind is Kind.HIP:
            self._hip_scopes.add(scope)
            self._hip_calls[call.thread].append((call.start, call.end))
            if _LAUNCH.fullmatch(call.name) and _succeeded(call):
                self._launches.append((reader, call))
        elif call.name == _DOORBELL:
            self._doorbells[scope, call.id] = call.thread, call.start

    def verify(self, kernels: Sequence[Placed], call_ids: CallIds, kernels_were_traced: bool) -> None:
        """Adds a problem for each kernel or launch that lacks the other. Call it after all calls have been added."""
        for calls in self._hip_calls.values():
            calls.sort()
        dispatched: defaultdict[str, set[int]] = defaultdict(set)  # by scope
        doorbell_times: defaultdict[str, list[int]] = defaultdict(list)  # by thread
        for reader, kernel in kernels:
            if kernel.id is None:
                continue
            scope = reader.scope_of(kernel)
            dispatched[scope].add(kernel.id)
            if (scope, kernel.id) in self._doorbells:
                thread, time = self._doorbells[scope, kernel.id]
                doorbell_times[thread].append(time)
            self._verify_kernel(reader, kernel, scope, call_ids)
        for times in doorbell_times.values():
            times.sort()

        kernels_have_ids = bool(dispatched) or not kernels
        for reader, launch in self._launches:
            scope = reader.scope_of(launch)
            needs_dispatch = scope in dispatched or (kernels_were_traced and kernels_have_ids)
            has_dispatch = launch.id in dispatched.get(scope, ()) or _any_during(doorbell_times[launch.thread], launch)
            if needs_dispatch and not has_dispatch:
                what = f"has no dispatch: {_totals(len(self._launches), len(kernels))}"
                self._problems.add_record("no dispatch", reader, launch, what)

    def _verify_kernel(self, reader: Reader, kernel: Record, scope: str, call_ids: CallIds) -> None:
        hip_was_traced = scope in self._hip_scopes
        doorbell = self._doorbells.get((scope, kernel.id))
        if hip_was_traced and doorbell and not self._is_in_a_hip_call(*doorbell):
            what = "was started outside any HIP call, so its launch may be lost"
            self._problems.add_record("outside HIP", reader, kernel, what, is_warning=True)
        has_call = any(kernel.id in ids for ids in call_ids[scope].values())
        if kernel.id == 0 or (hip_was_traced and not has_call):
            what = f"has the correlation id {kernel.id}, which no call has"
            self._problems.add_record("no launch", reader, kernel, what)

    def _is_in_a_hip_call(self, thread: str, time: int) -> bool:
        calls = self._hip_calls[thread]
        at = bisect.bisect_right(calls, time, key=lambda call: call[0])
        return any(end >= time for _, end in calls[max(0, at - _DEEPEST_NESTING) : at])


def _any_during(sorted_times: Sequence[int], call: Record) -> bool:
    return bisect.bisect_left(sorted_times, call.start) < bisect.bisect_right(sorted_times, call.end)


def _totals(launches: int, dispatches: int) -> str:
    recorded = {0: "no dispatch was", 1: "1 dispatch was"}.get(dispatches, f"{dispatches} dispatches were")
    return f"{counted(launches, 'launch')} succeeded, and {recorded} recorded"


def _succeeded(call: Record) -> bool:
    """Whether the call returned success. It is assumed where the format has no status."""
    status = (call.fields or {}).get("retval")
    if isinstance(status, dict):  # rocprofv3's JSON wraps it in a union
        status = next(iter(status.values()), None)
    return status in _SUCCESS
