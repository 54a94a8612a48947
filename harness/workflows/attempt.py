"""What a worker does with a case."""

from pathlib import Path

from harness.execution.link import Link
from harness.execution.runner import Job, discard_waveforms, run_job
from harness.model import Result
from harness.workflows.judge import judge


def attempt(link: Link, job: Job, live: bool, with_goldens: bool) -> Result:
    run_job(link, job)
    link.promise(job.case.spec.timeout)  # checks may take as long again as the case itself
    result = judge(link, job.case, Path(job.folder), live=live, with_goldens=with_goldens)
    if not result.verdict.is_red:
        discard_waveforms(job)
    return result
