"""The builds of one run: has the workers make them, and keeps other runs from changing them until it ends."""

import contextlib
import fcntl
import functools
import hashlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Self

from msgspec.structs import replace

from harness.core.files import cache_dir
from harness.core.model import Build, BuildTime, Finding
from harness.execution.build_cache import size_limit, try_lock
from harness.execution.builds import Built, is_up_to_date, make
from harness.execution.link import NoResult
from harness.execution.pool import Pool, Task
from harness.runner.events import Listener

_SECONDS_BETWEEN_TRIES = 0.05

Tick = Callable[[list[str]], None]


class Builds:
    """While it is entered, the builds that it has made stay as they are. `started` is when the run began."""

    def __init__(self, pool: Pool, listener: Listener, started: float) -> None:
        self.work_folders: dict[str, str] = {}  # for each recipe's folder
        self.times: list[BuildTime] = []
        self._pool = pool
        self._listener = listener
        self._started = started
        self._warnings: dict[str, Finding] = {}
        self._held = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def make(self, wanted: Iterable[Build], tick: Tick) -> Iterator[tuple[Build, Finding]]:
        """Makes the builds, and yields each one that has failed with its problem. It ends early if the run stops."""
        size_limit()  # a mistake in it is the run's, not one build's
        builds = list({build.folder: build for build in wanted}.values())
        turn = self._wait_for_turn([build for build in builds if build.is_in_place], tick)
        work = functools.partial(make, started=self._started, has_turn=bool(turn))
        queue = deque(Task(build, f"building {build.name}", functools.partial(work, build=build)) for build in builds)
        for build, answer, slot in self._pool.run(queue, tick):
            self.times.append(BuildTime(build.name, slot))
            problem = self._take(build, answer)
            if problem and not self._pool.stop_reason:
                yield build, problem
        for lock in turn:
            fcntl.flock(lock, fcntl.LOCK_SH)  # a run that needs the very same builds may join this one

    def warnings(self, builds: Iterable[Build]) -> list[Finding]:
        return [self._warnings[build.folder] for build in builds if build.folder in self._warnings]

    def _take(self, build: Build, answer: Built | NoResult) -> Finding | None:
        """Starts to use a worker's build, or returns why the run cannot."""
        if isinstance(answer, NoResult):
            return Finding("build", f"build '{build.name}' failed: {answer.reason}", level="error")
        if not answer.entry:
            return answer.problem
        if answer.edited:
            edit = Finding("build", f"build '{build.name}': {answer.edited} changed after the run had started")
            if not build.has_generated_inputs:
                return replace(edit, message=f"{edit.message}; run again", level="error")
            self._warnings[build.folder] = replace(edit, level="warning")
        answer.entry.use(self._held)
        self.work_folders[build.folder] = str(answer.entry.work)
        if not answer.was_cached:
            self._listener.build_finished(build.name)
        return None

    def _wait_for_turn(self, in_place: Sequence[Build], tick: Tick) -> list[IO[bytes]]:
        """Locks the folders and outputs of builds that work in place.

        If all are up to date, the locks are shared and none is returned. Otherwise it returns exclusive ones.
        """
        places = sorted({os.path.realpath(place) for build in in_place for place in (build.cwd, build.output)})
        with contextlib.ExitStack() as shared:
            self._lock_all(shared, places, tick, exclusive=False)
            if all(map(is_up_to_date, in_place)):
                self._held.enter_context(shared.pop_all())
                return []
        return self._lock_all(self._held, places, tick, exclusive=True)

    def _lock_all(
        self, held: contextlib.ExitStack, places: Sequence[str], tick: Tick, exclusive: bool
    ) -> list[IO[bytes]]:
        """Waits until it has all the locks at once, so that two runs cannot deadlock, or until the run stops."""
        files = [cache_dir() / "turns" / hashlib.sha256(os.fsencode(place)).hexdigest()[:16] for place in places]
        has_said_so = False
        while not self._pool.stop_reason:
            with contextlib.ExitStack() as attempt:
                locks = [lock for file in files if (lock := try_lock(attempt, file, exclusive))]
                if len(locks) == len(files):
                    held.enter_context(attempt.pop_all())
                    return locks
            if not has_said_so:
                self._listener.noted("Waiting for another run, which uses a build whose output is outside {work}.")
                has_said_so = True
            tick(["waiting for another run"])
            time.sleep(_SECONDS_BETWEEN_TRIES)
        return []
