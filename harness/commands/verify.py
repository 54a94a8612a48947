"""The task `verify`: says whether a trace, a tool's output folder or a case's folder is sound by itself."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.checks.stored import holds
from harness.checks.verify.examine import as_strict, examine
from harness.core.files import short_path
from harness.core.model import ATTEMPT_FILE, Deliverables, Finding, Step
from harness.core.registry import load
from harness.core.spec import Supervision
from harness.traces import TRACE_FOLDER, is_trace_name, open_trace, trace_files
from harness.traces.record import BadTrace

_LOG_NAME = re.compile(r".*\.log|(?:stdout|stderr|console).*\.txt")
_STOPPED = re.compile(r"rocprofv3 caught signal (2|15)\b")

_Part = tuple[Path, Deliverables]  # a trace, and what it must hold


def verify(path: Path, deliverables: Deliverables, logs: Sequence[Path], strict: bool) -> tuple[list[Finding], int]:
    """Returns the findings, with the failures first, and how many records were verified."""
    for file in (path, *logs):
        file.stat()
    if (path / ATTEMPT_FILE).is_file():
        findings, parts, exit_code = _read_case_folder(path, deliverables)
    else:
        findings = list(_failures_in([*logs, *_logs_in(path)]))
        parts, exit_code = [(path, deliverables)], 0

    records = 0
    for part, wanted in parts:
        try:
            found, count = _examine(part, wanted, [*logs, *_logs_in(part)], exit_code)
        except BadTrace as damage:
            found, count = [Finding("trace", str(damage))], 0
        findings += found
        records += count
    if strict:
        findings = list(map(as_strict, findings))
    return sorted(findings, key=lambda finding: finding.is_remark), records


def _read_case_folder(folder: Path, given: Deliverables) -> tuple[list[Finding], list[_Part], int]:
    """Returns how the case's steps ended, their traces, and the exit code that the case expects."""
    from harness.execution.findings import findings_for  # these are slow to import, and a plain trace needs none
    from harness.execution.saved_attempt import load_attempt
    from harness.tools import TOOLS

    saved = load_attempt(folder)
    is_simulated = saved.platform.tool in TOOLS and TOOLS[saved.platform.tool].is_simulator
    parts = [
        (folder / step.name, _combined(step.deliverables, given))
        for step, _ in saved.steps
        if step.deliverables or (is_simulated and not step.is_setup)
    ]
    return findings_for(saved.spec, saved.steps), parts or [(folder, given)], saved.spec.exit_code


def _examine(path: Path, wanted: Deliverables, logs: Sequence[Path], exit_code: int) -> tuple[list[Finding], int]:
    """Verifies one trace: by the rules of its own format if that has any, and otherwise by the common rules."""
    files = trace_files(path)
    if len(files) == 1 and not holds(files[0]) and (reader := open_trace(files[0])).own_verifier:
        return load(reader.own_verifier)(reader)  # type: ignore[no-any-return]
    if (path / TRACE_FOLDER).is_dir():
        path /= TRACE_FOLDER
    return examine(path, wanted, logs, exit_code)


def _combined(saved: Deliverables | None, given: Deliverables) -> Deliverables:
    """What the case's tool had to deliver, together with what the flags ask for."""
    if not saved:
        return given
    kinds = tuple(dict.fromkeys((*saved.kinds, *given.kinds)))
    return replace(saved, kinds=kinds, ranks=max(saved.ranks, given.ranks))


def _logs_in(path: Path) -> list[Path]:
    """The console logs in a folder. A simulator's log is its trace, and is not among them."""
    files = sorted(path.iterdir()) if path.is_dir() else []
    logs = [file for file in files if _LOG_NAME.fullmatch(file.name) and file.is_file()]
    return [log for log in logs if not (log.suffix == ".log" and is_trace_name(log.name))]


def _failures_in(logs: Sequence[Path]) -> Iterator[Finding]:
    """Yields the signs in the logs that the run did not end well. There is no exit status to go by."""
    if not logs:
        return
    from harness.execution.findings import findings_for  # these are slow to import
    from harness.execution.search import search_files

    outcome = search_files(Supervision(), logs)
    if not outcome.fault:
        for log in logs:
            if stop := _STOPPED.search(log.read_text("utf-8", "replace")):
                yield Finding("timeout", f"{short_path(log)}: the run was stopped by signal {stop[1]}, as by a timeout")
    yield from findings_for(Supervision(), [(Step(()), outcome)])
