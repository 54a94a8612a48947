"""Builds and runs one case outside the scheduler."""

import functools
from pathlib import Path

from msgspec.structs import replace

from harness.core.model import Finding, Result
from harness.execution.link import NoResult
from harness.execution.pool import Pool
from harness.runner.attempt import attempt
from harness.runner.building import Builds
from harness.runner.plan import Plan


def run_alone(plan: Plan, folder: Path, lost_gpu_file: Path, pool: Pool, builds: Builds) -> Result | Finding:
    """Builds and runs the case. Returns its result, or the reason why it has none."""
    if plan.obstacle:
        return plan.obstacle
    for _, problem in builds.make(plan.builds, lambda _: None):
        return problem
    if pool.stop_reason:  # a build may be missing
        return Finding("infrastructure", pool.stop_reason, level="error")
    answer = pool.run_one(functools.partial(attempt, job=plan.job(folder, lost_gpu_file, builds.work_folders)))
    if isinstance(answer, NoResult):
        return Finding("infrastructure", answer.reason, level="error")
    return replace(answer, findings=(*answer.findings, *builds.warnings(plan.builds)))
