"""Judges a test as ctest does, by its exit code and by patterns in its whole output."""

from collections.abc import Sequence
from pathlib import Path

from harness.core.keys import Words
from harness.core.model import Finding, FrameworkTest, Outcome, Step
from harness.frameworks.ctest.regex import compile_cmake_regex

REQUIRED_FILES_COMMAND = ("sh", "-c", 'for file; do test -e "$file" || { echo "$file"; exit 1; }; done', "sh")


class CtestTest(FrameworkTest, frozen=True):
    pass_regex: Words = ()
    fail_regex: Words = ()
    skip_regex: Words = ()
    will_fail: bool = False
    warnings: Words = ()

    ignores_skipped_needs = True  # ctest runs a test whose fixture was skipped
    names_all_its_cleanups = True  # ctest cleans up a fixture once the tests that themselves require it have ended

    @property
    def ignores_exit_code(self) -> str:
        if self.pass_regex:
            return "PASS_REGULAR_EXPRESSION"
        return "WILL_FAIL" if self.will_fail else ""

    def judge(self, step: Step, outcome: Outcome, folder: Path, findings: Sequence[Finding]) -> list[Finding]:
        warnings = [Finding("ctest", warning, level="warning") for warning in self.warnings]
        looked_for_files = step.command[: len(REQUIRED_FILES_COMMAND)] == REQUIRED_FILES_COMMAND
        if step.is_setup and looked_for_files and outcome.exit_code:
            message = f"REQUIRED_FILES: there is no file {outcome.last_output.strip()}"
            return [Finding("setup", message, level="error"), *warnings]
        # A crash, a timeout or a fatal line is red whatever the properties say, and SKIP_RETURN_CODE comes first.
        is_decided = any(finding.kind != "exit" and not finding.is_remark for finding in findings)
        if step.is_setup or is_decided:
            return [*findings, *warnings]
        bad_exit = [finding for finding in findings if finding.kind == "exit"]
        remarks = [finding for finding in findings if finding.kind != "exit"]
        return [*self._causes(outcome, folder / "stdout.log", bad_exit), *remarks, *warnings]

    def _causes(self, outcome: Outcome, log: Path, bad_exit: list[Finding]) -> list[Finding]:
        output = ""
        if self.pass_regex or self.fail_regex or self.skip_regex:
            if log.name in outcome.cut_logs:
                message = f"{log.name} was cut, so the test's patterns cannot be matched; raise `output_limit`"
                return [Finding("setup", message, level="error")]
            output = _as_ctest_reads(log)
        if skip := _first_match("SKIP_REGULAR_EXPRESSION", self.skip_regex, output):
            return [Finding("skip", skip, level="skip")]

        failures = []
        if failure := _first_match("FAIL_REGULAR_EXPRESSION", self.fail_regex, output):
            failures.append(Finding("output", failure))
        if not self.pass_regex:
            failures += bad_exit
        elif not _first_match("PASS_REGULAR_EXPRESSION", self.pass_regex, output):
            wanted = " or ".join(f"'{regex}'" for regex in self.pass_regex)
            failures.append(Finding("output", f"PASS_REGULAR_EXPRESSION {wanted} is not in the output"))

        if not self.will_fail:
            return failures
        if failures:
            return [Finding(failures[0].kind, f"failed as WILL_FAIL expects: {failures[0].message}", level="note")]
        return [Finding("exit", "passed, although WILL_FAIL is set")]


def _as_ctest_reads(log: Path) -> str:
    """The output, with a plain newline at the end of every line."""
    text = log.read_bytes().decode(errors="replace").replace("\r\n", "\n")
    if text and not text.endswith("\n"):
        return text + "\n"
    return text


def _first_match(property_: str, regexes: Words, output: str) -> str:
    """Says where the first of the patterns that matches does so. Empty if none does."""
    for regex in regexes:
        if found := compile_cmake_regex(regex).search(output):
            number = output.count("\n", 0, found.start())
            line = output.split("\n")[number]
            return f"{property_} '{regex}' at stdout.log:{number + 1}: {line[:300]}"
    return ""
