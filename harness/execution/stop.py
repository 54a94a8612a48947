"""How a caller stops a run from outside."""

from dataclasses import dataclass


@dataclass
class StopRequest:
    """Set its fields, from any thread or a signal handler, to stop a run. The run reads them ten times a second."""

    reason: str = ""  # once set, no case starts, and the running ones get SIGTERM and their grace time
    is_forced: bool = False  # the running cases are killed at once
