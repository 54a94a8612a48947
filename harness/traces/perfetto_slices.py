"""Sorts the events of a large Perfetto file and pairs them into slices, in columns and in constant memory.

An event is a row as in a Group: its packet, its time twice, and in place of an id the number of its role.
"""

import bisect
import ctypes
from array import array
from collections.abc import Iterable, Iterator

from harness.traces.columns import address_of
from harness.traces.record import NO_ID, ROW_SIZE
from harness.traces.sorting import sorted_on_disk

_EVENTS_IN_A_BATCH = 1 << 17
_EVENTS_IN_A_PIECE = 1 << 7
_PIECES_IN_A_RUN = 1 << 11


class StrayEnd(Exception):
    """A slice ends that never began. Its argument is the packet."""


class _Paired(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int64) for name in ("finished", "open", "stray_packet"))


class Slices:
    """One pass over a file's events."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._sort_events, self._pair_events = library["sort_events"], library["pair_events"]
        self._pair_events.restype = _Paired
        self._roles = array("q")  # the type and the track of each in turn
        self._track_numbers: dict[int, int] = {}  # a track's own id may not fit in a column
        self._open = array("q")

    def add_role(self, type_: int, track: int) -> None:
        """Describes the events that have the next number."""
        self._roles.extend((type_, self._track_numbers.setdefault(track, len(self._track_numbers))))

    def finished(self, events: Iterable["array[int]"]) -> Iterator[tuple[int, "array[int]"]]:
        """Reads all the events. Then yields the role and the rows of each group. Raises StrayEnd."""
        for batch in self._in_time_order(events):
            rows = self._open + batch
            paired = self._pair_events(_count(rows), address_of(rows), address_of(self._roles))
            if paired.stray_packet:
                raise StrayEnd(paired.stray_packet)
            self._open = rows[paired.finished * ROW_SIZE : (paired.finished + paired.open) * ROW_SIZE]
            del rows[paired.finished * ROW_SIZE :]
            yield from _by_role(rows)

    def never_closed(self) -> Iterator[tuple[int, int, int]]:
        """The role, packet and time of each beginning that is left."""
        return zip(self._open[3::ROW_SIZE], self._open[0::ROW_SIZE], self._open[1::ROW_SIZE], strict=True)

    def _in_time_order(self, events: Iterable["array[int]"]) -> Iterator["array[int]"]:
        """Takes sorted pieces by their first times. What is earlier than the next piece can then be given out."""
        waiting, enough = array("q"), _EVENTS_IN_A_BATCH * ROW_SIZE
        for time, _, piece in sorted_on_disk(self._sorted_pieces(events), _PIECES_IN_A_RUN):
            if len(waiting) >= enough:
                self._sort(waiting)
                earlier = bisect.bisect_left(waiting[1::ROW_SIZE], time) * ROW_SIZE
                yield waiting[:earlier]
                del waiting[:earlier]
                enough = 2 * len(waiting) + _EVENTS_IN_A_BATCH * ROW_SIZE
            waiting.frombytes(piece)
        self._sort(waiting)
        yield waiting

    def _sorted_pieces(self, events: Iterable["array[int]"]) -> Iterator[tuple[int, int, bytes]]:
        """Yields short sorted pieces, each after the time and packet of its first event."""
        size = _EVENTS_IN_A_PIECE * ROW_SIZE
        for batch in _batches(events):
            self._sort(batch)
            for at in range(0, len(batch), size):
                yield batch[at + 1], batch[at], batch[at : at + size].tobytes()

    def _sort(self, events: "array[int]") -> None:
        self._sort_events(_count(events), address_of(events))


def set_last_column(rows: "array[int]", value: int) -> None:
    rows[3::ROW_SIZE] = array("q", [value]) * (len(rows) // ROW_SIZE)


def _count(rows: "array[int]") -> ctypes.c_int64:
    return ctypes.c_int64(len(rows) // ROW_SIZE)


def _batches(events: Iterable["array[int]"]) -> Iterator["array[int]"]:
    batch = array("q")
    for some in events:
        batch += some
        if len(batch) >= _EVENTS_IN_A_BATCH * ROW_SIZE:
            yield batch
            batch = array("q")
    yield batch


def _by_role(rows: "array[int]") -> Iterator[tuple[int, "array[int]"]]:
    """Splits rows that are sorted by role."""
    roles, start = rows[3::ROW_SIZE], 0
    while start < len(roles):
        end = bisect.bisect_right(roles, roles[start], start)
        alike = rows[start * ROW_SIZE : end * ROW_SIZE]
        set_last_column(alike, NO_ID)
        yield roles[start], alike
        start = end
