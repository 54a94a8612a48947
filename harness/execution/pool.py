"""The coordinator's side of the workers: hands out tasks, and kills a worker that misses its deadline."""

import contextlib
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Self, TypeVar

from harness.core.files import module_command
from harness.execution.link import Deadline, Link, NoResult
from harness.execution.processes import KILL_SECONDS
from harness.execution.stop import StopRequest

Key = TypeVar("Key")

_TICK = 0.1
_MARGIN_SECONDS = 60  # on top of a worker's promise, for a machine under load
_STOP_MARGIN_SECONDS = 3


@dataclass(frozen=True)
class Task(Generic[Key]):
    """A worker calls `function(link)`. The key stays with the coordinator."""

    key: Key
    label: str
    function: Callable[[Link], Any]  # it is pickled
    resource: str = ""  # tasks with the same one take turns, and leave the other slots to other tasks


class _Worker:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            command = module_command("harness.execution.worker", str(theirs.fileno()))
            # In a session of its own, it outlives a kill of our process group for long enough to clean up.
            self.keeper = subprocess.Popen(
                command,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        self.connection = Connection(ours.detach())
        self.deadline = self.to_stop = 0.0

    def send(self, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # a dead worker shows itself when we next read from it
            self.connection.send(message)


class Pool:
    """Up to `size` workers, started on demand. A stop request, or `max_time` seconds, stops the tasks that they run."""

    def __init__(self, size: int, stop_request: StopRequest, max_time: float | None = None) -> None:
        self._size, self._stop_request, self._max_time = size, stop_request, max_time
        self._started = time.monotonic()
        self._stopped: float | None = None
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Task[Any]] = {}
        self._all: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._all:
            worker.connection.close()
        for worker in self._all:
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.keeper.wait(2 * KILL_SECONDS)

    @property
    def stop_reason(self) -> str:
        """Why no further task starts, or nothing if they still do."""
        if self._stop_request.reason:
            return self._stop_request.reason
        if self._max_time and time.monotonic() > self._started + self._max_time:
            return f"the run reached --max-time {self._max_time:g}"
        return ""

    def run(self, queue: deque[Task[Key]], tick: Callable[[list[str]], None]) -> Iterator[tuple[Key, Any]]:
        """Yields each answer, or NoResult. The caller may change the queue meanwhile; `tick` hears what is running."""
        while True:
            if self.stop_reason:
                self._stop()
            else:
                self._hand_out(queue)
            if not self._busy:
                return
            tick([task.label for task in self._busy.values()])
            ready = wait([worker.connection for worker in self._busy], _TICK)
            for worker in list(self._busy):
                answer = self._hear(worker) if worker.connection in ready else self._check_deadline(worker)
                if answer is not None:
                    yield self._busy.pop(worker).key, answer

    def _hand_out(self, queue: deque[Task[Key]]) -> None:
        while queue and len(self._busy) < self._size:
            taken = {task.resource for task in self._busy.values()} - {""}
            if (position := next((at for at, task in enumerate(queue) if task.resource not in taken), None)) is None:
                return
            if not self._idle:
                self._all.append(_Worker())
                self._idle.append(self._all[-1])
            worker, task = self._idle.pop(), queue[position]
            del queue[position]
            worker.deadline, worker.to_stop = time.monotonic() + _MARGIN_SECONDS, 0
            worker.send(task.function)
            self._busy[worker] = task

    def _stop(self) -> None:
        if self._stopped is None:
            self._stopped = time.monotonic()
            for worker in self._busy:
                worker.send(None)

    def _hear(self, worker: _Worker) -> object | None:
        try:
            message = worker.connection.recv()
        except (EOFError, OSError):
            return self._dismiss(worker, "its worker process died, perhaps killed for lack of memory")
        if isinstance(message, Deadline):
            worker.deadline, worker.to_stop = time.monotonic() + message.seconds + _MARGIN_SECONDS, message.to_stop
            return None
        answer, is_spent = message
        if is_spent:
            worker.connection.close()
        else:
            self._idle.append(worker)
        return answer  # type: ignore[no-any-return]

    def _check_deadline(self, worker: _Worker) -> NoResult | None:
        now = time.monotonic()
        if self._stop_request.is_forced or (
            self._stopped and now > self._stopped + worker.to_stop + _STOP_MARGIN_SECONDS
        ):
            return self._dismiss(worker, "it was killed")
        if now > worker.deadline:
            return self._dismiss(worker, "its worker stopped answering and was killed; a check may be too slow")
        return None

    def _dismiss(self, worker: _Worker, reason: str) -> NoResult:
        worker.connection.close()
        return NoResult(reason)
