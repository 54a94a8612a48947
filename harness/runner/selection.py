"""Loads the suites, and picks the cases that the caller asked for."""

from collections.abc import Mapping, Sequence

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Case, Result, Shard
from harness.runner.changes import touched_since
from harness.runner.events import Listener
from harness.runner.listing import Lister
from harness.runner.options import Selection
from harness.suite.load import case_files_suite, load_case_files, load_ctest, load_suites
from harness.suite.locate import SUITE_FILE, locate
from harness.suite.program_case import program_case
from harness.suite.relations import with_support
from harness.suite.select import select, take_shard, with_shared_names_marked


def load_cases(selection: Selection, lister: Lister) -> list[Case]:
    """All the cases of the suites, of the CMake build or of the one program that the selection names."""
    if program := selection.program:
        return [program_case(program.command, program.tool, program.timeout)]
    cases = load_suites(selection.suites, selection.variables, lister.run)
    if selection.ctest:
        if any(case.suite.name == "ctest" for case in cases):
            raise HarnessError("--ctest makes a suite named 'ctest', and there is one already; run them apart")
        cases += load_ctest(selection.ctest, selection.ctest_args, bool(lister.target.device), lister.run)
    for framework, folder in selection.case_files.items():
        name = case_files_suite(framework)
        if any(case.suite.name == name for case in cases):
            raise HarnessError(f"--{name} makes a suite named '{name}', and there is one already; run them apart")
        cases += load_case_files(framework, folder)
    for warning in dict.fromkeys(warning for case in cases if case.test for warning in case.test.warnings):
        lister.listener.noted(f"warning: {warning}")
    return with_shared_names_marked(cases)


def selected_cases(
    all_cases: Sequence[Case], selection: Selection, listener: Listener, seconds: Mapping[str, float] | None = None
) -> tuple[list[Case], Shard | None]:
    """Returns the selected cases with their set-up and clean-up, and their shard if one was asked for.

    If `seconds` has the times of some cases, the shards are of equal time.
    """
    cases = select(all_cases, selection.match, selection.tags, selection.exclude_tags)
    if cases:
        _require_each_selects(selection, all_cases)
    if selection.changed_since:
        cases = touched_since(selection.changed_since, cases, listener)
    shard = None
    if selection.shard:
        cases, shard = take_shard(cases, selection.shard, with_support(cases, all_cases), seconds or {})
    return with_support(cases, all_cases), shard


def failed_before(cases: Sequence[Case], results: Sequence[Result]) -> list[Case]:
    """Those of the cases that failed or did not finish in the run that gave these results."""
    failed = {(result.suite, result.case) for result in results if result.verdict.is_red or result.is_unfinished}
    return with_support((case for case in cases if (case.suite.name, case.name) in failed), cases)


def without_those_meant_to_fail(cases: Sequence[Case], listener: Listener) -> list[Case]:
    """Leaves out the cases that have `xfail` or `expect_failure`, and tells the listener of each."""
    for case in cases:
        if case.spec.is_meant_to_fail:
            listener.noted(f"left alone: {case.suite.name}/{case.name} is meant to fail")
    return with_support((case for case in cases if not case.spec.is_meant_to_fail), cases)


def _require_each_selects(selection: Selection, all_cases: Sequence[Case]) -> None:
    """Raises HarnessError for a glob or a suite that selects nothing, which the others would hide."""
    for glob in selection.match:
        if not select(all_cases, [glob], (), ()):
            raise HarnessError(f"--match '{glob}' matches no case; correct it or leave it out")
    folders_with_cases = {case.suite.folder for case in all_cases}
    for name in selection.suites:
        if (folder := str(locate(name))) not in folders_with_cases:
            raise HarnessError(f"{short_path(folder)}/{SUITE_FILE} has no case; add one, or leave the suite out")
