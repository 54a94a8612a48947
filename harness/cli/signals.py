"""Turns signals into a request to stop the run."""

import signal
import time
from typing import Any, Self

from harness.execution.stop import StopRequest

# A CI service may signal both the process and its group. That is one request, not two.
_SECONDS_FOR_ONE_REQUEST = 0.2


class Interruptions:
    """While it is entered, SIGINT, SIGTERM or SIGHUP stops the running cases, and a second signal kills them."""

    def __init__(self) -> None:
        self.stop = StopRequest()
        self.first: signal.Signals | None = None
        self._first_time = 0.0
        self._old_handlers: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup has turned it off
            numbers.append(signal.SIGHUP)
        self._old_handlers = {number: signal.signal(number, self._handle) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._old_handlers.items():
            signal.signal(number, handler)

    def exit_code(self, otherwise: int) -> int:
        """128 plus the number of the first signal, if there was one."""
        return 128 + self.first if self.first else otherwise

    def _handle(self, number: int, _frame: object) -> None:
        if not self.first:
            self.first = signal.Signals(number)
            self._first_time = time.monotonic()
            self.stop.reason = f"the run was interrupted by {self.first.name}"
        elif time.monotonic() >= self._first_time + _SECONDS_FOR_ONE_REQUEST:
            self.stop.is_forced = True
