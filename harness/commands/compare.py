"""The task `compare`: compares two traces or goldens, outside any suite."""

from collections.abc import Callable
from pathlib import Path

from harness.checks.golden.behaviour import Rules
from harness.checks.golden.comparison import compare
from harness.checks.golden.golden_file import read_side
from harness.checks.stored import holds
from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Finding
from harness.core.registry import Registry
from harness.core.text import counted
from harness.traces.record import BadTrace
from harness.traces.rocprofv3_csv import Agents, Statistics
from harness.traces.trace import Trace

Judgement = tuple[list[Finding], str]  # the findings, and what to say if none of them is red

# A plugin's comparison returns None for files that are not its own.
_OF_PLUGINS: Registry[Callable[[Path, Path, Rules, Path | None], Judgement | None]] = Registry("comparisons", {})


def compare_traces(golden: Path, actual: Path, rules: Rules, elf: Path | None = None) -> Judgement:
    """Compares two files or folders, each a trace or a golden. `elf` has the code. Raises BadTrace or OSError."""
    for path in (golden, actual):
        path.stat()  # report that a file is missing before reporting that the other is damaged
    for comparison in _OF_PLUGINS.values():
        if judgement := comparison(golden, actual, rules, elf):
            return judgement
    if elf:
        raise HarnessError("--elf has an effect only where a simulator's instructions are compared; remove it")
    return _compare_behaviour(golden, actual, rules)


def _refuse_statistics(path: Path) -> None:
    """Raises BadTrace if the path holds a profiler's statistics, and no trace."""
    if not holds(path) and Trace.at(path).formats.keys() - {Agents.format} == {Statistics.format}:
        raise BadTrace(
            f"{short_path(path)} holds only statistics: a total for each name, with no single calls, threads or order. "
            "Compare the trace that they sum up, such as hip_api_trace.csv"
        )


def _compare_behaviour(golden: Path, actual: Path, rules: Rules) -> Judgement:
    for path in (golden, actual):
        _refuse_statistics(path)
    expected, first_file = read_side(golden, rules.mode)
    found, second_file = read_side(actual, rules.mode)
    # A golden lacks the records that it was told to leave out, so its own options apply as well.
    for stored in (first_file, second_file):
        if stored:
            only = rules.only or stored.only
            rules = Rules(rules.mode, only, rules.ignore + stored.ignore, rules.any_count + stored.any_count)
    findings, compared = compare(expected, found, rules)
    return findings, f"{counted(compared, 'record')} compared in mode '{rules.mode}'"
