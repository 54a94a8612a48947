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
_ALSO_KNOWN_AS = {
    "copy_bytes": "bytes",
    "grid_size": "grid",
    "workgroup_size": "workgroup",
    "stream_ID": "stream",
    "node_id": "agent",
}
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

    def update(self, descriptor: Any) -> None:
        """Takes what the descriptor says. A track may be described several times, each time in part."""
        self.name = _text(descriptor.name or descriptor.static_name) or self.name
        self.parent = descriptor.parent_uuid or self.parent
        self.pid = descriptor.thread.pid or descriptor.process.pid or self.pid
        self.tid = descriptor.thread.tid or self.tid


@dataclass
class _Clock:
    """A clock whose packets give only the ticks since the packet before."""

    ticks: int
    nanoseconds_per_tick: int


@dataclass
class _Sequence:
    """What one writer has defined since it last cleared its state."""

    interned: defaultdict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    default_track: int = 0
    default_clock: int = 0
    incremental_clocks: dict[int, _Clock] = field(default_factory=dict)

    def take_definitions(self, packet: Any) -> None:
        """Keeps the names, defaults and clocks that the packet defines for later packets."""
        if packet.HasField("interned_data"):
            for table in ("event_categories", "event_names", "debug_annotation_names"):
                self.interned[table].update({entry.iid: entry.name for entry in getattr(packet.interned_data, table)})
        if packet.HasField("trace_packet_defaults"):
            self.default_track = packet.trace_packet_defaults.track_event_defaults.track_uuid
            self.default_clock = packet.trace_packet_defaults.timestamp_clock_id
        for clock in packet.clock_snapshot.clocks:
            if clock.is_incremental:
                self.incremental_clocks[clock.clock_id] = _Clock(clock.timestamp, clock.unit_multiplier_ns or 1)

    def time_of(self, packet: Any) -> int:
        """The packet's time in nanoseconds. Call it once for each packet, since it advances an incremental clock."""
        if clock := self.incremental_clocks.get(packet.timestamp_clock_id or self.default_clock):
            clock.ticks += packet.timestamp
            return int(clock.ticks * clock.nanoseconds_per_tick)
        return int(packet.timestamp)

    def event(self, event: Any, time: int, number: int) -> _Event:
        fields = {}
        for note in event.debug_annotations:
            name = note.name or self.interned["debug_annotation_names"][note.name_iid]
            value_type = note.WhichOneof("value")
            value = getattr(note, value_type) if value_type else None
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
                records.append(_counter(event, track, pid))
            elif event.type == END:
                if not stack:
                    raise BadTrace(f"{self.place(event.packet)}: damaged trace, a slice ends that never began")
                closed = stack.pop()
                closed.end = event.time
                closed.is_open = False
                closed.fields = (closed.fields or {}) | event.fields
            elif event.type in (BEGIN, INSTANT):
                record = _slice(event, track, pid, len(stack))
                records.append(record)
                if event.type == BEGIN:
                    stack.append(record)
        return iter(records)

    def _events(self, tracks: defaultdict[int, _Track]) -> Iterator[_Event]:
        """Yields the events in the file's order, and fills `tracks` on the way."""
        sequences: defaultdict[int, _Sequence] = defaultdict(_Sequence)
        for number, packet in enumerate(self._packets(), 1):
            if packet.sequence_flags & _STATE_CLEARED or packet.incremental_state_cleared:
                sequences.pop(packet.trusted_packet_sequence_id, None)
            sequence = sequences[packet.trusted_packet_sequence_id]
            sequence.take_definitions(packet)
            time, content = sequence.time_of(packet), packet.WhichOneof("data")
            if content == "track_event":
                yield sequence.event(packet.track_event, time, number)
            elif content == "track_descriptor":
                tracks[packet.track_descriptor.uuid].update(packet.track_descriptor)
            elif content == "compressed_packets":
                raise ValueError("its packets are compressed, which no ROCm profiler does")
            elif content == "trace_stats":
                self._refuse_losses(packet.trace_stats.buffer_stats)

    def _refuse_losses(self, buffers: Any) -> None:
        for loss in _LOSSES:
            if any(getattr(buffer, loss) for buffer in buffers):
                raise BadTrace(f"{short_path(self.path)} has lost data ({loss}); give the profiler a larger buffer")

    def _packets(self) -> Iterator[Any]:
        """Yields the decoded packets. They are split here, since omnitrace leaves a zero byte between two of them."""
        from google.protobuf.message import DecodeError
        from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TracePacket

        data, at = read_whole(self.path), 0
        while at < len(data):
            if data[at] == 0 and data[at + 1 : at + 2] == bytes([_PACKET_TAG]):
                self.warnings.append(
                    f"{short_path(self.path)}: a stray zero byte at {at} makes other readers reject it"
                )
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
    """The number that starts at `at`, and the offset after it. That is past the end if the number is not whole."""
    value = 0
    for position, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * position
        if byte < 0x80:
            return value, at + position + 1
    return 0, len(data) + 1


def _text(name: str | bytes) -> str:
    """The name as text. protobuf returns bytes for a string that is not UTF-8."""
    return name if isinstance(name, str) else name.decode(errors="replace")


def _counter(event: _Event, track: _Track, pid: str) -> Record:
    return Record(Kind.COUNTER, track.name, event.packet, "", event.time, event.time, process=pid, value=event.value)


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
