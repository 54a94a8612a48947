"""The folder that a run writes to: locked against a second run, and cleared of only what an earlier run wrote."""

import contextlib
import fcntl
import functools
import itertools
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Self

from harness.core.errors import HarnessError, explain
from harness.core.keys import Words
from harness.core.model import ATTEMPT_FILE, WORK_FOLDER, Report, Result, Shard
from harness.core.trees import remove_tree, walk
from harness.execution.git import Revision, current_revision
from harness.report import results_json
from harness.report.results_json import RESULTS
from harness.runner.options import Output

_MANIFEST = ".gpu-harness"  # lists the folders that runs have made, and is the lock
_JUNIT = "junit.xml"
_PAGE = "report.html"
_LOST_GPU = "gpu-lost.txt"
_MOST_FILES = 500  # that the harness and a tool have written for one case
_MOST_WORK_FILES = 20  # that the app has written


def lost_gpu_file_on(node: str, lost_gpu_file: Path) -> Path:
    """The file's name for one Slurm node, since a GPU that one node has lost says nothing about the others."""
    return lost_gpu_file.with_stem(f"{lost_gpu_file.stem}.node-{node}")


def files_of_case(result: Result) -> Words:
    """The files with content in a red case's folder, relative to it. `repro.sh` and the logs come first."""
    if not result.verdict.is_red or not result.folder:
        return ()
    folder = Path(result.folder)
    found = [folder / name for name in ("repro.sh", *result.logs)]
    with contextlib.suppress(OSError):  # its worker may have died before it made the folder
        for path in sorted(folder.iterdir()):
            most = _MOST_WORK_FILES if path.name == WORK_FOLDER else _MOST_FILES
            found += [path, *sorted(itertools.islice(walk(path), most))]
    names = (str(path.relative_to(folder)) for path in dict.fromkeys(found) if _has_content(path))
    return tuple(name for name in names if name != ATTEMPT_FILE)


def _has_content(path: Path) -> bool:
    try:
        return path.is_file() and path.stat().st_size > 0
    except OSError:
        return False


class ResultsFolder:
    """The folder that `--out` names. While it is entered, no other run can use it."""

    def __init__(self, output: Output) -> None:
        self.path = Path(os.path.normpath(output.folder.absolute()))
        self.page = self.path / _PAGE
        self.results_file = self.path / RESULTS
        self.junit_files = [self.path / _JUNIT]
        if output.junit:
            self.junit_files.append(output.junit.absolute())
        self.lost_gpu_file = self.path / _LOST_GPU
        self._output = output
        self.started = datetime.now().astimezone()

    def __enter__(self) -> Self:
        """Locks the folder and renames the old reports, so that none can pass for this run's, however early it ends."""
        is_ours = (self.path / _MANIFEST).exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._manifest = (self.path / _MANIFEST).open("a+b", buffering=0)
        except OSError as error:
            with contextlib.suppress(OSError, HarnessError):
                self._set_old_reports_aside(is_ours)  # --junit may name a file on another disk
            raise HarnessError(f"cannot write to {explain(error)}; choose another --out") from error
        try:
            fcntl.flock(self._manifest, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            self._manifest.close()
            raise HarnessError(
                f"another run is writing to {self.path}; wait for it, or choose another --out"
            ) from error
        try:
            self._set_old_reports_aside(is_ours)
        except BaseException:
            self._manifest.close()
            raise
        return self

    def _set_old_reports_aside(self, is_ours: bool) -> None:
        """Renames each one that it can, which needs no room on the disk. Then raises the first error."""
        problems = []
        for report in (*self.junit_files, self.results_file, self.page):
            try:
                _set_aside(report, is_ours)
            except (HarnessError, OSError) as problem:
                problems.append(problem)
        if problems:
            raise problems[0]

    def __exit__(self, *_: object) -> None:
        self._manifest.close()

    def previous_results(self) -> Sequence[Result]:
        if not (file := _previous(self.path / RESULTS)).exists():
            raise HarnessError(f"--failed needs an earlier run's {RESULTS} in {self.path}; run once without it")
        return results_json.load(file).results

    def clear(self) -> None:
        """Removes the folders and files that earlier runs made here, and nothing else."""
        self._manifest.seek(0)
        is_inside = functools.cache(lambda parent: parent.resolve().is_relative_to(self.path.resolve()))
        for line in self._manifest.read().split(b"\n")[:-1]:  # a kill can cut the last line
            try:
                path = self.path / json.loads(line)
            except (ValueError, TypeError) as error:
                raise HarnessError(
                    f"{self.path / _MANIFEST} is damaged; delete {self.path}, or choose another --out"
                ) from error
            if is_inside(path.parent) and path.name != ".." and path.is_dir() and not path.is_symlink():
                remove_tree(path)
        lost_gpu_files = (_LOST_GPU, lost_gpu_file_on("*", self.lost_gpu_file).name)
        leftovers = (*lost_gpu_files, *(f".{report}.*.tmp" for report in (_JUNIT, RESULTS, _PAGE)))
        for leftover in (file for glob in leftovers for file in self.path.glob(glob)):
            leftover.unlink(missing_ok=True)
        self._manifest.truncate(0)

    def claim(self, folders: Iterable[Path]) -> None:
        """Lists the folders in the manifest, before they are made, so that the next run may remove them."""
        entries = []
        for folder in folders:
            if folder.exists() or folder.is_symlink():
                raise HarnessError(f"{folder} was not written by a run; move it, or choose another --out")
            entries.append(json.dumps(str(folder.relative_to(self.path))) + "\n")
        unwritten = "".join(entries).encode()
        try:
            while unwritten:  # a full disk takes a part without any error
                unwritten = unwritten[self._manifest.write(unwritten) :]
        except OSError as error:
            raise HarnessError(f"cannot write {self.path / _MANIFEST}: {error.strerror}") from error

    def report(self, results: Iterable[Result], shard: Shard | None = None) -> Report:
        """The report of a run that writes here."""
        return Report(
            started=self.started.isoformat(timespec="seconds"),
            folder=str(self.path),
            label=self._output.label,
            commit=self._revision.commit,
            branch=self._revision.branch,
            dirty=self._revision.dirty,
            shard=shard,
            results=tuple(results),
        )

    @functools.cached_property
    def _revision(self) -> Revision:
        return current_revision(self._output.commit)


def _set_aside(report: Path, is_ours: bool) -> None:
    if not report.exists():
        return
    if not report.is_file():
        raise HarnessError(f"{report} is not a regular file; name a file for the report")
    if is_ours:
        report.replace(_previous(report))
    else:  # it may be the user's own, so it also gets a name that the next run leaves alone
        original = report.replace(report.with_name(f"{report.name}.original"))
        with contextlib.suppress(OSError):
            shutil.copyfile(original, _previous(report))


def _previous(report: Path) -> Path:
    return report.with_name(f"{report.name}.previous")
