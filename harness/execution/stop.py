"""How a caller stops a run from outside."""

from dataclasses import dataclass


@dataclass
class StopRequest:
    """A run looks at this ten times a second. Another thread or a signal handler may set its fields at any time."""

    reason: str = ""  # once set, no case starts, and the running ones get SIGTERM and their grace time
    is_forced: bool = False  # the running cases are killed at once
