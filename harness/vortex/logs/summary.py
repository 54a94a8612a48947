"""Reads what a Vortex log has beside its instructions: the performance counters and the app's output."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.native.scanner import Scanner
from harness.traces.scanning import ScannedLines
from harness.traces.source import numbered_lines
from harness.vortex.logs.scanned import library_for

_PERF = re.compile(r"PERF: (?:core(\d+): )?(?:([a-z_][\w ]*): )?(.*)")
_COUNTER = re.compile(r"(?:^|, )([A-Za-z][\w -]*)=\s*(-?(?:\d{1,20}(?:\.\d+)?(?:[eE][-+]?\d{1,3})?|nan|inf))")
_DETAILS = re.compile(r" *\([^()]*\)")
_TRACE = re.compile(r"TRACE |DEBUG |\[VXDRV\] (?!Error)|\s*\d+: |make(?:\[\d+\])?: (?:Enter|Leav)ing |\s*$")
_LAST_LINES = 30


class Report(NamedTuple):
    """The PERF lines up to and including a device's total."""

    line: int  # of the total
    text: str
    counters: dict[str, float]  # such as `cycles`, `core1.instrs` and `stalls.fetch`


class Summary(NamedTuple):
    reports: list[Report]
    last_output: str  # the last lines that are not the simulator's trace


def summarise(path: Path) -> Summary:
    """Reads the whole log, and returns its counters and its last lines of output."""
    reports: list[Report] = []
    counters: dict[str, float] = {}
    output: deque[str] = deque(maxlen=_LAST_LINES)
    for number, line in _likely_lines(path):
        if _TRACE.match(line):
            continue
        output.append(line[:2000].rstrip())
        if perf := _PERF.match(line):
            counters.update(_counters(*perf.groups()))
            if "instrs" in counters:
                reports.append(Report(number, output[-1], counters))
                counters = {}
    return Summary(reports, "\n".join(output))


def _likely_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines. Of a large log, most of those of the trace are left out."""
    if library := library_for(path):
        return ScannedLines(path, Scanner(library, "trace_skipping")).untaken()
    return numbered_lines(path)


def _counters(core: str | None, group: str | None, text: str) -> Iterator[tuple[str, float]]:
    """Yields the name and value of each counter on a PERF line. The core and the group become part of the name."""
    prefix = ""
    if core:
        prefix += f"core{core}."
    if group:
        prefix += f"{group}."
    for name, value in _COUNTER.findall(_DETAILS.sub("", text)):
        yield (prefix + name).replace(" ", "_"), float(value)
