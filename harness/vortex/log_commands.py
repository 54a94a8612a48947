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
from harness.execution.search import search_files
from harness.traces import open_trace, trace_files
from harness.vortex import instruction_golden, lockstep
from harness.vortex.counters import implausible_counters
from harness.vortex.logs import VortexLog
from harness.vortex.patterns import FAIL_REGEX, PASS_REGEX
from harness.vortex.source_lines import SourceLines
from harness.vortex.warp_states import warp_states

_MONITORS = Supervision(fail_regex=FAIL_REGEX)
_LAST_LINES = 8


def compare_logs(first: Path, second: Path, rules: Rules, elf: Path | None) -> tuple[list[Finding], str] | None:
    """Returns the findings, and the line to print if none is a failure. Returns None if the files are not Vortex's."""
    source_lines = SourceLines(elf) if elf else None
    judgement = _compare(first, second, rules)
    if not (judgement and source_lines):
        return judgement
    findings, success = judgement
    return [source_lines.added_to(finding) for finding in findings], success


def _compare(first: Path, second: Path, rules: Rules) -> tuple[list[Finding], str] | None:
    paths = first, second
    logs = [log for log in map(_as_log, paths) if log]
    goldens = [path for path in paths if holds(path, instruction_golden.KIND)]
    is_lockstep = len(logs) == 2 and rules.is_ordered
    if not (goldens or is_lockstep):
        return None
    if len(logs) + len(goldens) < 2:
        raise HarnessError(f"{short_path(goldens[0])} is an instruction golden; compare it with a Vortex log")
    if rules != Rules(rules.mode) or not rules.is_ordered:
        raise HarnessError("instructions are compared in full; drop --mode, --only, --ignore and --any-count")

    outcomes = [search_files(_MONITORS, [log.path]) for log in logs]
    findings = _faults_and_hangs(logs, outcomes)
    all_have_instructions = all(log.dialect.driver for log in logs)
    if findings and not all_have_instructions:
        return findings, ""
    if goldens:
        expected, actual = _profile_of(first), _profile_of(second)
        if difference := instruction_golden.compare(expected, actual):
            findings.append(difference)
        return findings, f"{counted(actual.instructions, 'instruction')} match the golden"

    comparison = lockstep.compare(*logs)
    if findings:
        fault_lines = [outcome.fault.line if outcome.fault else None for outcome in outcomes]
        return comparison.added_to(findings, fault_lines), ""
    if difference := comparison.divergence or comparison.shortfall:
        findings.append(difference)
    return findings, comparison.agreement.message


def verify_log(log: VortexLog) -> tuple[list[Finding], int]:
    """Returns the findings about how the log ends, and how many instructions it holds. Raises BadTrace."""
    instructions = sum(1 for _ in log.instructions())
    return _faults_and_hangs([log], [search_files(_MONITORS, [log.path])]), instructions


def _as_log(path: Path) -> VortexLog | None:
    """The Vortex log at this path, or None if anything else is there."""
    files = trace_files(path)
    if len(files) != 1 or holds(files[0]):
        return None
    reader = open_trace(files[0])
    return reader if isinstance(reader, VortexLog) else None


def _profile_of(path: Path) -> instruction_golden.Profile:
    """Reads a log or an instruction golden."""
    if log := _as_log(path):
        return instruction_golden.observe(log)
    return instruction_golden.load(path)


def _faults_and_hangs(logs: Sequence[VortexLog], outcomes: Sequence[Outcome]) -> list[Finding]:
    """The faults and hangs that each log shows by itself. Two logs can have them and still agree."""
    findings = []
    causes_first = sorted(zip(logs, outcomes, strict=True), key=lambda pair: shows_only_symptoms(pair[1]))
    for log, outcome in causes_first:
        last_lines = log.summary.last_output.splitlines()[-_LAST_LINES:]
        last_output = "\n  ".join(["Last output:", *last_lines])
        for fault in findings_for(_MONITORS, [(Step(()), outcome)]):
            with_output = replace(fault, detail=f"{fault.detail}\n{last_output}".strip())
            findings.append(warp_states(log).added_to(with_output))
        if not outcome.fault:
            findings += _silent_failures(log)
    return findings


def _silent_failures(log: VortexLog) -> Iterator[Finding]:
    """Yields the failures that no line reports: implausible counters, and a log that ends while warps still run."""
    yield from implausible_counters(log)
    if re.search(PASS_REGEX, log.summary.last_output):
        return
    states = warp_states(log)
    if states.summary:
        yield states.added_to(Finding("timeout", f"{short_path(log.path)} ends before its kernel does"))
