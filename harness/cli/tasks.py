"""The tasks and their help. Workflows are imported on use, so that a task starts without the others' libraries."""

import functools
import inspect as introspection
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from invoke import Collection, Context, Task

from harness.cli import arguments
from harness.cli.errors import guarded
from harness.core.errors import HarnessError
from harness.core.text import printable

namespace = Collection()

_HELP = {
    "suite": "A suite's name or folder. Required; repeat it for more.",
    "match": "Only cases whose name matches this glob, with * and ?. Repeatable.",
    "tag": "Only cases with this tag. Repeat it for any of several.",
    "exclude_tag": "Leave out cases with this tag. Repeatable.",
    "var": "NAME=VALUE for one of the suite's [vars]. Repeatable.",
    "tool": "Trace with this tool in place of the one that a case names: builtin, roctracer, rocprof or rocprofv3.",
    "live": "Make it an error when a case would be skipped or replayed.",
    "jobs": "How many cases run at once. Default: one per core.",
    "out": "The folder for reports and logs. Default: build/results, or build/ and the task's name.",
    "junit": "Write a copy of junit.xml to this file.",
    "retries": "Retry a failed case up to this many times. A pass on retry is reported as flaky.",
    "repeat": "Run every case this many times. bless learns from them what varies.",
    "seed": "Chooses what is damaged. The same seed chooses the same.",
    "failed": "Only the cases that failed or did not finish in the last run with this --out.",
    "fail_fast": "Start no further case after the first failure.",
    "max_time": "Stop the run after this many seconds. Unfinished cases are errors.",
    "label": "Names this run's platform, such as a GPU model, for merged reports.",
    "shard": "I/N: run only the Ith of N parts of the selection, counted from 1.",
    "slurm": "Run each case as a Slurm job. --jobs says how many at once.",
    "partition": "The Slurm partition.",
    "account": "The Slurm account.",
    "slurm_arg": "A further option for srun, as in --slurm-arg=--time=10. Repeatable.",
    "run": "The --out folder of a run. The flag may be left out.",
    "folder": "Where to write the suite.",
    "golden": "What is expected: a golden file, a raw trace or a run's folder.",
    "actual": "What happened: a raw trace, a run's folder or a golden file.",
    "mode": "events, count, order, exact or at_most. Default: order.",
    "only": "Compare only events whose name matches this glob. Repeatable.",
    "ignore": "Leave out events whose name matches this glob. Repeatable.",
    "any_count": "Events that match this glob must occur, however often. Repeatable.",
    "file": "A trace file, or a run's folder.",
    "path": "A trace file, a tool's output folder or a case's folder.",
    "expect": "A kind of record that the tool was asked for, such as kernel. Repeatable.",
    "ranks": "How many processes must have left a trace.",
    "log": "The run's console output, if it is not in the folder. Repeatable.",
    "strict": "Fail on what is only doubtful, such as overlapping kernels.",
    "to": "The format to write: csv or perfetto.",
    "output": "The file to write.",
    "json": "Print JSON in place of a table.",
}


class _Task(Task[Callable[..., None]]):
    def arg_opts(self, name: str, default: Any, taken_names: set[str]) -> dict[str, Any]:
        """Invoke would convert each value of a repeatable flag to the type of its default, a tuple."""
        given: Any = [] if default == () else default
        return super().arg_opts(name, given, taken_names) | {"help": _HELP[name]}  # it forgets its own after one use


def _task(function: Callable[..., int]) -> Callable[..., int]:
    """Registers a task whose returned number is the exit code, and whose errors are one line."""

    @functools.wraps(function)
    def body(*positional: Any, **named: Any) -> None:
        if code := guarded(functools.partial(function, *positional, **named)):
            sys.exit(int(code))

    flags = list(introspection.signature(function).parameters.values())[1:]
    task = _Task(
        body,
        iterable=[flag.name for flag in flags if flag.default == ()],
        auto_shortflags=False,
    )
    namespace.add_task(task)
    return function


@_task
def regress(
    _: Context,
    suite: Sequence[str] = (),
    match: Sequence[str] = (),
    tag: Sequence[str] = (),
    exclude_tag: Sequence[str] = (),
    var: Sequence[str] = (),
    tool: str = "",
    live: bool = False,
    jobs: str = "",
    out: str = "build/results",
    junit: str = "",
    retries: str = "",
    repeat: str = "1",
    failed: bool = False,
    fail_fast: bool = False,
    max_time: str = "",
    label: str = "",
    shard: str = "",
    slurm: bool = False,
    partition: str = "",
    account: str = "",
    slurm_arg: Sequence[str] = (),
) -> int:
    """Build, run and check a suite's cases, and write junit.xml."""
    from harness.runner.options import Options
    from harness.runner.pipeline import regress

    options = Options(
        **arguments.selection(suite, match, tag, exclude_tag, var),
        **arguments.running(jobs, out),
        tool=tool,
        live=live,
        junit=Path(junit) if junit else None,
        retries=arguments.whole_number("--retries", retries, 0) if retries else None,
        repeat=arguments.whole_number("--repeat", repeat, 1),
        failed=failed,
        fail_fast=fail_fast,
        max_time=arguments.seconds("--max-time", max_time) if max_time else None,
        label=printable(label).replace("\n", " "),
        shard=arguments.shard(shard) if shard else None,
        slurm=arguments.slurm(slurm, partition, account, slurm_arg),
    )
    return regress(options)


@_task
def cases(
    _: Context,
    suite: Sequence[str] = (),
    match: Sequence[str] = (),
    tag: Sequence[str] = (),
    exclude_tag: Sequence[str] = (),
    var: Sequence[str] = (),
    tool: str = "",
    live: bool = False,
    shard: str = "",
) -> int:
    """List what would run, and why something would be skipped."""
    from harness.commands.cases import list_cases
    from harness.runner.options import Options

    chosen = arguments.selection(suite, match, tag, exclude_tag, var)
    return list_cases(Options(**chosen, tool=tool, live=live, shard=arguments.shard(shard) if shard else None))


@_task
def bless(
    _: Context,
    suite: Sequence[str] = (),
    match: Sequence[str] = (),
    tag: Sequence[str] = (),
    exclude_tag: Sequence[str] = (),
    var: Sequence[str] = (),
    tool: str = "",
    live: bool = False,
    jobs: str = "",
    out: str = "build/bless",
    repeat: str = "1",
) -> int:
    """Record or update goldens, and show what changes."""
    from harness.commands.bless import bless
    from harness.runner.options import Options

    chosen = arguments.selection(suite, match, tag, exclude_tag, var)
    runs = arguments.whole_number("--repeat", repeat, 1)
    return bless(Options(**chosen, **arguments.running(jobs, out), tool=tool, live=live, retries=0, repeat=runs))


@_task
def audit(
    _: Context,
    suite: Sequence[str] = (),
    match: Sequence[str] = (),
    tag: Sequence[str] = (),
    exclude_tag: Sequence[str] = (),
    var: Sequence[str] = (),
    tool: str = "",
    live: bool = False,
    jobs: str = "",
    out: str = "build/audit",
    seed: str = "0",
) -> int:
    """Prove that each check can fail, by damaging what its case wrote."""
    from harness.commands.audit import audit
    from harness.runner.options import Options

    chosen = arguments.selection(suite, match, tag, exclude_tag, var)
    options = Options(**chosen, **arguments.running(jobs, out), tool=tool, live=live, retries=0)
    return audit(options, arguments.whole_number("--seed", seed, 0))


@_task
def compare(
    _: Context,
    golden: str,
    actual: str,
    mode: str = "order",
    only: Sequence[str] = (),
    ignore: Sequence[str] = (),
    any_count: Sequence[str] = (),
) -> int:
    """Compare two traces, or a golden and a trace: compare GOLDEN ACTUAL. Vortex logs go in lockstep."""
    from harness.checks.golden.behaviour import Rules
    from harness.commands.compare import compare_traces

    rules = Rules(arguments.mode(mode), tuple(only), tuple(ignore), tuple(any_count))
    return compare_traces(Path(golden), Path(actual), rules)


@_task
def verify(
    _: Context, path: str, expect: Sequence[str] = (), ranks: str = "1", log: Sequence[str] = (), strict: bool = False
) -> int:
    """Say whether a trace or a run's folder is sound by itself: verify PATH."""
    from harness.commands.verify import verify
    from harness.core.model import Asked

    asked = Asked(arguments.domains(expect), ranks=arguments.whole_number("--ranks", ranks, 1))
    return verify(Path(path), asked, list(map(Path, log)), strict)


@_task
def inspect(_: Context, file: str, json: bool = False) -> int:
    """Say what a trace holds: inspect FILE."""
    from harness.commands.inspect import inspect_trace

    return inspect_trace(Path(file), json)


@_task
def convert(_: Context, file: str, to: str = "csv", output: str = "") -> int:
    """Write a trace for a spreadsheet or the Perfetto UI: convert FILE --to csv|perfetto --output FILE."""
    from harness.commands.convert import convert

    if not output:
        raise HarnessError("--output is required; name the file to write")
    return convert(Path(file), to, Path(output))


@_task
def report(_: Context, run: Sequence[str] = (), out: str = "build/report", junit: str = "") -> int:
    """Merge runs or shards into one JUnit file and one page: report DIR..."""
    from harness.commands.report import merge

    if not run:
        raise HarnessError("name the --out folder of each run to merge, as in: report shards/*")
    return merge(list(map(Path, run)), Path(out), Path(junit) if junit else None)


@_task
def init(_: Context, folder: str) -> int:
    """Write a first suite that passes: init DIR."""
    from harness.commands.init import init

    return init(Path(folder))


@_task
def schema(_: Context) -> int:
    """Print the JSON Schema of suite.toml, for editors."""
    from harness.suite.schema import render

    print(render().decode(), end="")
    return 0


@_task
def setup(_: Context) -> int:
    """Get the HSA runtime, without root, unless there is one."""
    from harness.commands.setup import setup

    return setup()


@_task
def doctor(_: Context) -> int:
    """Say what this machine has, and how to get the rest."""
    from harness.commands.doctor import doctor

    return doctor()
