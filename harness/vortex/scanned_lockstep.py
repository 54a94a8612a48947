"""Shows natively that two large logs agree. Only lockstep.py can say how two logs differ."""

import ctypes
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from harness.native.scanner import NativeObject
from harness.vortex.logs import VortexLog
from harness.vortex.logs.scanned import Doubt, LogScanner, Table
from harness.vortex.masks import ORIGINS

_NEEDS_FIRST, _NEEDS_SECOND, _NEEDS_PYTHON = range(3)  # as in logs/native/lockstep.h


class Agreement(NamedTuple):
    instructions: int
    masked: Counter[str]  # how many values, by origin


def plain_agreement(first: VortexLog, second: VortexLog) -> Agreement | None:
    """How much agrees, if all plainly does. None if there is any doubt, or one of the logs has no scanner."""
    ours, theirs = first.scanner(Table.KEPT), second.scanner(Table.KEPT)
    if not ours or not theirs:
        return None
    lockstep = _Lockstep(ours, theirs, first.dialect.generation)
    try:
        lockstep.run({_NEEDS_FIRST: ours.batches(first.path), _NEEDS_SECOND: theirs.batches(second.path)})
    except Doubt:
        return None
    return lockstep.agreement()


class _Lockstep(NativeObject):
    def __init__(self, ours: LogScanner, theirs: LogScanner, generation: str) -> None:
        super().__init__(ours.library, "new_lockstep", "delete_lockstep", generation == "3.0", generation == "2.2")
        self._scanners = ours.address, theirs.address
        self._advance = self.method("advance", ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
        self._count_unpaired = self.method("count_unpaired", ctypes.c_int64)

    def run(self, batches: dict[int, Iterator[object]]) -> None:
        """Reads a batch of whichever log is behind, until both end. Raises Doubt unless all of them is paired."""
        need = _NEEDS_FIRST
        while need != _NEEDS_PYTHON and next(batches[need], None):
            need = self._advance(*self._scanners)
        while not self._count_unpaired() and next(batches[_NEEDS_SECOND], None):
            self._advance(*self._scanners)
        if self._count_unpaired():
            raise Doubt

    def agreement(self) -> Agreement:
        count_masked = self.method("count_masked", ctypes.c_int64, ctypes.c_int64)
        masked = Counter({origin: count_masked(number) for number, origin in enumerate(ORIGINS, start=1)})
        return Agreement(self.method("count_agreed", ctypes.c_int64)(), +masked)
