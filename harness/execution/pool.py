"""The coordinator's side of the workers: hands out tasks, and kills a worker that misses its deadline."""

import contextlib
import itertools
import os
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Self, TypeVar

from harness.core.files import module_command
from harness.core.model import SlotUse
from harness.execution.clock import Clock
from harness.execution.link import Link, NoResult, SharedDeadline
from harness.execution.processes import KILL_SECONDS, kill_marked, new_mark
from harness.execution.stop import StopRequest

Key = TypeVar("Key")
Answer = TypeVar("Answer")

_TICK = 0.1
_MARGIN_SECONDS = 60  # added to a worker's deadline, for a machine under load
_STOP_MARGIN_SECONDS = 3


@dataclass(frozen=True)
class Task(Generic[Key]):
    """Work for a worker, which calls `function(link)`. The key is not sent, and comes back with the answer."""

    key: Key
    label: str
    function: Callable[[Link], Any]  # it is pickled
    locks: frozenset[str] = frozenset()  # tasks that name the same lock run one at a time
    slots: int = 1  # how many workers' share of the machine it takes


class _Worker:
    def __init__(self) -> None:
        self._mark = new_mark()
        ours, theirs = socket.socketpair()
        with theirs, os.fdopen(os.memfd_create("deadline")) as memory:
            self._shared_deadline = SharedDeadline(memory.fileno())
            descriptors = [theirs.fileno(), memory.fileno()]
            command = module_command("harness.execution.worker", *map(str, descriptors), str(self._mark))
            # In a session of its own, it outlives a kill of our process group for long enough to clean up.
            self.keeper = subprocess.Popen(
                command,
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        self.connection = Connection(ours.detach())
        self.deadline = self._shared_deadline.read()
        self._due = 0.0
        self.slot = 0  # of its task
        self.task_started = 0.0

    def start(self, function: Callable[[Link], Any]) -> None:
        self._shared_deadline.write(0, 0)
        self.send(function)

    def is_late(self, now: float) -> bool:
        """Whether it has missed its deadline. A new deadline counts from the call that first sees it."""
        if (latest := self._shared_deadline.read()) != self.deadline:
            self.deadline = latest
            self._due = now + latest.seconds + _MARGIN_SECONDS
        return now > self._due

    def send(self, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # a dead worker is noticed at the next read
            self.connection.send(message)

    def wait_for_keeper(self) -> tuple[str, ...]:
        """If the keeper was killed before it could clean up, kills what it has left, and returns their names."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self.keeper.wait(2 * KILL_SECONDS) != 0:
                return kill_marked(self._mark)
        return ()


class Pool:
    """Up to `size` workers, started on demand. A stop request, or `max_time` seconds, stops the tasks that they run."""

    def __init__(self, size: int, stop_request: StopRequest, max_time: float | None = None) -> None:
        self._size, self._stop_request, self._max_time = size, stop_request, max_time
        self._started = time.monotonic()  # `max_time` counts even while we are suspended, as a CI service's limit does
        self._clock = Clock()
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
            worker.wait_for_keeper()

    @property
    def stop_reason(self) -> str:
        """Why the run is stopping, or an empty string if it is not."""
        if self._stop_request.reason:
            return self._stop_request.reason
        if self._max_time and time.monotonic() > self._started + self._max_time:
            return f"the run reached --max-time {self._max_time:g}"
        return ""

    def run(self, queue: deque[Task[Key]], tick: Callable[[list[str]], None]) -> Iterator[tuple[Key, Any, SlotUse]]:
        """Runs the tasks, and yields each one's key with its answer or a NoResult, and the job slot that it had.

        The caller may change the queue between answers. `tick` is called often, with the labels of the running tasks.
        """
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
                answer = self._receive(worker) if worker.connection in ready else self._check_deadline(worker)
                if answer is not None:
                    yield self._busy.pop(worker).key, answer, SlotUse(worker.slot, worker.task_started, time.time())

    def run_one(self, function: Callable[[Link], Answer]) -> Answer | NoResult:
        """Has a worker call the function, and returns its answer. If the run is stopping, it may never be called."""
        queue = deque([Task(None, "", function)])
        answers: list[Answer | NoResult] = [answer for _, answer, _ in self.run(queue, tick=lambda _: None)]
        return answers[0] if answers else NoResult(self.stop_reason)

    def _hand_out(self, queue: deque[Task[Key]]) -> None:
        while queue and len(self._busy) < self._size:
            task = self._take_next(queue)
            if task is None:
                return
            if not self._idle:
                self._all.append(_Worker())
                self._idle.append(self._all[-1])
            worker = self._idle.pop()
            worker.start(task.function)
            worker.slot, worker.task_started = self._first_free_slot(), time.time()
            self._busy[worker] = task

    def _first_free_slot(self) -> int:
        taken = {worker.slot for worker in self._busy}
        return next(slot for slot in itertools.count(1) if slot not in taken)

    def _take_next(self, queue: deque[Task[Key]]) -> Task[Key] | None:
        """Removes and returns the first task whose locks and slots are free. One that wants more than all gets all."""
        locked = {lock for task in self._busy.values() for lock in task.locks}
        free_slots = self._size - sum(task.slots for task in self._busy.values())
        if free_slots <= 0:
            return None
        for position, task in enumerate(queue):
            if task.locks.isdisjoint(locked) and min(task.slots, self._size) <= free_slots:
                del queue[position]
                return task
        return None

    def _stop(self) -> None:
        if self._stopped is None:
            self._stopped = self._clock.now()
            for worker in self._busy:
                worker.send(None)

    def _receive(self, worker: _Worker) -> object:
        """Reads the answer to the worker's task."""
        try:
            answer, has_survivors = worker.connection.recv()
        except (EOFError, OSError):
            reason = "its worker process died, perhaps killed for lack of memory"
            worker.connection.close()
            if left := worker.wait_for_keeper():
                reason += f"; left running, and was stopped: {'; '.join(left)}"
            return NoResult(reason)
        if has_survivors:
            worker.connection.close()
        else:
            self._idle.append(worker)
        return answer

    def _check_deadline(self, worker: _Worker) -> NoResult | None:
        """Kills the worker if it is late, and then says why. Otherwise returns None."""
        now = self._clock.now()
        is_late = worker.is_late(now)
        seconds_to_stop = worker.deadline.seconds_to_stop + _STOP_MARGIN_SECONDS
        is_slow_to_stop = self._stopped and now > self._stopped + seconds_to_stop
        if self._stop_request.is_forced or is_slow_to_stop:
            return self._kill(worker, "it was killed")
        if is_late:
            return self._kill(worker, "its worker stopped answering and was killed; a check may be too slow")
        return None

    def _kill(self, worker: _Worker, reason: str) -> NoResult:
        worker.connection.close()  # its keeper then kills the worker and all that it has started
        return NoResult(reason)
