"""Offers the tasks to Invoke, which also prints their help."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import invoke

from harness import __version__
from harness.cli.declaration import Flag, Given, Task
from harness.cli.errors import guarded
from harness.cli.parser import NO_DRY_RUN, parse
from harness.cli.program import asks_for_help
from harness.cli.tasks import TASKS
from harness.core.errors import HarnessError
from harness.core.model import ExitCode

_KINDS = {"value": str, "switch": bool, "list": list}

_parse_as_invoke_does = invoke.Program.parse_tasks


class _InvokeTask(invoke.Task[Callable[..., None]]):
    def __init__(self, task: Task) -> None:
        def body(_: invoke.Context, **given: Any) -> None:
            sys.dont_write_bytecode = False  # Invoke turns the cache off, which would slow every start
            if code := guarded(functools.partial(task.call, given)):
                sys.exit(int(code))

        body.__name__ = task.name
        body.__doc__ = task.help
        super().__init__(body, positional=[])
        self.declaration = task

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[invoke.Argument]:
        return [_argument(flag) for flag in self.declaration.flags]


def _argument(flag: Flag) -> invoke.Argument:
    name = flag.spelling.removeprefix("--")
    # Invoke makes `attr_name` an alias of the name, and an alias of itself never resolves.
    attr_name = flag.name if flag.name != name else None
    return invoke.Argument(name=name, kind=_KINDS[flag.kind], help=flag.help, attr_name=attr_name)


def new_collection() -> invoke.Collection:
    return invoke.Collection(*map(_InvokeTask, TASKS.values()))


namespace = new_collection()


def install_parser() -> None:
    """Makes `invoke` read the words of our tasks with our parser. All other words are read as Invoke documents.

    Invoke has no hook for this, and it makes its Program before it loads tasks.py, so the method must be replaced.
    """
    invoke.Program.parse_tasks = _parse_tasks  # type: ignore[method-assign, assignment]


def run_program(words: Sequence[str]) -> None:
    """Runs a `gpu-harness` command line through Invoke, for --help, --list and --version."""
    _Program(namespace=namespace, name="gpu-harness", version=__version__).run(["gpu-harness", *words])


def _parse_tasks(program: invoke.Program) -> None:
    """Takes the flags of our tasks out of the command line, lets Invoke parse the rest, and puts their values in."""
    try:
        program.core.unparsed, ours = _without_our_flags(program)
    except HarnessError as error:
        raise invoke.Exit(f"error: {error}", ExitCode.UNUSABLE) from error
    _parse_as_invoke_does(program)
    if ours and program.args.dry.value:
        raise invoke.Exit(f"error: {NO_DRY_RUN}", ExitCode.UNUSABLE)

    contexts = [context for context in program.tasks if _our_task(program, context.name)]
    for context, given in zip(contexts, ours, strict=True):
        for argument in context.args.values():
            value = given.get(argument.name or "", [])
            for item in value if isinstance(value, list) else [value]:
                argument.set_value(item, cast=False)


def _without_our_flags(program: invoke.Program) -> tuple[list[str], list[Given]]:
    """Returns the words without the flags of our tasks, and those flags for each of our tasks in turn."""
    kept: list[str] = []
    ours: list[Given] = []
    rest = list(program.core.unparsed)
    while rest:
        word = rest.pop(0)
        task = _our_task(program, word)
        if task and _is_complete(program, kept):
            if asks_for_help(rest):
                return [*kept, word, "--help"], [*ours, {}]
            argv = program.argv
            after_dashes = argv[argv.index("--") :] if "--" in argv else []
            given, rest = parse(task, [*rest, *after_dashes], _task_names(program))
            del rest[max(0, len(rest) - len(after_dashes)) :]
            ours.append(given)
        kept.append(word)
    return kept, ours


def _task_names(program: invoke.Program) -> list[str]:
    return [name for task, aliases in program.collection.task_names.items() for name in (task, *aliases)]


def _our_task(program: invoke.Program, name: str | None) -> Task | None:
    if name in _task_names(program) and isinstance(task := program.collection[name], _InvokeTask):
        return task.declaration
    return None


def _is_complete(program: invoke.Program, words: Sequence[str]) -> bool:
    """Whether a new task may start after these words. If not, the next word is a value for one of the user's tasks."""
    parser = invoke.Parser(program.collection.to_contexts(ignore_unknown_help=True), program.initial_context)
    try:
        parser.parse_argv(list(words))
    except invoke.ParseError:
        return False
    return True


class _Program(invoke.Program):
    parse_tasks = _parse_tasks

    def print_help(self) -> None:
        print("Usage: gpu-harness TASK [FLAGS]; gpu-harness TASK --help lists a task's flags.\n")
        self.list_tasks()
