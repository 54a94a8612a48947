"""The lines of a run's report, each with the result that it has so far."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from harness.core.files import short_path
from harness.core.model import Case, Finding, Result, Shard, Verdict
from harness.core.text import printable
from harness.execution.job import Job
from harness.execution.secrets import secrets_in, without_secrets
from harness.runner.events import Listener
from harness.runner.judge import verdict_of
from harness.runner.options import Options
from harness.runner.plan import Plan
from harness.runner.rerun import Rerun
from harness.runner.sources import with_sources
from harness.runner.with_history import History
from harness.suite.relations import supporting_titles


@dataclass(eq=False)
class Entry:
    """One line of the report: a case, or one of its repeats."""

    plan: Plan
    name: str
    folder: Path
    turn: int  # which repeat it is, from 1
    result: Result = field(init=False)
    job: Job = field(init=False)  # of its latest attempt
    attempts: tuple[Result, ...] = ()  # those that failed and were retried
    secrets: dict[str, str] = field(default_factory=dict)  # in the case's own `env`
    has_run: bool = False
    is_done: bool = False

    @property
    def case(self) -> Case:
        return self.plan.case

    def result_without_run(self, finding: Finding) -> Result:
        verdict = verdict_of([finding])
        return Result(self.case.suite.name, self.name, self.case.name, verdict, (finding,), (), self.plan.platform)


class Entries:
    """Keeps the results, and tells the listener of each. `task` is the task that a red case's rerun command names."""

    def __init__(self, options: Options, listener: Listener, task: str, history: History) -> None:
        self.done = 0
        self.has_failure = False
        self._entries: list[Entry] = []
        self._options = options
        self._listener = listener
        self._history = history
        self._rerun = Rerun(task, options)
        self._bless = Rerun("bless", options)
        self._short_path = functools.cache(short_path)
        self._secrets = secrets_in(os.environ)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, plans: Sequence[Plan], folder: Path, shard: Shard | None) -> None:
        """Adds an unfinished entry for each repeat of each plan. `folder` is that of the whole run."""
        # Each shard runs the set-up that it needs, and a merged report must be able to tell them apart.
        in_many_shards = supporting_titles(plan.case for plan in plans) if shard else set()
        repeat = self._options.schedule.repeat
        for turn in range(1, repeat + 1):
            for plan in plans:
                name, slug = plan.name, plan.case.slug
                if plan.case.title in in_many_shards:
                    name = f"{name} (shard {shard})"
                if repeat > 1:
                    name, slug = f"{name} #{turn}", f"{slug}@{turn}"
                entry = Entry(plan, name, folder / plan.case.suite.name / slug, turn)
                self._record(entry, entry.result_without_run(unfinished("the run ended before this case did")))
                self._entries.append(entry)

    def note_retry(self, entry: Entry, failure: Result) -> None:
        self._record(entry, failure)  # this stands if the retry never ends
        self._listener.case_retried(entry.result)
        entry.attempts += (without_secrets(failure, self._secrets | entry.secrets),)

    def finish(self, entry: Entry, result: Result) -> None:
        if entry.attempts and result.verdict is Verdict.PASSED:
            message = f"passed on attempt {len(entry.attempts) + 1}, after: {entry.attempts[0].findings[0].message}"
            flaky = Finding("flaky", message, level="warning")
            result = replace(result, verdict=Verdict.FLAKY, findings=(flaky, *result.findings))
        elif entry.attempts and result.verdict is Verdict.SKIPPED:
            result, entry.attempts = entry.attempts[-1], entry.attempts[:-1]  # a skip does not undo a failure
        self._record(entry, result)
        entry.is_done = True
        self.done += 1
        self.has_failure |= result.verdict.is_red
        self._listener.case_finished(entry.result)

    def note_unstarted(self, stop_reason: str) -> None:
        """Says why the entries that have no result never started. With no `stop_reason`, it was --fail-fast."""
        if stop_reason:
            finding = unfinished(f"{stop_reason} before this case started")
        else:
            finding = Finding("unfinished", "--fail-fast ended the run before this case started", level="skip")
        for entry in self._entries:
            if not entry.is_done and not entry.attempts:
                self._record(entry, entry.result_without_run(finding))

    def _record(self, entry: Entry, result: Result) -> None:
        """Makes the result the entry's current one, with what only the coordinator knows added."""
        case = entry.plan.case
        can_bless = any(finding.can_bless for finding in result.findings) and not case.spec.is_meant_to_fail
        result = replace(
            result,
            findings=with_sources(result.findings, Path(case.suite.folder)),
            rerun=printable(self._rerun.command_for(case)) if result.verdict.is_red else "",
            bless=printable(self._bless.command_for(case)) if can_bless else "",
            earlier_attempts=entry.attempts,
            label=self._options.output.label,
            file=self._short_path(case.file),
            line=case.line,
        )
        entry.result = self._history.described(without_secrets(result, self._secrets | entry.secrets))


def unfinished(message: str) -> Finding:
    return Finding("unfinished", message, level="error")
