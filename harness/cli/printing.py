"""Prints the values of the tasks that run no cases."""

import json
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from harness.core.coverage import Coverage
from harness.core.model import ExitCode, Finding
from harness.core.text import as_time, counted, for_console
from harness.runner.events import Listener
from harness.traces.record import Kind

if TYPE_CHECKING:
    from harness.commands.inspect import Contents
    from harness.runner.plan import Plan

_WIDEST_NAME = 60  # the times of a longer name do not line up with the others


class NotesOnStderr(Listener):
    """For a task whose stdout is a list that scripts read."""

    def noted(self, text: str) -> None:
        print(for_console(text), file=sys.stderr)


def print_verdict(findings: Sequence[Finding], success: str) -> ExitCode:
    """Prints the findings, and a PASS line that says `success` if none is red. Returns the exit code."""
    for finding in findings:
        label = "FAIL" if finding.is_red else finding.level
        print(for_console("\n  ".join([f"{label}: {finding.message}", *finding.detail.splitlines()])))
    if any(finding.is_red for finding in findings):
        return ExitCode.FAILED
    print(f"PASS: {success}")
    return ExitCode.PASSED


def print_plans(plans: "Sequence[Plan]") -> None:
    from harness.execution.secrets import without_own_secrets

    for plan in plans:
        tags = f"  tags: {', '.join(plan.case.spec.tags)}" if plan.case.spec.tags else ""
        state = f"{plan.obstacle.level}: {plan.obstacle.message}" if plan.obstacle else plan.platform
        print(for_console(without_own_secrets(f"{plan.case.suite.name}/{plan.name}  ({state}){tags}")))
    runnable = sum(not plan.obstacle for plan in plans)
    print(f"{counted(len(plans), 'case')}, of which {runnable} would run")


def describe_contents(contents: "Contents", with_times: bool = False) -> str:
    """A heading, and a line with the count of each name, and if asked with its total and mean time."""
    heading = (
        f"{contents.format}: {counted(contents.records.total(), 'record')} on {counted(contents.threads, 'thread')}"
    )
    if contents.counter_samples:
        heading += f", and {counted(contents.counter_samples, 'counter sample')}"
    width = max((len(name) for _, name in contents.calls if len(name) <= _WIDEST_NAME), default=0)
    rows = []
    for (kind, name), count in sorted(contents.calls.items()):
        if with_times and (total := contents.nanoseconds[kind, name]):
            times = f"{as_time(total):>8} in all, {as_time(total / max(count, 1)):>8} each"
            rows.append(f"{count:>9}  {kind:<10}  {name:<{width}}  {times}")
        else:
            rows.append(f"{count:>9}  {kind:<10}  {name}")
    return "\n".join([heading, *rows])


def print_contents_as_json(contents: "Contents") -> None:
    names: Counter[str] = Counter()
    counters: Counter[str] = Counter()
    for (kind, name), count in sorted(contents.calls.items()):
        if kind is Kind.COUNTER:
            counters[name] += count
        else:
            names[name] += count
    nanoseconds: Counter[str] = Counter()
    for (_, name), total in sorted(contents.nanoseconds.items()):
        nanoseconds[name] += total
    facts = {
        "format": contents.format,
        "records": contents.records.total(),
        "threads": contents.threads,
        "kinds": contents.records,
        "names": names,
        "total_ns": nanoseconds,
        "counter_samples": contents.counter_samples,
        "counters": counters,
    }
    print(json.dumps(facts, indent=2))


def print_coverage(coverage: Coverage, as_json: bool) -> None:
    if as_json:
        print(json.dumps(msgspec.to_builtins(coverage), indent=2))
        return
    print(f"{'executed':>9}  {'partial mask':>12}  instruction")
    for name, count in coverage.executed.items():
        print(for_console(f"{count:>9}  {coverage.executed_under_partial_mask.get(name, 0):>12}  {name}"))
    print(
        f"{counted(len(coverage.executed), 'instruction')} executed in {counted(coverage.logs, 'log')} ({coverage.isa})"
    )
    only_whole = [name for name in coverage.missing_under_partial_mask if name not in coverage.missing]
    for title, names in (("Never executed", coverage.missing), ("Never under a partial mask", only_whole)):
        print(textwrap.fill(f"{title}: {' '.join(names) or 'none'}", width=116, subsequent_indent="  "))
