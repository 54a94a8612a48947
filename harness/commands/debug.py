"""The task `debug`: builds one case and gets it ready, up to the command that starts it under a debugger."""

import contextlib
import functools
import graphlib
import os
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from harness.commands.cases import list_cases
from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.keys import Words
from harness.core.model import Result, Step, Verdict
from harness.core.text import shorten
from harness.execution.findings import findings_for
from harness.execution.job import Job, prepare_last_step
from harness.execution.link import Link, NoResult
from harness.execution.pool import Pool
from harness.execution.repro import Invocation
from harness.execution.stop import StopRequest
from harness.machine.runtime import path_with_rocm
from harness.report.words import cause
from harness.runner.attempt import attempt
from harness.runner.building import Builds
from harness.runner.events import Listener
from harness.runner.options import Options, Selection
from harness.runner.plan import Plan
from harness.runner.results_folder import ResultsFolder
from harness.suite.select import select

_Answer = TypeVar("_Answer")

# The debugger keeps the user's values of these, and only the app gets the case's.
_NOT_FOR_DEBUGGER = (
    *("LD_PRELOAD", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH"),
    *("HOME", "SHELL", "TERM", "LINES", "COLUMNS", "DEBUGINFOD_URLS"),
)


@contextlib.contextmanager
def debugger_for(options: Options, gdb_args: Words, listener: Listener, stop: StopRequest) -> Iterator[Invocation]:
    """Yields the debugger's command. Until the block ends, the case keeps its GPUs, and its builds stay as they are."""
    debugger = _find_debugger()
    plans = list_cases(options.selection, options.target, Listener())
    plan = _the_plan(plans, options.selection)
    setups, cleanups = _around(plan, plans)
    with (
        ResultsFolder(options.output) as folder,
        Pool(options.schedule.jobs, stop) as pool,
        Builds(pool, listener, folder.started.timestamp()) as builds,
    ):

        def job_of(one: Plan) -> Job:
            case_folder = folder.path / one.case.suite.name / one.case.slug
            folder.claim([case_folder])
            return one.job(case_folder, folder.lost_gpu_file, builds.work_folders)

        folder.clear()
        for _, problem in builds.make((build for one in plans for build in one.builds), lambda _: None):
            raise HarnessError(f"{problem.message}; `regress` shows the whole log")
        if pool.stop_reason:
            raise HarnessError(pool.stop_reason)
        try:
            for setup in setups:
                if _run(job_of(setup), pool, listener).verdict not in (Verdict.PASSED, Verdict.XFAILED):
                    raise HarnessError(f"{plan.name} needs {setup.name}, which did not pass")
            job = _with_app_as_last_step(job_of(plan), listener)
            app = _prepare(job, pool)
            listener.noted(f"{plan.case.title} ({job.platform}). Files go to {short_path(job.folder)}")
            yield _under(debugger, app, gdb_args)
        finally:
            for cleanup in cleanups:
                _run(job_of(cleanup), pool, listener)


def _find_debugger() -> str:
    for name in ("rocgdb", "gdb"):
        if found := shutil.which(name, path=path_with_rocm()):
            return found
    raise HarnessError("neither rocgdb nor gdb is on PATH; install one")


def _the_plan(with_support: Sequence[Plan], selection: Selection) -> Plan:
    """The one plan that the user has selected."""
    chosen = select([plan.case for plan in with_support], selection.match, selection.tags, selection.exclude_tags)
    titles = {case.title for case in chosen}
    plans = [plan for plan in with_support if plan.case.title in titles]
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


def _around(plan: Plan, plans: Sequence[Plan]) -> tuple[list[Plan], list[Plan]]:
    """The cases that must run before the plan's case, and those that clean up after it, each in order."""
    by_name = {one.case.name: one for one in plans}
    needed = [plan]
    for one in needed:  # the list grows
        needed += [by_name[name] for name in one.case.relations.needs if by_name[name] not in needed]
    for one in needed:
        if one.obstacle:
            raise HarnessError(f"{plan.name} needs {one.name}, which cannot run here: {one.obstacle.message}")
    order = graphlib.TopologicalSorter({name: one.case.relations.after for name, one in by_name.items()})
    others = [by_name[name] for name in order.static_order() if name in by_name and name != plan.case.name]
    return [one for one in others if one in needed], [one for one in others if one not in needed and not one.obstacle]


def _run(job: Job, pool: Pool, listener: Listener) -> Result:
    result = _in_worker(functools.partial(attempt, job=job), pool)
    why = f": {cause(result)}" if result.verdict.is_red else ""
    listener.noted(f"{result.verdict}: {job.case.title}{why}")
    return result


def _in_worker(function: Callable[[Link], _Answer], pool: Pool) -> _Answer:
    answer = pool.run_one(function)
    if pool.stop_reason:
        raise HarnessError(pool.stop_reason)
    if isinstance(answer, NoResult):
        raise HarnessError(answer.reason)
    return answer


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
    app, earlier_steps = _in_worker(functools.partial(prepare_last_step, job=job), pool)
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
