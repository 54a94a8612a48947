"""Verifies the hardware counters of a trace: each that was asked for must be there, and they must have counted."""

import math
import re
from collections.abc import Iterator

from harness.core.model import Deliverables, Finding
from harness.core.text import counted, shorten
from harness.traces.record import Kind, Record

# What a kernel may well never do. Any other counter, such as SQ_WAVES, counts something whenever a kernel runs.
_OFTEN_ZERO = re.compile(
    r"CONFLICT|STALL|MISS|FAULT|ERR|FULL|OVERFLOW|SKIP|EVICT|UNALIGNED|ATOMIC|LDS|GDS|MFMA|WMMA|SCRATCH|BRANCH"
    r"|TRANS_|_B?F\d|_I(?:NT)?\d|RESTORED|SAVED|_LT_",
    re.I,
)


class Counters:
    """Keeps the names of the counters that were collected for kernels, and whether any has counted something."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._has_counted = False

    def add(self, counter: Record) -> None:
        if counter.fields and "kernel" in counter.fields:  # the others are samples of a device, such as its power
            self._names.add(counter.name)
            if counter.value and not math.isnan(counter.value):  # a ratio of two zeros is NaN
                self._has_counted = True

    def findings(self, source: str, asked: Deliverables) -> Iterator[Finding]:
        if self._names and not self._has_counted:
            message = f"{source}: kernels ran, but every counter is 0 ({shorten(', '.join(sorted(self._names)), 120)})"
            if Kind.COUNTER in asked.possible or all(map(_OFTEN_ZERO.search, self._names)):
                yield Finding("trace", f"{message}; add SQ_WAVES to see whether counting works", level="warning")
            else:
                yield Finding("trace", f'{message}; if that is right, set may_lack = ["counter"]')

        found = {name.upper() for name in self._names}
        found |= {name.partition("[")[0] for name in found}  # rocprof lists each instance, as in TCC_HIT[0]
        missing = [name for name in asked.counters if name.upper() not in found]
        if missing and (found or Kind.COUNTER not in asked.possible):
            what = f"{counted(len(missing), 'counter')} that the tool was asked for: {', '.join(missing)}"
            yield Finding("trace", f"{source} lacks {what}; does this GPU have them?")
