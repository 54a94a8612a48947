"""Reads Perfetto's binary traces, as rocprofv3 and rocprof-sys write them, without its trace processor."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.core.files import short_path
from harness.traces.record import CALLS, DEVICE_WORK, BadTrace, Kind, Reader, Record, kind_of
from harness.traces.source import read_whole

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4

_PACKET_TAG = 0x0A
_STATE_CLEARED = 1
_ALSO_KNOWN_AS = {"copy_bytes": "bytes", "grid_size": "grid", "workgroup_size": "workgroup"}
_LOSSES = ("chunks_discarded", "chunks_overwritten", "trace_writer_packet_loss")


class _Event(NamedTuple):
    time: int
    type: int
    track: int
    packet: int
    name: str
    category: str
    fields: dict[str, Any]
    value: float


@dataclass
class _Track:
    name: str = ""
    parent: int = 0
    pid: int = 0
    tid: int = 0


@dataclass
class _Sequence:
    """What one writer has defined since it last cleared its state."""

    interned: defaultdict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    default_track: int = 0
    default_clock: int = 0
    incremental: dict[int, list[int]] = field(default_factory=dict)  # by clock: its time now, and its unit

    def absorb(self, packet: Any) -> None:
        if packet.HasField("interned_data"):
            for table in ("event_categories", "event_names", "debug_annotation_names"):
                self.interned[table].update({entry.iid: entry.name for entry in getattr(packet.interned_data, table)})
        if packet.HasField("trace_packet_defaults"):
            self.default_track = packet.trace_packet_defaults.track_event_defaults.track_uuid
            self.default_clock = packet.trace_packet_defaults.timestamp_clock_id
        for clock in packet.clock_snapshot.clocks:
            if clock.is_incremental:
                self.incremental[clock.clock_id] = [clock.timestamp, clock.unit_multiplier_ns or 1]

    def time_of(self, packet: Any) -> int:
        if clock := self.incremental.get(packet.timestamp_clock_id or self.default_clock):
            clock[0] += packet.timestamp
            return clock[0] * clock[1]
        return int(packet.timestamp)

    def event(self, event: Any, time: int, number: int) -> _Event:
        fields = {}
        for note in event.debug_annotations:
            name = note.name or self.interned["debug_annotation_names"][note.name_iid]
            value = getattr(note, which) if (which := note.WhichOneof("value")) else None
            fields[name] = fields[_ALSO_KNOWN_AS.get(name, name)] = value
        categories = [self.interned["event_categories"][iid] for iid in event.category_iids] or event.categories
        return _Event(
            time,
            event.type,
            event.track_uuid if event.HasField("track_uuid") else self.default_track,
            number,
            _text(self.interned["event_names"][event.name_iid] if event.name_iid else event.name),
            ",".join(categories),
            fields,
            event.double_counter_value or event.counter_value,
        )


class Perfetto(Reader):
    format = "perfetto"
    file_names = r".*\.(?:proto|pftrace)"
    kinds = CALLS | DEVICE_WORK | {Kind.MARKER, Kind.REGION}

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head[:1] == bytes([_PACKET_TAG]) and bool(re.search(rb"[\x00-\x08]", head[:200]))

    def _records(self) -> Iterator[Record]:
        tracks: defaultdict[int, _Track] = defaultdict(_Track)
        open_slices: defaultdict[int, list[Record]] = defaultdict(list)
        records = []
        for event in sorted(self._events(tracks), key=lambda event: event.time):  # packets are in no order
            track, stack = tracks[event.track], open_slices[event.track]
            pid = str(track.pid or tracks[track.parent].pid or "")
            if event.type == COUNTER and event.time < 1 << 63:  # rocprofv3 can stamp a sample before time began
                records.append(
                    Record(
                        Kind.COUNTER,
                        track.name,
                        event.packet,
                        "",
                        event.time,
                        event.time,
                        process=pid,
                        value=event.value,
                    )
                )
            elif event.type == END:
                if not stack:
                    raise BadTrace(f"{self.place(event.packet)}: damaged trace, a slice ends that never began")
                closed = stack.pop()
                closed.end, closed.is_open, closed.fields = event.time, False, (closed.fields or {}) | event.fields
            elif event.type in (BEGIN, INSTANT):
                records.append(_slice(event, track, pid, len(stack)))
                stack += records[-1:] if event.type == BEGIN else []
        return iter(records)

    def _events(self, tracks: defaultdict[int, _Track]) -> Iterator[_Event]:
        sequences: defaultdict[int, _Sequence] = defaultdict(_Sequence)
        for number, packet in enumerate(self._packets(), 1):
            if packet.sequence_flags & _STATE_CLEARED or packet.incremental_state_cleared:
                sequences.pop(packet.trusted_packet_sequence_id, None)
            sequence = sequences[packet.trusted_packet_sequence_id]
            sequence.absorb(packet)
            time, content = sequence.time_of(packet), packet.WhichOneof("data")
            if content == "track_event":
                yield sequence.event(packet.track_event, time, number)
            elif content == "track_descriptor":
                told = packet.track_descriptor
                track = tracks[told.uuid]
                track.name, track.parent = (
                    _text(told.name or told.static_name) or track.name,
                    told.parent_uuid or track.parent,
                )
                track.pid, track.tid = told.thread.pid or told.process.pid or track.pid, told.thread.tid or track.tid
            elif content == "compressed_packets":
                raise ValueError("its packets are compressed, which no ROCm profiler does")
            elif content == "trace_stats":
                for loss in (
                    name for name in _LOSSES for stats in packet.trace_stats.buffer_stats if getattr(stats, name)
                ):
                    raise BadTrace(f"{short_path(self.path)} has lost data ({loss}); give the profiler a larger buffer")

    def _packets(self) -> Iterator[Any]:
        """They are split by hand, since omnitrace leaves a zero byte between two of them."""
        from google.protobuf.message import DecodeError
        from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TracePacket

        data, at = read_whole(self.path), 0
        while at < len(data):
            if data[at] == 0 and data[at + 1 : at + 2] == bytes([_PACKET_TAG]):
                self.doubts.append(f"{short_path(self.path)}: a stray zero byte at {at} makes other readers reject it")
                at += 1
            size, start = _varint(data, at + 1)
            if data[at] != _PACKET_TAG or start + size > len(data):
                raise ValueError(f"byte {at} begins no whole packet; the file is cut or overwritten")
            try:
                yield TracePacket.FromString(data[start : start + size])
            except DecodeError as error:
                raise ValueError(f"the packet at byte {at} cannot be decoded") from error
            at = start + size


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for position, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * position
        if byte < 0x80:
            return value, at + position + 1
    return 0, len(data) + 1


def _text(name: str | bytes) -> str:
    """protobuf hands over bytes where a string is not UTF-8."""
    return name if isinstance(name, str) else name.decode(errors="replace")


def _slice(event: _Event, track: _Track, pid: str, depth: int) -> Record:
    kind, fields = kind_of(event.category, event.name), event.fields
    is_threadless = kind in DEVICE_WORK or kind is Kind.ALLOCATION
    id_ = fields.get("corr_id", fields.get("stack_id", fields.get("cid")))
    if kind is Kind.KERNEL:
        fields.setdefault("track", event.track)
    return Record(
        kind,
        event.name,
        event.packet,
        "" if is_threadless else f"{pid}:{track.tid or fields.get('tid') or event.track}",
        event.time,
        event.time,
        id=id_ if isinstance(id_, int) else None,
        process=pid,
        category=event.category,
        fields=fields,
        depth=depth,
        is_open=event.type == BEGIN,
    )
