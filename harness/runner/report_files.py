"""Keeps junit.xml and results.json up to date while a run goes on, and writes report.html at its end."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.files import write_atomically
from harness.core.model import Report, Result
from harness.report import html, junit, results_json
from harness.runner.events import Listener
from harness.runner.results_folder import ResultsFolder

_SECONDS_BETWEEN_SAVES = 0.8


class ReportFiles(Listener):
    """Rewrites the reports as results come in. If the run is killed, they list its unfinished cases as errors."""

    def __init__(self, folder: ResultsFolder) -> None:
        self._folder = folder
        self._report = folder.report([])
        self._results: dict[str, Result] = {}
        self._has_changed = False
        self._next_save = 0.0

    def run_started(self, report: Report) -> None:
        self._report = report
        self._results = {result.title: result for result in report.results}
        self._save(report)

    def case_retried(self, failure: Result) -> None:
        self.case_finished(failure)  # the failure stands if the retry never ends

    def case_finished(self, result: Result) -> None:
        self._results[result.title] = result
        self._has_changed = True

    def progressed(self, done: int, total: int, running: Sequence[str]) -> None:
        if self._has_changed and time.monotonic() >= self._next_save:
            with contextlib.suppress(HarnessError):  # a full disk may have room again by the end
                self._save(replace(self._report, results=tuple(self._results.values())))

    def run_finished(self, report: Report) -> None:
        self._save(report)
        write_atomically(self._folder.page, html.render(report))  # it costs too much to write it more often

    def _save(self, report: Report) -> None:
        began = time.monotonic()
        contents = dict.fromkeys(self._folder.junit_files, junit.render(report))
        contents[self._folder.results_file] = results_json.render(report)
        try:
            _write_each(contents)
            self._has_changed = False
        finally:
            # Large reports are saved less often, so that saving never takes more than a tenth of the time.
            self._next_save = began + max(_SECONDS_BETWEEN_SAVES, 10 * (time.monotonic() - began))


def _write_each(contents: Mapping[Path, bytes]) -> None:
    """Writes every file that can be written, since they may be on different disks. Then raises the first error."""
    errors = []
    for file, content in contents.items():
        try:
            write_atomically(file, content)
        except HarnessError as error:
            errors.append(error)
    if errors:
        raise errors[0]
