"""Judges GoogleTest's tests by what they print, since the exit code is 0 also if they skip or do not exist."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.core.model import Finding, FrameworkTest, Outcome, Step
from harness.core.text import first_of, shorten
from harness.frameworks.gtest.output import Part, read_output, split_output

FILTER = "gtest.filter"  # the placeholder for the tests that a process runs

_REPORT = re.compile(r"^(?P<place>.+:\d+|unknown file): (?P<kind>Failure|Skipped)\r?\n", re.M)
_END_OF_REPORT = re.compile(r"^\[[ A-Z=-]{10}\] |^(?:.+:\d+|unknown file): (?:Failure|Skipped)\r?$", re.M)
_PASSED_TEST = re.compile(r"\[ RUN +\] (.+)\n(?s:.*?)\[ +OK \] \1")
_MOST_DETAIL = 4000


class GtestTest(FrameworkTest, frozen=True):
    name: str = ""  # empty for all the tests of a program

    def judge(self, step: Step, outcome: Outcome, folder: Path, findings: Sequence[Finding]) -> list[Finding]:
        if step.is_setup or outcome.trouble:
            return list(findings)
        output = read_output(folder / "stdout.log")
        parts = split_output(output, {self.name} if self.name else None)
        return findings_of_tests(output, [part for part in parts if part.name], findings)


def findings_of_tests(output: str, tests: Sequence[Part], of_process: Sequence[Finding]) -> list[Finding]:
    """The findings of a case that ran these tests and printed this. `of_process` says how its process ended."""
    failed = [test for test in tests if test.ending == "FAILED"]
    # A test that passes may print a report which it has provoked on purpose. One outside the tests always counts.
    assertions = _reports(_PASSED_TEST.sub("", output), "Failure") if "Failure" in output else []
    if failed or assertions:
        message = first_of(_one_line(assertions[0]), len(assertions)) if assertions else f"{failed[0].name} failed"
        failure = Finding("gtest", message, shorten("\n".join(assertions), _MOST_DETAIL))
        fatal = [finding for finding in of_process if finding.kind == "abort"]
        return [*fatal, failure, *(finding for finding in of_process if finding.kind not in ("abort", "exit"))]
    if any(not finding.is_remark for finding in of_process):
        return list(of_process)
    return [*_without_failure(output, tests), *of_process]


def _without_failure(output: str, tests: Sequence[Part]) -> list[Finding]:
    """What there is to say of a process that ended well, and in which no test failed."""
    if unfinished := [test for test in tests if not test.ending]:
        return [Finding("gtest", f"the program exited in the middle of {unfinished[0].name}")]
    if any(test.ending == "OK" for test in tests):
        return []
    if skips := _reports(output, "Skipped"):
        return [Finding("skip", _one_line(skips[0]), level="skip")]
    if tests:
        return [Finding("skip", "GTEST_SKIP, with no reason", level="skip")]
    return [Finding("gtest", "GoogleTest ran no test, so nothing was checked", level="error")]


def _reports(output: str, kind: str) -> list[str]:
    """Each report of a failed assertion, or of a skip, as `FILE:LINE:` and its text."""
    reports = []
    for report in _REPORT.finditer(output):
        if report["kind"] == kind:
            end = _END_OF_REPORT.search(output, report.end())
            text = output[report.end() : end.start() if end else None].strip()
            reports.append(f"{report['place']}: {text or kind}")
    return reports


def _one_line(report: str) -> str:
    return shorten(" ".join(report.split()), 240)
