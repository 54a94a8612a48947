"""The folder that a run writes to: locked against a second run, and cleared of only what an earlier run wrote."""

import fcntl
import functools
import json
import os
import shutil
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Self

from harness.core.errors import HarnessError, explain
from harness.core.files import short_path, write_atomically
from harness.core.model import Report, Result, Shard
from harness.report import html, junit, results_json

RESULTS = "results.json"

_MANIFEST = ".gpu-harness"
_JUNIT, _PAGE, _OBITUARY = "junit.xml", "report.html", "gpu-lost.txt"
_SECONDS_BETWEEN_SAVES = 0.8


def obituary_on(node: str, obituary: Path) -> Path:
    """Under Slurm, a GPU that one node has lost says nothing about the others."""
    return obituary.with_stem(f"{obituary.stem}.node-{node}")


class OutFolder:
    def __init__(self, path: Path, extra_junit: Path | None = None, label: str = "") -> None:
        self.label = label
        self.shard: Shard | None = None
        self.path = Path(os.path.normpath(path.absolute()))
        self.obituary = self.path / _OBITUARY
        self._junit_files = [self.path / _JUNIT, *([extra_junit.absolute()] if extra_junit else [])]
        self._started = datetime.now().astimezone().isoformat(timespec="seconds")
        self._next_save = 0.0

    def __str__(self) -> str:
        return ", ".join(map(short_path, dict.fromkeys([self.path / _PAGE, *self._junit_files])))

    def __enter__(self) -> Self:
        """Old reports are set aside first, so that none stands in for this run's, however early it ends."""
        is_ours = (self.path / _MANIFEST).exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._manifest = (self.path / _MANIFEST).open("a+b", buffering=0)
        except OSError as error:
            raise HarnessError(f"cannot write to {explain(error)}; choose another --out") from error
        try:
            fcntl.flock(self._manifest, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            self._manifest.close()
            raise HarnessError(
                f"another run is writing to {self.path}; wait for it, or choose another --out"
            ) from error
        for report in (*self._junit_files, self.path / RESULTS, self.path / _PAGE):
            if report.is_file():
                if not is_ours:  # it may be the user's own, and the next run would overwrite it
                    shutil.copyfile(report, report.with_name(f"{report.name}.original"))
                report.replace(_previous(report))
            elif report.exists():
                raise HarnessError(f"{report} is not a regular file; name a file for the report")
        return self

    def __exit__(self, *_: object) -> None:
        self._manifest.close()

    def previous_results(self) -> Sequence[Result]:
        if not (file := _previous(self.path / RESULTS)).exists():
            raise HarnessError(f"--failed needs an earlier run's {RESULTS} in {self.path}; run once without it")
        return results_json.load(file).results

    def clear(self) -> None:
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
                _remove_tree(path)
        obituaries = (_OBITUARY, obituary_on("*", self.obituary).name)
        leftovers = (*obituaries, *(f".{report}.*.tmp" for report in (_JUNIT, RESULTS, _PAGE)))
        for leftover in (file for glob in leftovers for file in self.path.glob(glob)):
            leftover.unlink(missing_ok=True)
        self._manifest.truncate(0)

    def claim(self, folders: Iterable[Path]) -> None:
        """Notes the folders as ours before they are made."""
        entries = []
        for folder in folders:
            if folder.exists() or folder.is_symlink():
                raise HarnessError(f"{folder} was not written by a run; move it, or choose another --out")
            entries.append(json.dumps(str(folder.relative_to(self.path))) + "\n")
        try:
            self._manifest.write("".join(entries).encode())
        except OSError as error:
            raise HarnessError(f"cannot write {self.path / _MANIFEST}: {error.strerror}") from error

    @property
    def is_save_due(self) -> bool:
        return time.monotonic() >= self._next_save

    def save(self, results: Sequence[Result]) -> None:
        began = time.monotonic()
        report = self._report(results)
        xml = junit.render(report)
        for file in self._junit_files:
            write_atomically(file, xml)
        write_atomically(self.path / RESULTS, results_json.render(report))
        # Large reports are saved less often, so that they never take more than a tenth of the time.
        self._next_save = began + max(_SECONDS_BETWEEN_SAVES, 10 * (time.monotonic() - began))

    def finish(self, results: Sequence[Result]) -> None:
        """Only the page waits for the end, since it costs more than the others."""
        self.save(results)
        write_atomically(self.path / _PAGE, html.render(self._report(results)))

    def _report(self, results: Sequence[Result]) -> Report:
        return Report(
            started=self._started, folder=str(self.path), label=self.label, shard=self.shard, results=tuple(results)
        )


def _previous(report: Path) -> Path:
    return report.with_name(f"{report.name}.previous")


def _remove_tree(path: Path) -> None:
    """Cases leave read-only folders behind, which only root could delete as they are."""
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)
    shutil.rmtree(path)
