"""Finds the first instruction at which two simulators' logs disagree."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.core.figures import Lanes
from harness.core.files import short_path
from harness.core.model import Finding
from harness.core.text import counted
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import IDLE, Instruction, WarpKey, lanes, register
from harness.vortex.masks import MASKED, Masks
from harness.vortex.scanned_lockstep import plain_agreement

_CONTEXT = 5  # how many earlier instructions a finding shows

Pair = tuple[Instruction, Instruction]  # one instruction, as the first log and the second show it


class Comparison(NamedTuple):
    """The result of comparing two logs."""

    agreed: int  # how many instructions
    masked: str  # how many values, and why
    divergence: Finding | None = None  # the first instruction that differs
    lines: tuple[int, int] = (0, 0)  # of the divergence, in each log
    shortfall: Finding | None = None  # the first instruction that one log lacks, or never commits

    @property
    def agreement(self) -> Finding:
        """A note that says how many instructions agree."""
        masked = f"values masked: {self.masked}" if self.masked else "no value masked"
        extent = " as far as both got" if self.shortfall else ""
        return Finding("lockstep", f"{counted(self.agreed, 'instruction')} agree{extent}; {masked}", level="note")

    def added_to(self, failures: list[Finding], fault_lines: Sequence[int | None]) -> list[Finding]:
        """The failures of the two steps, with this comparison's finding.

        A divergence comes first, as their cause, unless a log reports a fault before it. `fault_lines` has the line
        of each log's fault, if it has one.
        """
        if not self.divergence:
            return [*failures, self.agreement]
        for fault_line, divergence_line in zip(fault_lines, self.lines, strict=True):
            if fault_line and fault_line < divergence_line:
                return [*failures, self.divergence]
        return [self.divergence, *failures]


class _Difference(NamedTuple):
    what: str  # such as `lane 2 of result x5`
    values: tuple[str, str]  # in each log
    lines: tuple[int, int]


@dataclass
class _WarpHistory:
    """What a finding shows of the instructions that a warp ran before it."""

    recent: deque[Pair] = field(default_factory=lambda: deque(maxlen=_CONTEXT))
    last_writers: dict[str, Pair] = field(default_factory=dict)  # by register


def compare(first: VortexLog, second: VortexLog) -> Comparison:
    """Compares the logs' instructions warp by warp, in the first log's order, until one differs. Raises BadTrace."""
    return _Lockstep(first, second).run()


class _Lockstep:
    """One comparison. `ours` is always from the first log, and `theirs` from the second."""

    def __init__(self, first: VortexLog, second: VortexLog) -> None:
        self.logs = first, second
        self.names = first.dialect.driver, second.dialect.driver
        if first.dialect.driver == second.dialect.driver:
            self.names = "the first log", "the second log"
        self.masks = Masks(first.dialect.generation)
        self.histories: defaultdict[WarpKey, _WarpHistory] = defaultdict(_WarpHistory)

    def run(self) -> Comparison:
        second_log = _WarpQueues(self.logs[1].instructions_with_values())
        first_log = self.logs[0].instructions_with_values()
        if agreement := plain_agreement(*self.logs):
            self.masks.counts = agreement.masked
            return Comparison(agreement.instructions, str(self.masks))

        agreed = launch = 0
        shortfall = surplus = None
        for ours in first_log:
            warp = ours.warp_key
            theirs = second_log.take(warp)
            if ours.launch != launch:
                launch = ours.launch
                if extra := second_log.drop_launches_before(launch):
                    surplus = surplus or self._only_in(1, extra)
                self.histories.clear()
            if not theirs:
                shortfall = shortfall or self._only_in(0, ours)
                continue
            pair = ours, theirs
            if difference := _difference(self.masks.apply(ours), theirs):
                return Comparison(agreed, str(self.masks), self._divergence(pair, difference), difference.lines)
            if ours.is_committed and theirs.is_committed:
                agreed += 1
            elif ours.is_committed or theirs.is_committed:
                shortfall = shortfall or self._uncommitted(pair)

            history = self.histories[warp]
            history.recent.append(pair)
            if ours.destination:
                history.last_writers[register(ours.destination)] = pair
        if extra := second_log.first_not_taken():
            surplus = surplus or self._only_in(1, extra)
        return Comparison(agreed, str(self.masks), shortfall=shortfall or surplus)

    def _divergence(self, pair: Pair, difference: _Difference) -> Finding:
        values = ", ".join(f"{name} has {value}" for name, value in zip(self.names, difference.values, strict=True))
        message = f"{_describe(pair[0])}: {difference.what} differs: {values}"
        return Finding("lockstep", message, self._detail(pair, difference.lines), figure=self._figure(pair))

    def _figure(self, pair: Pair) -> Lanes:
        ours, theirs = pair
        rows = [("thread mask", tuple(ours.mask), tuple(theirs.mask))]
        for our_value, their_value in zip(ours.sources, theirs.sources, strict=False):
            rows.append(_figure_row("operand", our_value, their_value))
        if ours.destination and theirs.destination:
            rows.append(_figure_row("result", ours.destination, theirs.destination))
        return Lanes(self.names, tuple(rows))

    def _uncommitted(self, pair: Pair) -> Finding:
        """The failure for an instruction that only one log commits."""
        ours, theirs = pair
        name = self.names[1] if ours.is_committed else self.names[0]
        message = f"{_describe(ours)} never committed in {name}"
        return Finding("lockstep", message, self._detail(pair, (ours.line, theirs.line)))

    def _only_in(self, side: int, extra: Instruction) -> Finding:
        """The failure for an instruction that only the first log (side 0) or only the second (side 1) has."""
        message = f"{_describe(extra)} is missing in {self.names[1 - side]}"
        lines = [self._position(side, extra.line), f"  {extra}", *self._recent_lines(extra.warp_key)]
        return Finding("lockstep", message, "\n".join(lines))

    def _detail(self, pair: Pair, line_numbers: tuple[int, int]) -> str:
        """Shows the instruction in each log, those before it, and the last one that wrote each of its operands."""
        ours = pair[0]
        lines = []
        for side in (0, 1):
            lines += [self._position(side, line_numbers[side]), f"  {pair[side]}"]
        lines += self._recent_lines(ours.warp_key)
        last_writers = self.histories[ours.warp_key].last_writers
        for name in dict.fromkeys(map(register, ours.sources)):
            if name in last_writers:
                lines.append(f"{name} was last written by {_with_lines(last_writers[name])}")
            elif name != "x0":
                lines.append(f"{name} was never written in this launch")
        return "\n".join(lines)

    def _position(self, side: int, line: int) -> str:
        return f"{self.names[side]}: {short_path(self.logs[side].path)}:{line}"

    def _recent_lines(self, warp: WarpKey) -> list[str]:
        recent = self.histories[warp].recent
        if not recent:
            return []
        return ["Before it in this warp:", *(f"  {_with_lines(pair)}" for pair in recent)]


class _WarpQueues:
    """A log's instructions, in one queue for each warp. The log is read only as far as `take` needs."""

    def __init__(self, instructions: Iterator[Instruction]) -> None:
        self._instructions = instructions
        self._queues: defaultdict[WarpKey, deque[Instruction]] = defaultdict(deque)
        self._latest_launch = 0

    def take(self, warp: WarpKey) -> Instruction | None:
        """Removes and returns the warp's next instruction, or None if it has no more."""
        launch, _, _ = warp
        queue = self._queues[warp]
        while not queue and self._latest_launch <= launch:
            following = next(self._instructions, None)
            if not following:
                break
            self._queues[following.warp_key].append(following)
            self._latest_launch = following.launch
        return queue.popleft() if queue else None

    def drop_launches_before(self, launch: int) -> Instruction | None:
        """Forgets the queues of those launches. Returns the first of their instructions that was not taken, if any."""
        earlier = [warp for warp in self._queues if warp[0] < launch]
        return _earliest([self._queues.pop(warp) for warp in earlier])

    def first_not_taken(self) -> Instruction | None:
        return _earliest(self._queues.values()) or next(self._instructions, None)


def _earliest(queues: Iterable[deque[Instruction]]) -> Instruction | None:
    return min((queue[0] for queue in queues if queue), key=lambda head: head.line, default=None)


def _describe(instruction: Instruction) -> str:
    return f"{instruction.opcode} at PC {instruction.pc} ({instruction.place})"


def _with_lines(pair: Pair) -> str:
    ours, theirs = pair
    return f"{ours}  (lines {ours.line} and {theirs.line})"


def _figure_row(role: str, ours: str, theirs: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    return f"{role} {register(ours)}", tuple(lanes(ours)), tuple(lanes(theirs))


def _difference(ours: Instruction, theirs: Instruction) -> _Difference | None:
    """The first thing that differs, in this order: PC and opcode, thread mask, operands, result."""
    lines = ours.line, theirs.line
    if ours.pc != theirs.pc or ours.opcode != theirs.opcode:
        return _Difference("the instruction", (f"{ours.pc} {ours.opcode}", f"{theirs.pc} {theirs.opcode}"), lines)
    if ours.mask != theirs.mask:
        lane = _first_differing_lane(ours.mask, theirs.mask)
        return _Difference(f"lane {lane} of the thread mask", (ours.mask, theirs.mask), lines)
    if ours.sources == theirs.sources and ours.destination == theirs.destination:
        return None

    both_committed = ours.is_committed and theirs.is_committed
    lines = ours.sources_line or ours.line, theirs.sources_line or theirs.line
    if found := _values_difference("operand", ours.sources, theirs.sources, both_committed, lines):
        return found
    lines = ours.destination_line or ours.line, theirs.destination_line or theirs.line
    our_results = [ours.destination] if ours.destination else []
    their_results = [theirs.destination] if theirs.destination else []
    return _values_difference("result", our_results, their_results, both_committed, lines)


def _first_differing_lane(our_mask: str, their_mask: str) -> int:
    for lane, (our_bit, their_bit) in enumerate(zip(our_mask, their_mask, strict=False)):
        if our_bit != their_bit:
            return lane
    return min(len(our_mask), len(their_mask))


def _values_difference(
    role: str, ours: list[str], theirs: list[str], both_committed: bool, lines: tuple[int, int]
) -> _Difference | None:
    """The first register or lane that differs. Unless both sides committed, what only one has is no difference."""
    if both_committed and _layout(ours) != _layout(theirs):
        return _Difference(f"the {role} list", (", ".join(ours) or "none", ", ".join(theirs) or "none"), lines)
    for our_value, their_value in zip(ours, theirs, strict=False):
        for lane, (our_lane, their_lane) in enumerate(zip(lanes(our_value), lanes(their_value), strict=False)):
            if our_lane in (their_lane, MASKED):
                continue
            if both_committed or IDLE not in (our_lane, their_lane):
                return _Difference(f"lane {lane} of {role} {register(our_value)}", (our_lane, their_lane), lines)
    return None


def _layout(values: list[str]) -> list[tuple[str, int]]:
    """The register and the number of lanes of each value."""
    return [(register(value), value.count(",") + 1) for value in values]
