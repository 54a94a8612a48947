"""Mutation testing for checks: damages what a passing case wrote, and judges it again without rerunning it."""

import functools
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from harness.checks import checkers_of
from harness.checks.finished_case import Trial
from harness.checks.golden import probes as record_probes
from harness.checks.probe import Probe, Subject, is_caught
from harness.checks.verify import probes as file_probes
from harness.cli.console import Console
from harness.core.errors import Blind
from harness.core.model import ExitCode, Finding, Result, Verdict
from harness.execution.job import Job
from harness.execution.link import Link
from harness.execution.pool import Pool
from harness.runner import audit as console_probes
from harness.runner.attempt import attempt
from harness.runner.judge import read_evidence
from harness.runner.options import Options
from harness.runner.plan import checked_plans
from harness.runner.results_folder import OutFolder
from harness.runner.scheduler import Session
from harness.runner.selection import exit_code, nothing_selected
from harness.vortex.checks import probes as vortex_probes

_KIND = "audit"
_PROBES = (console_probes.probes, file_probes.probes, record_probes.probes, vortex_probes.probes)


def audit(options: Options, seed: int) -> int:
    with OutFolder(options.out) as out, Pool(options.jobs) as pool, Console() as console:
        try:
            cases = options.cases()
            for case in (case for case in cases if case.spec.is_meant_to_fail):
                console.say(f"left alone: {case.suite.name}/{case.name} is meant to fail")
            plans = checked_plans([case for case in cases if not case.spec.is_meant_to_fail], options)
        except Blind as blind:
            console.say(f"BLIND {blind}")
            return ExitCode.FAILED
        if not plans:
            console.say(nothing_selected(options))
            return ExitCode.NOTHING_RAN
        session = Session(options, out, pool, console, "audit", functools.partial(_attempt_and_audit, seed=seed))
        session.run(plans)
        _print_table(session.results, console)
        return exit_code(session.results, pool)


def _attempt_and_audit(link: Link, job: Job, live: bool, seed: int) -> Result:
    result = attempt(link, job, live)
    if result.verdict is not Verdict.PASSED:
        return result
    folder = Path(job.folder)
    trial = Trial(job.case, folder, read_evidence(folder), link)
    subject = Subject(trial, link, checkers_of(job.case, job.platform), random.Random(f"{seed} {job.case.name}"))
    rows = list(_rows(subject))
    verdict = Verdict.FAILED if any(row.level == "failure" for row in rows) else result.verdict
    return replace(result, verdict=verdict, findings=tuple(sorted(rows, key=lambda row: row.level != "failure")))


def _rows(subject: Subject) -> Iterator[Finding]:
    proven, probed = set(), set()
    for probe in [probe for source in _PROBES for probe in source(subject)]:
        catch = is_caught(subject, probe)
        yield _row(probe, catch)
        probed.add(id(probe.checker))
        if catch:
            proven.add(id(probe.checker))
    for checker in subject.checkers[1:]:
        if id(checker) not in probed:
            yield Finding(_KIND, f"untried      {checker.label}: no damage is known for it", level="note")
        elif id(checker) not in proven:
            yield Finding(_KIND, f"BLIND        {checker.label}: no damage made it fail")


def _row(probe: Probe, catch: str) -> Finding:
    what = f"{probe.checker.label if probe.checker else 'case'}: {probe.damage}"
    if probe.is_noise:
        return (
            Finding(_KIND, f"FALSE ALARM  {what}: {catch}")
            if catch
            else Finding(_KIND, f"ignored      {what}", level="note")
        )
    if catch:
        return Finding(_KIND, f"caught       {what}", catch, "note")
    if probe.excuse:
        return Finding(_KIND, f"allowed      {what}, by {probe.excuse}", level="note")
    return Finding(_KIND, f"MISSED       {what}" + f", because of {probe.culprit}" * bool(probe.culprit))


def _print_table(results: list[Result], console: Console) -> None:
    totals: Counter[str] = Counter()
    for result in results:
        if rows := [finding.message for finding in result.findings if finding.kind == _KIND]:
            console.say("\n  ".join([f"\n{result.suite}/{result.name}", *rows]))
            totals.update(row.partition("  ")[0].lower() for row in rows)
        elif result.verdict.is_red:
            console.failure(result)
            totals["not passing, so not audited"] += 1
    console.say("\n" + (", ".join(f"{count} {word}" for word, count in totals.most_common()) or "Nothing ran."))
