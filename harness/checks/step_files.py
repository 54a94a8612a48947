"""The files that one run of a finished case has left, and the traces among them."""

from glob import iglob
from pathlib import Path

from harness.checks.golden.behaviour import MODES, Behaviour, observe
from harness.core.check_keys import Globs, GoldenCheck, as_words
from harness.core.files import short_path
from harness.core.model import Case, Outcome, Run
from harness.traces import TRACE_FOLDER, trace_files
from harness.traces.record import DESCRIPTIONS, BadTrace
from harness.traces.trace import Edit, Placed, Trace, with_depths

CONSOLES = ("stdout", "stderr")


class Traces:
    """A check's `file` chooses among them; without one, it gets the tool's trace. All raise BadTrace."""

    def __init__(self, case: Case, folder: Path, run: Run, outcome: Outcome, edit: Edit | None) -> None:
        self._case, self._case_folder, self._edit = case, folder, edit
        self.run, self.outcome, self.folder = run, outcome, folder / run.name
        self._behaviours: dict[Globs, Behaviour] = {}
        self._records: dict[Globs, list[Placed]] = {}

    def forget(self) -> None:
        """After a command that may have written files."""
        self._behaviours.clear()
        self._records.clear()

    def behaviour(self, file: Globs = "") -> Behaviour:
        if file not in self._behaviours:
            modes = [check.mode for check in self._case.spec.check if isinstance(check, GoldenCheck)]
            self._behaviours[file] = observe(self.trace(file), max(modes, key=MODES.index, default=MODES[0]))
        return self._behaviours[file]

    def records(self, file: Globs = "") -> list[Placed]:
        if file not in self._records:
            trace = self.trace(file)
            records = with_depths(trace)
            if not records or (not file and all(record.kind in DESCRIPTIONS for _, record in records)):
                raise BadTrace(f"{trace.source} holds no records, so nothing can be checked")
            self._records[file] = records
        return self._records[file]

    def trace(self, file: Globs = "") -> Trace:
        files = self.files(file)
        return Trace(files, short_path(files[0] if len(files) == 1 else files[0].parent), self._edit)

    def files(self, file: Globs = "") -> list[Path]:
        if not file:
            if (folder := self.folder / TRACE_FOLDER).is_dir() and (files := trace_files(folder)):
                return files
            raise BadTrace(f"the tool wrote no trace in {short_path(folder)}; does the app do what it traces?")
        found: list[Path] = []
        for glob in as_words(file):
            if not (matches := self.matching(glob)):
                raise BadTrace(
                    f"no file matches '{glob}' in {short_path(self._case.working_folder(self._case_folder))}"
                )
            found += matches
        return list(dict.fromkeys(found))

    def matching(self, glob: str) -> list[Path]:
        """In the working folder, or else at any depth in the tool's output, or else in a subfolder of the run's."""
        if glob in CONSOLES:
            if f"{glob}.log" in self.outcome.cut_logs:
                raise BadTrace(f"{glob} was cut, so it is not whole; raise `output_limit`")
            return [self.folder / f"{glob}.log"]
        if glob.startswith("/"):
            return self._fresh(_find(Path("/"), glob.lstrip("/")))
        working = self._fresh(_find(self._case.working_folder(self._case_folder), glob))
        return working or _find(self.folder / TRACE_FOLDER, f"**/{glob}") or self._in_subfolder(glob)

    def _in_subfolder(self, glob: str) -> list[Path]:
        """Such as `trace/*.csv` or `simx/run.log`. The harness's own files must never answer a plain glob."""
        folder, slash, _ = glob.partition("/")
        return _find(self.folder, glob) if slash and (self.folder / folder).is_dir() else []

    def _fresh(self, files: list[Path]) -> list[Path]:
        """A working folder that outlives the case may hold an earlier run's output."""
        if not self._case.spec.cwd:
            return files
        began = (self._case_folder / "repro.sh").stat().st_mtime_ns
        if stale := [path for path in files if path.stat().st_mtime_ns < began]:
            raise BadTrace(f"{short_path(stale[0])} is older than this run, so the case did not write it")
        return files


def _find(folder: Path, glob: str) -> list[Path]:
    if (folder / glob).is_file():
        return [folder / glob]
    return sorted(filter(Path.is_file, (folder / name for name in iglob(glob, root_dir=folder, recursive=True))))  # noqa: PTH207
