"""Verifies a trace together with the logs and other files of its tool."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.checks.verify import soundness
from harness.core.files import short_path
from harness.core.model import Deliverables, Finding
from harness.core.trees import find
from harness.traces.trace import Edit, Trace

_OPENED = re.compile(r"Opened result file: (.+?)(?: \(UUID=.*)?$", re.M)


def examine(
    path: Path, deliverables: Deliverables, logs: Sequence[Path], exit_code: int, edit: Edit | None = None
) -> soundness.Soundness:
    """Verifies a trace, and looks in the tool's logs for signs that part of it was lost. Raises BadTrace."""
    trace = Trace.at(path, edit)
    problems = [*_hidden_statuses(path, exit_code), *_collisions(logs)]
    if not trace.files:
        problems.append(
            f"the tool wrote no trace in {trace.source}; does the app do what it traces, and end by exit()?"
        )
    problems += [
        f"{trace.source} has no {glob}, which was asked for"
        for glob in deliverables.files
        if not find(path, f"**/{glob}")
    ]
    findings, records = soundness.verify(trace, deliverables) if trace.files else ([], 0)
    return soundness.Soundness([*(Finding("trace", problem) for problem in problems), *findings], records)


def as_strict(finding: Finding) -> Finding:
    """Turns a warning about a trace into a failure, and returns any other finding as it is."""
    if finding.kind == "trace" and finding.level == "warning":
        return Finding(finding.kind, f"{finding.message} (strict)", finding.detail)
    return finding


def _collisions(logs: Sequence[Path]) -> list[str]:
    """A message if rocprofv3's log shows that several processes wrote to one file."""
    opened = Counter(name for log in logs for name in _OPENED.findall(log.read_text("utf-8", "replace")))
    return [
        f"output collision: {count} processes wrote {name}, and only the last is left; put %pid% in the output's name"
        for name, count in opened.most_common(1)
        if count > 1
    ]


def _hidden_statuses(folder: Path, expected: int) -> Iterator[str]:
    """Yields a message for each pass of counters in which the app failed. rocprof returns only the last status."""
    for note in sorted(folder.glob("rpl_data_*/*/exit.txt")):
        if (status := note.read_text("utf-8", "replace").strip()) != f"exit({expected})":
            yield f"{short_path(note)}: the app ended with {status}, which rocprof did not pass on"
