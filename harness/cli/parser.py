"""Reads the words that follow a task's name. It is stricter than Invoke, which takes a flag with no value for none."""

from collections.abc import Collection, Sequence

from harness.cli.declaration import Flag, Given, Task
from harness.core.errors import HarnessError
from harness.core.text import suggest

NO_DRY_RUN = "--dry and words after -- are not supported; the `cases` task lists what would run"


def parse(task: Task, words: Sequence[str], task_names: Collection[str]) -> tuple[Given, list[str]]:
    """Returns the task's flags, and the words from the next task's name on. Raises HarnessError."""
    flags = {flag.spelling: flag for flag in task.flags}
    flag_for_rest = next((flag for flag in task.flags if flag.takes_rest), None)
    given: Given = {}
    rest = list(words)
    while rest:
        if rest[0] == "--" and flag_for_rest:
            given[flag_for_rest.name] = [*given.get(flag_for_rest.name, []), *rest[1:]]
            return given, []
        if rest[0] in ("--", "--dry", "-R"):
            raise HarnessError(NO_DRY_RUN)
        if rest[0].startswith("-"):
            _take_flag(rest, flags, given)
        elif flag := _flag_for_plain_word(task, given):
            _store(flag, rest.pop(0), given)
        elif flag_for_rest:
            raise HarnessError(f"put -- before the command, as in: {task.name} -- {rest[0]}")
        elif rest[0] in task_names:
            break
        else:
            raise HarnessError(not_a_task(rest[0], task_names))

    missing = [flag.name for flag in task.flags if flag.takes_plain_words and flag.kind != "list"]
    if missing := [f"'{name}'" for name in missing if name not in given]:
        raise HarnessError(f"'{task.name}' did not receive required positional arguments: {', '.join(missing)}")
    return given, rest


def not_a_task(word: str, task_names: Collection[str]) -> str:
    return f"'{word}' is not a task, nor the value of a flag; {suggest(word, task_names)}"


def _take_flag(rest: list[str], flags: dict[str, Flag], given: Given) -> None:
    """Moves the flag at the start of `rest`, with its value, into `given`."""
    spelling, equals, value = rest.pop(0).partition("=")
    if spelling not in flags:
        raise HarnessError(f"unknown flag {spelling}; {suggest(spelling, flags)}")
    flag = flags[spelling]
    if flag.kind == "switch":
        if equals:
            raise HarnessError(f"{spelling} takes no value; give it alone, or leave it out")
        given[flag.name] = True
        return
    if not equals and rest and rest[0].partition("=")[0] not in (*flags, "--"):
        value = rest.pop(0)
    _store(flag, value, given)


def _flag_for_plain_word(task: Task, given: Given) -> Flag | None:
    for flag in task.flags:
        if flag.takes_plain_words and (flag.kind == "list" or flag.name not in given):
            return flag
    return None


def _store(flag: Flag, value: str, given: Given) -> None:
    if not value.strip():
        raise HarnessError(f"{flag.spelling} needs a value, and got none; is a variable unset?")
    if flag.kind == "list":
        given.setdefault(flag.name, []).append(value)
    elif flag.name in given:
        raise HarnessError(f"{flag.spelling} is given twice; keep one")
    else:
        given[flag.name] = value
