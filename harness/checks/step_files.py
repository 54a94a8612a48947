"""The files that one step of a finished case has left, and the traces among them."""

import os
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from harness.core.files import cache_dir, short_path
from harness.core.keys import Globs, as_words
from harness.core.model import Case, Outcome, Step
from harness.core.trees import distinct, find, find_files
from harness.traces import TRACE_FOLDER, trace_files
from harness.traces.record import DESCRIPTIONS, BadTrace, Group, Wanted, for_totals
from harness.traces.trace import Edit, Placed, Trace, with_depths

CONSOLES = ("stdout", "stderr")

Value = TypeVar("Value")


class StepFiles:
    """Finds and reads a step's files. `file` is a check's key, and empty means the tool's trace. Raises BadTrace."""

    def __init__(self, case: Case, folder: Path, step: Step, outcome: Outcome, edit: Edit | None) -> None:
        self.step = step
        self.outcome = outcome
        self.folder = folder / step.name
        self._case = case
        self._case_folder = folder
        self._edit = edit
        self._cache: dict[Hashable, Any] = {}

    def cached(self, key: Hashable, read: Callable[[], Value]) -> Value:
        """Calls `read` only the first time that the key is asked for, so that checks share what they have read."""
        if key not in self._cache:
            self._cache[key] = read()
        return self._cache[key]  # type: ignore[no-any-return]

    def clear_cache(self) -> None:
        self._cache.clear()

    def records(self, file: Globs = "") -> list[Placed]:
        """All the records, with their depths. There is at least one."""
        return self.cached(("records", file), lambda: self._read_records(file, with_depths))

    def counted_records(self, file: Globs = "") -> list[Placed]:
        """The same for a check that only counts. They have no depths, and many may come as groups with no rows."""
        return self.cached(("counted records", file), lambda: self._read_records(file, _counted))

    def grouped_records(self, file: Globs, wanted: Wanted) -> list[Placed]:
        """All the records, but the wanted ones of a large file may come as groups. Then no record has its depth."""
        if ("records", file) in self._cache:
            return self.records(file)
        records = self._read_records(file, lambda trace: list(trace.grouped(wanted)))
        if any(isinstance(record, Group) for _, record in records):
            return records
        return self.cached(("records", file), lambda: with_depths(records))

    def _read_records(self, file: Globs, read: Callable[[Trace], list[Placed]]) -> list[Placed]:
        trace = self.trace(file)
        records = read(trace)
        if not records or (not file and all(record.kind in DESCRIPTIONS for _, record in records)):
            raise BadTrace(f"{trace.source} holds no records, so nothing can be checked")
        return records

    def trace(self, file: Globs = "") -> Trace:
        files = self.files(file)
        return Trace(files, short_path(files[0] if len(files) == 1 else files[0].parent), self._edit)

    def files(self, file: Globs = "") -> list[Path]:
        if not file:
            folder = self.folder / TRACE_FOLDER
            if folder.is_dir() and (files := trace_files(folder)):
                return files
            raise BadTrace(f"the tool wrote no trace in {short_path(folder)}; does the app do what it traces?")
        found: list[Path] = []
        for glob in as_words(file):
            if not (matches := self.matching(glob)):
                raise BadTrace(
                    f"no file matches '{glob}' in {short_path(self._case.working_folder(self._case_folder))}"
                )
            found += matches
        return distinct(found)

    def matching(self, glob: str) -> list[Path]:
        """The files that match in the working folder, or else in the tool's output, or else in a step's subfolder."""
        if glob in CONSOLES:
            if f"{glob}.log" in self.outcome.cut_logs:
                raise BadTrace(f"{glob} was cut, so it is not whole; raise `output_limit`")
            return [self.folder / f"{glob}.log"]
        if glob.startswith("/"):
            return self._fresh(_find(Path("/"), glob.lstrip("/")))
        working = self._fresh(_find(self._case.working_folder(self._case_folder), glob))
        return working or _find(self.folder / TRACE_FOLDER, f"**/{glob}") or self._in_subfolder(glob)

    def anything_matching(self, glob: str) -> list[Path]:
        """All that matches in the places where `matching` looks, even a folder, a FIFO or a broken link."""
        working = self._case.working_folder(self._case_folder)
        found = find(working, glob)
        if os.path.lexists(working / glob):
            found.append(working / glob)
        if not glob.startswith("/"):
            found += find(self.folder / TRACE_FOLDER, f"**/{glob}")
        if self._names_subfolder(glob):
            found += find(self.folder, glob)
        return found

    def _in_subfolder(self, glob: str) -> list[Path]:
        return _find(self.folder, glob) if self._names_subfolder(glob) else []

    def _names_subfolder(self, glob: str) -> bool:
        """Whether it is a glob such as `trace/*.csv`. A plain glob must never match the harness's own files."""
        folder, slash, _ = glob.partition("/")
        return bool(slash) and (self.folder / folder).is_dir()

    def _fresh(self, files: list[Path]) -> list[Path]:
        """Returns the files, or raises BadTrace for one that an earlier run left."""
        for path in filter(self._may_be_left_over, files):
            if path.stat().st_mtime_ns < (self._case_folder / "repro.sh").stat().st_mtime_ns:
                raise BadTrace(f"{short_path(path)} is older than this run, so the case did not write it")
        return files

    def _may_be_left_over(self, path: Path) -> bool:
        """The case's own folder is new, and the files of the suite and of builds are meant to be older than the run."""
        if _is_within(path, self._case_folder):
            return False
        if _is_within(path, self._case.working_folder(self._case_folder)):
            return True
        return not any(_is_within(path, folder) for folder in (Path(self._case.suite.folder), cache_dir()))


def _counted(trace: Trace) -> list[Placed]:
    records = []
    for reader, record in trace.grouped(for_totals):
        if isinstance(record, Group):
            del record.rows[:]
        records.append((reader, record))
    return records


def _is_within(path: Path, folder: Path) -> bool:
    return Path(os.path.normpath(path)).is_relative_to(os.path.normpath(folder))


def _find(folder: Path, glob: str) -> list[Path]:
    if (folder / glob).is_file():
        return [folder / glob]
    return find_files(folder, glob)
