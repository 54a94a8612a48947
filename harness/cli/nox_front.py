"""Offers suites to Nox, as a session for each."""

import contextlib
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import nox

from harness.cli.program import run_task
from harness.core.errors import HarnessError
from harness.core.model import ExitCode
from harness.suite.locate import locate, project_suites


def add_sessions(suites: Sequence[str]) -> None:
    """Adds the sessions. Nox loads a noxfile in its own folder, so the suites are looked for from there."""
    logging.getLogger("invoke").setLevel(logging.WARNING)  # Nox would show its debug log
    try:
        folders = [locate(suite) for suite in suites] or list(project_suites().values())
        if not folders:
            raise HarnessError(f"{Path.cwd()} has no suites/NAME/suite.toml; give it the folder of your suite")
    except HarnessError as error:
        print(f"error: add_nox_sessions: {error}", file=sys.stderr)
        sys.exit(int(ExitCode.UNUSABLE))
    for folder in folders:
        _add_session(folder)


def _add_session(folder: Path) -> None:
    def regress(session: nox.Session) -> None:
        # In this process, so that signals reach the harness, and its exit code is the one that CI sees.
        with session.chdir(session.invoked_from):
            run_task(["regress", "--suite", _name_or_path(folder), *session.posargs])

    regress.__doc__ = f"Build, run and check the suite {folder.name}."
    nox.session(name=folder.name, venv_backend="none")(regress)


def _name_or_path(folder: Path) -> str:
    """The suite's name if that finds it from the current folder, since it makes the commands in reports short."""
    with contextlib.suppress(HarnessError):
        if locate(folder.name) == folder:
            return folder.name
    return str(folder)
