"""Runs one command in a worker, watches it, and sees to it that nothing it started outlives it."""

import contextlib
import math
import os
import re
import select
import signal
import subprocess
import termios
import time
import tty
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from harness.core.errors import explain
from harness.core.model import BuildPhase, Outcome, StopReason
from harness.core.spec import Supervision
from harness.execution import processes
from harness.execution.link import Link
from harness.execution.output import CappedLog, Console, GrowingFile
from harness.execution.scanner import Scanner, SlowPattern

_TICK = 0.05
_SETTLE_SECONDS = 0.25  # for helpers that end just after their parent
_LAST_OUTPUT_BYTES = 16 << 10


def supervise(
    link: Link,
    command: Sequence[str],
    spec: Supervision,
    *,
    cwd: Path,
    env: Mapping[str, str],
    folder: Path,
    build: BuildPhase | None = None,
) -> Outcome:
    """Takes limits, patterns and watched files from `spec`, and saves the console in `folder`."""
    stopping = spec.grace + processes.KILL_SECONDS
    link.extend_deadline((build.timeout if build else 0) + spec.timeout + spec.grace + stopping, to_stop=stopping)
    try:
        with contextlib.ExitStack() as cleanup:
            supervisor = _Supervisor(link, spec, cwd, cleanup, build)
            return supervisor.run(command, env, folder)
    except (OSError, SlowPattern) as error:
        return Outcome(trouble=explain(error))


class _Supervisor:
    def __init__(
        self, link: Link, spec: Supervision, cwd: Path, cleanup: contextlib.ExitStack, build: BuildPhase | None
    ) -> None:
        self.link, self.spec, self.cwd, self.cleanup = link, spec, cwd, cleanup
        self.build = build  # for as long as it lasts
        self.build_seconds = 0.0
        self.scanner = Scanner(spec)
        self.reaper = processes.Reaper()
        self.consoles: list[Console] = []
        self.files = [GrowingFile(Path(name).name, cwd / name) for name in spec.watch]
        self.last_output = b""
        self.started = self.heard = self.peeked = time.monotonic()
        self.faulted = math.inf

    def run(self, command: Sequence[str], env: Mapping[str, str], folder: Path) -> Outcome:
        pid = self._start(command, env, folder)
        stopped_by = self._watch(pid)
        wall_seconds = time.monotonic() - self.started
        running = processes.describe_all() if stopped_by in ("timeout", "idle_timeout") else ()
        leaked = () if stopped_by else self._settle()
        self._drain()
        self.scanner.close()  # what comes in answer to our own signal is no crash
        unkillable = self._stop()
        self._drain()
        self.cleanup.close()
        return Outcome(
            exit_code=self.reaper.exit_codes.get(pid),
            stopped_by=stopped_by,
            was_building=bool(self.build),
            fault=self.scanner.fault,
            skip=self.scanner.skip,
            unmatched=tuple(self.scanner.unmatched),
            remarks=self.scanner.remarks,
            running=running,
            leaked=leaked,
            unkillable=unkillable,
            cut_logs=tuple(console.name for console in self.consoles if console.log.is_cut),
            last_output=self.last_output.decode(errors="replace"),
            wall_seconds=wall_seconds,
            cpu_seconds=self.reaper.cpu_seconds,
            peak_memory_bytes=self.reaper.peak_memory_bytes,
        )

    def _start(self, command: Sequence[str], env: Mapping[str, str], folder: Path) -> int:
        with contextlib.ExitStack() as childs_ends:
            # On a terminal, C's stdout is line-buffered, so a fatal line comes out even if nobody flushes it.
            stdout = self._console(os.openpty(), folder / "stdout.log", childs_ends)
            tty.setraw(stdout, termios.TCSANOW)
            stderr = self._console(os.pipe(), folder / "stderr.log", childs_ends)
            self.cleanup.callback(self.reaper.kill_all)
            self.started = self.heard = time.monotonic()
            try:
                child = subprocess.Popen(
                    command,
                    cwd=self.cwd,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise OSError(f"cannot start the command: {explain(error)}") from error
        child.returncode = 0  # or Popen would wait for it too, and could take its status from the reaper
        return child.pid

    def _console(self, ends: tuple[int, int], path: Path, childs_ends: contextlib.ExitStack) -> int:
        ours, theirs = ends
        self.cleanup.callback(os.close, ours)
        childs_ends.callback(os.close, theirs)
        log = self.cleanup.enter_context(contextlib.closing(CappedLog(path, self.spec.output_limit)))
        self.consoles.append(Console(path.name, ours, log))
        return theirs

    def _watch(self, pid: int) -> StopReason:
        """Until the command ends, or there is a reason to stop it."""
        while self.reaper.any_left() and pid not in self.reaper.exit_codes:
            now = time.monotonic()
            if self.link.is_cancelled():
                return "cancel"
            if self.scanner.fault:
                if now >= self.faulted + max(self.spec.grace, 0 if self.scanner.is_certain else _TICK):
                    return "fault"
            elif self.build:
                if now >= self.started + self.build.timeout:
                    return "timeout"
            elif now >= self.started + self.build_seconds + self.spec.timeout:
                return "timeout"
            elif now >= self.heard + (self.spec.idle_timeout or math.inf):
                return "idle_timeout"
            self._listen()
        return ""

    def _settle(self) -> tuple[str, ...]:
        """Names what the command left running."""
        settled = time.monotonic() + _SETTLE_SECONDS
        self._wait_for_all(lambda: max(settled, self.faulted + self.spec.grace if self.scanner.fault else 0))
        return processes.name_all() if self.reaper.any_left() else ()

    def _stop(self) -> tuple[str, ...]:
        """Every process gets the signal, because profilers wait for the app's children before they write."""
        if self.reaper.any_left():
            processes.signal_all(signal.SIGTERM, signal.SIGCONT)
            deadline = time.monotonic() + self.spec.grace
            self._wait_for_all(lambda: deadline)
        return self.reaper.kill_all()

    def _wait_for_all(self, deadline: Callable[[], float]) -> None:
        while self.reaper.any_left() and time.monotonic() < deadline():
            self._listen()

    def _listen(self) -> None:
        if not self._read():
            consoles = [console.fd for console in self.consoles if console.is_open]
            select.select([*consoles, self.link.child_ended], [], [], _TICK)
            self.link.clear_child_ended()
            self._read()
        now = time.monotonic()
        if now >= self.peeked + _TICK:
            self.scanner.peek()
            self.peeked = now
        self.faulted = min(self.faulted, now) if self.scanner.fault else math.inf

    def _read(self) -> bool:
        sources: list[Console | GrowingFile] = [*self.consoles, *self.files]
        heard_any = False
        for source in sources:
            if data := source.read():
                self._notice_end_of_build(data)
                self.last_output = (self.last_output + data[-_LAST_OUTPUT_BYTES:])[-_LAST_OUTPUT_BYTES:]
                self.scanner.feed(source.name, data)
                self.heard, heard_any = time.monotonic(), True
        return heard_any

    def _notice_end_of_build(self, data: bytes) -> None:
        """After a fault it never ends, since a script that goes on regardless runs a stale simulator."""
        is_open = self.build and self.build.ends_at and not self.scanner.fault
        if self.build and is_open and re.search(self.build.ends_at.encode(), self.last_output + data):
            self.build, self.build_seconds = None, time.monotonic() - self.started

    def _drain(self) -> None:
        """Reads all that has been written. A writer that is still alive may never let that end."""
        deadline = time.monotonic() + (_SETTLE_SECONDS if self.reaper.any_left() else math.inf)
        while self._read() and time.monotonic() < deadline:
            pass
