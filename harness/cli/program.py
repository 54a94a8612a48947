"""The `gpu-harness` command."""

import functools
import sys
from collections.abc import Sequence

from harness.cli.errors import guarded
from harness.cli.parser import not_a_task, parse
from harness.cli.tasks import TASKS
from harness.core.errors import HarnessError


def run_task(words: Sequence[str]) -> None:
    """Runs a command line. Returns if it succeeds, and raises SystemExit with its exit code otherwise."""
    is_for_invoke = not words or words[0].startswith("-") or asks_for_help(words)
    if code := guarded(functools.partial(_run_with_invoke if is_for_invoke else _run_tasks, words)):
        sys.exit(int(code))


def asks_for_help(words: Sequence[str]) -> bool:
    own_words = words[: words.index("--")] if "--" in words else words
    return "--help" in own_words or "-h" in own_words


def _run_with_invoke(words: Sequence[str]) -> int:
    from harness.cli.invoke_front import run_program  # Invoke is slow to import, and only help and the like need it

    run_program(words)
    return 0


def _run_tasks(words: Sequence[str]) -> int:
    """Runs the tasks one after another, until one fails. Returns the last exit code."""
    if words[0] not in TASKS:
        raise HarnessError(not_a_task(words[0], TASKS))
    calls = []
    while words:
        task = TASKS[words[0]]
        given, words = parse(task, words[1:], TASKS)
        calls.append((task, given))
    for task, given in calls:
        if code := task.call(given):
            return code
    return 0
