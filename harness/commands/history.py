"""The task `history`: adds runs to a history, and says what it tells."""

from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import require_other_file, short_path, write_atomically
from harness.core.text import matches, suggest
from harness.history.database import Database, open_database
from harness.history.series import series_of
from harness.history.stored import CaseKey, Run
from harness.history.summary import Change, Summary
from harness.report import results_json
from harness.report.html.history_page import HistoryPage


def add_runs(file: Path, folders: Sequence[Path], page_file: Path | None = None) -> None:
    """Adds the results in these folders. If one cannot be read, or would be replaced by the page, none is added."""
    results_files = [results_json.file_in(folder) for folder in folders]
    if page_file:
        require_other_file(page_file, results_files)
    with open_database(file) as database:
        database.add(map(results_json.load, results_files))


def summarise(file: Path, globs: Sequence[str] = (), branch: str = "", page_file: Path | None = None) -> Summary:
    """What the runs of a branch, or all runs, tell of the cases that match. It writes the page if that has a file."""
    if not file.exists():
        raise HarnessError(f"{short_path(file)} does not exist; name the results folders that it should begin with")
    page = HistoryPage()
    with open_database(file) as database:
        runs = {run.id: run for run in _runs_of(branch, database)}
        summary = Summary(list(runs.values()))
        for key in _cases_matching(globs, database):
            if not (results := database.results_of(key, runs)):
                continue
            summary.add_verdicts(key, results)
            for series in series_of(key, results):
                changes = [Change.at(shift, series, key) for shift in series.shifts]
                summary.changes += changes
                if page_file:
                    page.add_plot(key, series, changes)
    summary.sort()
    if page_file:
        require_other_file(page_file, [file])
        write_atomically(page_file, page.render(summary))
    return summary


def _runs_of(branch: str, database: Database) -> list[Run]:
    if not branch:
        return database.runs
    if runs := [run for run in database.runs if run.branch == branch]:
        return runs
    branches = {run.branch for run in database.runs if run.branch}
    raise HarnessError(f"no run is of the branch '{branch}'; {suggest(branch, branches)}")


def _cases_matching(globs: Sequence[str], database: Database) -> list[CaseKey]:
    if not globs:
        return sorted(database.cases)
    if keys := [key for key in sorted(database.cases) if any(matches(name, globs) for name in key.names)]:
        return keys
    raise HarnessError(f"--match '{globs[0]}' matches no case in the history; correct it or leave it out")
