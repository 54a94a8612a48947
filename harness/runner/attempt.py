"""What a worker does with a case."""

import time
from pathlib import Path

from msgspec.structs import replace

from harness.checks.finished_case import Trial
from harness.core.model import Result
from harness.execution.job import Job, discard_waveforms, run_job
from harness.execution.link import Link
from harness.runner.judge import judge, read_evidence


def attempt(link: Link, job: Job, live: bool, with_goldens: bool = True) -> Result:
    folder, started = Path(job.folder), time.time()
    run_job(link, job)
    link.promise(job.case.spec.timeout)  # checks may take as long again as the case itself
    result = judge(Trial(job.case, folder, read_evidence(folder), link, with_goldens), live)
    if not result.verdict.is_red:
        discard_waveforms(job)
    return replace(result, started=started)
