"""Finds, describes and ends the descendants of this process, and no others."""

import contextlib
import ctypes
import os
import random
import resource
import shlex
import signal
import time

import psutil

from harness.core.text import shorten
from harness.execution.clock import Clock

KILL_SECONDS = 5  # a process that outlasts this is stuck in a driver
_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.1
_MOST_DESCRIBED = 20


def adopt_orphans() -> None:
    """Makes this process a child subreaper: it becomes the parent of any descendant whose own parent ends."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a child subreaper")


def new_mark() -> int:
    """A number that no other process has as its mark."""
    return random.SystemRandom().randrange(1 << 61, 1 << 62)


def set_mark(mark: int) -> None:
    """Marks this process and all that it will start, so that they can be found even if it is killed.

    The mark is the limit on file locks, which Linux does not enforce. Unlike a session, a variable or an open file,
    a limit is kept by a daemon too.
    """
    with contextlib.suppress(ValueError):  # the hard limit is lower
        resource.setrlimit(psutil.RLIMIT_LOCKS, (mark, resource.getrlimit(psutil.RLIMIT_LOCKS)[1]))


def kill_marked(mark: int) -> tuple[str, ...]:
    """Sends SIGKILL to the processes with the mark until none is left, and returns the names of the first few."""
    names: dict[int, str] = {}
    deadline = time.monotonic() + KILL_SECONDS
    while (marked := _marked(mark)) and time.monotonic() < deadline:
        for process in marked:
            with contextlib.suppress(psutil.Error):
                names.setdefault(process.pid, _name(process))
                process.kill()
        time.sleep(0.002)
    return tuple(names.values())[:_MOST_DESCRIBED]


def _marked(mark: int) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.rlimit(psutil.RLIMIT_LOCKS)[0] == mark and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


class Reaper:
    """Collects the children that have ended, and adds up what they used."""

    def __init__(self) -> None:
        self.exit_codes: dict[int, int] = {}
        self.cpu_seconds = 0.0
        self.peak_memory_bytes = 0

    def any_left(self) -> bool:
        """Collects the children that have ended, and says whether any is still running."""
        while True:
            try:
                pid, status, usage = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if not pid:
                return True
            self.exit_codes.setdefault(pid, os.waitstatus_to_exitcode(status))
            self.cpu_seconds += usage.ru_utime + usage.ru_stime
            self.peak_memory_bytes = max(self.peak_memory_bytes, usage.ru_maxrss * 1024)

    def kill_all(self) -> tuple[str, ...]:
        """Sends SIGKILL to all descendants until none is left. Returns the names of any that survive it."""
        clock = Clock()
        deadline = clock.now() + KILL_SECONDS
        while self.any_left():
            if clock.now() > deadline:
                return name_all()
            signal_all(signal.SIGKILL)
            time.sleep(0.002)
        return ()


def signal_all(number: signal.Signals) -> None:
    """Sends the signal to every descendant. psutil makes sure that a process id has not been reused."""
    for process in descendants():
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def resume_all() -> None:
    """Sends SIGCONT to every descendant, children first: a stopped child can get SIGHUP when its parent ends."""
    for process in reversed(descendants()):
        with contextlib.suppress(psutil.Error):
            process.resume()


def name_all() -> tuple[str, ...]:
    """The process id and command line of each descendant."""
    names = []
    for process in descendants()[:_MOST_DESCRIBED]:
        with contextlib.suppress(psutil.Error):
            names.append(_name(process))
    return tuple(names)


def describe_all() -> tuple[str, ...]:
    """A line for each descendant, which says whether it is spinning or blocked. Takes a moment to sample CPU use."""
    processes = descendants()[:_MOST_DESCRIBED]
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.cpu_percent()
    time.sleep(_SAMPLE_SECONDS)
    lines = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            percent, state = process.cpu_percent(), process.status()
            activity = "spinning" if percent >= 20 or state == psutil.STATUS_RUNNING else "blocked"
            used = sum(process.cpu_times()[:2])
            lines.append(f"{_name(process)}: {activity} ({state}, {percent:.0f}% CPU now, {used:.1f} s in all)")
    return tuple(lines)


def descendants() -> list[psutil.Process]:
    """Each comes after its parent."""
    return psutil.Process().children(recursive=True)


def _name(process: psutil.Process) -> str:
    return f"pid {process.pid} {shorten(shlex.join(process.cmdline()) or process.name(), 200)}"
