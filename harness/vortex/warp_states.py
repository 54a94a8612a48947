"""Says what each warp was doing when a log ended."""

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harness.core.model import Finding
from harness.core.text import counted
from harness.vortex.logs import Dialect, VortexLog
from harness.vortex.logs.instruction import IDLE, Instruction, WarpKey, lanes

_REMEMBERED = 256  # instructions of each warp
_LOOP_VISITS = 8  # a PC that is among them this often is in a loop
_MOST_LISTED = 32
_MOST_NAMED = 3  # in a summary
_ENDED = "ended"


class WarpStates(NamedTuple):
    summary: str  # one line on the warps that had not ended; empty if all had
    detail: str  # a line for each warp

    def added_to(self, finding: Finding) -> Finding:
        """The finding with the states in its detail. They explain a timeout, so its message gets the summary too."""
        if not self.summary:
            return finding
        message = finding.message
        if finding.kind == "timeout":
            message += f"; {self.summary}"
        return replace(finding, message=message, detail=f"{finding.detail}\n{self.detail}".strip())


def warp_states(log: VortexLog) -> WarpStates:
    """The states of the warps of the log's last launch. Raises BadTrace."""
    if not log.dialect.driver:
        return WarpStates("", "")
    warps: defaultdict[WarpKey, deque[Instruction]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
    launch = 0
    for instruction in log.instructions():
        if instruction.launch != launch:
            launch = instruction.launch
            warps.clear()
        warps[instruction.warp_key].append(instruction)
    states = [_state(warps[key], log.dialect) for key in sorted(warps)]

    unfinished_first = sorted(states, key=lambda entry: entry[0] == _ENDED)
    lines = ["Where each warp stood:"]
    for state, instruction in unfinished_first[:_MOST_LISTED]:
        lines.append(f"  {instruction.place}: {state}; line {instruction.line}: {instruction}")
    if len(states) > _MOST_LISTED:
        lines.append(f"  and {len(states) - _MOST_LISTED} more")
    return WarpStates(_summary(states), "\n".join(lines))


def _summary(states: Sequence[tuple[str, Instruction]]) -> str:
    """The two commonest states of unfinished warps. Waiting comes last, since another warp is to blame for it."""
    by_state = defaultdict(list)
    for state, instruction in states:
        if state != _ENDED:
            by_state[state].append(instruction)
    parts = []
    for state in sorted(by_state, key=lambda state: (state.startswith("waiting"), -len(by_state[state])))[:2]:
        warps = by_state[state]
        names = f" ({_names_of(warps)})" if len(warps) <= _MOST_NAMED else ""
        parts.append(f"{counted(len(warps), 'warp')} {state}{names}")
    return "; ".join(parts)


def _names_of(warps: Sequence[Instruction]) -> str:
    """Such as `core 0, warp 1 and warp 3`."""
    by_core = itertools.groupby(warps, key=lambda instruction: instruction.core)
    return "; ".join(f"core {core}, " + " and ".join(f"warp {one.warp}" for one in own) for core, own in by_core)


def _state(recent: Sequence[Instruction], dialect: Dialect) -> tuple[str, Instruction]:
    """Describes a warp from its last instructions. Returns the description, and the instruction that it refers to."""
    last = recent[-1]
    repeats = itertools.takewhile(lambda instruction: instruction.pc == last.pc, reversed(recent))
    if len(list(repeats)) >= _LOOP_VISITS:  # even an instruction that should have ended the warp
        return f"looping on {last.opcode} at PC {last.pc}", last
    stops_all_threads = last.opcode == "TMC" and all(set(lanes(value)) <= {"0x0", IDLE} for value in last.sources)
    has_trap_handlers = dialect.generation == "3.0"
    if stops_all_threads or (last.opcode in ("ECALL", "EBREAK") and not has_trap_handlers):
        return _ENDED, last
    if last.opcode.startswith("BAR"):
        return f"waiting at the barrier at PC {last.pc}", last
    if last.opcode == "WSPAWN":
        return f"waiting for the other warps at PC {last.pc}", last
    visits = Counter(instruction.pc for instruction in recent)
    if visits[last.pc] >= _LOOP_VISITS:
        loop = sorted(int(pc, 16) for pc, count in visits.items() if count >= _LOOP_VISITS)
        return f"looping from PC {loop[0]:#x} to {loop[-1]:#x}", last
    # Before 3.0, simx executes an instruction as it prints it, and its pipeline only keeps time.
    if dialect.driver == "rtlsim" or dialect.generation == "3.0":
        for instruction in recent:
            if not instruction.is_committed:
                return f"with {instruction.opcode} at PC {instruction.pc} not committed", instruction
    return f"last seen at PC {last.pc}", last
