"""A worker's view of its coordinator, and the messages that it sends there."""

import contextlib
import json
import os
import select
import signal
import tempfile
from collections.abc import Sequence
from multiprocessing.connection import Connection

from harness.core.model import Data


class Deadline(Data, frozen=True):
    """The worker will be heard from within `seconds`, or within `to_stop` of being told to stop."""

    seconds: float
    to_stop: float


class NoResult(Data, frozen=True):
    """Stands in for the answer of a task that gave none."""

    reason: str


class Cancelled(Exception):
    pass


class CleanupCommand:
    """A command for a worker's keeper to run if the worker is killed, to end what is no descendant of theirs."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def write(self, command: Sequence[str]) -> None:
        self._file.truncate(0)
        os.pwrite(self._file.fileno(), json.dumps(command).encode(), 0)

    def read(self) -> list[str]:
        return list(json.loads(os.pread(self._file.fileno(), 1 << 16, 0) or "[]"))


class Link:
    def __init__(self, connection: Connection, cleanup_command: CleanupCommand) -> None:
        self._connection, self.cleanup_command = connection, cleanup_command
        self.child_ended, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def extend_deadline(self, seconds: float, to_stop: float = 0) -> None:
        self._connection.send(Deadline(seconds, to_stop))

    def is_cancelled(self, wait: float = 0) -> bool:
        """While a task runs, the only thing that can arrive is the word to stop."""
        return bool(select.select([self._connection], [], [], wait)[0])

    def pause(self) -> None:
        """One turn of waiting for something that another process holds."""
        self.extend_deadline(1)
        if self.is_cancelled(wait=0.02):
            raise Cancelled

    def clear_child_ended(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.read(self.child_ended, 4096)
