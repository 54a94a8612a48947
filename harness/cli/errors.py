"""Turns exceptions into one line of text and an exit code, for the tasks and the drop-in scripts."""

import os
import signal
import sys
from collections.abc import Callable

from harness.core.errors import HarnessError, explain
from harness.core.model import ExitCode
from harness.core.text import for_console
from harness.traces.record import BadTrace


def guarded(work: Callable[[], int]) -> int:
    """Calls `work` and returns its exit code. An error that the user can fix is printed without a traceback."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        code = work()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BadTrace as damage:
        print(for_console(f"FAIL: {damage}"), file=sys.stderr)
        return ExitCode.FAILED
    except (HarnessError, OSError) as error:
        print(for_console(f"error: {explain(error)}").replace("\n", "\\n"), file=sys.stderr)
        return ExitCode.UNUSABLE
    return code
