"""Compares two traces or goldens, outside any suite."""

from pathlib import Path

from harness.checks.golden.behaviour import Rules
from harness.checks.golden.comparison import compare
from harness.checks.golden.golden_file import read_side
from harness.cli.console import print_verdict
from harness.core.model import Finding
from harness.core.text import counted
from harness.vortex.log_commands import compare_vortex


def compare_traces(golden: Path, actual: Path, rules: Rules) -> int:
    for path in (golden, actual):
        path.stat()  # a missing file outranks a damaged one
    findings, success = compare_vortex(golden, actual, rules) or _compare_behaviour(golden, actual, rules)
    return print_verdict(findings, success)


def _compare_behaviour(golden: Path, actual: Path, rules: Rules) -> tuple[list[Finding], str]:
    sides = [read_side(path, rules.mode) for path in (golden, actual)]
    # A golden lacks what it was blessed without, so its own options apply as well.
    for stored in (stored for _, stored in sides if stored):
        only = rules.only or stored.only
        rules = Rules(rules.mode, only, rules.ignore + stored.ignore, rules.any_count + stored.any_count)
    findings, compared = compare(sides[0][0], sides[1][0], rules)
    return findings, f"{counted(compared, 'record')} compared in mode '{rules.mode}'"
