"""Says whether a trace, a tool's output folder or a case's folder is sound by itself."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.checks.verify.check import as_strict, examine
from harness.cli.console import print_verdict
from harness.core.files import short_path
from harness.core.model import EVIDENCE_FILE, Asked, Finding, Run
from harness.core.spec import CaseSpec
from harness.core.text import counted
from harness.execution.findings import findings_for
from harness.execution.scanner import scan_files
from harness.runner.judge import read_evidence
from harness.traces import TRACE_FOLDER
from harness.traces.record import BadTrace
from harness.vortex.log_commands import as_log, verify_log

_LOG_NAME = re.compile(r".*\.log|(?:stdout|stderr|console).*\.txt")
_STOPPED = re.compile(r"rocprofv3 caught signal (2|15)\b")


def verify(path: Path, asked: Asked, logs: Sequence[Path], strict: bool) -> int:
    for file in (path, *logs):
        file.stat()
    if (path / EVIDENCE_FILE).is_file():
        evidence = read_evidence(path)
        findings, exit_code = findings_for(evidence.spec, evidence.runs), evidence.spec.exit_code
        runs = [
            run for run, _ in evidence.runs if run.asked or (evidence.platform.tool == "vortex" and not run.is_setup)
        ]
        parts = [(path / run.name, _both(run.asked, asked)) for run in runs] or [(path, asked)]
    else:
        findings, exit_code = list(_endings([*logs, *_logs_in(path)])), 0
        parts = [(path, asked)]

    records = 0
    for part, wanted in parts:
        try:
            found, count = _examine(part, wanted, [*logs, *_logs_in(part)], exit_code)
        except BadTrace as damage:
            found, count = [Finding("trace", str(damage))], 0
        findings += found
        records += count
    findings = sorted(
        map(as_strict, findings) if strict else findings, key=lambda one: one.level in ("warning", "note")
    )
    return print_verdict(findings, f"{counted(records, 'record')} verified")


def _examine(path: Path, asked: Asked, logs: Sequence[Path], exit_code: int) -> tuple[list[Finding], int]:
    if log := as_log(path):
        instructions = sum(1 for _ in log.instructions())
        return verify_log(log), instructions
    return examine(path / TRACE_FOLDER if (path / TRACE_FOLDER).is_dir() else path, asked, logs, exit_code)


def _both(saved: Asked | None, given: Asked) -> Asked:
    if not saved:
        return given
    kinds = tuple(dict.fromkeys((*saved.kinds, *given.kinds)))
    return Asked(kinds, saved.possible, saved.formats, saved.files, max(saved.ranks, given.ranks))


def _logs_in(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else []
    return [file for file in files if _LOG_NAME.fullmatch(file.name) and file.name != "run.log" and file.is_file()]


def _endings(logs: Sequence[Path]) -> Iterator[Finding]:
    """Without an exit status, only the logs tell whether the run was whole."""
    outcome = scan_files(CaseSpec(), logs)
    for log in logs if not outcome.fault else ():
        if stop := _STOPPED.search(log.read_text("utf-8", "replace")):
            yield Finding("timeout", f"{short_path(log)}: the run was stopped by signal {stop[1]}, as by a timeout")
    yield from findings_for(CaseSpec(), [(Run(()), outcome)])
