"""What a case's verdicts tell over time: whether it is flaky, and since when it is red."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harness.core.model import Report, Result
from harness.history.database import Database
from harness.history.stored import CaseKey, Run, StoredResult, tells_of_its_case

RECENT_RUNS = 100  # a flake that is older than these is forgotten
_LEAST_CHANCE = 0.01  # a flaky case whose failures in a row are less likely than this has broken


class Flakiness(NamedTuple):
    flakes: int  # the runs in which it failed, although it passed in that run or at that commit
    runs: int

    @property
    def rate(self) -> float:
        return self.flakes / self.runs


def flakiness_of(results: Sequence[StoredResult]) -> Flakiness:
    """Of a case's recent results. One that broke and was fixed has no flakes, nor has one that an upgrade broke."""
    recent = results[-RECENT_RUNS:]
    passed_at = {(one.run.commit, one.versions) for one in recent if one.has_passed and _is_of_a_commit(one.run)}
    flakes = 0
    for one in recent:
        has_passed_elsewhere = _is_of_a_commit(one.run) and (one.run.commit, one.versions) in passed_at
        if one.has_failed and (one.has_passed or has_passed_elsewhere):
            flakes += 1
    return Flakiness(flakes, len(recent))


def _is_of_a_commit(run: Run) -> bool:
    return bool(run.commit) and not run.dirty


def describe_red(results: Sequence[StoredResult]) -> str:
    """`new`, `red since COMMIT` or `flaky, 4 of 50`, for a case whose last result is red."""
    *earlier, last = results
    red_before = len(list(itertools.takewhile(lambda one: one.is_red and not one.has_passed, reversed(earlier))))
    flakes, runs = flakiness_of(results)
    if last.has_failed and flakes and (last.has_passed or (flakes / runs) ** red_before >= _LEAST_CHANCE):
        return f"flaky, {flakes} of {runs}"

    first_red = len(earlier) - red_before
    text = f"red since {results[first_red].run.name}" if red_before else "new"
    if first_red and (changes := results[first_red - 1].versions.changes_to(results[first_red].versions)):
        text += f", with {' and '.join(changes)}"
    return text


class Past:
    """The runs that came before one run, by which its red results are described."""

    def __init__(self, database: Database, run: Run) -> None:
        self._database = database
        self._run = run
        earlier = list(itertools.takewhile(lambda other: other.id != run.id, database.runs))
        self._runs = {other.id: other for other in _leading_to(run.branch, earlier)}

    @classmethod
    def of_new(cls, database: Database, report: Report) -> "Past":
        """For a run that has not been added."""
        return cls(database, Run(0, report.started, report.commit, report.branch, report.dirty))

    def described(self, result: Result) -> Result:
        """The result, with its `history` filled in if it is red."""
        if not (result.verdict.is_red and tells_of_its_case(result)):
            return result
        earlier = self._database.results_of(CaseKey.of(result), self._runs)
        return replace(result, history=describe_red([*earlier, StoredResult.of([result], self._run)]))


def _leading_to(branch: str, runs: Sequence[Run]) -> list[Run]:
    """The runs of a branch, after those that the main branch had before it began. That is the one with most runs."""
    if not runs or not branch:
        return list(runs)
    ((main, _),) = Counter(run.branch for run in runs).most_common(1)
    before = itertools.takewhile(lambda run: run.branch != branch, runs)
    ids_before = {run.id for run in before if run.branch == main}
    return [run for run in runs if run.branch in (branch, "") or run.id in ids_before]
