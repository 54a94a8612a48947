"""Runs many of a GoogleTest program's tests in one process, and gives each its own result."""

import dataclasses
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.core.model import Finding, Result
from harness.execution.job import Job, run_job
from harness.execution.link import Link
from harness.execution.saved_attempt import load_attempt
from harness.frameworks.gtest.batch import share_out
from harness.frameworks.gtest.output import TEST_MARKER, read_output
from harness.frameworks.gtest.verdict import FILTER, GtestTest
from harness.runner.attempt import with_withheld_variables
from harness.runner.entries import Entry
from harness.runner.judge import conclude, how_steps_ended, kept_output
from harness.runner.plan import Plan

_LONGEST_FILTER = 100_000  # Linux limits one argument to 128 KiB


def in_batches(entries: Sequence[Entry], jobs: int) -> Iterator[list[Entry]]:
    """Groups the entries into those that will share a process. One that has no `batch` is alone in its group."""
    alike: defaultdict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        alike[(entry.case.batch, entry.turn) if entry.case.batch else entry].append(entry)
    for group in alike.values():
        size = 1
        if batch := group[0].case.batch:
            longest_name = max(len(entry.case.variables[FILTER].encode()) for entry in group)
            size = min(batch.size, math.ceil(len(group) / jobs), max(1, _LONGEST_FILTER // (longest_name + 1)))
        for start in range(0, len(group), size):
            yield group[start : start + size]


def plan_of_batch(entries: Sequence[Entry]) -> Plan:
    """The plan of one process that runs all these tests."""
    plan = entries[0].plan
    variables = plan.case.variables | {FILTER: ":".join(entry.case.variables[FILTER] for entry in entries)}
    # With one console, the place of a fatal line tells which test printed it.
    case = replace(plan.case, spec=replace(plan.case.spec, merge_stderr=True), variables=variables)
    return dataclasses.replace(plan, case=case)


def cases_by_test(entries: Sequence[Entry]) -> dict[str, str]:
    """For GoogleTest's name of each test, the name of its case."""
    return {entry.case.test.name: entry.case.name for entry in entries if isinstance(entry.case.test, GtestTest)}


def attempt_batch(link: Link, job: Job, cases: Mapping[str, str]) -> list[Result]:
    """Runs the batch, and returns a result for each test that has a verdict. `cases` is from `cases_by_test`."""
    folder, started = Path(job.folder), time.time()
    *setups, tests = job.steps
    run_job(link, replace(job, steps=(*setups, replace(tests, restarts_timeout=TEST_MARKER))))
    link.extend_deadline(job.case.spec.timeout)
    saved = load_attempt(folder)
    findings = how_steps_ended(job.case.spec, saved)

    def result(test: str, own: list[Finding], output: str, seconds: float) -> Result:
        verdict, concluded = conclude(job.case.spec, [own], job.allows_skip)
        judged = Result(
            job.case.suite.name,
            cases[test],
            cases[test],
            verdict,
            tuple(concluded),
            platform=job.platform,
            folder=job.folder,
            last_output=kept_output(output, verdict),
            wall_seconds=seconds,
            logs=("stdout.log",) if output else (),
            started=started,
        )
        return with_withheld_variables(judged, job)

    if len(saved.steps) < len(job.steps) or saved.steps[-1][1].trouble:  # the program never started
        return [result(test, findings, "", 0) for test in cases]
    output = read_output(folder / "stdout.log")
    return [result(*share) for share in share_out(list(cases), output, saved.steps[-1][1], findings)]
