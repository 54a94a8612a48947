"""Compares two Vortex logs in lockstep, or a log with an instruction golden, outside any suite."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.checks.golden.behaviour import Rules
from harness.checks.stored import holds
from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Finding, Outcome, Step
from harness.core.spec import Supervision
from harness.core.text import counted
from harness.execution.findings import findings_for, shows_only_symptoms
from harness.execution.scanner import scan_files
from harness.traces import open_trace, trace_files
from harness.vortex import instruction_golden, lockstep
from harness.vortex.counters import implausible
from harness.vortex.logs import VortexLog
from harness.vortex.patterns import FAIL_REGEX, PASS_REGEX
from harness.vortex.warp_states import standings

_MONITORS = Supervision(fail_regex=FAIL_REGEX)
_LAST_LINES = 8


def compare_logs(first: Path, second: Path, rules: Rules) -> tuple[list[Finding], str] | None:
    """Returns the findings, and the line to print if none is a failure. Returns None if the files are not Vortex's."""
    paths = first, second
    logs = [log for log in map(_as_log, paths) if log]
    goldens = [path for path in paths if holds(path, instruction_golden.KIND)]
    if not goldens and (len(logs) < 2 or not rules.is_ordered):
        return None
    if len(logs) + len(goldens) < 2:
        raise HarnessError(f"{short_path(goldens[0])} is an instruction golden; compare it with a Vortex log")
    if rules != Rules(rules.mode) or not rules.is_ordered:
        raise HarnessError("instructions are compared in full; drop --mode, --only, --ignore and --any-count")

    outcomes = [scan_files(_MONITORS, [log.path]) for log in logs]
    findings = _endings(logs, outcomes)
    if findings and not all(log.dialect.driver for log in logs):
        return findings, ""
    if goldens:
        sides = [
            instruction_golden.observe(log) if (log := _as_log(path)) else instruction_golden.load(path)
            for path in paths
        ]
        findings += filter(None, [instruction_golden.compare(*sides)])
        return findings, f"{counted(sides[1].instructions, 'instruction')} match the golden"
    comparison = lockstep.compare(*logs)
    if findings:
        return comparison.among(findings, [outcome.fault.line if outcome.fault else None for outcome in outcomes]), ""
    return list(filter(None, [comparison.divergence or comparison.shortfall])), comparison.agreement.message


def verify_log(log: VortexLog) -> tuple[list[Finding], int]:
    """Returns the findings about how the log ends, and how many instructions it holds. Raises BadTrace."""
    instructions = sum(1 for _ in log.instructions())
    return _endings([log], [scan_files(_MONITORS, [log.path])]), instructions


def _as_log(path: Path) -> VortexLog | None:
    files = trace_files(path)
    reader = open_trace(files[0]) if len(files) == 1 and not holds(files[0]) else None
    return reader if isinstance(reader, VortexLog) else None


def _endings(logs: Sequence[VortexLog], outcomes: Sequence[Outcome]) -> list[Finding]:
    """Two logs may agree on every instruction, and both be of a run that failed or hung."""
    findings = []
    for log, outcome in sorted(zip(logs, outcomes, strict=True), key=lambda ran: shows_only_symptoms(ran[1])):
        words = "\n  ".join(["Last output:", *log.summary.last_words.splitlines()[-_LAST_LINES:]])
        for fault in findings_for(_MONITORS, [(Step(()), outcome)]):
            findings.append(standings(log).added_to(replace(fault, detail=f"{fault.detail}\n{words}".strip())))
        if not outcome.fault:
            findings += _silent_failures(log)
    return findings


def _silent_failures(log: VortexLog) -> Iterator[Finding]:
    yield from implausible(log)
    if not re.search(PASS_REGEX, log.summary.last_words) and (stood := standings(log)).summary:
        yield stood.added_to(Finding("timeout", f"{short_path(log.path)} ends before its kernel does"))
