"""Compares two traces or goldens, outside any suite."""

from pathlib import Path

from harness.compare.behaviour import Rules
from harness.compare.golden import compare
from harness.model import ExitCode
from harness.text import counted, printable
from harness.workflows.goldens import read_side


def compare_traces(golden: Path, actual: Path, rules: Rules) -> int:
    for path in (golden, actual):
        path.stat()  # a missing file outranks a damaged one
    sides = [read_side(path, rules.mode) for path in (golden, actual)]
    # A golden lacks what it was blessed without, so its own options apply as well.
    for stored in (stored for _, stored in sides if stored):
        only = rules.only or stored.only
        rules = Rules(rules.mode, only, rules.ignore + stored.ignore, rules.any_count + stored.any_count)
    findings, compared = compare(sides[0][0], sides[1][0], rules)
    for finding in findings:
        label = "FAIL" if finding.level == "failure" else finding.level
        print(printable("\n  ".join([f"{label}: {finding.message}", *finding.detail.splitlines()])))
    if any(finding.level == "failure" for finding in findings):
        return ExitCode.FAILED
    print(f"PASS: {counted(compared, 'record')} compared in mode '{rules.mode}'")
    return ExitCode.PASSED
