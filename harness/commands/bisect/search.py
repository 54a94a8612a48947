"""Checks both ends, lets `git bisect` choose the commits, and checks its answer."""

import dataclasses
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from harness.commands.bisect.trials import Tally, Trials, Untestable
from harness.commands.bisect.worktree import Mark, Worktree, commit_named, is_ancestor, own_worktree, top_of_checkout
from harness.core.errors import HarnessError
from harness.core.model import Result
from harness.execution.stop import StopRequest
from harness.runner.options import Options, Output
from harness.suite.locate import locate

# To show that a case is steady, it must be red or green this often. Red runs are few, since each may be a timeout.
_RED_RUNS = 3
_GREEN_RUNS = 8
# For a flaky case:
_RUNS_AT_EACH_END = 24
_LEAST_DIFFERENCE = 1 / 3  # between the ends' rates of failure, if both fail
_RUNS_AT_A_TIME = 4
_MOST_RUNS = 200  # at one commit
_ODDS = 1000  # with which its runs must speak for good or for bad

Say = Callable[[str], None]


class Range(NamedTuple):
    good: str
    bad: str


class Culprit(NamedTuple):
    """The earliest commit at which the case was red."""

    commit: str
    description: str  # with its author and date
    result: Result
    untested: list[str]  # the commits just before it that could not be tested, in words; one of them may be to blame


def bisect(options: Options, revisions: Range, build: str, out: Path | None, say: Say, stop: StopRequest) -> Culprit:
    """Finds the first commit at which the selected case is red. Raises HarnessError, or Interrupted."""
    if len(options.selection.suites) != 1 or len(options.selection.match) != 1:
        raise HarnessError("bisect takes one case; give one --suite and one --match")
    suite = locate(options.selection.suites[0]).resolve()
    checkout = top_of_checkout(suite)
    ends = Range(commit_named(revisions.good, "--good", checkout), commit_named(revisions.bad, "--bad", checkout))
    if ends.good == ends.bad:
        raise HarnessError("--good and --bad are the same commit; name an earlier one as good")
    if is_ancestor(ends.bad, ends.good, checkout):
        raise HarnessError("--bad is older than --good; name a commit from before the case turned red as good")
    with own_worktree(checkout, ends.bad) as worktree:
        selection = dataclasses.replace(options.selection, suites=(str(worktree.folder / suite.relative_to(checkout)),))
        output = Output(out or Path(tempfile.mkdtemp(prefix="gpu-harness-bisect-")))
        trials = Trials(worktree, dataclasses.replace(options, selection=selection, output=output), build, stop)
        return _Search(worktree, trials, ends, say).find()


class _Search:
    def __init__(self, worktree: Worktree, trials: Trials, ends: Range, say: Say) -> None:
        self._worktree = worktree
        self._trials = trials
        self._ends = ends
        self._say = say
        self._tallies: dict[str, Tally] = {}  # all the runs at each commit so far

    def find(self) -> Culprit:
        """It first takes the case to be steady, and starts again with many repeats if that proves wrong."""
        bad, good = self._check_end(self._ends.bad, _RED_RUNS), self._check_end(self._ends.good, _GREEN_RUNS)
        if len(good.red) == good.runs:
            raise HarnessError(f"the case is red at --good too, so name an earlier commit: {good}")
        if bad.red and not bad.is_mixed and not good.red:
            suspects = self._narrow(self._judge_by_one_run)
            if self._is_steady_around(suspects):
                return self._culprit(suspects)

        self._say(f"The case may be flaky, so each end runs {_RUNS_AT_EACH_END} times.")
        judge = self._judge_for_flaky_case()
        suspects = self._narrow(judge)
        if judge(suspects[0]) != "bad" or any(judge(commit) == "bad" for commit in self._last_good(suspects)):
            near = self._worktree.describe(suspects[0])
            raise HarnessError(f"the case is too flaky to bisect: more runs did not confirm {near}")
        return self._culprit(suspects)

    def _check_end(self, commit: str, runs: int) -> Tally:
        """Runs the case at an end until it has had so many runs there."""
        flag = "--bad" if commit == self._ends.bad else "--good"
        try:
            self._run(commit, max(1, runs - self._tallies.get(commit, Tally()).runs))
        except Untestable as why:
            raise HarnessError(f"the case cannot be tried at {flag}: {why}") from why
        self._tell(flag, commit, self._tallies[commit])
        return self._tallies[commit]

    def _narrow(self, judge: Callable[[str], Mark]) -> list[str]:
        """Bisects, and returns the earliest bad commit, followed by the skipped ones that may be to blame instead."""
        marked = {*self._ends}
        commit = self._worktree.start_bisecting(*self._ends)
        while commit not in marked:
            marked.add(commit)
            try:
                mark = judge(commit)
            except Untestable as why:
                mark = "skip"
                self._tell(mark, commit, why)
            commit = self._worktree.mark(commit, mark)
        return self._worktree.suspects()

    def _judge_by_one_run(self, commit: str) -> Mark:
        tally = self._run(commit, 1)
        mark: Mark = "bad" if tally.red else "good"
        self._tell(mark, commit, tally)
        return mark

    def _is_steady_around(self, suspects: list[str]) -> bool:
        """Repeats the runs on which the answer rests."""
        needed = {suspects[0]: _RED_RUNS} | dict.fromkeys(self._last_good(suspects), _GREEN_RUNS)
        for commit, runs in needed.items():
            if (missing := runs - self._tallies[commit].runs) > 0:
                self._run(commit, missing)
                self._tell("again", commit, self._tallies[commit])
        return not any(self._tallies[commit].is_mixed for commit in needed)

    def _last_good(self, suspects: list[str]) -> list[str]:
        """The parents of the suspects at which the case has run, and was taken to be good."""
        parents = {parent for commit in suspects for parent in self._worktree.parents_of(commit)}
        return sorted(parents.intersection(self._tallies).difference(suspects))

    def _judge_for_flaky_case(self) -> Callable[[str], Mark]:
        """Measures how often each end fails. The judge repeats a commit until it is clearly like one of them."""
        bad = self._check_end(self._ends.bad, _RUNS_AT_EACH_END)
        if not bad.red:
            raise HarnessError(f"the case is not red at --bad, where it {bad}")
        good = self._check_end(self._ends.good, _RUNS_AT_EACH_END)
        if good.red and len(bad.red) / bad.runs - len(good.red) / good.runs < _LEAST_DIFFERENCE:
            counts = f"{len(good.red)} of {good.runs} runs at --good, and {len(bad.red)} of {bad.runs} at --bad"
            raise HarnessError(f"the case is flaky at both ends, which cannot be told apart: it was red in {counts}")
        # Each rate is moved a little towards the other, since it was only measured.
        bad_rate, good_rate = len(bad.red) / (bad.runs + 2), (len(good.red) + 0.1) / good.runs
        weight_of_red, weight_of_green = math.log(bad_rate / good_rate), math.log((1 - bad_rate) / (1 - good_rate))

        def judge(commit: str) -> Mark:
            tally = Tally()
            while tally.runs < _MOST_RUNS:
                tally = tally.plus(self._run(commit, _RUNS_AT_A_TIME))
                log_odds = len(tally.red) * weight_of_red + (tally.runs - len(tally.red)) * weight_of_green
                if abs(log_odds) >= math.log(_ODDS):
                    mark: Mark = "bad" if log_odds > 0 else "good"
                    self._tell(mark, commit, tally)
                    return mark
            self._tell("skip", commit, tally)
            return "skip"

        return judge

    def _run(self, commit: str, times: int) -> Tally:
        tally = self._trials.run(commit, times)
        self._tallies[commit] = self._tallies.get(commit, Tally()).plus(tally)
        return tally

    def _tell(self, word: str, commit: str, why: object) -> None:
        self._say(f"{word:6} {self._worktree.describe(commit, '%h %<(40,trunc)%s')}  {why}")

    def _culprit(self, suspects: list[str]) -> Culprit:
        commit, *untested = suspects
        description = self._worktree.describe(commit, "%H%n  %s%n  %an, %as")
        return Culprit(commit, description, self._tallies[commit].red[0], list(map(self._worktree.describe, untested)))
