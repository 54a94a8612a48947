"""Offers `regress` to Python. Keywords become the words of a command line, so both are checked by the same code."""

from collections.abc import Iterable, Mapping
from typing import Any

from harness.cli.declaration import Flag, Task, Values
from harness.cli.options import options_from
from harness.cli.parser import parse
from harness.cli.tasks import TASKS
from harness.core.errors import HarnessError, explain
from harness.core.model import Report
from harness.core.text import suggest
from harness.runner.events import Listener
from harness.runner.pipeline import run


def regress(keywords: Mapping[str, Any]) -> Report:
    options = options_from(_values(TASKS["regress"], keywords))
    try:
        return run(options, Listener())
    except OSError as error:
        raise HarnessError(explain(error)) from error


def _values(task: Task, keywords: Mapping[str, Any]) -> Values:
    """The values of the task's flags. A keyword that is None counts as not given."""
    flags = {flag.name: flag for flag in task.flags}
    words = []
    for name, value in keywords.items():
        if name not in flags:
            raise TypeError(f"{task.name}() has no keyword '{name}'; {suggest(name, flags)}")
        if value is not None:
            words += _words(flags[name], value)
    given, _ = parse(task, words, task_names=())
    return task.values_of(given)


def _words(flag: Flag, value: Any) -> list[str]:
    if flag.kind == "switch":
        if not isinstance(value, bool):
            raise TypeError(f"{flag.name} needs True or False, not {value!r}")
        return [flag.spelling] if value else []
    if isinstance(value, bool):
        raise TypeError(f"{flag.name} needs a value, not {value!r}")
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [f"{flag.spelling}={value}"]
    if flag.kind != "list":
        raise TypeError(f"{flag.name} needs one text, path or number, not {value!r}")
    if isinstance(value, Mapping):
        return [f"{flag.spelling}={name}={item}" for name, item in value.items()]
    return [f"{flag.spelling}={item}" for item in value]
