"""Reads the instructions in a log of simx. native/simx.cpp does the same for a large one."""

import itertools
import re
from collections.abc import Iterator

from harness.vortex.logs.instruction import IDLE, Instruction, Window, as_value, is_micro_op, lanes, register
from harness.vortex.logs.lines import Lines

_UUID = r" \(#(\d{1,20})\)"
_POSITION = r"cid=(\d{1,9}), wid=(\d{1,9}), tmask=([01]+), PC=(0x[0-9a-f]+)"
_END = r"\r?\n"
_ASSEMBLY = r"([A-Z][\w.]*)((?:,? (?:[xfv]\d+|-?0x[0-9a-f]+|-?\d+|[a-z]\w*[=:]\S+?))*)"
_FETCH = re.compile(rf"DEBUG Fetch: (?:code=0x[0-9a-f]+, )?{_POSITION}{_UUID}{_END}")
_INSTRUCTION = re.compile(
    rf"DEBUG Instr(?: 0x[0-9a-f]+: {_ASSEMBLY}|: ([A-Z][\w.]*)([^[\n]*?)(?:, {_POSITION}| \[.*\])?{_UUID}) ?{_END}"
)
_LANE = r"(?:0x[0-9a-f]++|-)"
_VALUE = re.compile(rf"DEBUG (?:Src(\d)|Dest) Reg: ([xf]\d+=\{{{_LANE}(?:, {_LANE})*+\}})(?:{_UUID})?{_END}")
_VECTOR_VALUE = re.compile(r"DEBUG (?:Src\d|Dest) Reg: v")
_COMMIT = re.compile(rf"pipeline.commit: .*{_UUID}{_END}")
_PATTERNS = {"DEBUG Src": _VALUE, "DEBUG Des": _VALUE, "DEBUG Fet": _FETCH, "DEBUG Ins": _INSTRUCTION}
_KEYWORD = re.compile(r"(?:Fetch: |Instr[: ]|Src\d Reg: |Dest Reg: )")


def read(lines: Lines) -> Iterator[Instruction]:
    """Yields the instructions in the order that they began. Raises BadTrace."""
    reader = _Reader(lines)
    for instruction in itertools.chain.from_iterable(reader.released()):
        # Below level 3 there are no pipeline lines, and an instruction that was printed counts as done.
        if not reader.has_pipeline:
            instruction.is_committed = True
        yield instruction


def pattern_of(line: str) -> re.Pattern[str] | None:
    """The pattern that a line with this start must match, if there is one."""
    if line.startswith("TRACE "):
        return _COMMIT if _is_commit(line) else None
    return None if _VECTOR_VALUE.match(line) else _PATTERNS.get(line[:9])


def _is_commit(line: str) -> bool:
    return "commit: " in line and "pipeline" in line


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.has_pipeline = False
        self.window = Window()
        self.fetched: dict[int, tuple[str, ...]] = {}  # core, warp, mask and PC, by uuid
        self.latest_fetch = 0  # a uuid
        self.current: Instruction | None = None  # before 3.0, values follow their instruction
        self.first_uuids: set[int] = set()  # of each warp that has started in this launch

    def released(self) -> Iterator[list[Instruction]]:
        """Reads all lines, and yields each batch of instructions that the window releases."""
        for number, line in self.lines:
            start = line[:9]
            if start[:6] == "TRACE ":
                self.has_pipeline = True
                if _is_commit(line):
                    self._commit(number, line)
                continue
            if start not in _PATTERNS and _KEYWORD.match(line):
                line = f"DEBUG {line}"  # the app's text came between the two
                start = line[:9]
            if start == "DEBUG Src" or start == "DEBUG Des":
                self._value(number, line)
            elif start == "DEBUG Fet":
                yield self._fetch(number, line)
            elif start == "DEBUG Ins":
                yield self._instruction(number, line)
            elif line.startswith("[VXDRV] START"):
                yield self._end_launch()
        yield self._end_launch()

    def _end_launch(self) -> list[Instruction]:
        self.first_uuids.clear()
        self.current = None
        return self.window.end_launch()

    def _fetch(self, number: int, line: str) -> list[Instruction]:
        self.current = None
        found = _FETCH.match(line) or self.lines.rejoin(_FETCH, number, line)
        if not found:
            return []
        self.latest_fetch = uuid = int(found[5])
        self.fetched[uuid] = found.group(1, 2, 3, 4)
        count_in_warp = uuid & 0xFFFF_FFFF
        if count_in_warp > 0:
            return []
        released = []
        if uuid in self.first_uuids:  # in 3.0, a warp that starts again is the only sign of a new launch
            released = self._end_launch()
        self.first_uuids.add(uuid)
        return released

    def _instruction(self, number: int, line: str) -> list[Instruction]:
        found = _INSTRUCTION.match(line) or self.lines.rejoin(_INSTRUCTION, number, line)
        if not found:
            return []
        # 2.2 has only the first two groups. Late 2.x alone repeats the position that the fetch gave.
        opcode, operands = found.group(1, 2) if found[1] else found.group(3, 4)
        uuid = int(found[9]) if found[9] else self.latest_fetch
        position = self.fetched.pop(uuid, None)
        if found[5]:
            position = found.group(5, 6, 7, 8)
        if not position:
            if is_micro_op(uuid):
                return []
            raise self.lines.damage(number, "an instruction that was never fetched", line)
        core, warp, mask, pc = position
        last_operand = operands.rpartition(" ")[2]
        self.current = Instruction(int(core), int(warp), uuid, number, pc, mask, opcode, immediate=last_operand)
        return self.window.add(self.current)

    def _value(self, number: int, line: str) -> None:
        found = _VALUE.match(line)
        if not found and not _VECTOR_VALUE.match(line):
            found = self.lines.rejoin(_VALUE, number, line)
        if not found:
            return
        source, value, uuid = found.groups()
        instruction = self.window.by_uuid.get(int(uuid)) if uuid else self.current
        if not instruction:
            if uuid and is_micro_op(int(uuid)):
                return
            raise self.lines.damage(number, "a value of no instruction", line)
        if source:
            instruction.sources.append(value)
            instruction.sources_line = instruction.sources_line or number
        else:
            if instruction.destination:
                value = _joined(instruction.destination, value)
            instruction.destination = value
            instruction.destination_line = instruction.destination_line or number

    def _commit(self, number: int, line: str) -> None:
        found = _COMMIT.search(line) or self.lines.rejoin(_COMMIT, number, line)
        if not found or "eop=0" in found[0]:  # eop=0 means that more slices of the instruction follow
            return
        if instruction := self.window.by_uuid.get(int(found[1])):
            instruction.is_committed = True


def _joined(value: str, next_slice: str) -> str:
    """The value with the active lanes of the next slice filled in."""
    pairs = zip(lanes(value), lanes(next_slice), strict=False)
    return as_value(register(value), [old if new == IDLE else new for old, new in pairs])
