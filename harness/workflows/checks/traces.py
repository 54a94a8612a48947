"""The traces in a finished case's folder, each read once."""

from pathlib import Path

from harness.compare.behaviour import MODES, Behaviour, observe
from harness.files import short_path
from harness.formats import TRACE_FOLDER, trace_files
from harness.formats.record import BadTrace
from harness.model import WORK_FOLDER, Case, Evidence
from harness.spec import GoldenCheck

_CONSOLES = ("stdout", "stderr")


class Traces:
    def __init__(self, case: Case, folder: Path, evidence: Evidence) -> None:
        self._case, self._folder = case, folder
        self.run, self._outcome = evidence.runs[-1]
        modes = [check.mode for check in case.spec.check if isinstance(check, GoldenCheck)]
        self._mode = max(modes, key=MODES.index, default=MODES[0])
        self._read: dict[str, Behaviour] = {}

    def behaviour(self, file: str = "") -> Behaviour:
        """Of the tool's trace, or of what a check's `file` names. Raises BadTrace."""
        if file not in self._read:
            files = self._files(file)
            source = files[0] if len(files) == 1 else files[0].parent
            self._read[file] = observe(files, short_path(source), self._mode)
        return self._read[file]

    def _files(self, file: str) -> list[Path]:
        folder = self._folder / self.run.name
        if file in _CONSOLES:
            if f"{file}.log" in self._outcome.cut_logs:
                raise BadTrace(f"{file} was cut, so its trace is not whole; raise `output_limit`")
            return [folder / f"{file}.log"]
        if not file:
            if files := trace_files(folder / TRACE_FOLDER):
                return files
            raise BadTrace(f"the tool wrote no trace in {short_path(folder / TRACE_FOLDER)}; does the app use HSA?")
        cwd = self._case.spec.cwd
        base = Path(self._case.suite.folder, cwd) if cwd else self._folder / WORK_FOLDER
        root, pattern = (Path("/"), file.lstrip("/")) if file.startswith("/") else (base, file)
        matches = [base / file] if (base / file).is_file() else sorted(filter(Path.is_file, root.glob(pattern)))
        if not matches:
            raise BadTrace(f"no file matches '{file}' in {short_path(base)}")
        # A working folder that outlives the case may hold an earlier run's trace.
        began = (self._folder / "repro.sh").stat().st_mtime_ns
        if cwd and (stale := [path for path in matches if path.stat().st_mtime_ns < began]):
            raise BadTrace(f"{short_path(stale[0])} is older than this run, so the case did not write it")
        return matches
