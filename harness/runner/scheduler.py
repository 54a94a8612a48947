"""Carries out plans: first the builds, then the cases with their retries."""

import bisect
import functools
import itertools
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from harness.core.model import Finding, Report, Result, Shard, SlotUse, Verdict
from harness.execution.job import Job
from harness.execution.link import Link, NoResult
from harness.execution.pool import Pool, Task
from harness.execution.secrets import secrets_in
from harness.runner.attempt import attempt
from harness.runner.batches import attempt_batch, cases_by_test, in_batches, plan_of_batch
from harness.runner.building import Builds
from harness.runner.entries import Entries, Entry, unfinished
from harness.runner.events import Listener
from harness.runner.judge import not_skipped
from harness.runner.options import Options
from harness.runner.order import Order
from harness.runner.plan import Plan
from harness.runner.results_folder import ResultsFolder, files_of_case
from harness.runner.slurm import Request, on_a_node
from harness.runner.with_history import NO_HISTORY, History
from harness.suite.split_by_time import with_guesses

_Queue = deque[Task[list[Entry]]]  # a task has one entry, or those of a batch


class Work(Protocol):
    def __call__(self, link: Link, job: Job) -> Result: ...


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
        history: History = NO_HISTORY,
    ) -> None:
        self.entries = Entries(options, listener, task, history)
        self._options = options
        self._schedule = options.schedule
        self._folder = folder
        self._pool = pool
        self._listener = listener
        self._work = work
        self._history = history
        self._builds = Builds(pool, listener, folder.started.timestamp())
        self._batch_numbers = itertools.count(1)

    def run(self, plans: Sequence[Plan], shard: Shard | None = None) -> Report:
        """Carries out the plans, and returns the report. A case that was never run is in it too."""
        self.entries.add(plans, self._folder.path, shard)
        self._folder.clear()  # first, since the last run's logs may have filled the disk
        self._listener.run_started(self._report(shard))
        self._folder.claim(entry.folder for entry in self.entries if not entry.plan.obstacle)
        try:
            self._finish_those_that_cannot_run()
            with self._builds:
                self._build()
                self._run_turns()
            self.entries.note_unstarted(self._pool.stop_reason)
        finally:
            report = self._report(shard)
            self._listener.run_finished(report)
        return report

    def _report(self, shard: Shard | None) -> Report:
        report = self._folder.report((entry.result for entry in self.entries), shard)
        return replace(report, builds=tuple(self._builds.times))

    def _finish_those_that_cannot_run(self) -> None:
        for entry in self.entries:
            if entry.plan.obstacle:
                self.entries.finish(entry, entry.result_without_run(entry.plan.obstacle))

    def _build(self) -> None:
        wanted = (build for entry in self.entries for build in entry.plan.builds)
        for build, problem in self._builds.make(wanted, self._tick):
            for entry in self.entries:
                if not entry.is_done and any(build.folder == own.folder for own in entry.plan.builds):
                    self.entries.finish(entry, entry.result_without_run(problem))

    def _run_turns(self) -> None:
        """Runs the repeats side by side, unless cases wait for each other. Then each turn has its own set-up."""
        if not any(entry.case.relations.after for entry in self.entries):
            self._run_cases(list(self.entries))
            return
        for _, turn in itertools.groupby(self.entries, key=lambda entry: entry.turn):
            self._run_cases(list(turn))

    def _run_cases(self, entries: Sequence[Entry]) -> None:
        if self._is_failing_fast or self._pool.stop_reason:
            return
        order = Order(entries, with_guesses(self._history.seconds, [entry.case for entry in entries]))
        queue: _Queue = deque()
        self._queue_those_ready(order, queue)
        for batch, answer, slot in self._pool.run(queue, self._tick):
            self._take_answer(batch, answer, slot, order, queue)
            if self._is_failing_fast:
                self._drop_unwanted(order, queue)
            self._queue_those_ready(order, queue)

    def _queue_those_ready(self, order: Order, queue: _Queue) -> None:
        """Queues the entries that have nothing more to wait for, and finishes those of them that must not run."""
        waiting = []
        while not self._pool.stop_reason and (ready := order.take_ready()):
            for entry in ready:
                if entry.is_done or not self._is_still_wanted(entry, order):
                    order.mark_ended(entry)
                elif problem := order.unmet_need(entry):
                    is_error = problem.level == "skip" and self._options.target.live
                    self.entries.finish(entry, entry.result_without_run(not_skipped(problem) if is_error else problem))
                    order.mark_ended(entry)
                else:
                    waiting.append(entry)
        waiting.sort(key=order.rank)
        # A Slurm job is one case, and `bless` and `audit` need a folder for each.
        if self._schedule.slurm is None and self._work is attempt:
            tasks = [self._task_for_batch(batch) for batch in in_batches(waiting, self._schedule.jobs)]
        else:
            tasks = [self._task(entry, entry.folder) for entry in waiting]
        if self._history.seconds:  # a long case that had to wait goes before the short ones that did not
            for task in tasks:
                bisect.insort(queue, task, key=lambda queued: order.rank(queued.key[0]))
        else:
            queue.extend(tasks)

    def _take_answer(
        self, batch: list[Entry], answer: Result | list[Result] | NoResult, slot: SlotUse, order: Order, queue: _Queue
    ) -> None:
        """Finishes or retries each entry that the worker has judged, and queues the rest of a batch again."""
        if isinstance(answer, list):
            answers: dict[str, Result | NoResult] = {result.case: result for result in answer}
        else:
            answers = {entry.case.name: answer for entry in batch}
        for entry in batch:
            if entry.case.name in answers:
                entry.has_run = True
                result = self._as_result(entry, answers[entry.case.name], slot)
                if self._is_retried(entry, result):
                    self._retry(entry, result, queue)
                else:
                    self.entries.finish(entry, result)
                    order.mark_ended(entry)
        if rest := [entry for entry in batch if entry.case.name not in answers]:
            # If not even one has a verdict, the batch is halved, so that this comes to an end.
            queue.extendleft(map(self._task_for_batch, in_batches(rest, jobs=1 if answers else 2)))

    def _is_retried(self, entry: Entry, result: Result) -> bool:
        retries = entry.case.spec.retries if self._schedule.retries is None else self._schedule.retries
        return result.verdict is Verdict.FAILED and len(entry.attempts) < retries and not self._pool.stop_reason

    @property
    def _is_failing_fast(self) -> bool:
        return self._schedule.fail_fast and self.entries.has_failure

    def _is_still_wanted(self, entry: Entry, order: Order) -> bool:
        """After a failure under --fail-fast, only retries and the clean-up of what has run still start."""
        return not self._is_failing_fast or bool(entry.attempts) or order.is_due_as_cleanup(entry)

    def _drop_unwanted(self, order: Order, queue: _Queue) -> None:
        """Removes from the queue the tasks that --fail-fast no longer lets start."""
        for task in [queue.popleft() for _ in range(len(queue))]:
            if any(self._is_still_wanted(entry, order) for entry in task.key):
                queue.append(task)
            else:
                for entry in task.key:
                    order.mark_ended(entry)

    def _task(self, entry: Entry, folder: Path) -> Task[list[Entry]]:
        job = self._job([entry], entry.plan, folder)
        if self._schedule.slurm is not None:
            started = self._folder.started.timestamp()
            request = Request(entry.case, self._options, folder, self._folder.lost_gpu_file, started)
            locks = frozenset(job.case.spec.locks)
            return Task([entry], entry.name, functools.partial(on_a_node, request=request), locks)
        return Task([entry], entry.name, functools.partial(self._work, job=job), job.locks, job.case.spec.slots)

    def _task_for_batch(self, batch: list[Entry]) -> Task[list[Entry]]:
        first = batch[0]
        if len(batch) == 1:
            return self._task(first, first.folder)
        folder = first.folder.with_name(f"batch~~{next(self._batch_numbers)}")  # no case's folder has such a name
        self._folder.claim([folder])
        job = self._job(batch, plan_of_batch(batch), folder)
        work = functools.partial(attempt_batch, job=job, cases=cases_by_test(batch))
        return Task(batch, f"{first.name} and {len(batch) - 1} more", work, job.locks, job.case.spec.slots)

    def _job(self, entries: Sequence[Entry], plan: Plan, folder: Path) -> Job:
        job = plan.job(folder, self._folder.lost_gpu_file, self._builds.work_folders)
        secrets = secrets_in(job.case.spec.env)
        for entry in entries:
            entry.job, entry.secrets = job, secrets
        return job

    def _as_result(self, entry: Entry, answer: Result | NoResult, slot: SlotUse) -> Result:
        if isinstance(answer, NoResult):
            kind = "unfinished" if self._pool.stop_reason else "infrastructure"
            answer = replace(
                entry.result_without_run(Finding(kind, answer.reason, level="error")), folder=entry.job.folder
            )
        if answer.is_unfinished:
            stopped = unfinished(f"{self._pool.stop_reason} before this case had finished")
            answer = replace(answer, findings=tuple(stopped if f.kind == stopped.kind else f for f in answer.findings))
        findings = (*answer.findings, *self._builds.warnings(entry.plan.builds))
        return replace(answer, name=entry.name, findings=findings, files=files_of_case(answer), slot=slot)

    def _retry(self, entry: Entry, failure: Result, queue: _Queue) -> None:
        self.entries.note_retry(entry, failure)
        folder = entry.folder.with_name(f"{entry.folder.name}~{len(entry.attempts) + 1}")
        self._folder.claim([folder])
        queue.appendleft(self._task(entry, folder))

    def _tick(self, running: list[str]) -> None:
        self._listener.progressed(self.entries.done, len(self.entries), running)
