"""Keeps a stdout that is closed, full or not being read from holding up a run."""

import contextlib
import io
import os
import queue
import select
import sys
import threading
import time
from collections.abc import Callable

from harness.core.errors import explain

_STDOUT = 1
_TICK = 0.05
_LAST_CHANCE_SECONDS = 2  # for the reader, once the run must end


def prepare_stdout() -> None:
    """Makes any text printable. A stdout that was closed becomes /dev/null, so that no other file gets its number."""
    if sys.stdout is None:
        _warn("stdout is closed, so nothing is printed")
        discard_stdout()
        sys.stdout = os.fdopen(_STDOUT, "w")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a caller may have redirected it into a string
        sys.stdout.reconfigure(errors="backslashreplace")


def discard_stdout() -> None:
    """Sends all further output to /dev/null, including what Python flushes when it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT)


class QueuedStdout(io.TextIOBase):
    """A stdout whose `write` never waits or fails, because a thread of its own passes the text on."""

    def __init__(self) -> None:
        sys.stdout.flush()
        self._stdout = sys.stdout
        # A thread that is stuck in a buffered write holds a lock, which Python needs in order to exit.
        self._unbuffered = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._pass_on, daemon=True)
        try:
            self._thread.start()
        except RuntimeError as error:
            raise OSError("cannot start a thread: out of memory, or at the limit of processes") from error

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stdout.encoding

    @property
    def is_behind(self) -> bool:
        return not self._queue.empty()

    def isatty(self) -> bool:
        return self._stdout.isatty()

    def write(self, text: str) -> int:
        self._queue.put(text.encode(self.encoding, "backslashreplace"))
        return len(text)

    def finish(self, must_end: Callable[[], bool]) -> None:
        """Waits until all is written. A reader such as `less` may take any time, unless `must_end` becomes true."""
        self._queue.put(None)
        while self._thread.is_alive() and not must_end():
            self._thread.join(_TICK)
        self._thread.join(_LAST_CHANCE_SECONDS)
        if self._thread.is_alive():
            _warn("stdout is not being read, so the rest of the output is lost; the reports have it all")

    def _pass_on(self) -> None:
        try:
            for data in iter(self._queue.get, None):
                self._write_whole(memoryview(data))
        except OSError as error:
            _warn(f"cannot write to stdout: {explain(error)}; the run goes on without it")

    def _write_whole(self, data: memoryview) -> None:
        while data:
            written = self._unbuffered.write(data)
            if written is None:  # whoever started us has made it non-blocking
                time.sleep(_TICK)
            else:
                data = data[written:]


def _warn(message: str) -> None:
    """Writes a line to stderr, unless that is closed or stalled too, as it is after `2>&1`."""
    with contextlib.suppress(OSError):
        if sys.stderr and select.select([], [sys.stderr], [], 0)[1]:
            os.write(sys.stderr.fileno(), f"warning: {message}\n".encode())
