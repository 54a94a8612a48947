"""Gives a finished case its verdict. It reads only the case's folder and its goldens, and never reruns the app."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from harness.checks import checks_of
from harness.checks.finished_case import FinishedCase
from harness.checks.verify.examine import as_strict
from harness.core.errors import EXPLAINED, explain
from harness.core.figures import Excerpt
from harness.core.model import Checked, Finding, Hit, Result, Verdict
from harness.core.spec import CaseSpec
from harness.core.text import printable, shorten, without_colours
from harness.execution.findings import findings_for
from harness.traces.record import BadTrace
from harness.traces.source import text_lines

_LEVELS = ("failure", "error", "skip", "warning", "note")
_VERDICTS = {"failure": Verdict.FAILED, "error": Verdict.ERROR, "skip": Verdict.SKIPPED}
_OUTPUT_KEPT_OF_A_PASS = 1000
_MOST_LINKED_STEPS = 4
_LINES_BEFORE, _LINES_AFTER = 8, 12


def judge(finished: FinishedCase, allows_skip: bool = True) -> Result:
    """Judges how the steps ended. If they ended well, runs the checks. Then applies `xfail` and `expect_failure`."""
    case, saved = finished.case, finished.saved
    findings = sorted(_how_steps_ended(finished), key=_rank)
    checks = []
    # What a broken step left behind is incomplete, and checking it would only bury the cause.
    if verdict_of(findings) is Verdict.PASSED:
        results = list(_run_checks(finished))
        checks = [result for result in results if isinstance(result, Checked)]
        findings += [result for result in results if isinstance(result, Finding)]
    elif verdict_of(findings) is Verdict.FAILED:
        findings = [_with_excerpt(finished, finding) for finding in _explain(finished, findings)]
    if case.spec.strict:
        findings = list(map(as_strict, findings))
    if not allows_skip:
        findings = [not_skipped(finding) if finding.level == "skip" else finding for finding in findings]
    verdict, findings = _apply_expectations(case.spec, sorted(findings, key=_rank))

    outcomes = [outcome for _, outcome in saved.steps]
    return Result(
        case.suite.name,
        case.name,
        case.name,
        verdict,
        tuple(findings),
        tuple(checks),
        saved.platform,
        str(finished.folder),
        last_output=finished.last_output if verdict.is_red else finished.last_output[-_OUTPUT_KEPT_OF_A_PASS:],
        wall_seconds=sum(outcome.wall_seconds for outcome in outcomes),
        cpu_seconds=sum(outcome.cpu_seconds for outcome in outcomes),
        peak_memory_bytes=max((outcome.peak_memory_bytes for outcome in outcomes), default=0),
        metrics={name: value for name, value in finished.metrics.items() if math.isfinite(value)},  # JSON has no others
        baselines=finished.baselines,
        logs=_logs_with_text(finished),
    )


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    """The verdict that the weightiest of the findings gives."""
    if not findings:
        return Verdict.PASSED
    return _VERDICTS.get(min(findings, key=_rank).level, Verdict.PASSED)


def _rank(finding: Finding) -> int:
    """The key that sorts findings by weight. Failures and errors rank the same, so the first cause stays first."""
    return max(1, _LEVELS.index(finding.level))


def not_skipped(skip: Finding) -> Finding:
    """The error that a skip becomes under --live."""
    return Finding(skip.kind, f"{skip.message} (--live allows no skip)", skip.detail, "error")


def _how_steps_ended(finished: FinishedCase) -> Iterator[Finding]:
    if lost_gpu := finished.saved.lost_gpu:
        yield Finding("infrastructure", f"the GPU is lost: {lost_gpu}", level="error")
    yield from findings_for(finished.case.spec, finished.saved.steps)


def _run_checks(finished: FinishedCase) -> Iterator[Finding | Checked]:
    """Yields what the checks yield. A damaged trace, an error or a failed gate ends them."""
    try:
        for check in checks_of(finished.case, finished.saved.platform):
            is_red = False
            for result in check.judge(finished):
                is_red |= isinstance(result, Finding) and result.is_red
                yield result
            if is_red and check.is_gate:
                return
    except BadTrace as damage:
        yield Finding("trace", str(damage))
    except EXPLAINED as error:
        yield Finding("setup", explain(error), level="error")


def _explain(finished: FinishedCase, findings: list[Finding]) -> list[Finding]:
    """The findings of a failed step, with what each check can add about their cause."""
    for check in checks_of(finished.case, finished.saved.platform):
        with contextlib.suppress(BadTrace, OSError, MemoryError):  # a broken run may well leave a broken file
            findings = check.explain(finished, findings)
    return findings


def _logs_with_text(finished: FinishedCase) -> tuple[str, ...]:
    """The last steps' logs that are not empty, relative to the case's folder."""
    logs = (log for step, _ in finished.saved.steps[-_MOST_LINKED_STEPS:] for log in finished.logs_of(step))
    return tuple(
        str(log.relative_to(finished.folder))
        for log in logs
        if log.stat().st_size and log.is_relative_to(finished.folder)
    )


def _with_excerpt(finished: FinishedCase, finding: Finding) -> Finding:
    """Adds the lines around the fatal line to the finding of an abort pattern."""
    if finding.kind != "abort":
        return finding
    for step, outcome in finished.saved.steps:
        if step.name == finding.step and (hit := outcome.fault):
            for log in finished.logs_of(step):
                if log.name == Path(hit.source).name and (excerpt := _excerpt(log, hit)):
                    return msgspec.structs.replace(finding, figure=excerpt)
    return finding


def _excerpt(log: Path, hit: Hit) -> Excerpt | None:
    """The lines around the hit, or None if the log no longer has it, as when it was cut."""
    first = max(1, hit.line - _LINES_BEFORE)
    try:
        lines = list(itertools.islice(text_lines(log), first - 1, hit.line + _LINES_AFTER))
    except BadTrace:
        return None
    at = hit.line - first
    if at >= len(lines) or hit.text[:40] not in without_colours(lines[at]):
        return None
    return Excerpt(hit.source, first, hit.line, tuple(shorten(printable(line.rstrip()), 400) for line in lines))


def _apply_expectations(spec: CaseSpec, findings: list[Finding]) -> tuple[Verdict, list[Finding]]:
    """The verdict and the findings once `xfail` or `expect_failure` is taken into account. Neither excuses an error."""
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

    wanted = f"expected a failure of kind '{expected.kind}'"
    if expected.regex:
        wanted += f" that matches '{expected.regex}'"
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
