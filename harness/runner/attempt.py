"""What a worker does with a case."""

import time
from pathlib import Path

from msgspec.structs import replace

from harness.checks.finished_case import FinishedCase
from harness.core.model import Finding, Result
from harness.execution.job import Job, discard_waveforms, run_job, withheld_from
from harness.execution.link import Link
from harness.execution.saved_attempt import load_attempt
from harness.runner.judge import judge


def attempt(link: Link, job: Job, with_goldens: bool = True) -> Result:
    """Runs the job's steps, and judges what they left."""
    folder, started = Path(job.folder), time.time()
    run_job(link, job)
    link.extend_deadline(job.case.spec.timeout)  # checks may take as long again as the case itself
    result = judge(FinishedCase(job.case, folder, load_attempt(folder), link, with_goldens), job.allows_skip)
    if not result.verdict.is_red:
        discard_waveforms(job)
    return replace(with_withheld_variables(result, job), started=started)


def with_withheld_variables(result: Result, job: Job) -> Result:
    """If the result is red, adds a note that names the variables that its app was not given."""
    if result.verdict.is_red and (names := withheld_from(job, result.last_output)):
        message = f"withheld from the case's environment: {', '.join(names)}; name any that it needs in `pass_env`"
        return replace(result, findings=(*result.findings, Finding("environment", message, level="note")))
    return result
