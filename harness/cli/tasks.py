"""Every task, with its flags. A task imports its code when it runs, so that none waits for another's libraries."""

import json
import shlex
import sys
from collections.abc import Callable

from harness.cli import flags
from harness.cli.declaration import Flag, Task, Values
from harness.core.errors import HarnessError
from harness.core.model import Deliverables, ExitCode
from harness.core.text import counted, for_console

TASKS: dict[str, Task] = {}


def _task(*task_flags: Flag) -> Callable[[Callable[[Values], int]], Task]:
    """Declares a function as a task. Its docstring is the help, and it returns the exit code."""

    def declare(function: Callable[[Values], int]) -> Task:
        task = Task(function.__name__, function.__doc__ or "", task_flags, function)
        TASKS[task.name] = task
        return task

    return declare


@_task(
    *flags.SELECTION,
    *flags.TARGET,
    flags.JOBS,
    flags.out("build/results"),
    flags.JUNIT,
    flags.RETRIES,
    flags.REPEAT,
    flags.FAILED,
    flags.FAIL_FAST,
    flags.MAX_TIME,
    flags.LABEL,
    flags.COMMIT,
    flags.HISTORY,
    flags.SHARD,
    *flags.SLURM,
)
def regress(values: Values) -> int:
    """Build, run and check a suite's cases, and write junit.xml."""
    from harness.cli import runs
    from harness.cli.options import options_from

    return runs.regress(options_from(values))


@_task(*flags.PROGRAM, flags.out("build/run"))
def run(values: Values) -> int:
    """Trace and check one program, with no suite: run -- COMMAND..."""
    from harness.cli import runs
    from harness.cli.options import program_options_from

    return runs.run_program(program_options_from(values))


@_task(*flags.SELECTION, *flags.TARGET, flags.SHARD)
def cases(values: Values) -> int:
    """List what would run, and why something would be skipped."""
    from harness.cli.options import selection_from, target_from
    from harness.cli.printing import NotesOnStderr, print_plans
    from harness.commands.cases import list_cases

    plans = list_cases(selection_from(values), target_from(values), NotesOnStderr())
    print_plans(plans)
    return ExitCode.PASSED if plans else ExitCode.NOTHING_RAN


@_task(*flags.SELECTION, *flags.TARGET, flags.JOBS, flags.out("build/bless"), flags.REPEAT, flags.DRY_RUN)
def bless(values: Values) -> int:
    """Record or update goldens, and show what changes."""
    from harness.cli import runs
    from harness.cli.options import options_from

    return runs.bless(options_from(values), values.dry_run)


@_task(*flags.SELECTION, *flags.TARGET, flags.JOBS, flags.out("build/audit"), flags.SEED)
def audit(values: Values) -> int:
    """Prove that each check can fail, by damaging what its case wrote."""
    from harness.cli import runs
    from harness.cli.options import options_from

    return runs.audit(options_from(values), values.seed)


@_task(*flags.SELECTION, *flags.TARGET, flags.out("build/debug"), flags.GDB_ARG)
def debug(values: Values) -> int:
    """Start one case under rocgdb or gdb, with its environment and device."""
    from harness.cli import debugger
    from harness.cli.options import options_from

    return debugger.debug(options_from(values), values.gdb_arg)


@_task(*flags.COMPARISON)
def compare(values: Values) -> int:
    """Compare two traces, or a golden and a trace: compare GOLDEN ACTUAL. Two simulators' logs go in lockstep."""
    from harness.checks.golden.behaviour import Rules
    from harness.cli.printing import print_verdict
    from harness.commands.compare import compare_traces

    rules = Rules(values.mode, values.only, values.ignore, values.any_count)
    return print_verdict(*compare_traces(values.golden, values.actual, rules, values.elf))


@_task(*flags.VERIFICATION)
def verify(values: Values) -> int:
    """Say whether a trace or a run's folder is sound by itself: verify PATH."""
    from harness.cli.printing import print_verdict
    from harness.commands.verify import verify

    kinds = tuple(kind for listed in values.expect for kind in listed)
    findings, records = verify(values.path, Deliverables(kinds, ranks=values.ranks), values.log, values.strict)
    return print_verdict(findings, f"{counted(records, 'record')} verified")


@_task(flags.FILE, flags.JSON)
def inspect(values: Values) -> int:
    """Say what a trace holds: inspect FILE."""
    from harness.cli.printing import describe_contents, print_contents_as_json
    from harness.commands.inspect import inspect_trace

    contents = inspect_trace(values.file)
    if values.json:
        print_contents_as_json(contents)
    else:
        print(for_console(describe_contents(contents, with_times=True)))
    return ExitCode.PASSED


@_task(flags.LOGS, flags.JSON)
def coverage(values: Values) -> int:
    """Say which instructions a simulator has executed, and which it never did: coverage LOG_OR_RESULTS..."""
    from harness.cli.printing import print_coverage
    from harness.commands.coverage import coverage

    print_coverage(coverage(values.log), values.json)
    return ExitCode.PASSED


@_task(*flags.FUZZING, flags.JOBS)
def fuzz(values: Values) -> int:
    """Run random kernels on two simulators in lockstep, and shrink each one on which they differ."""
    from harness.cli import fuzzing

    return fuzzing.fuzz(values)


@_task(flags.FILE, flags.TO, flags.OUTPUT)
def convert(values: Values) -> int:
    """Write a trace for a spreadsheet or the Perfetto UI: convert FILE --to csv|perfetto --output FILE."""
    from harness.commands.convert import convert

    if not values.output:
        raise HarnessError("--output is required; name the file to write")
    convert(values.file, values.to, values.output)
    return ExitCode.PASSED


@_task(flags.RUNS, flags.out("build/report"), flags.JUNIT, flags.HISTORY)
def report(values: Values) -> int:
    """Merge runs or shards into one JUnit file and one page: report DIR..."""
    from harness.cli import runs
    from harness.runner.options import Output

    if not values.run:
        raise HarnessError("name the --out folder of each run to merge, as in: report shards/*")
    return runs.report(values.run, Output(values.out, values.junit), values.history)


@_task(*flags.DIFF, flags.JSON, flags.PAGE)
def diff(values: Values) -> int:
    """Say where the time went between two traces or two results folders: diff BEFORE AFTER."""
    from harness.commands.diff import diff, gate
    from harness.diff.words import as_json, as_table

    difference = diff(values.before, values.after, values.fail_slower, values.page)
    print(json.dumps(as_json(difference), indent=2) if values.json else for_console(as_table(difference)))
    if values.fail_slower is None:
        return ExitCode.PASSED
    exit_code, lines = gate(difference, values.fail_slower)
    print(for_console("\n".join(lines)), file=sys.stderr if values.json else sys.stdout)
    return exit_code


@_task(flags.RUNS, *flags.HISTORY_TASK, flags.JSON, flags.PAGE)
def history(values: Values) -> int:
    """Add runs to a history, and say what is flaky and what has changed: history --db FILE [DIR...]"""
    from harness.cli.history_text import print_summary
    from harness.commands.history import add_runs, summarise

    if not values.db:
        raise HarnessError("--db is required; name the history file")
    if values.add_only and (not values.run or values.json or values.page or values.match or values.branch):
        raise HarnessError("--add-only needs results folders, and no flag of the report")
    if values.run:
        add_runs(values.db, values.run, values.page)
    if values.add_only:
        return ExitCode.PASSED
    summary = summarise(values.db, values.match, values.branch or "", values.page)
    if values.json:
        print(json.dumps(summary.as_json(), indent=2))
    else:
        print_summary(summary)
    return ExitCode.PASSED


@_task(*flags.BISECT, *flags.TARGET)
def bisect(values: Values) -> int:
    """Find the first commit at which a case is red: bisect --good REV --bad REV --suite S --match CASE."""
    from harness.cli.bisecting import run_bisect

    return run_bisect(values)


@_task(flags.FOLDER, flags.ADD, flags.CMAKE_BUILD)
def init(values: Values) -> int:
    """Write a first suite that passes: init DIR."""
    from harness.commands.init import init
    from harness.core.files import short_path
    from harness.runner.rerun import own_command

    files, notes = init(values.folder, values.add, values.ctest)
    for note in notes:
        print(for_console(note))
    print(for_console(f"Wrote {', '.join(map(short_path, files))}. Run it with:"))
    print(for_console(f"  {shlex.join([*own_command(), 'regress', '--suite', str(values.folder)])}"))
    return ExitCode.PASSED


@_task()
def schema(_: Values) -> int:
    """Print the JSON Schema of suite.toml, for editors."""
    from harness.suite.schema import render

    print(render().decode(), end="")
    return ExitCode.PASSED


@_task()
def setup(_: Values) -> int:
    """Get the HSA runtime, without root, unless there is one."""
    from harness.commands.setup import setup

    runtime = setup(lambda line: print(line, flush=True))
    print(f"HSA runtime: {runtime} in {runtime.prefix}")
    return ExitCode.PASSED


@_task()
def doctor(_: Values) -> int:
    """Say what this machine has, and how to get the rest."""
    from harness.commands.doctor import doctor

    diagnoses = doctor()
    for topic, state, text in diagnoses:
        print(f"{state:8}{topic:14}{text}")
    return ExitCode.UNUSABLE if any(state == "MISSING" for _, state, _ in diagnoses) else ExitCode.PASSED
