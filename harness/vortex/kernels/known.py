"""What simx and rtlsim are known to execute differently. docs/fuzzing.md describes each."""

import enum

from harness.vortex.isa import Isa


class Known(enum.StrEnum):
    """A difference, by the name of its case in the bundled suite."""

    CSR_IDLE_LANE = "csr-idle-lane"
    CSR_RESULT = "csr-result"
    EARLY_FLAGS = "early-flags"
    EARLY_TRAP = "early-trap"
    FLOAT_TO_X0 = "float-to-x0"
    GATHER_IDLE_LANE = "gather-idle-lane"
    LATE_FLAGS = "late-flags"
    LATE_LOAD = "late-load"
    LATE_ROUNDING = "late-rounding"
    LONG_SHIFT = "long-shift"
    LOST_WAKE_UP = "lost-wake-up"
    NARROWING = "narrowing"
    ODD_JUMP = "odd-jump"
    SHUFFLE_IDLE_LANE = "shuffle-idle-lane"
    THIRD_WAIT = "third-wait"
    TRAP = "trap"
    UNBOXED_PACK = "unboxed-pack"


_IN_ALL = {Known.CSR_IDLE_LANE, Known.CSR_RESULT, Known.FLOAT_TO_X0, Known.ODD_JUMP, Known.SHUFFLE_IDLE_LANE}
_BY_GENERATION = {
    "2.x": {Known.TRAP},
    "3.0": {
        Known.EARLY_FLAGS,
        Known.EARLY_TRAP,
        Known.GATHER_IDLE_LANE,
        Known.LATE_FLAGS,
        Known.LATE_LOAD,
        Known.LATE_ROUNDING,
        Known.LOST_WAKE_UP,
        Known.THIRD_WAIT,
    },
}
_IN_RV64 = {"2.x": {Known.LONG_SHIFT, Known.NARROWING}, "3.0": {Known.UNBOXED_PACK}}


def known_in(isa: Isa) -> frozenset[Known]:
    """The differences that this generation of Vortex has, at this XLEN."""
    known = _IN_ALL | _BY_GENERATION[isa.generation]
    if isa.xlen == 64:
        known |= _IN_RV64[isa.generation]
    return frozenset(known)
