"""Gives a finished case its verdict. It reads only the case's folder and its goldens, and reruns nothing."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from harness.compare.golden import compare
from harness.errors import HarnessError, explain
from harness.formats.record import BadTrace
from harness.model import EVIDENCE_FILE, Case, Checked, Evidence, Finding, Result, Verdict
from harness.spec import CaseSpec
from harness.workflows.endings import findings_for
from harness.workflows.goldens import golden_checks, read_side, rules_of
from harness.workflows.traces import Traces

_LEVELS = ("failure", "error", "skip", "warning", "note")
_VERDICTS = {"failure": Verdict.FAILED, "error": Verdict.ERROR, "skip": Verdict.SKIPPED}
_OUTPUT_KEPT_OF_A_PASS = 1000


def read_evidence(folder: Path) -> Evidence:
    return msgspec.json.decode((folder / EVIDENCE_FILE).read_bytes(), type=Evidence)


def judge(case: Case, folder: Path, *, live: bool = False, with_goldens: bool = True) -> Result:
    evidence = read_evidence(folder)
    outcomes = [outcome for _, outcome in evidence.runs]
    findings = [Finding("infrastructure", f"the GPU is lost: {evidence.lost_gpu}", level="error")] * bool(
        evidence.lost_gpu
    )
    findings += [found for run, outcome in evidence.runs for found in findings_for(case.spec, run, outcome)]
    checks: list[Checked] = []
    # What a broken run left behind is incomplete, and comparing it would only bury the cause.
    if verdict_of(findings) is Verdict.PASSED:
        findings += _check_traces(case, folder, evidence, checks, with_goldens)
    if live:
        findings = [not_skipped(found) if found.level == "skip" else found for found in findings]
    verdict, findings = _apply_expectations(case.spec, sorted(findings, key=_rank))

    last_output = outcomes[-1].last_output if outcomes else ""
    return Result(
        case.suite.name,
        case.name,
        case.name,
        verdict,
        tuple(findings),
        tuple(checks),
        evidence.platform,
        str(folder),
        last_output=last_output if verdict.is_red else last_output[-_OUTPUT_KEPT_OF_A_PASS:],
        wall_seconds=sum(outcome.wall_seconds for outcome in outcomes),
        cpu_seconds=sum(outcome.cpu_seconds for outcome in outcomes),
        peak_memory_bytes=max((outcome.peak_memory_bytes for outcome in outcomes), default=0),
    )


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    return _VERDICTS.get(min(findings, key=_rank).level, Verdict.PASSED) if findings else Verdict.PASSED


def _rank(finding: Finding) -> int:
    """Failures and errors keep their order, which is that of their causes."""
    return max(1, _LEVELS.index(finding.level))


def not_skipped(skip: Finding) -> Finding:
    return Finding(skip.kind, f"{skip.message} (--live allows no skip)", skip.detail, "error")


def _check_traces(
    case: Case, folder: Path, evidence: Evidence, checks: list[Checked], with_goldens: bool
) -> Iterator[Finding]:
    traces = Traces(case, folder, evidence)
    try:
        if wanted := traces.run.trace_kinds:
            trace = traces.behaviour()
            checks += [] if case.spec.check else [Checked("trace", trace.records)]
            if absent := set(wanted) - {event.kind for event in trace.counts}:
                raise BadTrace(f"{trace.source} has no {' or '.join(sorted(absent))} records, which were asked for")
        for check, path in golden_checks(case, evidence.platform):
            actual = traces.behaviour(check.file)
            if with_goldens:
                findings, compared = compare(read_side(path, check.mode)[0], actual, rules_of(check))
                checks.append(Checked(f"golden {check.mode}", compared))
                yield from findings
    except BadTrace as damage:
        yield Finding("trace", str(damage))
    except (HarnessError, OSError) as error:
        yield Finding("setup", explain(error), level="error")


def _apply_expectations(spec: CaseSpec, findings: list[Finding]) -> tuple[Verdict, list[Finding]]:
    verdict = verdict_of(findings)
    if verdict is Verdict.SKIPPED:
        return verdict, findings
    if any(finding.level == "error" for finding in findings):
        return (Verdict.ERROR if spec.xfail or spec.expect_failure else verdict), findings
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
