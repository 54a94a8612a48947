"""Runs one command in a worker, watches its output and its limits, and ends every process that it started."""

import contextlib
import math
import os
import re
import select
import signal
import subprocess
import termios
import tty
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.core.errors import explain
from harness.core.model import BuildPhase, Hit, Outcome, StopReason
from harness.core.spec import Supervision
from harness.execution import processes
from harness.execution.backtraces import Backtraces
from harness.execution.clock import Clock
from harness.execution.link import Link
from harness.execution.output import CappedLog, Console, WatchedFile, watched_files
from harness.execution.search import OutputSearch, SlowPattern

_TICK = 0.05
_SETTLE_SECONDS = 0.25  # for child processes that end just after their parent
LAST_OUTPUT_BYTES = 16 << 10


def supervise(
    link: Link,
    command: Sequence[str],
    spec: Supervision,
    *,
    cwd: Path,
    env: Mapping[str, str],
    folder: Path,
    build: BuildPhase | None = None,
    gdb: str | None = None,
    restarts_timeout: str = "",
) -> Outcome:
    """Runs the command to its end, and returns how it ended. Its stdout and stderr are saved in `folder`.

    `spec` has the limits, patterns and watched files. If the command cannot be started or watched, the outcome's
    `trouble` says why. With `gdb`, a timeout gets a backtrace, and so does a crash if `env` has the crash handler.
    The timeout starts again each time that the text `restarts_timeout` is printed.
    """
    try:
        with contextlib.ExitStack() as cleanup:
            backtraces = cleanup.enter_context(contextlib.closing(Backtraces(gdb, link, cwd)))
            supervisor = _Supervisor(link, spec, cwd, cleanup, build, backtraces, restarts_timeout)
            return supervisor.run(command, env, folder)
    except (OSError, SlowPattern) as error:
        return Outcome(trouble=explain(error))


class _Supervisor:
    def __init__(
        self,
        link: Link,
        spec: Supervision,
        cwd: Path,
        cleanup: contextlib.ExitStack,
        build: BuildPhase | None,
        backtraces: Backtraces,
        restarts_timeout: str,
    ) -> None:
        self.link, self.spec, self.cwd, self.cleanup = link, spec, cwd, cleanup
        self.build = build  # None once the build phase is over
        self.backtraces = backtraces
        self.restarts_timeout = restarts_timeout.encode()
        self.clock = Clock()
        self.search = OutputSearch(spec)
        self.reaper = processes.Reaper()
        self.consoles: list[Console] = []
        self.files = watched_files(spec.watch, cwd)
        self.last_output = b""
        self.start_time = self.timeout_start = self.output_time = self.search_time = self.clock.now()
        self.fault_time = math.inf

    def run(self, command: Sequence[str], env: Mapping[str, str], folder: Path) -> Outcome:
        pid = self._start(command, env, folder)
        stopped_by = self._watch(pid)
        seconds_run = self.clock.now() - self.start_time
        seconds_suspended = self.clock.seconds_suspended
        running: tuple[str, ...] = ()
        if stopped_by in ("timeout", "idle_timeout"):
            running = processes.describe_all()
            self.backtraces.take_of_all()
        leaked = () if stopped_by else self._find_leaked()
        self._drain()
        self.search.close()  # what comes in answer to our own signal is no crash
        self.backtraces.close()
        unkillable = self._stop()
        self._drain()
        self.cleanup.close()
        return Outcome(
            exit_code=self.backtraces.exit_codes.get(pid, self.reaper.exit_codes.get(pid)),
            stopped_by=stopped_by,
            was_building=bool(self.build),
            fault=self._from_top_of_file(self.search.fault),
            skip=self._from_top_of_file(self.search.skip),
            unmatched=tuple(self.search.unmatched),
            remarks=self.search.remarks,
            running=running,
            backtraces="\n".join(self.backtraces.lines),
            leaked=leaked,
            unkillable=unkillable,
            cut_logs=tuple(console.name for console in self.consoles if console.log.is_cut),
            unread_logs={file.entry: file.why_unread() for file in self.files if not file.was_found},
            last_output=self.last_output.decode(errors="replace"),
            wall_seconds=seconds_run + seconds_suspended,
            suspended_seconds=seconds_suspended,
            cpu_seconds=self.reaper.cpu_seconds,
            peak_memory_bytes=self.reaper.peak_memory_bytes,
        )

    def _from_top_of_file(self, hit: Hit | None) -> Hit | None:
        """The hit, with the lines counted that its file already had when the step began."""
        for file in self.files:
            if hit and hit.source == file.name:
                return replace(hit, line=hit.line + file.count_skipped_lines())
        return hit

    def _start(self, command: Sequence[str], env: Mapping[str, str], folder: Path) -> int:
        """Starts the command, and returns its process id."""
        with contextlib.ExitStack() as childs_ends:
            # On a terminal, C's stdout is line-buffered, so a fatal line comes out even if nobody flushes it.
            stdout = self._console(os.openpty(), folder / "stdout.log", childs_ends)
            tty.setraw(stdout, termios.TCSANOW)
            stderr = self._console(os.pipe(), folder / "stderr.log", childs_ends)
            self.cleanup.callback(self.reaper.kill_all)
            self.clock = Clock()
            self.start_time = self.output_time = self.clock.now()
            self._start_timeout()
            try:
                child = subprocess.Popen(
                    command,
                    cwd=self.cwd,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stdout if self.spec.merge_stderr else stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise OSError(f"cannot start the command: {explain(error)}") from error
        child.returncode = 0  # or Popen would wait for it too, and could take its status from the reaper
        return child.pid

    def _start_timeout(self) -> None:
        """Starts the time of the case's timeout, and tells the coordinator how long that may take."""
        self.timeout_start = self.clock.now()
        seconds_to_stop = self.spec.grace + processes.KILL_SECONDS
        seconds_to_run = self.spec.timeout + self.spec.grace
        if self.build:
            seconds_to_run += self.build.timeout
        self.link.extend_deadline(seconds_to_run + seconds_to_stop, seconds_to_stop)

    def _console(self, ends: tuple[int, int], path: Path, childs_ends: contextlib.ExitStack) -> int:
        """Reads from the first end of a pipe or terminal into the log at `path`. Returns the end for the child."""
        ours, theirs = ends
        self.cleanup.callback(os.close, ours)
        childs_ends.callback(os.close, theirs)
        log = self.cleanup.enter_context(contextlib.closing(CappedLog(path, self.spec.output_limit)))
        self.consoles.append(Console(path.name, ours, log))
        return theirs

    def _watch(self, pid: int) -> StopReason:
        """Reads output until the command must be stopped, and returns why. Returns "" if it ends by itself."""
        while self.reaper.any_left() and pid not in self.reaper.exit_codes:
            now = self.clock.now()
            if self.link.is_cancelled():
                return "cancel"
            if self.search.fault:
                grace = self.spec.grace
                if not self.search.is_fault_confirmed:
                    grace = max(grace, _TICK)  # the rest of the line may be on its way
                if now >= self.fault_time + grace:
                    return "fault"
            elif self.build:
                if now >= self.start_time + self.build.timeout:
                    return "timeout"
            elif now >= self.timeout_start + self.spec.timeout:
                return "timeout"
            elif self.spec.idle_timeout and now >= self.output_time + self.spec.idle_timeout:
                return "idle_timeout"
            self._wait_for_output()
        return ""

    def _find_leaked(self) -> tuple[str, ...]:
        """Gives the processes that the command left running a moment to end, and names those that do not."""
        settled = self.clock.now() + _SETTLE_SECONDS

        def deadline() -> float:
            if self.search.fault:
                return max(settled, self.fault_time + self.spec.grace)
            return settled

        self._wait_for_all(deadline)
        return processes.name_all() if self.reaper.any_left() else ()

    def _stop(self) -> tuple[str, ...]:
        """Sends SIGTERM, and SIGKILL after the grace time. Returns the names of the processes that survive both."""
        if self.reaper.any_left():
            # Every process gets the signal, because profilers wait for the app's children before they write.
            processes.signal_all(signal.SIGTERM)
            processes.resume_all()
            deadline = self.clock.now() + self.spec.grace
            self._wait_for_all(lambda: deadline)
        return self.reaper.kill_all()

    def _wait_for_all(self, deadline: Callable[[], float]) -> None:
        while self.reaper.any_left() and self.clock.now() < deadline():
            self._wait_for_output()

    def _wait_for_output(self) -> None:
        """Waits one tick at most, for output or for a child to end, and searches what has come."""
        if not self._read():
            consoles = [console.fd for console in self.consoles if console.is_open]
            select.select([*consoles, self.link.child_ended, *self.backtraces.sockets], [], [], _TICK)
            self.link.clear_child_ended()
            self._read()
        if crash := self.backtraces.next_crash():
            with self.clock.paused():
                self.backtraces.take_of(crash)
        now = self.clock.now()
        if now >= self.search_time + _TICK:
            self.search.search_unfinished_lines()
            self.search_time = now
        self.fault_time = min(self.fault_time, now) if self.search.fault else math.inf

    def _read(self) -> bool:
        """Reads once from each console and watched file. Returns whether any had output."""
        sources: list[Console | WatchedFile] = [*self.consoles, *self.files]
        has_output = False
        for source in sources:
            if data := source.read():
                if isinstance(source, WatchedFile) and source.is_back_at_top:
                    self.search.restart(source.name)
                self._notice_end_of_build(data)
                if self._has_restart(data):
                    self._start_timeout()
                self.last_output = (self.last_output + data[-LAST_OUTPUT_BYTES:])[-LAST_OUTPUT_BYTES:]
                self.search.feed(source.name, data)
                self.output_time = self.clock.now()
                has_output = True
        return has_output

    def _has_restart(self, data: bytes) -> bool:
        """Whether the new output holds, or completes, the text that restarts the timeout."""
        if not self.restarts_timeout:
            return False
        return self.restarts_timeout in self.last_output[1 - len(self.restarts_timeout) :] + data

    def _notice_end_of_build(self, data: bytes) -> None:
        """Ends the build phase if the output matches its `ends_at`."""
        if not self.build or not self.build.ends_at:
            return
        if self.search.fault:
            return  # the build has failed, and a script that goes on regardless runs a stale simulator
        if re.search(self.build.ends_at.encode(), self.last_output + data):
            self.build = None
            self._start_timeout()

    def _drain(self) -> None:
        """Reads all the output that is waiting. If a process is still writing, it gives up after a moment."""
        deadline = self.clock.now() + (_SETTLE_SECONDS if self.reaper.any_left() else math.inf)
        while self._read() and self.clock.now() < deadline:
            pass
