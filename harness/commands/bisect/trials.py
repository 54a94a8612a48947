"""Builds a commit in the worktree, and runs the case there."""

import contextlib
import dataclasses
import os
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness.commands.bisect.worktree import Worktree
from harness.core.errors import HarnessError, Unusable
from harness.core.model import NO_CELL, Result, Verdict
from harness.core.text import matches, names_for_matching, shorten
from harness.execution.git import environment_without_repository
from harness.execution.stop import StopRequest
from harness.report.words import cause
from harness.runner.events import Listener
from harness.runner.options import Options, Output, Schedule
from harness.runner.pipeline import run

_SECONDS_BETWEEN_LOOKS = 0.1


class Interrupted(Exception):
    """The user has stopped the bisect."""


class Untestable(Exception):
    """The case cannot be tried at a commit. The message says why."""


class Tally(NamedTuple):
    """How some runs of the case at one commit went."""

    runs: int = 0
    red: tuple[Result, ...] = ()

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.runs + other.runs, self.red + other.red)

    @property
    def is_mixed(self) -> bool:
        return 0 < len(self.red) < self.runs

    def __str__(self) -> str:
        if not self.red:
            return "passed" if self.runs == 1 else f"passed {self.runs} times"
        times = "" if self.runs == 1 else f"red {len(self.red)} of {self.runs} times: "
        return times + shorten(cause(self.red[0]), 200)


class Trials:
    """Runs one case at any commit. `options` name its suite in the worktree, and the folder for all the results."""

    def __init__(self, worktree: Worktree, options: Options, build: str, stop: StopRequest) -> None:
        self._worktree = worktree
        self._options = options
        self._build = build
        self._stop = stop
        self._ready_commit = ""
        self._count = 0
        self._error_of_bad_end: str | None = None  # its kind, or empty if that end has an ordinary failure

    def run(self, commit: str, times: int) -> Tally:
        """Runs the case so many times in a row. The first call must be for the bad end. Raises Untestable."""
        self._count += 1
        folder = self._options.output.folder / f"{self._count}-{commit[:12]}"
        self._get_ready(commit, folder)
        # One at a time, so that a metric is not disturbed. A retry would hide a flake.
        schedule = Schedule(jobs=1, repeat=times, retries=0)
        options = dataclasses.replace(self._options, schedule=schedule, output=Output(folder, commit=commit))
        try:
            report = run(options, Listener(), self._stop)
        except Unusable:
            raise
        except HarnessError as error:  # the suite is broken here, or lacks the case or its golden
            raise Untestable(str(error).replace(f"{self._worktree.folder}/", "")) from error
        finally:
            self._raise_if_stopped()
        results = self._of_the_case(report.results)
        for result in results:
            self._require_tested(result)
        return Tally(len(results), tuple(result for result in results if result.verdict.is_red))

    def _of_the_case(self, results: tuple[Result, ...]) -> list[Result]:
        """The results without those of the case's set-up and clean-up."""
        globs = [glob.removesuffix(NO_CELL) for glob in self._options.selection.match]
        own = [one for one in results if any(matches(name, globs) for name in names_for_matching(one.suite, one.case))]
        names = list(dict.fromkeys(result.case for result in own))
        if not names:
            raise Untestable(f"--match '{globs[0]}' matches no case of that commit's suite")
        if len(names) > 1:
            listed = shorten(", ".join(names), 200)
            raise HarnessError(f"bisect takes one case, and {len(names)} are selected; give --match one of: {listed}")
        return own

    def _require_tested(self, result: Result) -> None:
        """An error means that the case could not be checked, unless that very kind of error is being sought."""
        error = result.findings[0].kind if result.verdict is Verdict.ERROR else ""
        if self._error_of_bad_end is None:
            self._error_of_bad_end = error
        if result.verdict is Verdict.SKIPPED or error == "build" or error not in ("", self._error_of_bad_end):
            raise Untestable(shorten(cause(result), 200))

    def _get_ready(self, commit: str, folder: Path) -> None:
        self._raise_if_stopped()
        if commit == self._ready_commit:
            return
        self._ready_commit = ""
        self._worktree.check_out(commit)
        if self._build:
            folder.mkdir(parents=True, exist_ok=True)
            if code := self._run_build(folder / "build.log"):
                raise Untestable(f"--build ended with exit code {code}; see {folder / 'build.log'}")
        self._ready_commit = commit

    def _run_build(self, log: Path) -> int:
        with log.open("wb") as output:
            build = subprocess.Popen(
                self._build,
                shell=True,
                cwd=self._worktree.folder,
                env=environment_without_repository(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        while build.returncode is None and not self._stop.reason:
            with contextlib.suppress(subprocess.TimeoutExpired):
                build.wait(_SECONDS_BETWEEN_LOOKS)
        if build.returncode is None:
            os.killpg(build.pid, signal.SIGKILL)
            build.wait()
        self._raise_if_stopped()
        return build.returncode

    def _raise_if_stopped(self) -> None:
        if self._stop.reason:
            raise Interrupted(self._stop.reason)
