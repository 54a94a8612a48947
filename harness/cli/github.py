"""Hands results to GitHub Actions, where that is what runs us."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.cli.console import Console
from harness.core.errors import HarnessError, explain
from harness.core.model import Finding, Result, Verdict
from harness.report import github


def tell_github(results: Sequence[Result], console: Console) -> None:
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for command in github.annotations(results, Path(os.environ.get("GITHUB_WORKSPACE", "")).absolute()):
            console.command(command)
    if name := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(name).open("ab") as file:
                file.write(github.summary(results, github.SUMMARY_BYTES - file.tell()))
        except OSError as error:
            console.say(f"warning: cannot write GITHUB_STEP_SUMMARY: {explain(error)}")


@contextlib.contextmanager
def telling_errors(console: Console) -> Iterator[None]:
    """Tells GitHub of a HarnessError in the block, such as a bad suite, which ends a run before it has results."""
    try:
        yield
    except HarnessError as error:
        cause = Finding("setup", str(error), level="error")
        tell_github([Result("gpu-harness", "set-up", "set-up", Verdict.ERROR, (cause,))], console)
        raise
