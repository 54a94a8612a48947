"""Errors that a user can fix. The command line prints them as one line, without a traceback."""


class HarnessError(Exception):
    """Bad usage, a bad suite, a missing file or an unusable set-up. The message names the cause and the fix."""


class Unusable(HarnessError):
    """The machine lacks something that no case can be skipped for, such as a compiler."""


class Blind(HarnessError):
    """A suite has a check that could never fail."""


class Unavailable(HarnessError):
    """A tool or device is not on this machine, so the cases that need it are skipped."""


class NotApplicable(Unavailable):
    """The case is not meant for this version of its tool, so even --live skips it."""


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
