"""A clock for time limits, which stands still while the process is suspended."""

import contextlib
import time
from collections.abc import Iterator

_LONGEST_WAIT = 1.0  # those who use the clock read it about ten times a second
_COUNTED_OF_A_LONGER_WAIT = 0.1  # so that a limit is reached in the end, however slow the machine is


class Clock:
    """Counts seconds like time.monotonic, but leaves out a long gap between two readings that used no CPU time.

    No signal tells a process that it was frozen, as Docker and batch systems do it, so the gap is the only sign.
    """

    def __init__(self) -> None:
        self.seconds_suspended = 0.0
        self._seconds_paused = 0.0
        self._last_time = time.monotonic()
        self._last_cpu_time = time.process_time()

    def now(self) -> float:
        now, cpu_time = time.monotonic(), time.process_time()
        waited = (now - self._last_time) - (cpu_time - self._last_cpu_time)
        if waited > _LONGEST_WAIT:
            self.seconds_suspended += waited - _COUNTED_OF_A_LONGER_WAIT
        self._last_time, self._last_cpu_time = now, cpu_time
        return now - self.seconds_suspended - self._seconds_paused

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leaves out the time of the harness's own slow work, such as a backtrace."""
        self.now()
        yield
        now = time.monotonic()
        self._seconds_paused += now - self._last_time
        self._last_time, self._last_cpu_time = now, time.process_time()
