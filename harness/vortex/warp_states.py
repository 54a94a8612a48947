"""Says where each warp stood when a log ended."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harness.core.model import Finding
from harness.core.text import counted
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import IDLE, Home, Instruction, lanes

_REMEMBERED = 256
_TURNS_OF_A_LOOP = 8
_MOST_LISTED = 32
_ENDED = "ended"


class Standings(NamedTuple):
    summary: str  # of the warps that had not ended; empty if all had
    detail: str

    def added_to(self, finding: Finding) -> Finding:
        """For a hang, they are the cause; after a crash, only the scene."""
        if not self.summary:
            return finding
        message = f"{finding.message}; {self.summary}" if finding.kind == "timeout" else finding.message
        return replace(finding, message=message, detail=f"{finding.detail}\n{self.detail}".strip())


def standings(log: VortexLog) -> Standings:
    """Of the last launch. Raises BadTrace."""
    if not log.dialect.driver:
        return Standings("", "")
    warps: defaultdict[Home, deque[Instruction]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
    launch = 0
    for instruction in log.instructions():
        if instruction.launch != launch:
            launch = instruction.launch
            warps.clear()
        warps[instruction.home].append(instruction)
    # Before 3.0, simx executes an instruction as it prints it, and its pipeline only keeps time.
    is_pipelined = log.dialect.driver == "rtlsim" or log.dialect.generation == "3.0"
    states = [_state(warps[home], is_pipelined) for home in sorted(warps)]
    unfinished = Counter(state for state, _ in states if state != _ENDED)
    summary = "; ".join(f"{counted(count, 'warp')} {state}" for state, count in unfinished.most_common(2))
    states.sort(key=lambda entry: entry[0] == _ENDED)
    rows = [f"  {at.place}: {state}; line {at.line}: {at}" for state, at in states[:_MOST_LISTED]]
    more = [f"  and {len(states) - _MOST_LISTED} more"] * (len(states) > _MOST_LISTED)
    return Standings(summary, "\n".join(["Where each warp stood:", *rows, *more]))


def _state(recent: Sequence[Instruction], is_pipelined: bool) -> tuple[str, Instruction]:
    last = recent[-1]
    is_off = last.opcode == "TMC" and all(set(lanes(value)) <= {"0x0", IDLE} for value in last.sources)
    if is_off or last.opcode in ("ECALL", "EBREAK"):
        return _ENDED, last
    if last.opcode.startswith("BAR"):
        return f"waiting at the barrier at PC {last.pc}", last
    if last.opcode == "WSPAWN":
        return f"waiting for the other warps at PC {last.pc}", last
    visits = Counter(instruction.pc for instruction in recent)
    if visits[last.pc] >= _TURNS_OF_A_LOOP:
        loop = sorted(int(pc, 16) for pc, count in visits.items() if count >= _TURNS_OF_A_LOOP)
        return f"looping from PC {loop[0]:#x} to {loop[-1]:#x}", last
    if is_pipelined and (stuck := next((instruction for instruction in recent if not instruction.is_committed), None)):
        return f"with {stuck.opcode} at PC {stuck.pc} not committed", stuck
    return f"last seen at PC {last.pc}", last
