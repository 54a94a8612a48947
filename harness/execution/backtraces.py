"""Takes the backtraces of a step's processes, when one crashes or the step times out."""

import contextlib
import functools
import os
import shutil
import signal
import time
from pathlib import Path

import psutil

from harness.execution import gdb, processes
from harness.execution.crash_handler import Crash, CrashSocket
from harness.execution.link import Link
from harness.machine.runtime import path_with_rocm

_SECONDS_FOR_GDB = 30  # in one step; less than the margin that the coordinator gives a worker
_SECONDS_TO_STOP = 2
_MOST_CRASHES = 3
_MOST_HUNG_PROCESSES = 8


@functools.cache
def find_gdb() -> str | None:
    """The debugger that takes backtraces. None if there is none, or if the user has turned them off."""
    if os.environ.get("GPU_HARNESS_BACKTRACES") == "0":
        return None
    return shutil.which("gdb") or shutil.which("rocgdb", path=path_with_rocm())


class Backtraces:
    """The backtraces of one step, as `lines` of text. Without a debugger it does nothing."""

    def __init__(self, debugger: str | None, link: Link, cwd: Path) -> None:
        self.lines: list[str] = []
        self.exit_codes: dict[int, int] = {}  # of each process that crashed, whatever its other threads did then
        self._debugger, self._link, self._cwd = debugger, link, cwd
        self._socket = CrashSocket() if debugger else None
        self._seconds_left: float = _SECONDS_FOR_GDB

    def close(self) -> None:
        """Stops listening. From now on, a crash ends its process at once."""
        if self._socket:
            self._socket.close()
        self._socket = None

    @property
    def sockets(self) -> list[int]:
        """The descriptors that become readable when a process crashes."""
        return [self._socket.fileno()] if self._socket else []

    def next_crash(self) -> Crash | None:
        return self._socket.receive() if self._socket else None

    def take_of(self, crash: Crash) -> None:
        """Takes the backtrace of the process that has crashed, and lets it die of its signal."""
        for process in processes.descendants():
            if process.pid == crash.pid:
                with contextlib.suppress(psutil.Error):
                    self._take_and_end(process, crash)

    def take_of_all(self) -> None:
        """Stops every process, takes their backtraces, and leaves them stopped."""
        if not self._debugger:
            return
        processes.signal_all(signal.SIGSTOP)  # or they would run on past their limit while gdb works
        children_first = processes.descendants()[::-1]  # a launcher only waits for them
        for process in children_first[:_MOST_HUNG_PROCESSES]:
            with contextlib.suppress(psutil.Error):
                self._take(process)

    def _take_and_end(self, process: psutil.Process, crash: Crash) -> None:
        self.exit_codes[crash.pid] = -crash.signal
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE) and time.monotonic() < deadline:
            time.sleep(0.001)
        if len(self.exit_codes) <= _MOST_CRASHES:
            self._take(process, crash.thread)
        # The signal comes first, so that no other thread gets the time to end the process with a better exit code.
        process.send_signal(crash.signal)
        process.send_signal(signal.SIGCONT)

    def _take(self, process: psutil.Process, crashed_thread: int = 0) -> None:
        if not self._debugger or _has_ended(process):
            return
        heading = f"Backtrace of pid {process.pid} {process.name()}:"
        deadline = time.monotonic() + self._seconds_left

        def must_end() -> bool:
            return time.monotonic() > deadline or self._link.is_cancelled()

        stacks = gdb.backtrace(self._debugger, process.pid, self._cwd, must_end, crashed_thread)
        self._seconds_left = deadline - time.monotonic()
        if len(stacks) == 1 and _has_ended(process):  # as when mpirun kills the other ranks
            stacks = ["no backtrace: it ended before gdb was ready"]
        self.lines += [heading, *(f"  {line}" for line in stacks)]


def _has_ended(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
