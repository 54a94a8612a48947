"""The task `debug`: builds one case and gets it ready, up to the command that starts it under a debugger."""

import contextlib
import functools
import os
import shlex
import shutil
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from harness.commands.cases import list_cases
from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.keys import Words
from harness.core.model import Step
from harness.core.text import shorten
from harness.execution.findings import findings_for
from harness.execution.job import Job, prepare_last_step
from harness.execution.link import NoResult
from harness.execution.pool import Pool, Task
from harness.execution.repro import Invocation
from harness.execution.stop import StopRequest
from harness.machine.runtime import path_with_rocm
from harness.runner.building import Builds
from harness.runner.events import Listener
from harness.runner.options import Options
from harness.runner.plan import Plan
from harness.runner.results_folder import ResultsFolder
from harness.suite.select import select

# The debugger keeps the user's values of these, and only the app gets the case's.
_NOT_FOR_DEBUGGER = (
    *("LD_PRELOAD", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH"),
    *("HOME", "SHELL", "TERM", "LINES", "COLUMNS", "DEBUGINFOD_URLS"),
)


@contextlib.contextmanager
def debugger_for(options: Options, gdb_args: Words, listener: Listener, stop: StopRequest) -> Iterator[Invocation]:
    """Yields the debugger's command. Until the block ends, the case keeps its GPUs, and its builds stay as they are."""
    debugger = _find_debugger()
    plan = _the_plan(options)
    if needs := plan.case.relations.needs:
        listener.noted(f"It runs without the cases that it needs; run those first: {', '.join(needs)}")
    with (
        ResultsFolder(options.output) as folder,
        Pool(options.schedule.jobs, stop) as pool,
        Builds(pool, listener, folder.started.timestamp()) as builds,
    ):
        case_folder = folder.path / plan.case.suite.name / plan.case.slug
        folder.clear()
        folder.claim([case_folder])
        for _, problem in builds.make(plan.builds, lambda _: None):
            raise HarnessError(f"{problem.message}; `regress` shows the whole log")
        if pool.stop_reason:
            raise HarnessError(pool.stop_reason)
        job = _with_app_as_last_step(plan.job(case_folder, folder.lost_gpu_file, builds.work_folders), listener)
        app = _prepare(job, pool)
        listener.noted(f"{plan.case.suite.name}/{plan.name} ({job.platform}). Files go to {short_path(case_folder)}")
        yield _under(debugger, app, gdb_args)


def _find_debugger() -> str:
    for name in ("rocgdb", "gdb"):
        if found := shutil.which(name, path=path_with_rocm()):
            return found
    raise HarnessError("neither rocgdb nor gdb is on PATH; install one")


def _the_plan(options: Options) -> Plan:
    selection = options.selection
    plans = list_cases(selection, options.target)
    chosen = select([plan.case for plan in plans], selection.match, selection.tags, selection.exclude_tags)
    plans = [plan for plan in plans if plan.case in chosen]  # without their set-up and clean-up
    if not plans:
        raise HarnessError("no case is selected; the `cases` task lists a suite's cases")
    if len(plans) > 1:
        names = shorten(", ".join(plan.case.name for plan in plans), 200)
        raise HarnessError(f"debug takes one case, and {len(plans)} are selected; give --match one of: {names}")
    (plan,) = plans
    if plan.obstacle:
        raise HarnessError(f"{plan.name} cannot run here: {plan.obstacle.message}")
    if plan.is_replay or not plan.case.spec.run:
        raise HarnessError(f"{plan.name} has no program of its own to debug; only a case with `run` has")
    return plan


def _with_app_as_last_step(job: Job, listener: Listener) -> Job:
    """The job with its `before` commands and then the app, without any program that would start the app."""
    spec = job.case.spec
    app, platform = job.steps[-1], job.platform
    if app.command != spec.run:
        listener.noted(f"It runs without {platform.tool}, which would start the app itself.")
        app, platform = Step(spec.run), replace(platform, tool="none")
    if spec.launcher:
        listener.noted(f"It runs as one process, without its launcher: {shlex.join(spec.launcher)}")
    case = replace(job.case, spec=replace(spec, launcher=()))
    return replace(job, case=case, platform=platform, steps=(*job.steps[: len(spec.before)], app))


def _prepare(job: Job, pool: Pool) -> Invocation:
    """Has a worker take the job's locks and run its `before` commands. Returns the app's command."""
    queue = deque([Task(None, job.case.name, functools.partial(prepare_last_step, job=job))])
    answers = [answer for _, answer in pool.run(queue, lambda _: None)]
    if pool.stop_reason:
        raise HarnessError(pool.stop_reason)
    if isinstance(answers[0], NoResult):
        raise HarnessError(answers[0].reason)
    app: Invocation = answers[0][0]
    earlier_steps = answers[0][1]
    for finding in findings_for(job.case.spec, earlier_steps):
        if finding.step and (finding.is_red or finding.level == "skip"):
            raise HarnessError(f"{finding.message}; see {short_path(Path(job.folder, finding.step))}")
    return app


def _under(debugger: str, app: Invocation, gdb_args: Words) -> Invocation:
    env = {name: value for name, value in app.env.items() if name not in _NOT_FOR_DEBUGGER}
    env |= {name: os.environ[name] for name in _NOT_FOR_DEBUGGER if name in os.environ}
    env["SHELL"] = "/bin/sh"  # it reads the wrapper's words
    wrapper = [shutil.which("env") or "env", *(f"--unset={name}" for name in _NOT_FOR_DEBUGGER)]
    wrapper += [f"{name}={app.env[name]}" for name in _NOT_FOR_DEBUGGER if name in app.env]
    settings = ["-iex", f"set exec-wrapper {shlex.join(wrapper)}", "-iex", f"set cwd {app.cwd}"]
    command = [debugger, "-q", *settings, *(gdb_args or ("-ex", "run")), "--args", *_as_executable(app)]
    return Invocation(command, env, Path.cwd())


def _as_executable(app: Invocation) -> list[str]:
    """The app's command as gdb needs it: with the program's full path, and a script's interpreter in front."""
    name, *arguments = app.command
    program = shutil.which(str(app.cwd / name) if "/" in name else name, path=app.env.get("PATH"))
    if not program:
        raise HarnessError(f"cannot start the command: {name} is not an executable program")
    with Path(program).open("rb") as file:
        first_line = os.fsdecode(file.readline(256))
    interpreter = first_line[2:].strip().split(maxsplit=1) if first_line.startswith("#!") else []
    return [*interpreter, program, *arguments]
