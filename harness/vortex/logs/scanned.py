"""Reads a large log with the native scanners. Python joins the lines that are split, and hands them back."""

import ctypes
import enum
from collections.abc import Iterator
from pathlib import Path

import msgspec

from harness.native.scanner import Position, Scanner
from harness.traces import scanning
from harness.traces.record import BadTrace
from harness.vortex.logs import rtlsim, simx
from harness.vortex.logs.instruction import Instruction
from harness.vortex.logs.lines import Lines

FOLDER = Path(__file__).resolve().with_name("native")


class Doubt(Exception):
    """The log has a line that only the Python reader can judge. That reader must start from the beginning."""


class Table(enum.IntEnum):
    """Which instructions become rows, and within what they are sorted. native/log.h has the same numbers."""

    NONE = 0
    ALL_BY_LAUNCH = 1
    COMMITTED_BY_LAUNCH = 2
    COMMITTED_AS_ONE = 3
    KEPT = 4  # no rows and no instructions: they stay in the scanner, for lockstep


def library_for(path: Path) -> ctypes.CDLL | None:
    """The library of the scanners, or None if there is none, or the log is too small to gain from it."""
    return scanning.library_for(path, FOLDER)


class LogScanner(Scanner):
    """One pass through a log. `shape` is the log's header."""

    def __init__(self, library: ctypes.CDLL, driver: str, shape: dict[str, int], table: Table) -> None:
        options = rtlsim.socket_shape(shape) if driver == "rtlsim" else ()
        super().__init__(library, driver, table, *options)
        self._pattern_of = rtlsim.pattern_of if driver == "rtlsim" else simx.pattern_of
        self._decode = msgspec.json.Decoder(Instruction).decode_lines
        self._is_running = self.method("is_running", ctypes.c_int64)
        self._finish = self.method("finish", None)
        self._json = self.method("json_of", ctypes.c_char_p)
        self._csv = self.method("csv_of", ctypes.c_char_p)
        self._clear_output = self.method("clear_output", None)

    def batches(self, path: Path) -> Iterator[tuple[list[Instruction], bytes]]:
        """Yields instructions and rows of CSV. With a table, only uncommitted instructions are given. Raises Doubt."""
        scanned = scanning.ScannedLines(path, self)
        lines = Lines(path, iter(scanned))
        try:
            for number, line in scanned.untaken(iter(lines)):
                yield self._fetch()  # it may have stopped only because it is full
                if not self._takes(number, line):
                    self._take_rejoined(lines, number, line)
        except BadTrace as damage:
            raise Doubt from damage
        self._finish()
        yield self._fetch()

    def _fetch(self) -> tuple[list[Instruction], bytes]:
        batch = self._decode(self._json()), self._csv()
        self._clear_output()
        return batch

    def _takes(self, number: int, line: str) -> bool:
        position = Position(passed=number - 1)
        self.scan(line.encode(), position)
        return bool(position.at)

    def _take_rejoined(self, lines: Lines, number: int, head: str) -> None:
        """Deals with a line that the scanner will not take, if that is because the app's output has split it."""
        pattern = self._pattern_of(head)
        if not pattern or pattern.search(head):
            raise Doubt
        found = lines.rejoin(pattern, number, head) if self._is_running() else None
        if found and not (self._pattern_of(found.string) is pattern and self._takes(number, found.string)):
            raise Doubt
