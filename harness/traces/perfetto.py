"""Reads Perfetto's binary traces, as rocprofv3 and rocprof-sys write them, without its trace processor.

Packets are in no order, so the events are sorted by time before the ends of slices are paired with their beginnings.
"""

import itertools
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from harness.traces.perfetto_packets import PACKET_TAG, Event, Packets, Track
from harness.traces.perfetto_slices import Slices, StrayEnd, set_last_column
from harness.traces.record import (
    CALLS,
    DEVICE_WORK,
    BadTrace,
    Group,
    Kind,
    Reader,
    Record,
    Wanted,
    for_totals,
    kind_of,
)
from harness.traces.scanning import GroupScanner, library_for
from harness.traces.sorting import sorted_on_disk

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4

_END_OF_TIME = 1 << 63  # rocprofv3 can stamp a sample before time began, and it then lies beyond this
_THREADLESS = DEVICE_WORK | {Kind.ALLOCATION}


class Perfetto(Reader):
    format = "perfetto"
    file_names = r".*\.(?:proto|pftrace)"
    kinds = CALLS | DEVICE_WORK | {Kind.MARKER, Kind.REGION}

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(PACKET_TAG) and bool(re.search(rb"[\x00-\x08]", head[:200]))

    def _records(self) -> Iterator[Record]:
        by_start = sorted_on_disk((record.start, record.line, record) for record in self._records_by_end())
        return (record for _, _, record in by_start)

    def _records_by_end(self) -> Iterator[Record]:
        packets = Packets(self)
        open_slices: defaultdict[int, list[Record]] = defaultdict(list)
        for event in sorted_on_disk(filter(_is_of_a_record, packets.events())):
            stack = open_slices[event.track]
            if event.type == BEGIN:
                stack.append(_record(event, packets.tracks, len(stack)))
            elif event.type == END:
                if not stack:
                    raise _never_began(self, event.packet)
                closed = stack.pop()
                closed.end = event.time
                closed.is_open = False
                closed.fields = (closed.fields or {}) | event.fields
                yield closed
            else:
                yield _record(event, packets.tracks, len(stack))
        yield from itertools.chain.from_iterable(open_slices.values())

    def _with_groups(self, wanted: Wanted) -> Iterator[Record]:
        """The scanner keeps no annotations, and so not the ids, which are among them. That will do only for totals."""
        if wanted is for_totals and (library := library_for(self.path)):
            try:
                yield from _Grouping(self, GroupScanner(library, "perfetto")).records()
                return
            except _OddTime:
                self.warnings = []
        yield from self._records()


class _OddTime(Exception):
    """An event has a time that a Group cannot hold. This is known before there is any record."""


class _Grouping:
    """One pass through a file, which makes a Python object only for the first of the events that are alike."""

    def __init__(self, reader: Reader, scanner: GroupScanner) -> None:
        self._reader = reader
        self._scanner = scanner
        self._packets = Packets(reader, scanner)
        self._slices = Slices(scanner.library)
        self._firsts: list[Event] = []
        self._numbers: dict[tuple[int | str, ...], int] = {}  # in `_firsts`, by what such events have in common

    def records(self) -> Iterator[Record]:
        try:
            for first, rows in self._slices.finished(self._events()):
                yield Group.like(self._record_like(first)).with_rows(rows)
        except StrayEnd as stray:
            raise _never_began(self._reader, *stray.args) from None
        for first, packet, time in self._slices.never_closed():
            yield replace(self._record_like(first), line=packet, start=time, end=time)

    def _record_like(self, first: int) -> Record:
        return replace(_record(self._firsts[first], self._packets.tracks, None), id=None, fields=None)

    def _events(self) -> Iterator["array[int]"]:
        """Yields all the events as rows. The role of each is its number in `_firsts`. Raises _OddTime."""
        scanner = self._scanner
        for event in self._packets.events():
            if _is_of_a_record(event):
                if not 0 < event.time < _END_OF_TIME:
                    raise _OddTime
                yield array("q", [event.packet, event.time, event.time, self._number_of(event)])
            if scanner.stop.is_full:
                yield from self._taken_events()
                if scanner.has_too_many_keys():
                    scanner.forget_keys()
        yield from self._taken_events()

    def _taken_events(self) -> Iterator["array[int]"]:
        for first, rows in self._scanner.fetch_rows():
            set_last_column(rows, first)
            yield rows

    def _number_of(self, event: Event) -> int:
        """The number of the first event that is like this one. If it can, the scanner takes the later ones."""
        annotated_thread = ""
        if "tid" in event.fields and not self._packets.tracks[event.track].tid:
            annotated_thread = "" if kind_of(event.category, event.name) in _THREADLESS else repr(event.fields["tid"])
        common = event.type, event.track, event.name, event.category, annotated_thread
        number = self._numbers.setdefault(common, len(self._firsts))
        if number == len(self._firsts):
            self._firsts.append(event)
            self._slices.add_role(event.type, event.track)
        may_be_taken = self._packets.may_repeat and not annotated_thread
        if may_be_taken and self._scanner.is_first_of_its_key(event.packet, event.time, event.time, None):
            self._scanner.admit(number)
        return number


def _is_of_a_record(event: Event) -> bool:
    return event.type in (BEGIN, END, INSTANT) or (event.type == COUNTER and event.time < _END_OF_TIME)


def _never_began(reader: Reader, packet: int) -> BadTrace:
    return BadTrace(f"{reader.place(packet)}: damaged trace, a slice ends that never began")


def _record(event: Event, tracks: defaultdict[int, Track], depth: int | None) -> Record:
    """The record of a counter's sample, or of a slice that has just begun."""
    track = tracks[event.track]
    pid = str(track.pid or tracks[track.parent].pid or "")
    if event.type == COUNTER:
        return Record(
            Kind.COUNTER, track.name, event.packet, "", event.time, event.time, process=pid, value=event.value
        )
    kind, fields = kind_of(event.category, event.name), event.fields
    id_ = fields.get("corr_id", fields.get("stack_id", fields.get("cid")))
    if kind is Kind.KERNEL:
        fields.setdefault("track", event.track)
    return Record(
        kind,
        event.name,
        event.packet,
        "" if kind in _THREADLESS else f"{pid}:{track.tid or fields.get('tid') or event.track}",
        event.time,
        event.time,
        id=id_ if isinstance(id_, int) else None,
        process=pid,
        category=event.category,
        fields=fields,
        depth=depth,
        is_open=event.type == BEGIN,
    )
