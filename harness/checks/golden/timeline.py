"""Cuts the part around a difference out of a trace of any size, for the report's picture."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from harness.checks.golden.operation import Event, Place
from harness.checks.golden.order import Difference
from harness.core.figures import Gap, Span, Timeline
from harness.core.files import short_path
from harness.core.text import shorten
from harness.traces.record import CALLS, DEVICE_WORK, NEVER_COMPARED, Group, Record
from harness.traces.trace import Placed, Trace

_MOST_SPANS = 120
_MOST_LANES = 12
_LANE_OF_LOST_TRACK = "only in the golden"


def around(trace: Trace, difference: Difference) -> Timeline | None:
    """The records that are nearest in time to the difference, or else the first. None if no record has times."""
    centre = _record_at(trace, difference.place) if difference.place else None
    nearest, total = _nearest(trace, centre)
    if not nearest:
        return None
    has_several_processes = len({record.pid for _, record in nearest} - {""}) > 1
    by_lane = defaultdict(list)
    for reader, record in nearest:
        by_lane[_lane_of(record, has_several_processes)].append((reader, record))
    nearest_lanes = list(by_lane.items())[:_MOST_LANES]
    shown = [placed for _, lane in nearest_lanes for placed in lane]
    zero = min(record.start for _, record in shown)
    links = _links(shown)

    def span(placed: Placed) -> Span:
        reader, record = placed
        name = shorten(Event(record.kind, record.name).short_name, 80)
        link = links.get((reader.scope_of(record), record.id), 0) if record.kind in CALLS | DEVICE_WORK else 0
        return Span(record.start - zero, record.end - zero, name, record == centre and not difference.missing, link)

    threads_first = sorted(nearest_lanes, key=lambda item: (not item[0].startswith("thread"), item[0]))
    lanes = {label: tuple(map(span, lane)) for label, lane in threads_first}
    gap = None
    if difference.missing and not difference.place:
        gap = Gap(_LANE_OF_LOST_TRACK, 0, max(record.end for _, record in shown) - zero, difference.missing)
    elif difference.missing and centre and centre.is_timed:
        label = _lane_of(centre, has_several_processes)
        time = (centre.end if difference.is_at_end else centre.start) - zero
        gap = Gap(label, *_idle_time(lanes[label], time, difference.is_at_end), difference.missing)
    return Timeline(lanes, total, gap)


def _timed(trace: Trace) -> Iterator[Placed]:
    """The records that the picture can show. Those on a thread may come as groups: it needs no field of theirs."""
    placed = trace.grouped(lambda record: bool(record.thread))
    return ((reader, record) for reader, record in placed if record.is_timed and record.kind not in NEVER_COMPARED)


def _record_at(trace: Trace, place: Place) -> Record | None:
    file, line = place
    file_of = functools.cache(short_path)
    for reader, record in _timed(trace):
        if file_of(reader.path) != file:
            continue
        if not isinstance(record, Group):
            if record.line == line:
                return record
        elif (index := record.index_of(line)) is not None:
            return record.member(index)
    return None


def _nearest(trace: Trace, centre: Record | None) -> tuple[list[Placed], int]:
    """The records that are nearest to this one, which comes first, and how many the trace has to choose from."""
    time = centre.start if centre else 0

    def rank(placed: Placed) -> tuple[int, int]:
        record = placed[1]
        return -1 if record == centre else _distance(time, record.start, record.end), record.line

    nearest: list[Placed] = []
    farthest = math.inf  # no record that is farther can be among the nearest
    total = 0
    for reader, record in _timed(trace):
        if isinstance(record, Group):
            total += record.count
            nearest += ((reader, member) for member in _near_members(record, time, farthest))
        else:
            total += 1
            if _distance(time, record.start, record.end) <= farthest:
                nearest.append((reader, record))
        if len(nearest) > 4 * _MOST_SPANS:
            nearest = sorted(nearest, key=rank)[:_MOST_SPANS]
            farthest = max(0, rank(nearest[-1])[0])
    return sorted(nearest, key=rank)[:_MOST_SPANS], total


def _distance(time: int, start: int, end: int) -> int:
    return max(start - time, time - end, 0)


def _near_members(group: Group, time: int, farthest: float) -> list[Record]:
    """The group's records that may be among the nearest to this time."""
    starts, ends = group.starts, group.ends
    if _distance(time, min(starts), max(ends)) > farthest:
        return []
    if max(starts) <= time and group.count >= _MOST_SPANS:  # they all come before it, so the last to end are nearest
        farthest = min(farthest, max(0, time - sorted(ends)[-_MOST_SPANS]))
    elif group.count >= _MOST_SPANS:
        farthest = min(farthest, sorted(map(functools.partial(_distance, time), starts, ends))[_MOST_SPANS - 1])
    earliest, latest = time - farthest, time + farthest
    return [group.member(index) for index, end in enumerate(ends) if end >= earliest and starts[index] <= latest]


def _lane_of(record: Record, with_process: bool) -> str:
    if record.thread:
        return f"thread {record.thread}"
    fields = record.fields or {}
    agent, queue = fields.get("agent"), fields.get("queue")
    if record.kind in DEVICE_WORK and agent is not None and queue is not None:
        label = f"queue {queue} of agent {agent}"
    else:
        label = f"{record.kind} records"
    return f"{label}, process {record.pid}" if with_process and record.pid else label


def _links(shown: Iterable[Placed]) -> dict[tuple[str, int | None], int]:
    """A number from 1 for the scope and correlation id of each kernel and copy."""
    ids = ((reader.scope_of(record), record.id) for reader, record in shown if record.kind in DEVICE_WORK and record.id)
    return {call_id: number for number, call_id in enumerate(dict.fromkeys(ids), 1)}


def _idle_time(lane: Sequence[Span], time: int, is_after: bool) -> tuple[int, int]:
    """The stretch just before this time, or just after it, in which no record of the lane starts or ends."""
    edges = [edge for span in lane for edge in (span.start, span.end)]
    if is_after:
        return time, min((edge for edge in edges if edge > time), default=time)
    return max((edge for edge in edges if edge < time), default=time), time
