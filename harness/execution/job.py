"""Runs a case's commands in its folder, and saves there all that judging needs."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.core.files import module_command
from harness.core.model import WORK_FOLDER, Case, Data, Outcome, Platform, SavedAttempt, Step
from harness.core.spec import Recording, Supervision
from harness.execution import environment
from harness.execution.leases import lease, locked
from harness.execution.link import Link
from harness.execution.patterns import is_gpu_fault
from harness.execution.repro import Invocation, write_repro
from harness.execution.saved_attempt import save_attempt
from harness.execution.supervise import supervise
from harness.machine.gpus import VISIBILITY_VARIABLES, Gpu
from harness.traces import TRACE_FOLDER

_PROBE = Supervision(timeout=10, grace=0, abort_patterns=False)
_REPLAY_SECONDS = 600


class Job(Data, frozen=True):
    """One attempt at a case, with every placeholder filled in."""

    case: Case
    folder: str
    platform: Platform
    steps: tuple[Step, ...]
    env: dict[str, str]  # what the runtime needs, in every command
    gpus: tuple[Gpu, ...]  # all that the harness may use
    lost_gpu_file: str  # a file, shared by the whole run, that says when a GPU went missing
    shared_folder: str = ""  # locked while the case runs
    allows_skip: bool = True  # not under --live


def run_job(link: Link, job: Job) -> None:
    folder = Path(job.folder)
    (folder / WORK_FOLDER).mkdir(parents=True)
    spec, uses_gpu = job.case.spec, job.platform.device == "gpu"
    outcomes: list[tuple[Step, Outcome]] = []
    lost = _lost_gpu(job)
    if not lost:
        with (
            locked(link, Path(job.shared_folder)) if job.shared_folder else contextlib.nullcontext(),
            lease(link, job.gpus if uses_gpu else (), spec.gpus if uses_gpu else 0, spec.exclusive) as gpus,
        ):
            if not (lost := _lost_gpu(job)):
                outcomes = list(_run_all(link, job, gpus))
                is_culprit = _probe_after_fault(link, job, [outcome for _, outcome in outcomes])
                if not is_culprit and any(outcome.exit_code != spec.exit_code for _, outcome in outcomes[-1:]):
                    lost = _lost_gpu(job)  # it went down with another case's fault
    save_attempt(folder, SavedAttempt(job.platform, tuple(outcomes), spec, lost))


def _run_all(link: Link, job: Job, gpus: Sequence[Gpu]) -> Iterator[tuple[Step, Outcome]]:
    folder, spec = Path(job.folder), job.case.spec
    private = environment.passed_on(spec.pass_env)
    cwd = job.case.working_folder(folder)
    env = environment.for_case(spec, cwd)
    if spec.gpus and gpus:
        env = {name: value for name, value in env.items() if name not in VISIBILITY_VARIABLES}
        env["ROCR_VISIBLE_DEVICES"] = ",".join(str(gpu.index) for gpu in gpus)

    invocations = []
    for run in job.steps:
        launcher = () if run.is_setup or run.recording else spec.launcher
        command, full_env = environment.launch(launcher, run.command, env, environment.layered(job.env, run.env))
        invocations.append(Invocation(command, full_env, cwd))
    traces = [folder / run.name / TRACE_FOLDER for run in job.steps if run.deliverables]
    unsaved = private.keys() - spec.env.keys() - job.env.keys() - {name for run in job.steps for name in run.env}
    logs = [folder / run.name for run in job.steps if run.logs]
    write_repro(folder, invocations, [folder / WORK_FOLDER, *traces, *logs], unsaved)
    for made in (*traces, *(folder / run.name for run in job.steps)):
        made.mkdir(parents=True, exist_ok=True)

    for run, (command_, env_, _) in zip(job.steps, invocations, strict=True):
        # A recording is played to its end, however tight the limits of the live run are.
        limits = {"timeout": _REPLAY_SECONDS, "idle_timeout": None, "grace": _REPLAY_SECONDS} if run.recording else {}
        watched = replace(spec, watch=(*spec.watch, *run.logs), **limits)
        outcome = supervise(link, command_, watched, cwd=cwd, env=env_, folder=folder / run.name, build=run.build)
        _collect_waveforms(run, folder)
        yield run, _as_recorded(outcome, run.recording) if run.recording else outcome
        is_bad_setup = run.is_setup and (outcome.exit_code != 0 or outcome.fault or outcome.skip or outcome.stopped_by)
        is_bad_repetition = run.is_repetition and (
            outcome.exit_code != spec.exit_code or outcome.fault or outcome.stopped_by
        )
        if is_bad_setup or is_bad_repetition or outcome.trouble or outcome.stopped_by == "cancel":
            return


def _collect_waveforms(run: Step, folder: Path) -> None:
    """A script that is stopped leaves its waveform in the user's tree. One from before this case is theirs."""
    for waveform in map(Path, run.waveforms):
        if waveform.is_file() and waveform.stat().st_mtime_ns >= (folder / "repro.sh").stat().st_mtime_ns:
            shutil.move(waveform, folder / run.name / waveform.name)


def discard_waveforms(job: Job) -> None:
    for run in job.steps:
        for waveform in run.waveforms:
            Path(job.folder, run.name, Path(waveform).name).unlink(missing_ok=True)


def _as_recorded(outcome: Outcome, recording: Recording) -> Outcome:
    if outcome.trouble or outcome.stopped_by == "cancel":
        return outcome
    if outcome.exit_code:
        return replace(outcome, trouble=f"cannot replay {recording.log}; see stderr.log")
    return replace(outcome, exit_code=recording.exit_code, stopped_by="timeout" if recording.timed_out else "")


def _probe_after_fault(link: Link, job: Job, outcomes: Sequence[Outcome]) -> bool:
    """Whether this case is the first to have taken a GPU down."""
    faults = [outcome.fault for outcome in outcomes if outcome.fault and is_gpu_fault(outcome.fault.pattern)]
    if not faults or not job.gpus:
        return False
    folder = Path(job.folder, "gpu-probe")
    folder.mkdir()
    command = module_command("harness.machine.gpus")
    probe = supervise(link, command, _PROBE, cwd=Path.cwd(), env=os.environ, folder=folder)
    gone = [gpu.render_node for gpu in job.gpus if gpu.render_node not in probe.last_output.splitlines()]
    if gone and probe.stopped_by != "cancel":
        text = f"{', '.join(gone)} is gone since {job.case.suite.name}/{job.case.name} printed: {faults[0].text}"
        with contextlib.suppress(FileExistsError), Path(job.lost_gpu_file).open("x", encoding="utf-8") as file:
            file.write(text)
            return True
    return False


def _lost_gpu(job: Job) -> str:
    lost_gpu_file = Path(job.lost_gpu_file)
    return lost_gpu_file.read_text(encoding="utf-8") if job.platform.device == "gpu" and lost_gpu_file.exists() else ""
