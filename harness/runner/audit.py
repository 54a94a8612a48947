"""Tries probes on a case that has passed: damages what it wrote, and judges it again without running it again."""

import contextlib
import random
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness.checks import checks_of
from harness.checks.check import Check
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe, Rewrite, with_unrelated_text
from harness.checks.record_damage import RecordDamage
from harness.core.errors import HarnessError
from harness.core.model import Finding, Result, SavedAttempt, Verdict
from harness.execution.job import Job
from harness.execution.link import Cancelled, Link
from harness.execution.saved_attempt import load_attempt
from harness.execution.search import search_files
from harness.runner.attempt import attempt
from harness.runner.judge import judge
from harness.traces.record import BadTrace

AUDIT = "audit"  # the kind of the findings that are the rows of the audit's table

_FATAL_LINE = b"\nMemory access fault by GPU node-2 (Agent handle: 0x1) on address 0x7f00. Reason: Page not present.\n"


def attempt_and_audit(link: Link, job: Job, seed: int) -> Result:
    """Runs a case. If it passes, its findings become a row for each probe, and it fails if one was missed."""
    result = attempt(link, job)
    if result.verdict is not Verdict.PASSED:
        return result
    folder = Path(job.folder)
    finished = FinishedCase(job.case, folder, load_attempt(folder), link)
    audited = AuditedCase(finished, random.Random(f"{seed} {job.case.name}"))
    rows = sorted(_rows(link, audited, checks_of(job.case, job.platform)), key=lambda row: not row.is_red)
    verdict = Verdict.FAILED if any(row.is_red for row in rows) else result.verdict
    return replace(result, verdict=verdict, findings=tuple(rows))


def _rows(link: Link, audited: AuditedCase, checks: Sequence[Check[Any]]) -> Iterator[Finding]:
    """Tries the probes of the console, then those of each check, then noise. Yields a row of the table for each."""
    for probe in _probes_of_console(audited):
        yield _row("case", probe, _cause(link, audited.finished, probe))

    for check in checks:
        causes = []
        for probe in list(check.probes(audited)):
            judging_check = None if probe.is_for_whole_case else check
            causes.append(_cause(link, audited.finished, probe, judging_check))
            yield _row(check.label if judging_check else "case", probe, causes[-1])
        is_implicit = check is checks[0]
        if not is_implicit and not causes:
            yield Finding(AUDIT, f"untried      {check.label}: no damage is known for it", level="note")
        elif not is_implicit and not any(causes):
            yield Finding(AUDIT, f"BLIND        {check.label}: no damage made it fail")

    if audited.finished.last_step.step.deliverables or any(check.must_ignore_noise for check in checks):
        noise = Probe("new ids, addresses, times and interleaving", record_damage=RecordDamage("noise"), is_noise=True)
        yield _row("case", noise, _cause(link, audited.finished, noise))


def _row(label: str, probe: Probe, cause: str) -> Finding:
    """The row for a probe. `cause` is why the case failed with its damage, and is empty if it passed."""
    what = f"{label}: {probe.description}"
    if probe.is_noise and cause:
        return Finding(AUDIT, f"FALSE ALARM  {what}: {cause}")
    if probe.is_noise:
        return Finding(AUDIT, f"ignored      {what}", level="note")
    if cause:
        return Finding(AUDIT, f"caught       {what}", cause, "note")
    if probe.allowed_by:
        return Finding(AUDIT, f"allowed      {what}, by {probe.allowed_by}", level="note")
    if probe.missed_because_of:
        return Finding(AUDIT, f"MISSED       {what}, because of {probe.missed_because_of}")
    return Finding(AUDIT, f"MISSED       {what}")


def _probes_of_console(audited: AuditedCase) -> Iterator[Probe]:
    """The damage that any case gets: to its exit status, and to what it printed."""
    finished = audited.finished
    spec = finished.case.spec
    allowed_by = finished.case.test.ignores_exit_code if finished.case.test else ""
    other_code = next(code for code in (0, 1, 2) if code not in (spec.exit_code, spec.skip_exit_code))
    yield Probe("another exit status", exit_code=other_code, allowed_by=allowed_by)
    yield Probe(
        "a fatal line added",
        {finished.last_step.folder / "stderr.log": lambda text: text + _FATAL_LINE},
        allowed_by="" if spec.abort_patterns else "`abort_patterns = false`",
        missed_because_of="`ignore_regex`",
    )
    logs = audited.own(finished.logs_of(finished.last_step.step))
    for regex in spec.pass_regex:
        description = f"other text in place of '{regex}'"
        yield Probe(description, with_unrelated_text(logs), pass_regex=regex, missed_because_of="`pass_regex`")


def _cause(link: Link, original: FinishedCase, probe: Probe, check: Check[Any] | None = None) -> str:
    """Why the check, or else the whole case, fails with the probe's damage. Empty if it passes."""
    if link.is_cancelled():
        raise Cancelled
    link.extend_deadline(original.case.spec.timeout)
    with _damaged(probe.files, original.folder):
        saved = original.saved if check else _with_damaged_outcomes(original, probe)
        if probe.pass_regex:
            is_unmatched = any(probe.pass_regex in outcome.unmatched for _, outcome in saved.steps)
            return "it matches no line" if is_unmatched else ""
        finished = FinishedCase(original.case, original.folder, saved, link, record_damage=probe.record_damage)
        try:
            findings = list(check.judge(finished)) if check else judge(finished).findings
        except (BadTrace, HarnessError) as error:
            return str(error)
    return next((one.message for one in findings if isinstance(one, Finding) and one.is_red), "")


def _with_damaged_outcomes(finished: FinishedCase, probe: Probe) -> SavedAttempt:
    """The attempt as it would have been saved if the steps had written the damaged logs, or ended with that status."""
    steps = []
    for step, outcome in finished.saved.steps:
        if probe.files and not step.is_setup:
            scan = search_files(finished.case.spec, finished.logs_of(step))
            outcome = replace(outcome, fault=scan.fault, unmatched=scan.unmatched)
        elif probe.exit_code is not None:
            outcome = replace(outcome, exit_code=probe.exit_code)
        steps.append((step, outcome))
    return replace(finished.saved, steps=tuple(steps))


@contextlib.contextmanager
def _damaged(files: Mapping[Path, Rewrite], folder: Path) -> Iterator[None]:
    """Puts damaged copies in place of the files for the block. They keep their names, which commands may hold."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".originals-") as aside, contextlib.ExitStack() as restore:
        for number, (file, rewrite) in enumerate(files.items()):
            damaged = rewrite(file.read_bytes())
            original = file.rename(Path(aside, str(number)))
            restore.callback(original.replace, file)
            if damaged is not None:
                file.write_bytes(damaged)
        yield
