"""The command line, for `gpu-harness` and `invoke` alike. Only this package owns signals, the terminal and exits."""

import signal
import sys
from collections.abc import Sequence

__all__ = ["main", "run_task"]


def main() -> None:
    """The `gpu-harness` command. Ctrl-C gives no traceback, even while it is still importing or already exiting."""
    try:
        try:
            run_task(sys.argv[1:])
        finally:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def run_task(words: Sequence[str]) -> None:
    """Runs a command line. Returns if it succeeds, and raises SystemExit with its exit code otherwise."""
    from harness.cli import program

    program.run_task(words)
