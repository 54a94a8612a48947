"""Exposes the harness's tasks to `invoke`."""

from invoke import Program

from harness.cli import namespace, parse_strictly

__all__ = ["namespace"]

# `invoke` makes its Program before it loads this file, and has no hook for how a task's flags are parsed.
Program.parse_tasks = parse_strictly  # type: ignore[method-assign, assignment]
