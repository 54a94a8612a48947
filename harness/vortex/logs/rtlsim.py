"""Reads the instructions in a log of rtlsim, where each has a line for decoding, for operands and for its commit.

native/rtlsim.cpp does the same for a large log.
"""

import functools
import math
import re
from collections.abc import Iterator, Mapping

from harness.vortex.logs.instruction import IDLE, Instruction, Window, as_value, is_micro_op, lanes
from harness.vortex.logs.lines import Lines

STAGE = re.compile(
    r" cluster(\d{1,9})-socket(\d{1,9})-core(\d{1,9})-"
    r"(?:(?P<decode>decode:|issue\d+-ibuffer:|decode decode:)|(?P<commit>commit:|commit commit:)"
    r"|issue\d+(?:-dispatch:|-dispatcher dispatch:)?) wid="
)
# Each kind of line starts with the groups warp, slice and PC, and ends with the group uuid.
_START = r" wid=(\d{1,9}), (?:cta_id=\d+, )?(?:sid=(\d{1,4}), )?PC=(?P<pc>0x[0-9a-f]+), "
_DATA = r"\{(0x[0-9a-f]++(?:, 0x[0-9a-f]++)*+)\}"
_END = r" \(#(?P<uuid>\d{1,20})\)\r?\n"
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
# A 64-bit float register holds a 32-bit value with its upper half all ones.
_NAN_BOX = re.compile(r"0xffffffff(?=[0-9a-f]{8}\b)0{0,7}")
# By number. The padding covers every other number that the patterns allow.
_REGISTERS = [f"{bank}{number}" for bank in "xfv" for number in range(32)] + ["?"] * 1000


def read(lines: Lines, shape: Mapping[str, int]) -> Iterator[Instruction]:
    """Yields the instructions in the order that they began. `shape` is the log's header. Raises BadTrace."""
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


def socket_shape(shape: Mapping[str, int]) -> tuple[int, int]:
    """The cores in a socket, and the sockets in a cluster."""
    return shape["socket_size"], math.ceil(shape["num_cores"] / shape["socket_size"])


def pattern_of(line: str) -> re.Pattern[str] | None:
    """The pattern that a line of this stage must match, if there is one."""
    stage = STAGE.search(line)
    return _pattern_of_stage(stage) if stage else None


def _pattern_of_stage(stage: re.Match[str]) -> re.Pattern[str]:
    if stage["decode"]:
        return _DECODE
    return _COMMIT if stage["commit"] else _OPERANDS


class _Reader:
    def __init__(self, lines: Lines, shape: Mapping[str, int]) -> None:
        self.lines = lines
        self.window = Window()
        self.is_running = False
        self.cores_per_socket, self.sockets_per_cluster = socket_shape(shape)
        self.core_number = functools.cache(self._core_number)
        # For each uuid that has not committed: the index (0 to 2) and the register of each source that it uses.
        self.used_sources: dict[int, list[tuple[int, str]]] = {}

    def _core_number(self, cluster: str, socket: str, core: str) -> int:
        """The core's number in the whole device, which is how simx counts."""
        socket_number = int(cluster) * self.sockets_per_cluster + int(socket)
        return socket_number * self.cores_per_socket + int(core)

    def take(self, stage: re.Match[str], number: int, line: str) -> list[Instruction]:
        """Reads a line that matched STAGE. Returns the instructions that the window then releases."""
        pattern = _pattern_of_stage(stage)
        found = pattern.match(line, stage.end() - len(" wid="))
        if not found and self.is_running:
            found = self.lines.rejoin(pattern, number, line)
        if not found:
            return []
        if pattern is _DECODE:
            return self.window.add(self._decode(stage, found, number))

        uuid = int(found["uuid"])
        instruction = self.window.by_uuid.get(uuid)
        if instruction and instruction.pc == found["pc"] and uuid in self.used_sources:
            if pattern is _COMMIT:
                self._commit(instruction, found, number)
            else:
                self._operands(instruction, found, number)
        elif self.is_running and not is_micro_op(uuid):
            raise self.lines.damage(number, f"no instruction with this uuid is under way at PC {found['pc']}", line)
        return []

    def _decode(self, stage: re.Match[str], found: re.Match[str], number: int) -> Instruction:
        warp, _, pc, opcode, mask, used_rs, *sources, opds, immediate, uuid = found.groups()
        core = self.core_number(*stage.group(1, 2, 3))
        is_used = opds or "000"
        if used_rs:
            is_used = used_rs[::-1]  # it lists rs1 last, where `opds` lists it first
        self.used_sources[int(uuid)] = _used_sources(is_used, *sources)
        return Instruction(core, int(warp), int(uuid), number, pc, mask[::-1], opcode, immediate or "")

    def _operands(self, instruction: Instruction, found: re.Match[str], number: int) -> None:
        _, slice_, _, mask, *data, _ = found.groups()
        used = self.used_sources[instruction.uuid]
        earlier = instruction.sources or [""] * len(used)
        instruction.sources = [
            _with_slice(old, name, data[index], mask, slice_, len(instruction.mask))
            for old, (index, name) in zip(earlier, used, strict=True)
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
            del self.used_sources[instruction.uuid]


@functools.lru_cache(maxsize=1 << 14)
def _used_sources(is_used: str, *numbers: str) -> list[tuple[int, str]]:
    """The index and the register's name of each source whose digit in `is_used` is 1."""
    return [(index, _REGISTERS[int(number)]) for index, number in enumerate(numbers) if is_used[index] == "1"]


def _with_slice(value: str, name: str, data: str, mask: str, slice_: str | None, width: int) -> str:
    """Adds the active lanes of one line to the value of the register `name`, which is empty at first.

    A warp of `width` lanes that is wider than its unit goes through in slices, with a line for each. `data`, `mask`
    and `slice_` are the line's fields, in which lane 0 comes last.
    """
    if name[0] == "f":
        data = _NAN_BOX.sub("0x", data)
    new = data.split(", ")
    new.reverse()
    if len(mask) == width and "0" not in mask:
        return as_value(name, new)

    merged = lanes(value) if value else [IDLE] * width
    first_lane = int(slice_ or 0) * len(mask)
    for lane, (bit, lane_value) in enumerate(zip(reversed(mask), new, strict=False), first_lane):
        if bit == "1" and lane < len(merged):
            merged[lane] = lane_value
    return as_value(name, merged)
