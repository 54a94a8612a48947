"""Gives a finished case its verdict. It reads only the case's folder and its goldens, and never reruns the app."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from harness.checks import checks_of
from harness.checks.check import Check
from harness.checks.finished_case import FinishedCase
from harness.checks.verify.examine import as_strict
from harness.core.errors import EXPLAINED, explain
from harness.core.figures import Excerpt
from harness.core.model import Checked, Finding, Hit, Result, SavedAttempt, Verdict
from harness.core.spec import CaseSpec, ExpectFailure
from harness.core.text import printable, shorten, without_colours
from harness.execution.findings import findings_for
from harness.execution.supervise import LAST_OUTPUT_BYTES
from harness.traces.record import BadTrace
from harness.traces.source import text_lines

_LEVELS = ("failure", "error", "skip", "warning", "note")
_VERDICTS = {"failure": Verdict.FAILED, "error": Verdict.ERROR, "skip": Verdict.SKIPPED}
_FAILURES_THAT_LEAVE_A_TRACE = ("exit", "output", "gtest")  # the app ended by itself, so its tool wrote everything
_OUTPUT_KEPT_OF_A_PASS = 1000
_MOST_LINKED_STEPS = 4
_LINES_BEFORE, _LINES_AFTER = 8, 12
_ADVICE_TO_BLESS = re.compile("bless (?:it|the case)")  # in the error about a golden that cannot be used


def judge(finished: FinishedCase, allows_skip: bool = True) -> Result:
    """Judges how the steps ended. If as expected, runs the checks. Then applies `xfail` and `expect_failure`."""
    case, saved = finished.case, finished.saved
    of_steps = how_steps_ended(case.spec, saved)
    if case.test and saved.steps:
        step, outcome = saved.steps[-1]
        of_steps = case.test.judge(step, outcome, finished.folder / step.name, of_steps)
    if verdict_of(of_steps) is Verdict.FAILED:
        of_steps = [_with_excerpt(finished, finding) for finding in _explain(finished, of_steps)]
    of_checks = list(_run_checks(finished, of_steps))
    checks = [result for results in of_checks for result in results if isinstance(result, Checked)]
    groups = [of_steps, *([result for result in results if isinstance(result, Finding)] for results in of_checks)]
    verdict, findings = conclude(case.spec, groups, allows_skip)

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
        last_output=kept_output(finished.last_output, verdict),
        wall_seconds=sum(outcome.wall_seconds for outcome in outcomes),
        cpu_seconds=sum(outcome.cpu_seconds for outcome in outcomes),
        peak_memory_bytes=max((outcome.peak_memory_bytes for outcome in outcomes), default=0),
        metrics={name: value for name, value in finished.metrics.items() if math.isfinite(value)},  # JSON has no others
        baselines=finished.baselines,
        logs=_logs_with_text(finished),
    )


def conclude(spec: CaseSpec, groups: Sequence[list[Finding]], allows_skip: bool) -> tuple[Verdict, list[Finding]]:
    """The verdict and the findings, after `strict`, --live, `xfail` and `expect_failure`.

    `groups` has the findings of the steps, and then those of each check.
    """
    if spec.strict:
        groups = [list(map(as_strict, group)) for group in groups]
    if not allows_skip:
        groups = [[not_skipped(one) if one.level == "skip" else one for one in group] for group in groups]
    return _apply_expectations(spec, groups)


def kept_output(output: str, verdict: Verdict) -> str:
    """The end of the output, as much as a result holds."""
    return output[-LAST_OUTPUT_BYTES:] if verdict.is_red else output[-_OUTPUT_KEPT_OF_A_PASS:]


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


def how_steps_ended(spec: CaseSpec, saved: SavedAttempt) -> list[Finding]:
    """What the steps' exit codes, output and limits have to say, sorted by weight."""
    findings = findings_for(spec, saved.steps)
    if saved.lost_gpu:
        findings.insert(0, Finding("infrastructure", f"the GPU is lost: {saved.lost_gpu}", level="error"))
    return sorted(findings, key=_rank)


def _run_checks(finished: FinishedCase, of_steps: Sequence[Finding]) -> Iterator[list[Finding | Checked]]:
    """Yields the results of each check that can run, given how the steps ended."""
    expected = finished.case.spec.expect_failure
    has_failed = verdict_of(of_steps) is not Verdict.PASSED
    # What a broken step left behind is incomplete, and checking it would only bury the cause.
    if has_failed and not (expected and _is_as_expected(of_steps, expected)):
        return
    try:
        checks = checks_of(finished.case, finished.saved.platform)
    except EXPLAINED as error:
        yield [Finding("setup", explain(error), level="error")]
        return

    not_run = checks[1:]  # the first is the implicit one
    has_whole_trace = all(finding.kind in _FAILURES_THAT_LEAVE_A_TRACE for finding in of_steps if finding.is_red)
    if has_failed:
        checks = _able_to_judge(checks, has_whole_trace) if finished.steps else []
    for check in checks:
        if not has_whole_trace and not check.can_judge_failed_case(has_whole_trace):
            continue
        results, is_damaged = _run_check(check, finished)
        yield results
        not_run = [other for other in not_run if other is not check]
        if is_damaged and not expected:
            return
        has_whole_trace = has_whole_trace and not is_damaged
    if not_run:
        labels = ", ".join(check.label for check in not_run)
        message = f"checks not run, since the expected failure leaves them nothing whole to judge: {labels}"
        yield [Finding("expect_failure", message, level="warning")]


def _able_to_judge(checks: Sequence[Check[Any]], has_whole_trace: bool) -> list[Check[Any]]:
    """The checks that can judge a failed step. The implicit one comes first if any of them relies on the trace."""
    implicit, *own = checks
    able = [check for check in own if check.can_judge_failed_case(has_whole_trace)]
    if all(check.can_judge_failed_case(has_whole_trace=False) for check in able):
        return able
    return [implicit, *able]


def _run_check(check: Check[Any], finished: FinishedCase) -> tuple[list[Finding | Checked], bool]:
    """Returns the results of a check, and whether it met damage that later checks would only repeat."""
    results: list[Finding | Checked] = []
    try:
        for result in check.judge(finished):
            results.append(result)  # one at a time, to keep those before an exception
    except BadTrace as damage:
        return [*results, Finding("trace", str(damage))], True
    except EXPLAINED as error:
        message = explain(error)
        can_bless = bool(check.golden and _ADVICE_TO_BLESS.search(message))
        return [*results, Finding("setup", message, level="error", can_bless=can_bless)], True
    return results, check.is_gate and any(isinstance(result, Finding) and result.is_red for result in results)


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


def _apply_expectations(spec: CaseSpec, groups: Sequence[list[Finding]]) -> tuple[Verdict, list[Finding]]:
    """The verdict and the findings once `xfail` or `expect_failure` is taken into account. Neither excuses an error.

    There is one group of findings for the steps, and one for each check.
    """
    findings = sorted(itertools.chain(*groups), key=_rank)
    verdict = verdict_of(findings)
    if verdict is Verdict.SKIPPED:
        return verdict, findings
    if any(finding.level == "error" for finding in findings):
        return (Verdict.ERROR if spec.is_meant_to_fail else verdict), findings
    if spec.xfail and verdict is Verdict.FAILED:
        return Verdict.XFAILED, [Finding("xfail", f"known failure: {spec.xfail}", level="skip"), *findings]
    if spec.xfail:
        message = f"passed, although `xfail` says: {spec.xfail}; remove `xfail` if the bug is fixed"
        if not spec.xfail_strict:
            return verdict, [Finding("xfail", message, level="warning"), *findings]
        return Verdict.FAILED, [Finding("xfail", message), *findings]
    if not (expected := spec.expect_failure):
        return verdict, findings

    wanted = f"expected a failure of kind '{expected.kind}'"
    if expected.regex:
        wanted += f" that matches '{expected.regex}'"
    if verdict is Verdict.PASSED:
        return Verdict.FAILED, [Finding("expect_failure", f"{wanted}, but the case passed"), *findings]
    cause = findings[0]
    if not _is_as_expected(findings, expected):
        return verdict, [
            Finding("expect_failure", f"{wanted}, but got kind '{cause.kind}': {cause.message}"),
            *findings,
        ]
    remarks = [finding for finding in findings if finding.level != "failure"]
    note = Finding(cause.kind, f"failed as expected: {cause.message}", cause.detail, "note")
    unexpected = [one for group in groups if not _is_as_expected(group, expected) for one in group if one.is_red]
    return verdict_of(unexpected), [*unexpected, note, *remarks]


def _is_as_expected(findings: Sequence[Finding], expected: ExpectFailure) -> bool:
    """Whether the first cause among the findings is the expected failure."""
    if verdict_of(findings) is not Verdict.FAILED:
        return False
    cause = min(findings, key=_rank)
    return cause.kind == expected.kind and bool(re.search(expected.regex, f"{cause.message}\n{cause.detail}", re.M))
