"""The public Python interface. docs/your-project.md has examples, and docs/checks.md one of `Record`.

Every Python check imports this module, so each function imports its code when it is called.
"""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from harness.checks.python.public_record import Record
from harness.core.errors import HarnessError
from harness.core.model import Report, Result

if TYPE_CHECKING:
    import invoke

__all__ = ["HarnessError", "Record", "Report", "Result", "add_nox_sessions", "invoke_tasks", "regress"]

_PathOrName = str | os.PathLike[str]


def regress(suite: _PathOrName | Iterable[_PathOrName] = (), *, out: _PathOrName | None = None, **flags: Any) -> Report:
    """Does what the task `regress` does, and returns the report. A red case is a result, not an exception.

    Each flag of the task is a keyword, as in `fail_fast=True`, `jobs=4`, `tag=["a", "b"]` or `var={"size": 8}`.
    It prints nothing and installs no signal handler, so any thread may call it. It raises HarnessError where the task
    would exit with 2, and TypeError for a keyword that is no flag.
    """
    from harness.cli import python_front

    return python_front.regress({"suite": suite, "out": out, **flags})


def add_nox_sessions(*suites: _PathOrName) -> None:
    """Adds a Nox session for each of these suites, or else for each `suites/NAME` of the project.

    Call it in `noxfile.py`. `nox -s NAME -- FLAGS` is then the same as `gpu-harness regress --suite NAME FLAGS`.
    """
    from harness.cli import nox_front

    nox_front.add_sessions([os.fspath(suite) for suite in suites])


def invoke_tasks() -> "invoke.Collection":
    """Returns a new collection of all the tasks. Name it `namespace` in `tasks.py`, and add your own tasks to it."""
    from harness.cli import invoke_front

    invoke_front.install_parser()
    return invoke_front.new_collection()
