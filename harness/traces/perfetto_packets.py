"""Turns the packets of a Perfetto trace into events, in the order of the file."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.core.files import short_path
from harness.native.scanner import Position
from harness.traces.buffer import LARGEST_ITEM_BYTES, Buffer
from harness.traces.record import BadTrace, Reader
from harness.traces.scanning import GroupScanner
from harness.traces.source import open_bytes

PACKET_TAG = b"\x0a"

_LONGEST_VARINT = 10
_STATE_CLEARED = 1
_ALSO_KNOWN_AS = {
    "copy_bytes": "bytes",
    "grid_size": "grid",
    "workgroup_size": "workgroup",
    "stream_ID": "stream",
    "node_id": "agent",
}
_LOSSES = ("chunks_discarded", "chunks_overwritten", "trace_writer_packet_loss")


class Event(NamedTuple):
    """Events sort by time, and then by their place in the file."""

    time: int
    packet: int
    type: int
    track: int
    name: str
    category: str
    fields: dict[str, Any]
    value: float


@dataclass
class Track:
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

    def take_definitions(self, packet: Any) -> bool:
        """Keeps the names, defaults and clocks that the packet defines. Returns whether they replace earlier ones."""
        replaces = False
        if packet.HasField("interned_data"):
            for table in ("event_categories", "event_names", "debug_annotation_names"):
                names = {entry.iid: entry.name for entry in getattr(packet.interned_data, table)}
                replaces |= not self.interned[table].keys().isdisjoint(names)
                self.interned[table].update(names)
        if packet.HasField("trace_packet_defaults"):
            replaces = True
            self.default_track = packet.trace_packet_defaults.track_event_defaults.track_uuid
            self.default_clock = packet.trace_packet_defaults.timestamp_clock_id
        for clock in packet.clock_snapshot.clocks:
            if clock.is_incremental:
                replaces = True
                self.incremental_clocks[clock.clock_id] = _Clock(clock.timestamp, clock.unit_multiplier_ns or 1)
        return replaces

    def incremental_clock_of(self, packet: Any) -> _Clock | None:
        return self.incremental_clocks.get(packet.timestamp_clock_id or self.default_clock)

    def time_of(self, packet: Any) -> int:
        """The packet's time in nanoseconds. Call it once for each packet, since it advances an incremental clock."""
        if clock := self.incremental_clock_of(packet):
            clock.ticks += packet.timestamp
            return int(clock.ticks * clock.nanoseconds_per_tick)
        return int(packet.timestamp)

    def event(self, event: Any, time: int, number: int) -> Event:
        fields = {}
        for note in event.debug_annotations:
            name = note.name or self.interned["debug_annotation_names"][note.name_iid]
            value_type = note.WhichOneof("value")
            value = getattr(note, value_type) if value_type else None
            fields[name] = fields[_ALSO_KNOWN_AS.get(name, name)] = value
        categories = [self.interned["event_categories"][iid] for iid in event.category_iids] or event.categories
        return Event(
            time,
            number,
            event.type,
            event.track_uuid if event.HasField("track_uuid") else self.default_track,
            _text(self.interned["event_names"][event.name_iid] if event.name_iid else event.name),
            ",".join(categories),
            fields,
            event.double_counter_value or event.counter_value,
        )


class Packets:
    """One pass through a file. With a scanner, it gives only the events that the scanner leaves."""

    def __init__(self, reader: Reader, scanner: GroupScanner | None = None) -> None:
        self.tracks: defaultdict[int, Track] = defaultdict(Track)
        self.may_repeat = False  # whether another packet like that of the latest event would mean the same
        self._reader = reader
        self._scanner = scanner
        self._position = Position()  # it counts the packets
        self._sequences: defaultdict[int, _Sequence] = defaultdict(_Sequence)

    def events(self) -> Iterator[Event]:
        """Yields the events, and fills `tracks` on the way."""
        with open_bytes(self._reader.path) as file:
            yield from self._events_in(Buffer(file.read))

    def _events_in(self, buffer: Buffer) -> Iterator[Event]:
        for packet in self._packets_in(buffer):
            sequence = self._sequence_of(packet)
            time, content = sequence.time_of(packet), packet.WhichOneof("data")
            if content == "track_event":
                yield sequence.event(packet.track_event, time, self._position.passed)
            elif content == "track_descriptor":
                self.tracks[packet.track_descriptor.uuid].update(packet.track_descriptor)
            elif content == "compressed_packets":
                yield from self._unpacked_events(packet.compressed_packets)
            elif content == "zstd_compressed_packets":
                raise ValueError("its packets are compressed with zstd; only deflate can be read")
            elif content == "trace_stats":
                self._refuse_losses(packet.trace_stats.buffer_stats)

    def _unpacked_events(self, packed: bytes) -> Iterator[Event]:
        number = self._position.passed
        try:
            yield from self._events_in(Buffer(_unpacking(packed)))
        except (ValueError, zlib.error) as error:
            raise ValueError(f"in the compressed packet {number}: {error}") from error

    def _sequence_of(self, packet: Any) -> _Sequence:
        """The packet's sequence, with what the packet defines."""
        is_cleared = bool(packet.sequence_flags & _STATE_CLEARED or packet.incremental_state_cleared)
        if is_cleared:
            self._sequences.pop(packet.trusted_packet_sequence_id, None)
        sequence = self._sequences[packet.trusted_packet_sequence_id]
        changes_meanings = sequence.take_definitions(packet) or is_cleared
        if self._scanner:
            self.may_repeat = not changes_meanings and not sequence.incremental_clock_of(packet)
            if changes_meanings:
                self._scanner.forget_keys()
        return sequence

    def _refuse_losses(self, buffers: Any) -> None:
        for loss in _LOSSES:
            if any(getattr(buffer, loss) for buffer in buffers):
                path = short_path(self._reader.path)
                raise BadTrace(f"{path} has lost data ({loss}); give the profiler a larger buffer")

    def _packets_in(self, buffer: Buffer) -> Iterator[Any]:
        """Yields the decoded packets. They are split here, since omnitrace leaves a zero byte between two of them."""
        from google.protobuf.message import DecodeError
        from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TracePacket

        while True:
            if self._scanner:
                buffer.pass_taken(self._scanner, self._position)
            start = buffer.ahead(2)
            if not start:
                return
            if start == b"\0" + PACKET_TAG:
                flaw = f"a stray zero byte at {buffer.offset} makes other readers reject it"
                self._reader.warnings.append(f"{short_path(self._reader.path)}: {flaw}")
                buffer.at += 1
            offset = buffer.offset
            content = _read_packet(buffer)
            if content is None:
                raise ValueError(f"byte {offset} begins no whole packet; the file is cut or overwritten")
            self._position.passed += 1
            try:
                yield TracePacket.FromString(content)
            except DecodeError as error:
                raise ValueError(f"the packet at byte {offset} cannot be decoded") from error


def _read_packet(buffer: Buffer) -> bytes | None:
    """Reads a packet's tag, size and content. Returns the content, or None if these are not all there."""
    header = buffer.ahead(1 + _LONGEST_VARINT)
    if not header.startswith(PACKET_TAG):
        return None
    size = 0
    for index, byte in enumerate(header[1:]):
        size |= (byte & 0x7F) << 7 * index
        if byte < 0x80 and size <= LARGEST_ITEM_BYTES:
            buffer.at += index + 2
            content = buffer.ahead(size)
            buffer.at += len(content)
            return content if len(content) == size else None
    return None


def _unpacking(packed: bytes) -> Callable[[int], bytes]:
    """A function that reads the unpacked bytes, of which there may be a thousand times as many."""
    stream = zlib.decompressobj()

    def read(size: int) -> bytes:
        nonlocal packed
        data, packed = stream.decompress(packed, size), stream.unconsumed_tail
        if not data and not stream.eof:
            raise ValueError("it is cut")
        return data

    return read


def _text(name: str | bytes) -> str:
    """The name as text. protobuf returns bytes for a string that is not UTF-8."""
    return name if isinstance(name, str) else name.decode(errors="replace")
