"""The task `bless`: records goldens from the cases that ran cleanly."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.checks import checks_of, own_checks_of
from harness.checks.check import Refused
from harness.checks.finished_case import FinishedCase
from harness.checks.stored import holds, substance
from harness.core.errors import HarnessError
from harness.core.files import short_path, write_atomically
from harness.core.model import WORK_FOLDER, Case, Platform, Report, Result, Verdict
from harness.core.text import matches
from harness.core.trees import walk
from harness.execution.pool import Pool
from harness.execution.saved_attempt import load_attempt
from harness.execution.stop import StopRequest
from harness.report.words import cause
from harness.runner.attempt import attempt
from harness.runner.entries import Entry
from harness.runner.events import Listener, Listeners
from harness.runner.listing import Lister
from harness.runner.options import Options
from harness.runner.plan import Plan, make_plans
from harness.runner.report_files import ReportFiles
from harness.runner.results_folder import ResultsFolder
from harness.runner.scheduler import Scheduler
from harness.runner.selection import load_cases, selected_cases, without_those_meant_to_fail
from harness.suite.locate import INSTALLED
from harness.suite.placeholders import filled_spec
from harness.suite.relations import with_support
from harness.traces.record import BadTrace

_SUFFIXES = (".golden", ".baseline", ".output")


class Change(NamedTuple):
    """A golden that is new or has changed, with its text before and after."""

    path: Path
    old: str | None  # None if the golden is new
    new: str


class Refusal(NamedTuple):
    """A case whose goldens were not recorded."""

    case: str
    reason: str
    failure: Result | None = None  # if the reason is that the case is red


@dataclass
class Blessing:
    """What `bless` did. If the run was stopped, or no case has a golden, there is only the report."""

    report: Report
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    loosened: list[tuple[Path, str]] = field(default_factory=list)  # a golden, and what it allows since runs differed
    refusals: list[Refusal] = field(default_factory=list)


def bless(options: Options, listener: Listener, stop: StopRequest, dry_run: bool = False) -> Blessing:
    """Runs the selected cases that have goldens, and writes each golden that is new or has changed.

    With `dry_run`, it returns the same changes and writes no golden.
    """
    selection = options.selection
    with ResultsFolder(options.output) as folder, Pool(options.schedule.jobs, stop) as pool:
        all_cases = load_cases(selection, Lister(options.target, pool, listener))
        for path in _unused_goldens(all_cases):
            listener.noted(f"unused: no case has the golden {short_path(path)}")
        cases, _ = selected_cases(all_cases, selection, listener)
        cases = with_support((case for case in cases if case.spec.check), cases)
        # The golden of a case that is meant to fail describes the correct behaviour, which the case does not have.
        cases = without_those_meant_to_fail(cases, listener)
        if not cases:
            return Blessing(folder.report([]))
        plans = _with_goldens(make_plans(cases, options.target))
        if not plans:
            return Blessing(folder.report([]))
        if not dry_run:
            _require_checkout(cases)

        work = functools.partial(attempt, with_goldens=False)
        scheduler = Scheduler(options, folder, pool, Listeners(ReportFiles(folder), listener), "bless", work)
        blessing = Blessing(scheduler.run(plans))
        if not stop.reason:
            _find_changes(_learn_all(scheduler.entries, blessing), blessing)
        if not dry_run:
            for change in blessing.changes:
                write_atomically(change.path, change.new.encode())
        return blessing


def _with_goldens(plans: Sequence[Plan]) -> list[Plan]:
    """The plans that have goldens or cannot run, and those of their set-up and clean-up."""
    wanted = [plan.case for plan in plans if plan.obstacle or (plan.goldens and not plan.case.spec.is_meant_to_fail)]
    titles = {case.title for case in with_support(wanted, [plan.case for plan in plans])}
    return [plan for plan in plans if plan.case.title in titles]


def _require_checkout(cases: Sequence[Case]) -> None:
    """Raises HarnessError if a golden would be written into the installed package."""
    for case in cases:
        if Path(case.suite.golden_dir).is_relative_to(INSTALLED):
            raise HarnessError(f"{case.suite.golden_dir} is part of the installed package; bless in a checkout")


def _learn_all(entries: Iterable[Entry], blessing: Blessing) -> dict[Path, str]:
    """Returns the text of each golden that may be recorded, and notes the refusals in the blessing."""
    repeats_by_case: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        repeats_by_case[f"{entry.result.suite}/{entry.plan.name}"].append(entry)

    texts: dict[Path, str] = {}
    for case, repeats in repeats_by_case.items():
        failures = [entry.result for entry in repeats if entry.result.verdict.is_red]
        ran = [entry for entry in repeats if entry.result.verdict is not Verdict.SKIPPED]
        if failures:
            blessing.refusals.append(Refusal(case, cause(failures[0]), failures[0]))
        elif ran:
            try:
                texts |= _learn(ran, texts, blessing)
            except (Refused, BadTrace) as reason:
                blessing.refusals.append(Refusal(case, str(reason)))
    return texts


def _learn(entries: Sequence[Entry], of_other_cases: dict[Path, str], blessing: Blessing) -> dict[Path, str]:
    """Returns the text of each golden of one case, learnt from all its repeats. Raises Refused or BadTrace."""
    jobs = [entry.job for entry in entries]
    repeats = [FinishedCase(job.case, Path(job.folder), load_attempt(Path(job.folder))) for job in jobs]
    texts: dict[Path, str] = {}
    for check in checks_of(repeats[0].case, repeats[0].saved.platform):
        path = check.golden
        if not path:
            continue
        if path.exists() and path.suffix not in _SUFFIXES and not holds(path):
            raise Refused(f"{short_path(path)} is not a golden file, and would be lost; name another in `golden`")
        text, reasons = check.learn(repeats)
        already_learnt = of_other_cases | texts
        if path in already_learnt and not _mean_the_same(already_learnt[path], text):
            raise Refused(f"it shares {short_path(path)} with a case or check that behaves differently")
        blessing.loosened += [(path, reason) for reason in reasons]
        texts[path] = text
    return texts


def _find_changes(texts: dict[Path, str], blessing: Blessing) -> None:
    for path, text in texts.items():
        old = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else None
        if old is not None and _mean_the_same(old, text):
            blessing.unchanged += 1
        else:
            blessing.changes.append(Change(path, old, text))


def _mean_the_same(golden: str, other: str) -> bool:
    """Whether two goldens differ in no more than comments and blank lines."""
    return [line for _, line in substance(golden)] == [line for _, line in substance(other)]


def _unused_goldens(cases: Sequence[Case]) -> list[Path]:
    """The files in the cases' golden folders that none of the cases would use on any platform."""
    any_platform = Platform(tool_version="*", rocm="*", arch="*")
    globs = []
    for case in cases:
        spec = filled_spec(case.spec, case.variables, case.dummy_builds, work=WORK_FOLDER)
        checks = own_checks_of(replace(case, spec=spec), any_platform)
        globs += [str(check.golden) for check in checks if check.golden]
    files: set[Path] = set()
    for folder in {case.suite.golden_dir for case in cases if case.suite.golden_dir}:
        files.update(walk(Path(folder)))
    return sorted(file for file in files if file.suffix in _SUFFIXES and not matches(str(file), globs))
