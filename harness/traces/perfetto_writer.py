"""Writes records as a Perfetto trace: a track for each thread, device queue and counter."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from harness.traces.perfetto import BEGIN, COUNTER, END
from harness.traces.record import Kind, Record

_UNTIMED_NANOSECONDS = 1000
_LATEST_TIME = 1 << 62


def packets(records: Iterable[Record]) -> Iterator[bytes]:
    """Yields the bytes of the trace. Records without times are left out, unless all are: then they get made-up ones."""
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

    tracks: defaultdict[tuple[str, str, str], list[Record]] = defaultdict(list)
    all_records = list(records)
    timed = [record for record in all_records if record.is_timed]
    for record in timed or all_records:
        track = tracks[record.pid, record.thread.partition(":")[2], _label(record)]
        if not record.is_timed:
            record.start = (len(track) + 1) * _UNTIMED_NANOSECONDS
            record.end = record.start + _UNTIMED_NANOSECONDS // 2
        track.append(record)

    uuid = 0
    for (pid, tid, label), track in tracks.items():
        for lane in _lanes(track):
            uuid += 1
            trace = Trace()
            trace.packet.add(trusted_packet_sequence_id=1, track_descriptor=_descriptor(uuid, pid, tid, label, lane[0]))
            for time, event in _events(lane):
                trace.packet.add(timestamp=time, trusted_packet_sequence_id=1, track_event=event | {"track_uuid": uuid})
            yield trace.SerializeToString()


def _label(record: Record) -> str:
    """The name of the record's track. The track of a thread needs none."""
    if record.thread:
        return ""
    if record.kind is Kind.COUNTER:
        return record.name.strip()
    queue = (record.fields or {}).get("queue", "")
    return f"{record.kind} {queue}".strip()


def _descriptor(uuid: int, pid: str, tid: str, label: str, first: Record) -> dict[str, Any]:
    if first.kind is Kind.COUNTER:
        return {"uuid": uuid, "name": label, "counter": {}}
    if tid:
        return {"uuid": uuid, "thread": {"pid": _number(pid), "tid": _number(tid)}}
    return {"uuid": uuid, "name": f"{label} {pid}".strip()}


def _number(id_: str) -> int:
    """A process or thread id as the 31-bit number that Perfetto needs. One that does not fit is hashed."""
    if id_.isdecimal() and len(id_) < 10:
        return int(id_)
    return zlib.crc32(id_.encode()) % (1 << 31)


def _lanes(track: list[Record]) -> list[list[Record]]:
    """Splits the records into lists in which they nest, since Perfetto cannot show a partial overlap on one track."""
    lanes: list[tuple[list[Record], list[int]]] = []
    for record in sorted(track, key=lambda record: (record.start, -record.end)):
        for lane, ends in lanes:
            while ends and ends[-1] <= record.start:
                ends.pop()
            if not ends or record.end <= ends[-1]:
                lane.append(record)
                ends.append(record.end)
                break
        else:
            lanes.append(([record], [record.end]))
    return [lane for lane, _ in lanes]


def _events(lane: list[Record]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields the time and the fields of each event: a beginning and an end for each record, or a counter's value."""
    ends: list[int] = []
    for record in lane:
        while ends and ends[-1] <= record.start:
            yield ends.pop(), {"type": END}
        start = min(max(record.start, 0), _LATEST_TIME)
        if record.kind is Kind.COUNTER:
            yield start, {"type": COUNTER, "double_counter_value": record.value or 0}
            continue
        facts = {"arguments": record.arguments, "result": record.result, "value": record.value} | (record.fields or {})
        notes = [_note(name, value) for name, value in (facts | {"corr_id": record.id}).items() if value is not None]
        yield start, {"type": BEGIN, "name": record.name, "categories": [record.kind], "debug_annotations": notes}
        ends.append(min(max(record.end, start), _LATEST_TIME))
    yield from ((end, {"type": END}) for end in reversed(ends))


def _note(name: str, value: object) -> dict[str, Any]:
    is_number = isinstance(value, int) and abs(value) < 1 << 63
    return {"name": name, "int_value": value} if is_number else {"name": name, "string_value": str(value)}
