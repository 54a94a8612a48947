"""What every traced case gets: its tool must deliver what it was asked for, and all of that must be sound."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.checks.check import Checker
from harness.checks.finished_case import Trial
from harness.checks.step_files import CONSOLES
from harness.checks.verify import soundness
from harness.core.files import short_path
from harness.core.model import Asked, Checked, Finding
from harness.traces import TRACE_FOLDER
from harness.traces.trace import Edit, Trace

_OPENED = re.compile(r"Opened result file: (.+?)(?: \(UUID=.*)?$", re.M)


class Verify(Checker[None]):
    is_gate = True

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        records = 0
        for traced in trial.runs:
            if asked := traced.run.asked:
                logs = [traced.folder / f"{console}.log" for console in CONSOLES]
                findings, count = examine(
                    traced.folder / TRACE_FOLDER, asked, logs, self.case.spec.exit_code, trial.tampering
                )
                records += count
                yield from (finding.of_run(traced.run.name) for finding in findings)
        if any(traced.run.asked for traced in trial.runs):
            yield Checked("verify", records)


def examine(
    path: Path, asked: Asked, logs: Sequence[Path], exit_code: int, edit: Edit | None = None
) -> soundness.Soundness:
    """A trace, with what its tool has told beside it. Raises BadTrace."""
    trace = Trace.at(path, edit)
    problems = [*_hidden_statuses(path, exit_code), *_collisions(logs)]
    if not trace.files:
        problems.append(
            f"the tool wrote no trace in {trace.source}; does the app do what it traces, and end by exit()?"
        )
    problems += [
        f"{trace.source} has no {glob}, which was asked for" for glob in asked.files if not any(path.rglob(glob))
    ]
    findings, records = soundness.verify(trace, asked) if trace.files else ([], 0)
    return soundness.Soundness([*(Finding("trace", problem) for problem in problems), *findings], records)


def as_strict(finding: Finding) -> Finding:
    is_doubt = finding.kind == "trace" and finding.level == "warning"
    return Finding(finding.kind, f"{finding.message} (strict)", finding.detail) if is_doubt else finding


def _collisions(logs: Sequence[Path]) -> list[str]:
    opened = Counter(name for log in logs for name in _OPENED.findall(log.read_text("utf-8", "replace")))
    return [
        f"output collision: {count} processes wrote {name}, and only the last is left; put %pid% in the output's name"
        for name, count in opened.most_common(1)
        if count > 1
    ]


def _hidden_statuses(folder: Path, expected: int) -> Iterator[str]:
    """rocprof runs the app once for each pass of counters, and passes on only the last status."""
    for note in sorted(folder.glob("rpl_data_*/*/exit.txt")):
        if (status := note.read_text("utf-8", "replace").strip()) != f"exit({expected})":
            yield f"{short_path(note)}: the app ended with {status}, which rocprof did not pass on"
