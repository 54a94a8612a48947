"""Pairs the calls that launch kernels with the kernels' dispatches."""

import bisect
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from harness.checks.verify.call_ids import CallIds
from harness.checks.verify.captures import Captures, concerns_capture
from harness.checks.verify.problems import Problems
from harness.core.text import counted
from harness.traces.columns import Times
from harness.traces.record import Group, Kind, Reader, Record
from harness.traces.trace import Placed

AllCallIds = Mapping[str, Mapping[str, CallIds]]  # by scope and process
Successes = dict[tuple[str, int], bool]  # whether each launch succeeded, by thread and start, if some format tells

_LAUNCH = re.compile(r"(?:hip|cuda|cu)\w*Launch(?:Kernel\w*|CooperativeKernel(?:_spt)?|ByPtr)")
_ERROR_QUERY = re.compile(r"hip(?:(?:Ext)?GetLastError|PeekAtLastError|GetError(?:String|Name))")
_OPENMP_KERNEL = re.compile(r"__omp_offloading_|\$ck_L\d")  # as LLVM and Cray name them
_SUCCESS = (0, "0", "hipSuccess")
_DEEPEST_NESTING = 8
_DOORBELL = "hsa_signal_store_screlease"


class Launches:
    """Finds the launches that have no dispatch, and the dispatches that have no launch.

    A dispatch has the correlation id of its launch. If HSA is traced too, it has the id of the HSA call inside the
    launch that wrote the queue's doorbell signal. Many kernels may share an id, as those of a graph do.
    """

    def __init__(self, problems: Problems, successes: Successes) -> None:
        """`successes` is shared by all the formats of a trace, since only some of them hold a call's status."""
        self._problems = problems
        self._successes = successes
        self._launches: list[Placed] = []
        self._capture_calls: list[tuple[str, Record]] = []  # each with its scope
        self._doorbells: dict[tuple[str, int | None], tuple[str, int]] = {}  # by scope and id: the thread and time
        self._hip_scopes: set[str] = set()
        self._hip_calls: defaultdict[str, Times] = defaultdict(Times)  # by thread
        self._error_queries: set[tuple[str, int]] = set()  # by thread and start

    def add_call(self, reader: Reader, call: Record, scope: str) -> None:
        if call.name == _DOORBELL:
            self._doorbells[scope, call.id] = call.thread, call.start
        if call.kind is Kind.HIP:
            self._hip_scopes.add(scope)
            self._hip_calls[call.thread].add(call.start, call.end)
        elif call.kind is not Kind.API:  # CUDA's calls are of that kind
            return
        if _LAUNCH.fullmatch(call.name):
            self._launches.append((reader, call))
            if (success := _success_of(call)) is not None:
                self._successes[call.thread, call.start] = success
        elif _ERROR_QUERY.fullmatch(call.name):
            self._error_queries.add((call.thread, call.start))
        elif concerns_capture(call.name) and _success_of(call) is not False:
            self._capture_calls.append((scope, call))

    def add_other_calls(self, calls: Group) -> None:
        """Adds calls for which `concerns_launches` is false."""
        if calls.kind is Kind.HIP:
            self._hip_calls[calls.thread].add_group(calls)

    def verify(self, kernels: Sequence[Placed], call_ids: AllCallIds, kernels_were_traced: bool) -> None:
        """Adds a problem for each kernel or launch that lacks the other. Call it after all formats have been read."""
        for calls in self._hip_calls.values():
            calls.sort()
        first_ids = {scope: min(map(CallIds.smallest, ids.values())) for scope, ids in call_ids.items() if ids}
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
            was_launched_earlier = reader.is_window and 0 < kernel.id < first_ids.get(scope, 0)
            if not was_launched_earlier and not _OPENMP_KERNEL.search(kernel.name):  # OpenMP dispatches without HIP
                self._verify_kernel(reader, kernel, scope, call_ids)
        for times in doorbell_times.values():
            times.sort()

        kernels_have_ids = bool(dispatched) or not kernels
        launches = self._launches_that_dispatch()
        for reader, launch in launches:
            scope = reader.scope_of(launch)
            needs_dispatch = scope in dispatched or ((kernels_were_traced or reader.is_window) and kernels_have_ids)
            has_dispatch = launch.id in dispatched.get(scope, ()) or _any_during(doorbell_times[launch.thread], launch)
            if not needs_dispatch or has_dispatch:
                continue
            if scope in dispatched and self._may_have_been_refused(launch):
                what = "has no dispatch, and the app asked for its error; the trace does not say whether it was refused"
                self._problems.add_record("perhaps refused", reader, launch, what, is_warning=True)
            else:
                what = f"has no dispatch: {_totals(len(launches), len(kernels))}"
                if self._is_the_last_call(launch):
                    what += "; it is its thread's last call, so the app may have ended without waiting for the kernel"
                if (launch.thread, launch.start) not in self._successes:
                    what += "; the trace has no statuses, so a launch that the runtime refused counts as a success"
                self._problems.add_record("no dispatch", reader, launch, what)

    def _launches_that_dispatch(self) -> list[Placed]:
        """The launches that are not known to have failed, and were not captured into a graph."""
        captures = Captures(self._capture_calls)
        return [
            (reader, launch)
            for reader, launch in self._launches
            if self._successes.get((launch.thread, launch.start), True)
            and not captures.hold(reader.scope_of(launch), launch)
        ]

    def _may_have_been_refused(self, launch: Record) -> bool:
        """Whether the launch has no status, and the next call on its thread asks for the last error."""
        if (launch.thread, launch.start) in self._successes:
            return False
        starts = self._hip_calls[launch.thread].starts
        at = bisect.bisect_left(starts, launch.end)
        return at < len(starts) and (launch.thread, starts[at]) in self._error_queries

    def _is_the_last_call(self, launch: Record) -> bool:
        calls = self._hip_calls[launch.thread]
        return bool(calls.starts) and (calls.starts[-1], calls.ends[-1]) == (launch.start, launch.end)

    def _verify_kernel(self, reader: Reader, kernel: Record, scope: str, call_ids: AllCallIds) -> None:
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
        at = bisect.bisect_right(calls.starts, time)
        return any(end >= time for end in calls.ends[max(0, at - _DEEPEST_NESTING) : at])


def concerns_launches(call: str) -> bool:
    """Whether more than the times of a call with this name is needed."""
    return call == _DOORBELL or bool(_LAUNCH.fullmatch(call) or _ERROR_QUERY.fullmatch(call)) or concerns_capture(call)


def _any_during(sorted_times: Sequence[int], call: Record) -> bool:
    return bisect.bisect_left(sorted_times, call.start) < bisect.bisect_right(sorted_times, call.end)


def _totals(launches: int, dispatches: int) -> str:
    recorded = {0: "no dispatch was", 1: "1 dispatch was"}.get(dispatches, f"{dispatches} dispatches were")
    return f"{counted(launches, 'launch')} succeeded, and {recorded} recorded"


def _success_of(call: Record) -> bool | None:
    """Whether the call returned success, or None if the format has no status."""
    status = (call.fields or {}).get("retval", call.result)
    if isinstance(status, dict):  # rocprofv3's JSON wraps it in a union
        status = next(iter(status.values()), None)
    return None if status is None else status in _SUCCESS
