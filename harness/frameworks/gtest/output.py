"""Splits what a GoogleTest program has printed into the output of each test."""

import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.core.text import without_colours

TEST_MARKER = "[ RUN      ] "
SUITE_MARKER = "[----------] "

Ending = Literal["", "OK", "SKIPPED", "FAILED"]

# A marker need not start its line, since a test's own last line may lack its newline.
_MARKER = re.compile(
    r"\[ +(?P<event>RUN|OK|SKIPPED|FAILED) +\] (?P<name>.+?)(?:, where .*?)?(?: \((?P<ms>\d+) ms\))?\r?$"
    r"|(?P<suite_starts>\[-{10}\] \d+ tests? from .*)(?<! ms total\))$",
    re.M,
)
_ENDINGS: tuple[Ending, ...] = ("", "OK", "SKIPPED", "FAILED")  # from the best to the worst


@dataclass
class Part:
    """The output of one test. That of its suite's or the program's set-up goes with the first test after it.

    If that test never started, the part has no name.
    """

    name: str
    start: int
    end: int = 0
    ending: Ending = ""  # empty if the test did not reach its end
    seconds: float = 0
    shared_set_up: str = ""  # what its suite's set-up printed, if that is in an earlier test's part


def read_output(log: Path) -> str:
    return without_colours(log.read_bytes().decode(errors="replace"))


def split_output(output: str, names: Container[str] | None) -> list[Part]:
    """The parts, in order. Only the tests in `names` count, if it is given, since a test may print others' markers."""
    parts = [Part("", 0)]
    by_name: dict[str, Part] = {}
    set_up = ""
    for marker in _MARKER.finditer(output):
        name = marker["name"]
        if marker["suite_starts"]:
            if parts[-1].ending:
                parts.append(Part("", marker.start()))
        elif marker["event"] == "RUN":
            if name not in by_name and (names is None or name in names):
                if parts[-1].name:
                    parts.append(Part("", marker.start(), shared_set_up=set_up))
                else:
                    set_up = output[parts[-1].start : marker.start()]
                parts[-1].name = name
                by_name[name] = parts[-1]
        elif name in by_name:  # each MPI rank ends the test once, and the worst counts
            part = by_name[name]
            part.ending = _ENDINGS[max(_ENDINGS.index(part.ending), _ENDINGS.index(marker["event"]))]
            part.seconds = max(part.seconds, int(marker["ms"] or 0) / 1000)
    for part, end in zip(parts, [*(part.start for part in parts[1:]), len(output)], strict=True):
        part.end = end
    return parts
