"""Turns exceptions into one line of text and an exit code, for the tasks and the drop-in scripts."""

import signal
import sys
from collections.abc import Callable

from harness.cli.stdout import discard_stdout, prepare_stdout
from harness.core.errors import EXPLAINED, explain
from harness.core.model import ExitCode
from harness.core.text import for_console
from harness.traces.record import BadTrace


def guarded(work: Callable[[], int]) -> int:
    """Calls `work` and returns its exit code. An error that the user can fix is printed without a traceback."""
    prepare_stdout()
    try:
        try:
            return work()
        finally:
            _flush_stdout()
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BadTrace as damage:
        print(for_console(f"FAIL: {damage}"), file=sys.stderr)
        return ExitCode.FAILED
    except EXPLAINED as error:
        print(for_console(f"error: {explain(error)}").replace("\n", "\\n"), file=sys.stderr)
        return ExitCode.UNUSABLE


def _flush_stdout() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        discard_stdout()
        raise OSError(error.errno, error.strerror, "stdout") from error
