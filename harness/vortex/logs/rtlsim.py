"""Reads the instructions in a log of rtlsim, where each has a line for decoding, for operands and for its commit."""

import functools
import re
from collections.abc import Iterator, Mapping

from harness.vortex.logs.instruction import IDLE, Instruction, Window, is_micro_op
from harness.vortex.logs.lines import Lines

DULL = r" *+\d++: cluster\d++-socket\d++-(?!core\d++-(?:decode|commit|issue))"
STAGE = re.compile(
    r" cluster(\d{1,9})-socket(\d{1,9})-core(\d{1,9})-"
    r"(?:(?P<decode>decode:|issue\d+-ibuffer:|decode decode:)|(?P<commit>commit:|commit commit:)"
    r"|issue\d+(?:-dispatch:|-dispatcher dispatch:)?) wid="
)
_START = r" wid=(\d{1,9}), (?:cta_id=\d+, )?(?:sid=(\d{1,4}), )?PC=(0x[0-9a-f]+), "
_DATA = r"\{(0x[0-9a-f]++(?:, 0x[0-9a-f]++)*+)\}"
_END = r" \(#(\d{1,20})\)\r?\n"
_DECODE = re.compile(
    rf"{_START}(?:instr=\w+, )?ex=\S+ op=([^\s,]+), tmask=([01]+), wb=[01], (?:\w+_xregs=\d+, )*"
    rf"(?:used_rs=([01]{{3}}), )?rd=\d+, rs1=(\d{{1,3}}), rs2=(\d{{1,3}}), rs3=(\d{{1,3}})(?:, opds=[01]([01]{{3}}))?"
    rf"(?:, (?:addr|offset)=(0x[0-9a-f]+))?[^(\n]*{_END}"
)
_OPERANDS = re.compile(
    rf"{_START}ex=\S+ op=\S+ tmask=([01]+), [^{{\n]*rs1_data={_DATA}, rs2_data={_DATA}, rs3_data={_DATA}[^(\n]*{_END}"
)
_COMMIT = re.compile(
    rf"{_START}ex=\S+ tmask=([01]+), wb=([01]), (?:wr_xregs=\d+, )?rd=(\d{{1,3}}), sop=[01], eop=([01]), "
    rf"data={_DATA}{_END}"
)
_NAN_BOX = re.compile(r"0xffffffff(?=[0-9a-f]{8}\b)0{0,7}")
_REGISTERS = [f"{bank}{number}" for bank in "xfv" for number in range(32)] + ["?"] * 1000


def read(lines: Lines, shape: Mapping[str, int]) -> Iterator[Instruction]:
    reader = _Reader(lines, shape)
    for number, line in lines:
        if " wid=" in line:
            if stage := STAGE.search(line):
                yield from reader.take(stage, number, line)
        elif "[sim] run()" in line:
            released = reader.window.end_launch()
            if reader.is_running:
                yield from released
            elif released:  # what the pipeline prints before its first reset is random
                reader.window.launch -= 1
            reader.is_running = True
        elif line.startswith("CONFIGS: num_threads="):  # a new process
            yield from reader.window.end_launch()
            reader.is_running = False
    yield from reader.window.end_launch()


class _Reader:
    def __init__(self, lines: Lines, shape: Mapping[str, int]) -> None:
        self.lines = lines
        self.window = Window()
        self.is_running = False
        size = shape["socket_size"]
        sockets = -(-shape["num_cores"] // size)
        self.core_at = functools.cache(
            lambda cluster, socket, core: (int(cluster) * sockets + int(socket)) * size + int(core)
        )
        self.used: dict[int, list[tuple[int, str]]] = {}  # by uuid: which of the three sources, and its register

    def take(self, stage: re.Match[str], number: int, line: str) -> list[Instruction]:
        shape = _DECODE if stage["decode"] else _COMMIT if stage["commit"] else _OPERANDS
        found = shape.match(line, stage.end() - len(" wid="))
        if not found and self.is_running:
            found = self.lines.mend(shape, number, line)
        if not found:
            return []
        if shape is _DECODE:
            return self.window.add(self._decode(stage, found, number))
        uuid = int(found[shape.groups])
        instruction = self.window.by_uuid.get(uuid)
        if instruction and instruction.pc == found[3] and uuid in self.used:
            (self._commit if shape is _COMMIT else self._operands)(instruction, found, number)
        elif self.is_running and not is_micro_op(uuid):
            raise self.lines.damage(number, f"no instruction with this uuid is under way at PC {found[3]}", line)
        return []

    def _decode(self, stage: re.Match[str], found: re.Match[str], number: int) -> Instruction:
        warp, _, pc, opcode, mask, used_rs, *sources, opds, immediate, uuid = found.groups()
        core = self.core_at(*stage.group(1, 2, 3))
        self.used[int(uuid)] = _used_sources(used_rs[::-1] if used_rs else opds or "000", *sources)
        return Instruction(core, int(warp), int(uuid), number, pc, mask[::-1], opcode, immediate or "")

    def _operands(self, instruction: Instruction, found: re.Match[str], number: int) -> None:
        used = self.used[instruction.uuid]
        earlier = instruction.sources or [""] * len(used)
        instruction.sources = [
            _with_slice(old, name, found[5 + at], found[4], found[2], len(instruction.mask))
            for old, (at, name) in zip(earlier, used, strict=True)
        ]
        instruction.sources_line = instruction.sources_line or number

    def _commit(self, instruction: Instruction, found: re.Match[str], number: int) -> None:
        _, slice_, _, mask, writes, destination, is_last, data, _ = found.groups()
        if writes == "1":
            name, width = _REGISTERS[int(destination)], len(instruction.mask)
            instruction.destination = _with_slice(instruction.destination, name, data, mask, slice_, width)
            instruction.destination_line = instruction.destination_line or number
        if is_last == "1":
            instruction.is_committed = True
            del self.used[instruction.uuid]


@functools.lru_cache(maxsize=1 << 14)
def _used_sources(is_used: str, *numbers: str) -> list[tuple[int, str]]:
    return [(at, _REGISTERS[int(number)]) for at, number in enumerate(numbers) if is_used[at] == "1"]


def _with_slice(value: str, name: str, data: str, mask: str, slice_: str | None, width: int) -> str:
    """Adds the lanes of one line to a value. rtlsim lists lane 0 last."""
    new = (_NAN_BOX.sub("0x", data) if name[0] == "f" else data).split(", ")
    new.reverse()
    if len(mask) != width or "0" in mask:
        merged = value[len(name) + 2 : -1].split(", ") if value else [IDLE] * width
        first = int(slice_ or 0) * len(mask)
        for lane, (bit, lane_value) in enumerate(zip(reversed(mask), new, strict=False), first):
            if bit == "1" and lane < len(merged):
                merged[lane] = lane_value
        new = merged
    return f"{name}={{{', '.join(new)}}}"
