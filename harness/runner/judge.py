"""Gives a finished case its verdict. It reads only the case's folder and its goldens, and never reruns the app."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from harness.checks import checkers_of
from harness.checks.finished_case import Trial
from harness.checks.verify.check import as_strict
from harness.core.errors import HarnessError, explain
from harness.core.figures import Excerpt
from harness.core.model import EVIDENCE_FILE, Checked, Evidence, Finding, Result, Verdict
from harness.core.spec import CaseSpec
from harness.core.text import printable, shorten, without_colours
from harness.execution.findings import findings_for
from harness.traces.record import BadTrace
from harness.traces.source import text_lines

_LEVELS = ("failure", "error", "skip", "warning", "note")
_VERDICTS = {"failure": Verdict.FAILED, "error": Verdict.ERROR, "skip": Verdict.SKIPPED}
_OUTPUT_KEPT_OF_A_PASS = 1000
_MOST_LINKED_RUNS = 4
_LINES_BEFORE, _LINES_AFTER = 8, 12


def read_evidence(folder: Path) -> Evidence:
    try:
        return msgspec.json.decode((folder / EVIDENCE_FILE).read_bytes(), type=Evidence)
    except ValueError as error:
        raise HarnessError(f"{folder / EVIDENCE_FILE} is damaged, or of another release: {error}") from error


def judge(trial: Trial, live: bool = False) -> Result:
    case, folder, evidence = trial.case, trial.folder, trial.evidence
    outcomes = [outcome for _, outcome in evidence.runs]
    findings = [Finding("infrastructure", f"the GPU is lost: {evidence.lost_gpu}", level="error")] * bool(
        evidence.lost_gpu
    )
    findings = sorted([*findings, *findings_for(case.spec, evidence.runs)], key=_rank)
    checks = []
    # What a broken run left behind is incomplete, and judging it would only bury the cause.
    if verdict_of(findings) is Verdict.PASSED:
        results = list(_check(trial))
        checks = [result for result in results if isinstance(result, Checked)]
        findings += [result for result in results if isinstance(result, Finding)]
    elif verdict_of(findings) is Verdict.FAILED:
        findings = [_with_excerpt(trial, finding) for finding in _explain(trial, findings)]
    if case.spec.strict:
        findings = list(map(as_strict, findings))
    if live:
        findings = [not_skipped(found) if found.level == "skip" else found for found in findings]
    verdict, findings = _apply_expectations(case.spec, sorted(findings, key=_rank))

    return Result(
        case.suite.name,
        case.name,
        case.name,
        verdict,
        tuple(findings),
        tuple(checks),
        evidence.platform,
        str(folder),
        last_output=trial.last_output if verdict.is_red else trial.last_output[-_OUTPUT_KEPT_OF_A_PASS:],
        wall_seconds=sum(outcome.wall_seconds for outcome in outcomes),
        cpu_seconds=sum(outcome.cpu_seconds for outcome in outcomes),
        peak_memory_bytes=max((outcome.peak_memory_bytes for outcome in outcomes), default=0),
        metrics={name: value for name, value in trial.metrics.items() if math.isfinite(value)},  # JSON has no others
        baselines=trial.baselines,
        logs=_logs_with_text(trial),
    )


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    return _VERDICTS.get(min(findings, key=_rank).level, Verdict.PASSED) if findings else Verdict.PASSED


def _rank(finding: Finding) -> int:
    """Failures and errors keep their order, which is that of their causes."""
    return max(1, _LEVELS.index(finding.level))


def not_skipped(skip: Finding) -> Finding:
    return Finding(skip.kind, f"{skip.message} (--live allows no skip)", skip.detail, "error")


def _check(trial: Trial) -> Iterator[Finding | Checked]:
    try:
        for checker in checkers_of(trial.case, trial.evidence.platform):
            is_red = False
            for result in checker.judge(trial):
                is_red |= isinstance(result, Finding) and result.is_red
                yield result
            if is_red and checker.is_gate:
                return
    except BadTrace as damage:
        yield Finding("trace", str(damage))
    except (HarnessError, OSError) as error:
        yield Finding("setup", explain(error), level="error")


def _explain(trial: Trial, findings: list[Finding]) -> list[Finding]:
    for checker in checkers_of(trial.case, trial.evidence.platform):
        with contextlib.suppress(BadTrace, OSError):  # a broken run may well leave a broken file
            findings = checker.explain(trial, findings)
    return findings


def _logs_with_text(trial: Trial) -> tuple[str, ...]:
    logs = (log for run, _ in trial.evidence.runs[-_MOST_LINKED_RUNS:] for log in trial.logs_of(run))
    return tuple(
        str(log.relative_to(trial.folder)) for log in logs if log.stat().st_size and log.is_relative_to(trial.folder)
    )


def _with_excerpt(trial: Trial, finding: Finding) -> Finding:
    ran = next((ran for ran in trial.evidence.runs if ran[0].name == finding.run), None)
    if finding.kind != "abort" or not ran or not (hit := ran[1].fault):
        return finding
    first = max(1, hit.line - _LINES_BEFORE)
    for log in (log for log in trial.logs_of(ran[0]) if log.name == hit.source):
        with contextlib.suppress(BadTrace):
            lines = list(itertools.islice(text_lines(log), first - 1, hit.line + _LINES_AFTER))
            # In a log that was cut, the line may be gone.
            if hit.text[:40] in without_colours("".join(lines[hit.line - first :][:1])):
                shown = tuple(shorten(printable(line.rstrip()), 400) for line in lines)
                return msgspec.structs.replace(finding, exhibit=Excerpt(hit.source, first, hit.line, shown))
    return finding


def _apply_expectations(spec: CaseSpec, findings: list[Finding]) -> tuple[Verdict, list[Finding]]:
    verdict = verdict_of(findings)
    if verdict is Verdict.SKIPPED:
        return verdict, findings
    if any(finding.level == "error" for finding in findings):
        return (Verdict.ERROR if spec.is_meant_to_fail else verdict), findings
    if spec.xfail and verdict is Verdict.FAILED:
        return Verdict.XFAILED, [Finding("xfail", f"known failure: {spec.xfail}", level="skip"), *findings]
    if spec.xfail:
        message = f"passed, although `xfail` says: {spec.xfail}; remove `xfail` if the bug is fixed"
        return Verdict.FAILED, [Finding("xfail", message), *findings]
    if not (expected := spec.expect_failure):
        return verdict, findings

    wanted = f"expected a failure of kind '{expected.kind}'" + f" that matches '{expected.regex}'" * bool(
        expected.regex
    )
    if verdict is Verdict.PASSED:
        return Verdict.FAILED, [Finding("expect_failure", f"{wanted}, but the case passed"), *findings]
    cause = findings[0]
    if cause.kind != expected.kind or not re.search(expected.regex, f"{cause.message}\n{cause.detail}", re.M):
        return verdict, [
            Finding("expect_failure", f"{wanted}, but got kind '{cause.kind}': {cause.message}"),
            *findings,
        ]
    remarks = [finding for finding in findings if finding.level != "failure"]
    return Verdict.PASSED, [Finding(cause.kind, f"failed as expected: {cause.message}", cause.detail, "note"), *remarks]
