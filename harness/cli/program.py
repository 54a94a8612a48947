"""The `gpu-harness` command, and the rules of parsing that it shares with `invoke`."""

import itertools
import sys
from collections.abc import Sequence

from invoke import Exit, ParseError, Parser, Program

from harness import __version__
from harness.cli.tasks import namespace
from harness.core.model import ExitCode
from harness.core.text import suggest

_parse_leniently = Program.parse_tasks


def parse_strictly(program: Program) -> None:
    """Replaces Program.parse_tasks, which exits 1 on bad usage, and takes a flag with no value for no flag."""
    sys.dont_write_bytecode = False  # Invoke turns the cache off, which would slow every start
    words = program.core.unparsed
    if words and words[0] in namespace.task_names and not {"--help", "-h"}.isdisjoint(words):
        program.parser = Parser(namespace.to_contexts())
        program.print_task_help(words[0])  # or it would be taken for a task's positional argument
        raise Exit
    try:
        _require_values(words)
        words[:] = _with_runs_flagged(words)
        _parse_leniently(program)
        if program.args.dry.value or program.core.remainder:
            raise ParseError("--dry and words after -- are not supported; the `cases` task lists what would run")
    except ParseError as error:
        raise Exit(f"error: {_with_fix(str(error), words)}", ExitCode.UNUSABLE) from error


def _flags(words: Sequence[str]) -> dict[str, bool]:
    """The flags of the tasks among the words, and whether each takes a value."""
    contexts = [context for context in namespace.to_contexts() if context.name in words]
    return {flag: argument.takes_value for context in contexts for flag, argument in context.flags.items()}


def _with_runs_flagged(words: Sequence[str]) -> list[str]:
    """Invoke has no way to take any number of plain words, as `report DIR...` does."""
    if list(words[:1]) != ["report"]:
        return list(words)
    flags = _flags(words[:1])
    is_run = [not word.startswith("-") and not flags.get(before) for before, word in itertools.pairwise(words)]
    return ["report", *(f"--run={word}" if plain else word for word, plain in zip(words[1:], is_run, strict=True))]


def _require_values(words: Sequence[str]) -> None:
    flags = _flags(words)
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        value = value if equals else "" if following.partition("=")[0] in flags else following
        if flags.get(flag) and not value.strip():
            raise ParseError(f"{flag} needs a value, and got none; is a variable unset?")


def _with_fix(message: str, words: Sequence[str]) -> str:
    flags = _flags(words)
    contexts = [context for context in namespace.to_contexts() if context.name in words]
    for flag, argument in (item for context in contexts for item in context.flags.items()):
        if argument.kind is not list and [word.partition("=")[0] for word in words].count(flag) > 1:
            return f"{flag} is given twice; keep one"
    for word in (word.partition("=")[0] for word in words):
        if message == f"No idea what {word!r} is!":
            if word.startswith("-") and flags:
                return f"unknown flag {word}; {suggest(word, flags)}"
            return f"'{word}' is not a task, nor the value of a flag; {suggest(word, namespace.task_names)}"
    return message


class _Command(Program):
    parse_tasks = parse_strictly

    def print_help(self) -> None:
        print("Usage: gpu-harness TASK [FLAGS]; gpu-harness TASK --help lists a task's flags.\n")
        self.list_tasks()


def run_task(words: Sequence[str]) -> None:
    """Returns if the task succeeds, and raises SystemExit with its exit code otherwise."""
    _Command(namespace=namespace, name="gpu-harness", version=__version__).run(["gpu-harness", *words])


def main() -> None:
    run_task(sys.argv[1:])
