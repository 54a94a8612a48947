"""A case as a Slurm job. It is planned, built, run and judged on its node, which alone knows its GPUs and tools."""

import os
import pickle
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.core.errors import EXPLAINED, HarnessError, explain
from harness.core.files import as_json, module_command, write_atomically
from harness.core.model import Case, Finding, Platform, Result
from harness.execution import slurm
from harness.execution.link import Link, NoResult
from harness.execution.pool import Pool
from harness.execution.stop import StopRequest
from harness.machine import Machine
from harness.machine.gpus import VISIBILITY_VARIABLES
from harness.runner.alone import run_alone
from harness.runner.building import Builds
from harness.runner.events import Listener
from harness.runner.judge import verdict_of
from harness.runner.options import Options, Target
from harness.runner.plan import Plan, make_plans, require_goldens
from harness.runner.results_folder import lost_gpu_file_on
from harness.suite.requirements import needs_gpu, runs_kernels
from harness.tools.steps import ranks_of

_REQUEST, _REPLY, _LOG = "slurm-request.pickle", "slurm-reply.json", "slurm.log"


@dataclass(frozen=True)
class Request:
    """What a node needs in order to run a case. It is pickled into `folder`, which must be on a shared file system."""

    case: Case
    options: Options
    folder: Path
    lost_gpu_file: Path
    started: float  # when the run began


def plans_for_nodes(cases: Sequence[Case], target: Target) -> list[Plan]:
    """Plans that leave the tool and the device to the node. Planning here still finds the mistakes in a suite."""
    slurm.require_slurm()
    return [
        Plan(
            case,
            platform=plan.platform if plan.is_replay else Platform("slurm"),
            outputs=case.dummy_builds,
        )
        for case, plan in zip(cases, make_plans(cases, target, is_listing=True), strict=True)
    ]


def on_a_node(link: Link, request: Request) -> Result | NoResult:
    """Submits the case as a job, waits for it, and returns the result that the node has written."""
    spec, folder = request.case.spec, request.folder
    write_atomically(folder / _REQUEST, pickle.dumps(request))
    srun_options = []
    if _wants_gpu(request):
        srun_options.append(f"--gres=gpu:{spec.gpus or 1}")
    if spec.exclusive:
        srun_options.append("--exclusive")
    srun_options += [f"--cpus-per-task={max(ranks_of(spec), spec.slots)}", *(request.options.schedule.slurm or ())]
    command = module_command("harness.cli.slurm_node", str(folder))
    was_cancelled = slurm.submit(link, request.case.slug, srun_options, command, folder / _LOG, spec.grace)
    (folder / _REQUEST).unlink(missing_ok=True)
    # Listing the folder makes NFS look again for a file that it has just been told is not there.
    if not was_cancelled and folder / _REPLY in folder.iterdir():
        reply = (folder / _REPLY).read_bytes()
        (folder / _REPLY).unlink()  # secrets are not hidden in it
        return msgspec.json.decode(reply, type=Result)
    last_lines = (folder / _LOG).read_text("utf-8", "replace").strip().splitlines()[-3:]
    return NoResult(f"Slurm gave no result: {' '.join(last_lines) or 'the job ended without a word'} (see {_LOG})")


def serve_request(folder: Path, stop: StopRequest) -> None:
    """On the node: runs the requested case and writes its result. A job that was stopped writes none."""
    request: Request = pickle.loads((folder / _REQUEST).read_bytes())
    case, node = request.case, socket.gethostname()
    _keep_to_allocation(request)
    # The job is one task with a CPU for each rank, but MPI launchers take the number of tasks as their slots.
    os.environ.update(SLURM_TASKS_PER_NODE=str(ranks_of(case.spec)), SLURM_CPUS_PER_TASK="1")
    with Pool(1, stop) as pool, Builds(pool, Listener(), request.started) as builds:
        try:
            plan = _plan(request)
            outcome = run_alone(plan, folder, lost_gpu_file_on(node, request.lost_gpu_file), pool, builds)
        except EXPLAINED as error:
            outcome = Finding("setup", explain(error), level="error")
    if stop.reason:
        return
    if isinstance(outcome, Finding):
        outcome = Result(case.suite.name, case.name, case.name, verdict_of([outcome]), (outcome,))
    write_atomically(folder / _REPLY, as_json(replace(outcome, node=node)))


def _wants_gpu(request: Request) -> bool:
    """Whether Slurm must grant a GPU. A case that gpu-sim can serve waits for none, unless --device gpu says so."""
    spec, device = request.case.spec, request.options.target.device
    if device:
        return device == "gpu" and runs_kernels(spec)
    return needs_gpu(spec) or bool(spec.gpus or spec.requires.arch)


def _keep_to_allocation(request: Request) -> None:
    """Leaves only ROCr's visibility variable set, and hides all GPUs from a case that asked for none.

    Slurm sets every vendor's variable to the same indexes, but HIP's indexes would count within what ROCr's leave.
    """
    rocr, *others = VISIBILITY_VARIABLES
    if not _wants_gpu(request):
        os.environ[rocr] = ""
    if rocr in os.environ:
        for name in (*others, "GPU_DEVICE_ORDINAL"):
            os.environ.pop(name, None)


def _plan(request: Request) -> Plan:
    case, options = request.case, request.options
    has_foreign_gpu = _wants_gpu(request) and not Machine().gpus
    if has_foreign_gpu:  # Slurm has granted a device that is no AMD GPU. A plain command may know what to do with it.
        case = replace(case, spec=replace(case.spec, gpus=0, requires=replace(case.spec.requires, gpu=False)))
    (plan,) = make_plans([case], options.target)
    require_goldens([plan], options)
    if has_foreign_gpu and plan.platform.device == "cpu-agent":
        raise HarnessError("Slurm has granted a GPU, but the node has no usable AMD GPU; run `doctor` there")
    return plan
