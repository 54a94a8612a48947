"""Lets a reader leave most of a large file to a native scanner. native/scanner.h says how the two take turns."""

import ctypes
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness import native
from harness.native.scanner import Position, Scanner
from harness.traces.record import NO_ID, ROW_SIZE, Group, Record, Wanted
from harness.traces.source import line_blocks

# A smaller file is read sooner than the library is compiled.
_LARGE_BYTES = 4 << 20
_USUAL_PACKING = 16


def library_for(path: Path, folder: Path = native.FOLDER) -> ctypes.CDLL | None:
    """The native library in this folder, or None if there is none, or the file is too small to gain from it."""
    size = path.stat().st_size
    if path.suffix in (".gz", ".xz"):
        size *= _USUAL_PACKING
    return native.library(folder) if size >= _LARGE_BYTES else None


class ScannedLines:
    """The lines of a file, with their numbers. Iterating gives each next line, and `untaken` asks the scanner first."""

    def __init__(self, path: Path, scanner: Scanner) -> None:
        self._scanner = scanner
        self._may_scan = False
        self._lines = self._read(path)

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return self._lines

    def untaken(self, lines: Iterator[tuple[int, str]] | None = None) -> Iterator[tuple[int, str]]:
        """Yields the lines that the scanner does not take. `lines` may be an iterator that draws on this one."""
        self._may_scan = True
        for line in lines or self._lines:
            self._may_scan = False
            yield line
            self._may_scan = True

    def _read(self, path: Path) -> Iterator[tuple[int, str]]:
        position = Position()
        for block in line_blocks(path):
            position.at = 0
            while True:
                if self._may_scan:
                    self._scanner.scan(block, position)
                start = position.at
                if start == len(block):
                    break
                position.at = end = block.find(b"\n", start) + 1 or len(block)
                position.passed += 1
                self._may_scan = False
                yield position.passed, block[start:end].decode(errors="replace")


class _Stop(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int64) for name in ("number", "start", "end", "id", "is_full"))


class GroupScanner(Scanner):
    """A scanner that collects the rows of records that are alike. native/groups.h says how."""

    def __init__(self, library: ctypes.CDLL, name: str, *options: int | bytes) -> None:
        super().__init__(library, name, *options)
        self.stop = _Stop.from_address(self.method("stop_of", ctypes.c_void_p)())
        self.forget_keys = self.method("forget_keys", None)
        self.has_too_many_keys = self.method("has_too_many_keys", ctypes.c_int64)
        self._admit = self.method("admit", None, ctypes.c_int64)
        self._count_rows = self.method("count_rows", ctypes.c_int64, ctypes.c_int64)
        self._rows_of = self.method("rows_of", ctypes.c_void_p, ctypes.c_int64)
        self._clear_rows = self.method("clear_rows", None)
        self._groups = 0

    def is_first_of_its_key(self, number: int, start: int, end: int, id_: int | None) -> bool:
        """Whether the scanner stopped for the new key of this item, and found the same numbers in it as Python did."""
        stop = self.stop
        if stop.number != number:
            return False
        return (stop.start, stop.end, stop.id) == (start, end, NO_ID if id_ is None else id_)

    def admit(self, group: int) -> None:
        """Has the scanner put all items with the new key into the group with this number."""
        self._admit(group)
        self._groups = max(self._groups, group + 1)

    def fetch_rows(self) -> Iterator[tuple[int, "array[int]"]]:
        """Yields the number and the rows of each group that has any. The scanner is then empty."""
        for group in range(self._groups):
            if count := self._count_rows(group):
                rows = array("q")
                rows.frombytes(ctypes.string_at(self._rows_of(group), count * ROW_SIZE * rows.itemsize))
                yield group, rows
        self._clear_rows()

    def with_groups(self, untaken: Iterable[Record], wanted: Wanted) -> Iterator[Record]:
        """Yields the records that the scanner has left to Python, and from time to time the groups of the others."""
        firsts: list[Group] = []
        for record in untaken:
            if self.is_first_of_its_key(record.line, record.start, record.end, record.id) and wanted(record):
                self.admit(len(firsts))
                firsts.append(Group.like(record))
            yield record
            if self.stop.is_full:
                yield from self._fetch_groups(firsts)
                if self.has_too_many_keys():
                    self.forget_keys()
                    firsts.clear()
        yield from self._fetch_groups(firsts)

    def _fetch_groups(self, firsts: list[Group]) -> Iterator[Group]:
        for group, rows in self.fetch_rows():
            yield firsts[group].with_rows(rows)
