"""The command line, for `gpu-harness` and `invoke` alike. Only this package owns signals, the terminal and exits."""

from harness.cli.program import main, run_task

__all__ = ["main", "run_task"]
