"""Finds the first instruction at which two simulators' logs disagree."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.core.figures import Lanes
from harness.core.files import short_path
from harness.core.model import Finding
from harness.core.text import counted
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import IDLE, Home, Instruction, lanes, register
from harness.vortex.masks import MASKED, Masks

_CONTEXT = 5

Pair = tuple[Instruction, Instruction]


class Comparison(NamedTuple):
    agreed: int  # instructions
    masked: str  # how many values, and why
    divergence: Finding | None = None
    lines: tuple[int, int] = (0, 0)  # of the divergence, in each log
    shortfall: Finding | None = None  # they agree, but only as far as one of them got

    @property
    def agreement(self) -> Finding:
        masked = f"values masked: {self.masked}" if self.masked else "no value masked"
        extent = " as far as both got" if self.shortfall else ""
        return Finding("lockstep", f"{counted(self.agreed, 'instruction')} agree{extent}; {masked}", level="note")

    def among(self, failures: list[Finding], fault_lines: Sequence[int | None]) -> list[Finding]:
        """A divergence is the cause of the runs' own failures, unless a log reports a fault before it."""
        if not self.divergence:
            return [*failures, self.agreement]
        is_later = any(fault and fault < line for fault, line in zip(fault_lines, self.lines, strict=True))
        return [*failures, self.divergence] if is_later else [self.divergence, *failures]


class _Difference(NamedTuple):
    what: str
    shown: tuple[str, str]
    lines: tuple[int, int]


@dataclass
class _Warp:
    recent: deque[Pair] = field(default_factory=lambda: deque(maxlen=_CONTEXT))
    writers: dict[str, Pair] = field(default_factory=dict)  # by register


def compare(first: VortexLog, second: VortexLog) -> Comparison:
    """Aligns by launch, core and warp. "First" is by the order of the first log. Raises BadTrace."""
    return _Lockstep(first, second).run()


class _Lockstep:
    def __init__(self, first: VortexLog, second: VortexLog) -> None:
        self.logs = first, second
        drivers = first.dialect.driver, second.dialect.driver
        self.names = drivers if drivers[0] != drivers[1] else ("the first log", "the second log")
        self.masks = Masks(first.dialect.generation)
        self.warps: defaultdict[Home, _Warp] = defaultdict(_Warp)

    def run(self) -> Comparison:
        partners = _Partners(self.logs[1].valued_instructions())
        agreed, shortfall = 0, None
        for ours in self.logs[0].valued_instructions():
            if not (theirs := partners.take(ours.home)):
                shortfall = shortfall or self._only_in(0, ours)
                continue
            pair, warp = (ours, theirs), self.warps[ours.home]
            if difference := _difference(self.masks.apply(ours), theirs):
                return Comparison(agreed, str(self.masks), self._divergence(pair, difference), difference.lines)
            if ours.is_committed != theirs.is_committed:
                shortfall = shortfall or self._uncommitted(pair)
            agreed += ours.is_committed and theirs.is_committed
            warp.recent.append(pair)
            if ours.destination:
                warp.writers[register(ours.destination)] = pair
        if extra := partners.first_left():
            shortfall = shortfall or self._only_in(1, extra)
        return Comparison(agreed, str(self.masks), shortfall=shortfall)

    def _divergence(self, pair: Pair, difference: _Difference) -> Finding:
        ours = pair[0]
        values = ", ".join(f"{name} has {shown}" for name, shown in zip(self.names, difference.shown, strict=True))
        message = f"{ours.opcode} at PC {ours.pc} ({ours.place}): {difference.what} differs: {values}"
        return Finding("lockstep", message, self._detail(pair, difference.lines), figure=self._lanes(pair))

    def _lanes(self, pair: Pair) -> Lanes:
        ours, theirs = pair
        values = [("operand", *sides) for sides in zip(ours.sources, theirs.sources, strict=False)]
        values += [("result", ours.destination, theirs.destination)] * bool(ours.destination and theirs.destination)
        rows = [(f"{role} {register(one)}", tuple(lanes(one)), tuple(lanes(other))) for role, one, other in values]
        return Lanes(self.names, (("thread mask", tuple(ours.mask), tuple(theirs.mask)), *rows))

    def _uncommitted(self, pair: Pair) -> Finding:
        ours = pair[0]
        message = f"{ours.opcode} at PC {ours.pc} ({ours.place}) never committed in {self.names[ours.is_committed]}"
        return Finding("lockstep", message, self._detail(pair, (pair[0].line, pair[1].line)))

    def _only_in(self, side: int, extra: Instruction) -> Finding:
        message = f"{extra.opcode} at PC {extra.pc} ({extra.place}) is missing in {self.names[1 - side]}"
        lines = [self._position(side, extra.line), f"  {extra}", *self._before(extra.home)]
        return Finding("lockstep", message, "\n".join(lines))

    def _detail(self, pair: Pair, numbers: tuple[int, int]) -> str:
        lines = [line for side in (0, 1) for line in (self._position(side, numbers[side]), f"  {pair[side]}")]
        lines += self._before(pair[0].home)
        writers = self.warps[pair[0].home].writers
        for name in dict.fromkeys(map(register, pair[0].sources)):
            if name in writers:
                lines.append(f"{name} was last written by {_row(writers[name])}")
            elif name != "x0":
                lines.append(f"{name} was never written in this launch")
        return "\n".join(lines)

    def _position(self, side: int, line: int) -> str:
        return f"{self.names[side]}: {short_path(self.logs[side].path)}:{line}"

    def _before(self, home: Home) -> list[str]:
        rows = [f"  {_row(pair)}" for pair in self.warps[home].recent]
        return ["Before it in this warp:", *rows] if rows else []


class _Partners:
    """Hands out a log's instructions warp by warp, and reads no further ahead than that needs."""

    def __init__(self, instructions: Iterator[Instruction]) -> None:
        self._instructions = instructions
        self._waiting: defaultdict[Home, deque[Instruction]] = defaultdict(deque)
        self._launch = 0

    def take(self, home: Home) -> Instruction | None:
        queue = self._waiting[home]
        while not queue and self._launch <= home[0] and (following := next(self._instructions, None)):
            self._waiting[following.home].append(following)
            self._launch = following.launch
        return queue.popleft() if queue else None

    def first_left(self) -> Instruction | None:
        heads = [queue[0] for queue in self._waiting.values() if queue]
        return min(heads, key=lambda head: head.line) if heads else next(self._instructions, None)


def _row(pair: Pair) -> str:
    return f"{pair[0]}  (lines {pair[0].line} and {pair[1].line})"


def _difference(ours: Instruction, theirs: Instruction) -> _Difference | None:
    lines = ours.line, theirs.line
    if (ours.pc, ours.opcode) != (theirs.pc, theirs.opcode):
        return _Difference("the instruction", (f"{ours.pc} {ours.opcode}", f"{theirs.pc} {theirs.opcode}"), lines)
    if ours.mask != theirs.mask:
        lane = next((at for at, bit in enumerate(ours.mask) if bit != theirs.mask[at : at + 1]), len(ours.mask))
        return _Difference(f"lane {lane} of the thread mask", (ours.mask, theirs.mask), lines)
    if (ours.sources, ours.destination) == (theirs.sources, theirs.destination):
        return None
    is_whole = ours.is_committed and theirs.is_committed
    lines = ours.sources_line or ours.line, theirs.sources_line or theirs.line
    if found := _values_difference("operand", ours.sources, theirs.sources, is_whole, lines):
        return found
    lines = ours.destination_line or ours.line, theirs.destination_line or theirs.line
    results = ([side.destination] if side.destination else [] for side in (ours, theirs))
    return _values_difference("result", next(results), next(results), is_whole, lines)


def _values_difference(
    role: str, ours: list[str], theirs: list[str], is_whole: bool, lines: tuple[int, int]
) -> _Difference | None:
    """An instruction that never committed is compared as far as it got."""
    layouts = [[(register(value), value.count(",")) for value in side] for side in (ours, theirs)]
    if is_whole and layouts[0] != layouts[1]:
        return _Difference(f"the {role} list", (", ".join(ours) or "none", ", ".join(theirs) or "none"), lines)
    for our_value, their_value in zip(ours, theirs, strict=False):
        for lane, shown in enumerate(zip(lanes(our_value), lanes(their_value), strict=False)):
            if shown[0] not in (shown[1], MASKED) and (is_whole or IDLE not in shown):
                return _Difference(f"lane {lane} of {role} {register(our_value)}", shown, lines)
    return None
