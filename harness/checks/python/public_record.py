"""What the function of a `python` check receives. Users know it as `harness.api.Record`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Record:
    domain: str  # as in the check `expect`
    name: str
    category: str  # the tool's own word for the domain, if it has one
    thread: str  # PID:TID; empty for work on a device
    start: int  # nanoseconds; both are 0 for a record without times
    end: int
    depth: int
    count: int  # how many calls a row of a profile stands for
    fields: Mapping[str, Any]  # all that `where` can test
    file: Path
    line: int  # or its number, in a format without lines
