"""Turns the values of a task's flags into the options of a run. A flag that the task lacks keeps its default."""

from harness.cli.declaration import Values
from harness.cli.flags import CASE_FILE_FLAGS
from harness.core.errors import HarnessError
from harness.core.keys import Words
from harness.runner.options import Options, Output, Program, Schedule, Selection, Target
from harness.suite.locate import named_suites


def options_from(values: Values) -> Options:
    given = vars(values)
    output = Output(values.out, given.get("junit"), given.get("label") or "", given.get("commit") or "")
    return Options(selection_from(values), target_from(values), _schedule_from(values), output, given.get("history"))


def program_options_from(values: Values) -> Options:
    if not values.command:
        raise HarnessError("name the program after --, as in: run -- ./app")
    tool = values.tool or ""
    selection = Selection(suites=(), program=Program(values.command, tool, values.timeout))
    return Options(selection, Target(tool, values.device or ""), output=Output(values.out))


def selection_from(values: Values) -> Selection:
    if values.ctest_arg and not values.ctest:
        raise HarnessError("--ctest-arg has no effect without --ctest; add it")
    case_files = {name: folder for name in CASE_FILE_FLAGS if (folder := getattr(values, f"{name}_cases"))}
    if not (values.suite or values.ctest or case_files):
        named = ", ".join(named_suites())
        raise HarnessError(f"--suite is required, unless you give --ctest; give a suite's folder, or one of: {named}")
    return Selection(
        suites=values.suite,
        match=values.match,
        tags=values.tag,
        exclude_tags=values.exclude_tag,
        variables=dict(values.var),
        shard=vars(values).get("shard"),
        only_failed=vars(values).get("failed", False),
        ctest=values.ctest,
        ctest_args=values.ctest_arg,
        case_files=case_files,
        changed_since=values.changed_since or "",
    )


def target_from(values: Values) -> Target:
    return Target(tool=values.tool or "", device=values.device or "", live=values.live)


def _schedule_from(values: Values) -> Schedule:
    given = vars(values)
    return Schedule(
        jobs=given.get("jobs") or Schedule().jobs,
        repeat=given.get("repeat", 1),
        retries=given.get("retries", 0),  # a task without --retries never retries
        fail_fast=given.get("fail_fast", False),
        max_time=given.get("max_time"),
        slurm=_srun_options(values) if "slurm" in given else None,
    )


def _srun_options(values: Values) -> Words | None:
    options = [f"--{name}={value}" for name in ("partition", "account") if (value := getattr(values, name))]
    options += values.slurm_arg
    if values.slurm:
        return tuple(options)
    if options:
        raise HarnessError("--partition, --account and --slurm-arg have no effect without --slurm; add it")
    return None
