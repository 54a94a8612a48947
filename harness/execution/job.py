"""Runs the steps of one attempt in its folder, and saves there all that judging needs."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.core.files import module_command
from harness.core.model import WORK_FOLDER, Case, Data, Outcome, Platform, SavedAttempt, Step
from harness.core.spec import Recording, Supervision
from harness.core.trees import remove_tree
from harness.execution import environment
from harness.execution.backtraces import find_gdb
from harness.execution.crash_handler import NOT_LOADED, with_crash_handler
from harness.execution.leases import lease, locked
from harness.execution.link import Link
from harness.execution.patterns import is_gpu_fault
from harness.execution.repro import Invocation, write_repro
from harness.execution.saved_attempt import save_attempt
from harness.execution.secrets import without_own_secrets
from harness.execution.supervise import supervise
from harness.machine.gpus import RESET_SECONDS, VISIBILITY_VARIABLES, Gpu
from harness.traces import TRACE_FOLDER

_GPU_LISTING = Supervision(timeout=RESET_SECONDS + 10, grace=0, abort_patterns=False)
_REPLAY_SECONDS = 600


class Job(Data, frozen=True):
    """All that a worker needs for one attempt at a case, with every placeholder filled in."""

    case: Case
    folder: str
    platform: Platform
    steps: tuple[Step, ...]
    env: dict[str, str]  # what the runtime needs, in every command
    gpus: tuple[Gpu, ...]  # all that the harness may use
    lost_gpu_file: str  # a file, shared by the whole run, that says when a GPU went missing
    shared_folder: str = ""  # locked while the case runs
    allows_skip: bool = True  # not under --live
    records_environment: bool = False  # its tool copies the app's variables into its files

    @property
    def locks(self) -> frozenset[str]:
        """What no other job of the run may hold at the same time."""
        return frozenset(filter(None, [self.shared_folder, *self.case.spec.locks]))


def run_job(link: Link, job: Job) -> None:
    """Waits for the job's locks, runs its steps and writes `run.json`."""
    folder = Path(job.folder)
    (folder / WORK_FOLDER).mkdir(parents=True)
    saved = _run_with_locks(link, job)
    # The case's other keys are left out, since they may hold secrets and no reader of the file needs them.
    limits = Supervision(**{key: getattr(saved.spec, key) for key in Supervision.__struct_fields__})
    steps = tuple(_step_without_secrets(step, outcome) for step, outcome in saved.steps)
    save_attempt(folder, replace(saved, spec=without_own_secrets(limits), steps=steps))


def _step_without_secrets(step: Step, outcome: Outcome) -> tuple[Step, Outcome]:
    """Hides them in the command, and in the parts of its outcome that quote a command or a pattern."""
    quoting = ("unmatched", "running", "backtraces", "leaked", "unkillable")
    hidden = {name: without_own_secrets(getattr(outcome, name)) for name in quoting}
    return replace(step, command=without_own_secrets(step.command)), replace(outcome, **hidden)


def withheld_from(job: Job, output: str) -> list[str]:
    """The names of the variables that the job's app was not given, and may have missed."""
    given = environment.for_case(job.case.spec, Path(), job.records_environment).keys() | job.env.keys()
    return environment.withheld(given.union(VISIBILITY_VARIABLES, *(step.env for step in job.steps)), output)


def prepare_last_step(link: Link, job: Job) -> tuple[Invocation, list[tuple[Step, Outcome]]]:
    """Runs all steps but the last, and returns its invocation and their outcomes. The worker then keeps the locks."""
    folder, (*earlier, last) = Path(job.folder), job.steps
    for made in (folder / WORK_FOLDER, folder / last.name / TRACE_FOLDER):
        made.mkdir(parents=True)
    gpus = _take_locks(link, job, link.until_next_task)
    outcomes = list(_run_steps(link, replace(job, steps=tuple(earlier)), gpus)) if earlier else []
    return _invocation(job, last, job.case.working_folder(folder), gpus), outcomes


def _take_locks(link: Link, job: Job, held: contextlib.ExitStack) -> Sequence[Gpu]:
    """Waits for the job's locks, and keeps them until `held` is closed. Returns the job's GPUs."""
    spec = job.case.spec
    if job.shared_folder:
        held.enter_context(locked(link, Path(job.shared_folder)))
    usable, wanted = (job.gpus, spec.gpus) if job.platform.device == "gpu" else ((), 0)
    return held.enter_context(lease(link, usable, wanted, spec.exclusive))


def _run_with_locks(link: Link, job: Job) -> SavedAttempt:
    spec = job.case.spec
    if lost := _lost_gpu(job):
        return SavedAttempt(job.platform, (), spec, lost)
    with contextlib.ExitStack() as held:
        gpus = _take_locks(link, job, held)
        if lost := _lost_gpu(job):  # while this job waited
            return SavedAttempt(job.platform, (), spec, lost)
        for step in job.steps:
            if step.scratch:
                held.callback(remove_tree, Path(step.scratch))
        steps = tuple(_run_steps(link, job, gpus))
        outcomes = [outcome for _, outcome in steps]
        has_lost_it = _record_lost_gpus(link, job, outcomes)
        if not has_lost_it and outcomes and outcomes[-1].exit_code != spec.exit_code:
            lost = _lost_gpu(job)  # another case's fault may be why this one failed
        return SavedAttempt(job.platform, steps, spec, lost)


def _run_steps(link: Link, job: Job, gpus: Sequence[Gpu]) -> Iterator[tuple[Step, Outcome]]:
    """Writes `repro.sh`, and then runs the steps in order, for as long as the next one makes sense."""
    folder, spec = Path(job.folder), job.case.spec
    cwd = job.case.working_folder(folder)
    invocations = [_invocation(job, step, cwd, gpus) for step in job.steps]
    private = environment.passed_on(spec.pass_env)
    traces = [folder / step.name / TRACE_FOLDER for step in job.steps if step.deliverables]
    unsaved = private.keys() - spec.env.keys() - job.env.keys() - {name for step in job.steps for name in step.env}
    logs = [folder / step.name for step in job.steps if step.logs]
    write_repro(folder, invocations, [folder / WORK_FOLDER, *traces, *logs], unsaved)
    for made in (*traces, *(folder / step.name for step in job.steps if step.name)):
        made.mkdir(parents=True, exist_ok=True)

    for step in job.steps:
        limits = replace(spec, watch=(*spec.watch, *step.logs))
        if step.recording:  # it is played to its end, however tight the case's limits are
            limits = replace(limits, timeout=_REPLAY_SECONDS, idle_timeout=None, grace=_REPLAY_SECONDS)
        gdb = None if step.recording or spec.is_meant_to_fail else find_gdb()
        call = _invocation(job, step, cwd, gpus, reports_crashes=bool(gdb))
        if gdb:
            limits = replace(limits, ignore_regex=(*limits.ignore_regex, NOT_LOADED))
        outcome = supervise(
            link,
            call.command,
            limits,
            cwd=cwd,
            env=call.env,
            folder=folder / step.name,
            build=step.build,
            gdb=gdb,
            restarts_timeout=step.restarts_timeout,
        )
        _collect_waveforms(step, folder)
        yield step, _as_recorded(outcome, step.recording) if step.recording else outcome
        if _ends_the_attempt(step, outcome, spec):
            return


def _invocation(job: Job, step: Step, cwd: Path, gpus: Sequence[Gpu], reports_crashes: bool = False) -> Invocation:
    spec = job.case.spec
    env = environment.for_case(spec, cwd, is_recorded=job.records_environment and not step.is_setup)
    if gpus and (spec.gpus or spec.requires.arch):
        env = {name: value for name, value in env.items() if name not in VISIBILITY_VARIABLES}
        env["ROCR_VISIBLE_DEVICES"] = ",".join(str(gpu.index) for gpu in gpus)
        if not spec.gpus:  # it shares the GPUs, and so may choose among them itself
            env |= spec.env
    if reports_crashes:
        env = with_crash_handler(env)
    launcher = () if step.is_setup or step.recording else spec.launcher
    command, full_env = environment.launch(launcher, step.command, env, environment.layered(job.env, step.env))
    return Invocation(command, full_env, cwd)


def _ends_the_attempt(step: Step, outcome: Outcome, spec: Supervision) -> bool:
    """Whether the steps after this one are left out."""
    if outcome.trouble or outcome.stopped_by == "cancel":
        return True
    was_aborted = bool(outcome.fault or outcome.stopped_by)
    if step.is_setup:
        return was_aborted or outcome.exit_code != 0 or outcome.skip is not None
    if step.is_repetition:
        return was_aborted or outcome.exit_code != spec.exit_code
    return False


def _collect_waveforms(step: Step, folder: Path) -> None:
    """Moves the waveforms that the step has written into its folder. Older ones are the user's, and stay."""
    for waveform in map(Path, step.waveforms):
        if waveform.is_file() and waveform.stat().st_mtime_ns >= (folder / "repro.sh").stat().st_mtime_ns:
            shutil.move(waveform, folder / step.name / waveform.name)


def discard_waveforms(job: Job) -> None:
    for step in job.steps:
        for waveform in step.waveforms:
            Path(job.folder, step.name, Path(waveform).name).unlink(missing_ok=True)


def _as_recorded(outcome: Outcome, recording: Recording) -> Outcome:
    """The outcome of a replay, changed to end as the recorded step did."""
    if outcome.trouble or outcome.stopped_by == "cancel":
        return outcome
    if outcome.exit_code:
        return replace(outcome, trouble=f"cannot replay {recording.log}; see stderr.log")
    return replace(outcome, exit_code=recording.exit_code, stopped_by="timeout" if recording.timed_out else "")


def _record_lost_gpus(link: Link, job: Job, outcomes: Sequence[Outcome]) -> bool:
    """After a GPU fault, lists the GPUs and records any that is gone. Returns whether this job is the first to."""
    faults = [outcome.fault for outcome in outcomes if outcome.fault and is_gpu_fault(outcome.fault.pattern)]
    if not faults or not job.gpus:
        return False
    folder = Path(job.folder, "gpu-probe")
    folder.mkdir()
    command = module_command("harness.machine.gpus", *(gpu.render_node for gpu in job.gpus))
    listing = supervise(link, command, _GPU_LISTING, cwd=Path.cwd(), env=os.environ, folder=folder)
    gone = [gpu.render_node for gpu in job.gpus if gpu.render_node not in listing.last_output.splitlines()]
    if gone and listing.stopped_by != "cancel":
        text = f"{', '.join(gone)} is gone since {job.case.suite.name}/{job.case.name} printed: {faults[0].text}"
        with contextlib.suppress(FileExistsError), Path(job.lost_gpu_file).open("x", encoding="utf-8") as file:
            file.write(text)
            return True
    return False


def _lost_gpu(job: Job) -> str:
    """Which GPU this run has lost, and after which fault. Empty if none is lost, or if the job needs none."""
    lost_gpu_file = Path(job.lost_gpu_file)
    if job.platform.device == "gpu" and lost_gpu_file.exists():
        return lost_gpu_file.read_text(encoding="utf-8")
    return ""
