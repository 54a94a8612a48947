"""Shares out what one process printed, and how it ended, among the tests that it was to run."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.core.model import Finding, Outcome
from harness.execution.output import CUT_NOTICE
from harness.frameworks.gtest.output import SUITE_MARKER, Part, split_output
from harness.frameworks.gtest.verdict import findings_of_tests


class Share(NamedTuple):
    """What one test of a batch did."""

    name: str
    findings: list[Finding]
    output: str
    seconds: float


def share_out(names: Sequence[str], output: str, outcome: Outcome, of_process: Sequence[Finding]) -> Iterator[Share]:
    """Yields a share for each test that has a verdict. The others must run again, in another process.

    How the process ended is put down to one test: that which printed a fatal line, or else the last to start.
    """
    if outcome.cut_logs and len(names) > 1:
        output = output.partition(CUT_NOTICE)[0]
        *earlier, _ = _up_to_the_fault(split_output(output, set(names)), output, outcome)
        yield from (_share(part, output, []) for part in earlier)
        return

    parts = split_output(output, set(names))
    if not parts[0].name and SUITE_MARKER not in output:  # the program ended before it came to any suite
        findings = findings_of_tests(output, [], of_process)
        yield from (Share(name, findings, output, outcome.wall_seconds) for name in names)
        return

    *earlier, last = _up_to_the_fault(parts, output, outcome)
    shares = [_share(part, output, []) for part in earlier]
    yield from shares
    has_failed_test = any(finding.is_red for share in shares for finding in share.findings)
    if has_failed_test and last.ending and outcome.exit_code == 1:  # that is GoogleTest's own answer to a failure
        of_process = [finding for finding in of_process if finding.kind != "exit"]
    share = _share(last, output, of_process)
    if not last.ending:
        share = share._replace(seconds=max(0, outcome.wall_seconds - sum(part.seconds for part in earlier)))
    if not last.name:  # it ended in the set-up of the next suite
        started = {part.name for part in parts}
        share = share._replace(name=next((name for name in names if name not in started), names[-1]))
    yield share


def _up_to_the_fault(parts: Sequence[Part], output: str, outcome: Outcome) -> Sequence[Part]:
    """Leaves out the tests after a fatal line. They ran in a damaged process, and their lines were not searched."""
    if not outcome.fault:
        return parts
    lines = output.split("\n", outcome.fault.line - 1)
    start_of_line = len(output) - len(lines[-1])
    return [part for part in parts if part.start <= start_of_line]


def _share(part: Part, output: str, of_process: Sequence[Finding]) -> Share:
    own_output = output[part.start : part.end]
    tests = [part] if part.name else []
    # After a failed set-up, GoogleTest calls the suite's tests skipped. They have failed, as each would alone.
    findings = findings_of_tests(part.shared_set_up + own_output, tests, of_process)
    return Share(part.name, findings, own_output, part.seconds)
