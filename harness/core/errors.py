"""Errors that a user can fix. The command line prints them as one line, without a traceback."""

from harness.core.text import shorten


class HarnessError(Exception):
    """Bad usage, a bad suite, a missing file or an unusable set-up. The message names the cause and the fix."""


class Unusable(HarnessError):
    """The machine lacks something basic, such as a compiler. The run stops, where a missing tool only skips cases."""


class CannotFail(HarnessError):
    """A suite has a check that could never fail."""


class Unavailable(HarnessError):
    """A tool or device is not on this machine, so the cases that need it are skipped."""


class NotApplicable(Unavailable):
    """The case is not meant for this version of its tool, so it is skipped even under --live."""


# These come from the user's input or machine. Any other exception is a bug.
EXPLAINED = (HarnessError, OSError, MemoryError, UnicodeEncodeError)


def explain(error: Exception) -> str:
    """The error as one line for the user. An OSError reads `FILE: reason`."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "gpu-harness ran out of memory; raise its limit, or run fewer jobs at once"
    if isinstance(error, UnicodeEncodeError):
        return f"{shorten(error.object, 200)!a} cannot be encoded in {error.encoding}; set LC_ALL=C.UTF-8"
    return str(error)
