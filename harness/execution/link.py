"""A worker's connection to the coordinator, and the messages that it sends."""

import contextlib
import json
import mmap
import os
import select
import signal
import struct
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import NamedTuple

from harness.core.model import Data

_COMMAND_BYTES = 4096


class Deadline(NamedTuple):
    """The worker answers or sets a new deadline in `seconds`. If it is told to stop, that takes `seconds_to_stop`."""

    seconds: float
    seconds_to_stop: float
    set_at: float  # tells a new deadline from an equal one before it


class SharedDeadline:
    """A worker's latest deadline, in memory that the coordinator reads. A message for each would slow short cases."""

    def __init__(self, descriptor: int) -> None:
        size = struct.calcsize("d") * len(Deadline._fields)
        os.ftruncate(descriptor, size)
        self._numbers = memoryview(mmap.mmap(descriptor, size)).cast("d")

    def write(self, seconds: float, seconds_to_stop: float) -> None:
        for position, number in enumerate(Deadline(seconds, seconds_to_stop, time.monotonic())):
            self._numbers[position] = number

    def read(self) -> Deadline:
        return Deadline(*self._numbers)


class NoResult(Data, frozen=True):
    """The answer of a task that was stopped, raised an exception or lost its worker."""

    reason: str


class Cancelled(Exception):
    """The run was stopped while a task was waiting."""


class CleanupCommand:
    """A command that the keeper runs if its worker is killed. It ends work that is no child process: a Slurm job."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, _COMMAND_BYTES)  # shared across a fork, and it needs no room on a disk

    def write(self, command: Sequence[str]) -> None:
        self._memory[:] = json.dumps(command).encode().ljust(_COMMAND_BYTES, b"\0")

    def read(self) -> list[str]:
        return list(json.loads(self._memory[:].rstrip(b"\0") or "[]"))


class Link:
    """What a task uses to talk to the coordinator. `child_ended` is a pipe that becomes readable on SIGCHLD."""

    def __init__(self, connection: Connection, deadline: SharedDeadline, cleanup_command: CleanupCommand) -> None:
        self._connection, self._deadline, self.cleanup_command = connection, deadline, cleanup_command
        self.until_next_task = contextlib.ExitStack()  # locks that must last until the coordinator has taken its own
        self.child_ended, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def extend_deadline(self, seconds: float, seconds_to_stop: float = 0) -> None:
        """Tells the coordinator how long the task's next part may take. It kills a worker that takes much longer."""
        self._deadline.write(seconds, seconds_to_stop)

    def is_cancelled(self, wait: float = 0) -> bool:
        """Whether the coordinator has asked the task to stop, waiting up to `wait` seconds for that."""
        # It sends no other message while a task runs.
        return bool(select.select([self._connection], [], [], wait)[0])

    def pause(self) -> None:
        """Sleeps briefly between two tries at a lock. Raises Cancelled if the run is stopped."""
        self.extend_deadline(1)
        if self.is_cancelled(wait=0.02):
            raise Cancelled

    def clear_child_ended(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.read(self.child_ended, 4096)
