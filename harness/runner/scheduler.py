"""Carries out plans: first the builds, then the cases with their retries."""

import functools
import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from harness.core.files import short_path
from harness.core.model import Finding, Report, Result, Shard, Verdict
from harness.core.text import printable
from harness.execution.job import Job
from harness.execution.link import Link, NoResult
from harness.execution.pool import Pool, Task
from harness.execution.secrets import secrets_in, without_secrets
from harness.runner.attempt import attempt
from harness.runner.building import Builds
from harness.runner.events import Listener
from harness.runner.judge import verdict_of
from harness.runner.options import Options
from harness.runner.plan import Plan
from harness.runner.rerun import Rerun
from harness.runner.results_folder import ResultsFolder
from harness.runner.slurm import Request, on_a_node


class Work(Protocol):
    def __call__(self, link: Link, job: Job) -> Result: ...


@dataclass(eq=False)
class Entry:
    """One line of the report: a case, or one of its repeats."""

    plan: Plan
    name: str
    folder: Path
    result: Result = field(init=False)
    job: Job = field(init=False)  # of its latest attempt
    attempts: tuple[Result, ...] = ()  # those that failed and were retried
    secrets: dict[str, str] = field(default_factory=dict)  # in the case's own `env`
    is_done: bool = False


class Scheduler:
    """Hands builds and attempts to the pool, and collects the results.

    `work` is what a worker does with each job. `task` is the task that a red case's rerun command names.
    """

    def __init__(
        self,
        options: Options,
        folder: ResultsFolder,
        pool: Pool,
        listener: Listener,
        task: str = "regress",
        work: Work = attempt,
    ) -> None:
        self.entries: list[Entry] = []
        self._options = options
        self._schedule = options.schedule
        self._folder = folder
        self._pool = pool
        self._listener = listener
        self._work = work
        self._builds = Builds(pool, listener, folder.started.timestamp())
        self._rerun = Rerun(task, options)
        self._short_path = functools.cache(short_path)
        self._secrets = secrets_in(os.environ)
        self._done = 0
        self._has_failure = False

    def run(self, plans: Sequence[Plan], shard: Shard | None = None) -> Report:
        """Carries out the plans, and returns the report. A case that was never run is in it too."""
        self._add_entries(plans)
        self._folder.clear()  # first, since the last run's logs may have filled the disk
        self._listener.run_started(self._report(shard))
        self._folder.claim(entry.folder for entry in self.entries if not entry.plan.obstacle)
        try:
            self._finish_those_that_cannot_run()
            with self._builds:
                self._build()
                self._run_cases()
            self._record_unstarted()
        finally:
            report = self._report(shard)
            self._listener.run_finished(report)
        return report

    def _report(self, shard: Shard | None) -> Report:
        return self._folder.report((entry.result for entry in self.entries), shard)

    def _add_entries(self, plans: Sequence[Plan]) -> None:
        for turn in range(1, self._schedule.repeat + 1):
            for plan in plans:
                name, slug = plan.name, plan.case.slug
                if self._schedule.repeat > 1:
                    name, slug = f"{name} #{turn}", f"{slug}@{turn}"
                entry = Entry(plan, name, self._folder.path / plan.case.suite.name / slug)
                self._record(entry, self._without_run(entry, _unfinished("the run ended before this case did")))
                self.entries.append(entry)

    def _finish_those_that_cannot_run(self) -> None:
        for entry in self.entries:
            if entry.plan.obstacle:
                self._finish(entry, self._without_run(entry, entry.plan.obstacle))

    def _build(self) -> None:
        wanted = (build for entry in self.entries for build in entry.plan.builds)
        for build, problem in self._builds.make(wanted, self._tick):
            for entry in self.entries:
                if not entry.is_done and any(build.folder == own.folder for own in entry.plan.builds):
                    self._finish(entry, self._without_run(entry, problem))

    def _run_cases(self) -> None:
        # Exclusive cases go last, so that no slot stands idle while one waits for the others.
        waiting = [entry for entry in self.entries if not entry.is_done]
        waiting.sort(key=lambda entry: (entry.plan.case.spec.exclusive, entry.plan.configuration))
        if self._is_failing_fast or self._pool.stop_reason:
            return
        queue = deque(self._task(entry, entry.folder) for entry in waiting)
        for entry, answer in self._pool.run(queue, self._tick):
            result = self._as_result(entry, answer)
            retries = entry.plan.case.spec.retries if self._schedule.retries is None else self._schedule.retries
            if result.verdict is Verdict.FAILED and len(entry.attempts) < retries and not self._pool.stop_reason:
                self._retry(entry, result, queue)
            else:
                self._finish(entry, result)
            if self._is_failing_fast:
                retrying = [task for task in queue if task.key.attempts]
                queue.clear()
                queue += retrying

    @property
    def _is_failing_fast(self) -> bool:
        return self._schedule.fail_fast and self._has_failure

    def _task(self, entry: Entry, folder: Path) -> Task[Entry]:
        job = entry.job = entry.plan.job(folder, self._folder.lost_gpu_file, self._builds.work_folders)
        entry.secrets = secrets_in(job.case.spec.env)
        if self._schedule.slurm is not None:
            started = self._folder.started.timestamp()
            request = Request(entry.plan.case, self._options, folder, self._folder.lost_gpu_file, started)
            return Task(entry, entry.name, functools.partial(on_a_node, request=request))
        return Task(entry, entry.name, functools.partial(self._work, job=job), job.shared_folder)

    def _as_result(self, entry: Entry, answer: Result | NoResult) -> Result:
        if isinstance(answer, NoResult):
            kind = "unfinished" if self._pool.stop_reason else "infrastructure"
            answer = replace(
                self._without_run(entry, Finding(kind, answer.reason, level="error")), folder=entry.job.folder
            )
        if answer.is_unfinished:
            stopped = _unfinished(f"{self._pool.stop_reason} before this case had finished")
            answer = replace(answer, findings=tuple(stopped if f.kind == stopped.kind else f for f in answer.findings))
        return replace(answer, name=entry.name, findings=(*answer.findings, *self._builds.warnings(entry.plan.builds)))

    def _retry(self, entry: Entry, failure: Result, queue: deque[Task[Entry]]) -> None:
        self._record(entry, failure)  # this stands if the retry never ends
        self._listener.case_retried(entry.result)
        entry.attempts += (without_secrets(failure, self._secrets | entry.secrets),)
        folder = entry.folder.with_name(f"{entry.folder.name}~{len(entry.attempts) + 1}")
        self._folder.claim([folder])
        queue.appendleft(self._task(entry, folder))

    def _record_unstarted(self) -> None:
        if reason := self._pool.stop_reason:
            finding = _unfinished(f"{reason} before this case started")
        else:
            finding = Finding("unfinished", "--fail-fast ended the run before this case started", level="skip")
        for entry in self.entries:
            if not entry.is_done and not entry.attempts:
                self._record(entry, self._without_run(entry, finding))

    def _without_run(self, entry: Entry, finding: Finding) -> Result:
        case = entry.plan.case
        return Result(
            case.suite.name, entry.name, case.name, verdict_of([finding]), (finding,), (), entry.plan.platform
        )

    def _finish(self, entry: Entry, result: Result) -> None:
        if entry.attempts and result.verdict is Verdict.PASSED:
            message = f"passed on attempt {len(entry.attempts) + 1}, after: {entry.attempts[0].findings[0].message}"
            flaky = Finding("flaky", message, level="warning")
            result = replace(result, verdict=Verdict.FLAKY, findings=(flaky, *result.findings))
        elif entry.attempts and result.verdict is Verdict.SKIPPED:
            result, entry.attempts = entry.attempts[-1], entry.attempts[:-1]  # a skip does not undo a failure
        self._record(entry, result)
        entry.is_done = True
        self._done += 1
        self._has_failure |= result.verdict.is_red
        self._listener.case_finished(entry.result)

    def _record(self, entry: Entry, result: Result) -> None:
        """Makes the result the entry's current one, with what only the coordinator knows added."""
        case = entry.plan.case
        result = replace(
            result,
            rerun=printable(self._rerun.command_for(case)) if result.verdict.is_red else "",
            earlier_attempts=entry.attempts,
            label=self._options.output.label,
            file="" if self._options.selection.program else self._short_path(case.suite.file),
            line=case.line,
        )
        entry.result = without_secrets(result, self._secrets | entry.secrets)

    def _tick(self, running: list[str]) -> None:
        self._listener.progressed(self._done, len(self.entries), running)


def _unfinished(message: str) -> Finding:
    return Finding("unfinished", message, level="error")
