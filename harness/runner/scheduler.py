"""Carries out plans: builds, then cases with their retries, with the reports kept true all the while."""

import functools
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from harness.cli.console import Console
from harness.core.files import short_path
from harness.core.model import Finding, Result, Verdict
from harness.core.text import printable
from harness.execution.builds import Built, make
from harness.execution.job import Job
from harness.execution.link import Link, Lost
from harness.execution.pool import Pool, Task
from harness.runner.attempt import attempt
from harness.runner.judge import verdict_of
from harness.runner.options import Options
from harness.runner.plan import Plan
from harness.runner.results_folder import OutFolder
from harness.runner.slurm import on_a_node

_short_path = functools.cache(short_path)

Work = Callable[[Link, Job, bool], Result]


@dataclass(eq=False)
class Entry:
    """One line of the report."""

    plan: Plan
    name: str
    folder: Path
    result: Result = field(init=False)
    job: Job = field(init=False)  # of its latest attempt
    attempts: tuple[Result, ...] = ()  # those that failed and were retried
    is_done: bool = False


class Session:
    def __init__(
        self,
        options: Options,
        out: OutFolder,
        pool: Pool,
        console: Console,
        task: str = "regress",
        work: Work = attempt,
    ) -> None:
        self.options, self.out, self.pool, self.console = options, out, pool, console
        self.task, self._work = task, work
        self.entries: list[Entry] = []
        self._done = 0
        self._is_saved = True
        self._has_failure = False

    @property
    def results(self) -> list[Result]:
        return [entry.result for entry in self.entries]

    def run(self, plans: Sequence[Plan]) -> None:
        self._enter(plans)
        try:
            self._build()
            self._run_cases()
            self._close_unstarted()
        finally:
            self.out.finish(self.results)

    def _enter(self, plans: Sequence[Plan]) -> None:
        repeat = self.options.repeat
        for turn in range(1, repeat + 1):
            for plan in plans:
                name, slug = plan.name + f" #{turn}" * (repeat > 1), plan.case.slug + f"@{turn}" * (repeat > 1)
                entry = Entry(plan, name, self.out.path / plan.case.suite.name / slug)
                self._record(entry, self._without_run(entry, _unfinished("the run ended before this case did")))
                self.entries.append(entry)
        self.out.save(self.results)
        self.out.clear()
        self.out.claim(entry.folder for entry in self.entries if not entry.plan.obstacle)
        for entry in self.entries:
            if entry.plan.obstacle:
                self._finish(entry, self._without_run(entry, entry.plan.obstacle))

    def _build(self) -> None:
        builds = {build.folder: build for entry in self.entries for build in entry.plan.builds}
        queue = deque(Task(build, f"building {build.name}", make, (build,)) for build in builds.values())
        for build, built in self.pool.run(queue, self._tick):
            if isinstance(built, Lost):
                built = Built(problem=Finding("build", f"build '{build.name}' failed: {built.reason}", level="error"))
            if built.problem and not self.pool.stop_reason:
                for entry in self.entries:
                    if build in entry.plan.builds and not entry.is_done:
                        self._finish(entry, self._without_run(entry, built.problem))
            elif not built.problem and not built.was_cached:
                self.console.say(f" {build.name}", "BUILT", "dim")

    def _run_cases(self) -> None:
        # Exclusive cases go last, so that no slot stands idle while one waits for the others.
        waiting = [entry for entry in self.entries if not entry.is_done]
        waiting.sort(key=lambda entry: (entry.plan.case.spec.exclusive, entry.plan.configuration))
        queue = deque([] if self._is_failing_fast else (self._task(entry, entry.folder) for entry in waiting))
        for entry, answer in self.pool.run(queue, self._tick):
            result = self._as_result(entry, answer)
            retries = entry.plan.case.spec.retries if self.options.retries is None else self.options.retries
            if result.verdict is Verdict.FAILED and len(entry.attempts) < retries and not self.pool.stop_reason:
                self._retry(entry, result, queue)
            else:
                self._finish(entry, result)
            if self._is_failing_fast:
                retrying = [task for task in queue if task.key.attempts]
                queue.clear()
                queue += retrying

    @property
    def _is_failing_fast(self) -> bool:
        return self.options.fail_fast and self._has_failure

    def _task(self, entry: Entry, folder: Path) -> Task[Entry]:
        entry.job = entry.plan.job(folder, self.out.obituary)
        if self.options.slurm is not None:
            return Task(entry, entry.name, on_a_node, (entry.plan.case, self.options, folder, self.out.obituary))
        return Task(entry, entry.name, self._work, (entry.job, self.options.live), entry.job.shared_folder)

    def _as_result(self, entry: Entry, answer: Result | Lost) -> Result:
        if isinstance(answer, Lost):
            kind = "unfinished" if self.pool.stop_reason else "infrastructure"
            answer = replace(
                self._without_run(entry, Finding(kind, answer.reason, level="error")), folder=entry.job.folder
            )
        if answer.is_unfinished:
            stopped = _unfinished(f"{self.pool.stop_reason} before this case had finished")
            answer = replace(answer, findings=tuple(stopped if f.kind == stopped.kind else f for f in answer.findings))
        return replace(answer, name=entry.name)

    def _retry(self, entry: Entry, failure: Result, queue: deque[Task[Entry]]) -> None:
        self.console.result(failure, label="RETRY")
        self._record(entry, failure)  # this stands if the retry never ends
        entry.attempts += (failure,)
        folder = entry.folder.with_name(f"{entry.folder.name}~{len(entry.attempts) + 1}")
        self.out.claim([folder])
        queue.appendleft(self._task(entry, folder))

    def _close_unstarted(self) -> None:
        reason = self.pool.stop_reason
        finding = _unfinished(f"{reason} before this case started")
        if not reason:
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
        self.console.result(entry.result)

    def _record(self, entry: Entry, result: Result) -> None:
        rerun = printable(self.options.command_for(self.task, entry.plan.case)) if result.verdict.is_red else ""
        case, label = entry.plan.case, self.options.label
        file = _short_path(case.suite.file)
        entry.result = replace(
            result, rerun=rerun, earlier_attempts=entry.attempts, label=label, file=file, line=case.line
        )
        self._is_saved = False

    def _tick(self, running: list[str]) -> None:
        self.console.progress(self._done, len(self.entries), running)
        if not self._is_saved and self.out.is_save_due:
            self.out.save(self.results)
            self._is_saved = True


def _unfinished(message: str) -> Finding:
    return Finding("unfinished", message, level="error")
