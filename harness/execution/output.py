"""Reads a step's output from its console and its watched files, and saves the console in logs of limited size."""

import errno
import os
from collections import Counter, deque
from collections.abc import Iterable
from pathlib import Path

CUT_NOTICE = "\n[gpu-harness: "  # starts the line that stands for the middle of a log
_BATCH = 1 << 18
_PIPE_SIZE = 1 << 16


class CappedLog:
    """A log file that keeps the first and the last `limit / 2` bytes. The last ones are written when it is closed."""

    def __init__(self, path: Path, limit: int) -> None:
        self.path = path
        self.is_cut = False
        self._file = path.open("wb", buffering=0)
        self._half = limit // 2
        self._size = 0
        self._tail: deque[bytes] = deque()
        self._tail_size = 0

    def write(self, data: bytes) -> None:
        room = max(0, self._half - self._size)
        self._size += len(data)
        self._save(data[:room])
        if rest := data[room:]:
            if self._tail and len(self._tail[-1]) < 4096:
                self._tail[-1] += rest  # many tiny pieces would take more memory than their bytes
            else:
                self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= self._half:
                self._tail_size -= len(self._tail.popleft())

    def close(self) -> None:
        with self._file:
            if (dropped := self._size - 2 * self._half) > 0:
                self.is_cut = True
                self._save(f"{CUT_NOTICE}{dropped} bytes left out here; see output_limit]\n".encode())
                self._tail[0] = self._tail[0][self._tail_size - self._half :]
            while self._tail:
                self._save(self._tail.popleft())

    def _save(self, data: bytes) -> None:
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from error


class Console:
    """A step's stdout or stderr: the reading end of a pseudo-terminal or a pipe. All that is read goes to `log`."""

    def __init__(self, name: str, fd: int, log: CappedLog) -> None:
        self.name, self.fd, self.log = name, fd, log
        self.is_open = True
        os.set_blocking(fd, False)

    def read(self) -> bytes:
        """Returns the output that is waiting, without blocking."""
        # A terminal gives 4 KiB at a time, which is too little to search efficiently.
        pieces, size = [], 0
        while self.is_open and size < _BATCH:
            try:
                # Linux can report a terminal's end just before it delivers the last bytes, so the end is read twice.
                piece = self._read_once() or self._read_once()
            except BlockingIOError:
                break
            self.is_open = bool(piece)
            pieces.append(piece)
            size += len(piece)
        batch = b"".join(pieces)
        self.log.write(batch)
        return batch

    def _read_once(self) -> bytes:
        """Returns no bytes at the end of the output. Raises BlockingIOError if none are waiting."""
        try:
            return os.read(self.fd, _PIPE_SIZE)
        except OSError as error:
            if error.errno == errno.EIO:  # a terminal's end of file
                return b""
            raise


class WatchedFile:
    """A log that a step writes. It may appear late, or be replaced or emptied. Older content is skipped.

    `entry` is its path as the suite has it, and `name` is what findings call it.
    """

    def __init__(self, entry: str, name: str, path: Path) -> None:
        self.entry, self.name, self.path = entry, name, path
        self.was_found = False
        self.is_back_at_top = False  # the last read began at the top of the file
        self._inode, self._position, self._seen = 0, 0, b""
        self._skipped_bytes = 0
        if path.is_file():
            status = path.stat()
            self._inode, self._position = status.st_ino, max(0, status.st_size - _BATCH)
            self.read()
            self._skipped_bytes = self._position

    def read(self) -> bytes:
        """Returns the next bytes that were added. If the file was replaced or rewritten, it starts from the top."""
        if not self.path.is_file():
            return b""
        try:
            file = self.path.open("rb", buffering=0)
        except FileNotFoundError:
            return b""
        self.was_found = True
        with file:
            inode = os.fstat(file.fileno()).st_ino
            behind = os.pread(file.fileno(), len(self._seen), self._position - len(self._seen))
            if inode != self._inode or behind != self._seen:
                self._inode, self._position, self._seen = inode, 0, b""
                self._skipped_bytes = 0
            data = os.pread(file.fileno(), _BATCH, self._position)
        self.is_back_at_top = self._position == 0
        self._position += len(data)
        self._seen = (self._seen + data[-4096:])[-4096:]
        return data

    def count_skipped_lines(self) -> int:
        """How many lines of older content are still at the top of the file."""
        if not self._skipped_bytes or not self.path.is_file():
            return 0
        with self.path.open("rb") as file:
            starts = range(0, self._skipped_bytes, _BATCH)
            return sum(file.read(min(_BATCH, self._skipped_bytes - start)).count(b"\n") for start in starts)

    def why_unread(self) -> str:
        return "is not a regular file" if os.path.lexists(self.path) else "never appeared"


def watched_files(entries: Iterable[str], cwd: Path) -> list[WatchedFile]:
    """One for each file. It goes by its base name, or by its path if another file or a console has that name."""
    entry_for = {cwd / entry: entry for entry in entries}
    base_names = Counter(path.name for path in entry_for) + Counter(["stdout.log", "stderr.log"])
    files = []
    for path, entry in entry_for.items():
        name = path.name if base_names[path.name] == 1 else str(path).replace(f"{cwd}/", "./", 1)
        files.append(WatchedFile(entry, name, path))
    return files
