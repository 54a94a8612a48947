"""A case as a Slurm job. It is planned, built, run and judged on its node, which alone knows its GPUs and tools."""

import os
import pickle
import socket
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from harness.core.errors import HarnessError, explain
from harness.core.files import as_json, module_command, write_atomically
from harness.core.model import Case, Finding, Platform, Result
from harness.execution import slurm
from harness.execution.builds import make
from harness.execution.link import Link, Lost
from harness.execution.pool import Pool, Task
from harness.machine import Machine
from harness.machine.gpus import VISIBILITY_VARIABLES
from harness.runner.attempt import attempt
from harness.runner.judge import verdict_of
from harness.runner.options import Options
from harness.runner.plan import Plan, checked_plans, make_plans
from harness.runner.results_folder import obituary_on
from harness.suite.requirements import needs_gpu
from harness.tools.steps import ranks_of

_REQUEST, _REPLY, _LOG = "slurm-request.pickle", "slurm-reply.json", "slurm.log"


def plans_for_nodes(cases: Sequence[Case], options: Options) -> list[Plan]:
    """A mistake in a suite is found here. What this machine lacks says nothing about a node."""
    slurm.require_slurm()
    return [
        Plan(plan.case, None, plan.platform if plan.is_replay else Platform("slurm"), outputs=plan.case.unbuilt)
        for plan in make_plans(cases, options, is_listing=True)
    ]


def on_a_node(link: Link, case: Case, options: Options, folder: Path, obituary: Path) -> Result | Lost:
    """The two sides talk through the case's folder, which must therefore be on a shared file system."""
    spec = case.spec
    write_atomically(folder / _REQUEST, pickle.dumps((case, options, obituary)))
    wanted = [f"--gres=gpu:{spec.gpus or 1}"] * needs_gpu(spec) + ["--exclusive"] * spec.exclusive
    wanted += [f"--cpus-per-task={ranks_of(spec)}", *(options.slurm or ())]
    command = module_command(__name__, str(folder))
    was_cancelled = slurm.submit(link, case.slug, wanted, command, folder / _LOG, spec.grace)
    (folder / _REQUEST).unlink(missing_ok=True)
    # Listing the folder makes NFS look again for a file that it has just been told is not there.
    if not was_cancelled and folder / _REPLY in folder.iterdir():
        return msgspec.json.decode((folder / _REPLY).read_bytes(), type=Result)
    said = (folder / _LOG).read_text("utf-8", "replace").strip().splitlines()
    return Lost(f"Slurm gave no result: {' '.join(said[-3:]) or 'the job ended without a word'} (see {_LOG})")


def main(name: str) -> None:
    """On the node. A job that is cancelled writes no reply, since its case may have been killed at any point."""
    folder = Path(name)
    case, options, obituary = pickle.loads((folder / _REQUEST).read_bytes())
    _keep_to_allocation(case)
    node = socket.gethostname()
    with Pool(1) as pool:
        try:
            outcome = _carry_out(_plan(case, options), options, folder, obituary_on(node, obituary), pool)
        except (HarnessError, OSError) as error:
            outcome = Finding("setup", explain(error), level="error")
        if pool.signals:
            raise SystemExit(f"{node}: the job was stopped by {pool.signals[0].name}")
    if isinstance(outcome, Finding):
        outcome = Result(case.suite.name, case.name, case.name, verdict_of([outcome]), (outcome,))
    write_atomically(folder / _REPLY, as_json(replace(outcome, node=node)))


def _keep_to_allocation(case: Case) -> None:
    """Slurm sets every vendor's variable to the same indexes, but HIP's would count within what ROCr's leaves."""
    rocr, *others = VISIBILITY_VARIABLES
    if not needs_gpu(case.spec):
        os.environ[rocr] = ""
    for name in (*others, "GPU_DEVICE_ORDINAL") if rocr in os.environ else ():
        os.environ.pop(name, None)


def _plan(case: Case, options: Options) -> Plan:
    if not needs_gpu(case.spec) or Machine().gpus:
        return checked_plans([case], options)[0]
    # Slurm has granted a device that is no AMD GPU of ours. A plain command may know what to do with it.
    spec = replace(case.spec, gpus=0, requires=replace(case.spec.requires, gpu=False))
    plan = checked_plans([replace(case, spec=spec)], options)[0]
    if plan.platform.device == "cpu-agent":
        raise HarnessError("Slurm has granted a GPU, but the node has no usable AMD GPU; run `doctor` there")
    return plan


def _carry_out(plan: Plan, options: Options, folder: Path, obituary: Path, pool: Pool) -> Result | Finding:
    if plan.obstacle:
        return plan.obstacle
    tasks = [Task(None, build.name, make, (build,)) for build in plan.builds]
    tasks.append(Task(None, plan.name, attempt, (plan.job(folder, obituary), options.live)))
    answer: Any
    for _, answer in pool.run(deque(tasks), lambda _: None):
        if isinstance(answer, Result):
            return answer
        if isinstance(answer, Lost):
            return Finding("infrastructure", answer.reason, level="error")
        if isinstance(answer.problem, Finding):
            return answer.problem
    return Finding("infrastructure", pool.stop_reason, level="error")
