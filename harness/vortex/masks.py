"""Follows the values on which two correct simulators may differ, lane by lane, through registers and memory.

logs/native/masks.cpp does the same for large logs, so a change here needs one there.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from harness.vortex.logs.instruction import IDLE, Instruction, as_value, lanes, register

MASKED = "?"

# The origins of masked values, in the words of the report.
_COUNTER = "performance counters"
_UNWRITTEN = "never-written float registers"
_TOKEN = "split tokens"
_STALE = "registers of an earlier launch"
_FIRST_STEP = "first steps of packed loads"
ORIGINS = sorted([_COUNTER, _UNWRITTEN, _TOKEN, _STALE, _FIRST_STEP])

_COUNTER_CSR = re.compile(r"0xb[0189][0-9a-f]")
_LOAD_OR_STORE = re.compile(r"F?(?P<direction>[LS])(?P<size>[BHWD])U?")
_BYTES_BY_SIZE = {"B": 1, "H": 2, "W": 4, "D": 8}
_ACROSS_LANES = ("VOTE", "SHFL")
_MAY_BE_AN_ORIGIN = ("CSRR", "SPLIT", "PACKL")

# For each lane, why its value is masked, or "" if it is not. So `max` of several gives a reason if any has one.
Origins = list[str]


class Masks:
    """Tracks which lanes and bytes hold masked values. Give `apply` a log's instructions in the order they began."""

    def __init__(self, generation: str) -> None:
        self.counts: Counter[str] = Counter()  # of masked values, by origin
        self._generation = generation
        self._launch = 0
        self._registers: defaultdict[tuple[int, int], dict[str, Origins]] = defaultdict(dict)  # by core and warp
        self._bytes: dict[int, str] = {}  # the origin of each masked byte of memory, by address

    def __str__(self) -> str:
        return ", ".join(f"{count} from {origin}" for origin, count in sorted(self.counts.items()))

    def apply(self, instruction: Instruction) -> Instruction:
        """Notes what the instruction writes, and returns it with MASKED in place of each value that may differ."""
        if instruction.launch != self._launch:
            self._begin_launch(instruction)
        registers = self._registers[instruction.core, instruction.warp]
        width = len(instruction.mask)
        if self._is_unaffected(instruction, registers):
            name = instruction.destination.partition("=")[0]
            if name not in registers and name not in ("", "x0"):
                registers[name] = [""] * width
            return instruction
        sources = [registers.get(name) or _unwritten(name, width) for name in map(register, instruction.sources)]
        result = self._result_origins(instruction, sources)

        if instruction.destination and (name := register(instruction.destination)) != "x0":
            before = registers.get(name) or _unwritten(name, width)
            by_lane = zip(instruction.mask, result, before, strict=False)
            registers[name] = [new if bit == "1" else old for bit, new, old in by_lane]
        if instruction.opcode.startswith("PACKL"):
            # Each log shows an unfinished result, in its own way. The finished one is compared where it is read.
            result = [_FIRST_STEP] * width
        if not any(result):
            return instruction

        masked = replace(instruction, sources=list(map(self._masked, instruction.sources, sources)))
        if instruction.destination:
            masked.destination = self._masked(instruction.destination, result)
        return masked

    def _is_unaffected(self, instruction: Instruction, registers: dict[str, Origins]) -> bool:
        """Whether it neither makes nor touches a masked value. Most do not."""
        opcode = instruction.opcode
        if opcode.startswith(_MAY_BE_AN_ORIGIN) or (self._bytes and _LOAD_OR_STORE.fullmatch(opcode)):
            return False
        for value in (*instruction.sources, instruction.destination):
            name = value.partition("=")[0]
            if name in registers:
                if any(registers[name]):
                    return False
            elif name.startswith("f"):  # it was never written
                return False
        return True

    def _begin_launch(self, first: Instruction) -> None:
        """Forgets the previous launch. In 3.0, the registers that it wrote become masked."""
        self._launch = first.launch
        self._bytes.clear()
        if self._generation != "3.0":
            self._registers.clear()
            return
        # simx clears the registers and rtlsim does not. The prologue of any function then shows the difference.
        for registers in self._registers.values():
            for name in registers:
                registers[name] = [_STALE] * len(first.mask)

    def _result_origins(self, instruction: Instruction, sources: list[Origins]) -> Origins:
        """The origins of an instruction's result, given those of its operands. A store passes them on to memory."""
        opcode = instruction.opcode
        width = len(instruction.mask)
        if opcode.startswith("CSRR") and _COUNTER_CSR.fullmatch(instruction.immediate):
            return [_COUNTER] * width
        if opcode.startswith("SPLIT") and self._generation == "2.2":
            return [_TOKEN] * width
        if not sources:
            return [""] * width

        result = [max(lane) for lane in zip(*sources, strict=False)]
        if opcode.startswith(_ACROSS_LANES):
            return [max(result)] * width
        is_anything_masked = self._bytes or any(result)
        if is_anything_masked and (access := _LOAD_OR_STORE.fullmatch(opcode)):
            for lane, addresses in _accesses(instruction, _BYTES_BY_SIZE[access["size"]], len(result)):
                if access["direction"] == "L":
                    result[lane] = max(result[lane], *(self._bytes.get(address, "") for address in addresses))
                else:
                    self._store(addresses, result[lane])
        return result

    def _store(self, addresses: range, origin: str) -> None:
        for address in addresses:
            if origin:
                self._bytes[address] = origin
            else:
                self._bytes.pop(address, None)

    def _masked(self, value: str, origins: Origins) -> str:
        """The value with MASKED in each active lane that has an origin. Those lanes are counted."""
        values = lanes(value)
        for lane, origin in enumerate(origins[: len(values)]):
            if origin and values[lane] != IDLE:
                values[lane] = MASKED
                self.counts[origin] += 1
        return as_value(register(value), values)


def _unwritten(name: str, width: int) -> Origins:
    """The origins of a register that nothing has written yet. Only a float register is masked then."""
    origin = _UNWRITTEN if name[0] == "f" else ""
    return [origin] * width


def _accesses(instruction: Instruction, size: int, width: int) -> Iterator[tuple[int, range]]:
    """Yields each active lane of a load or store, with the addresses of the bytes that it accesses."""
    offset = 0
    if re.fullmatch(r"-?0x[0-9a-f]+", instruction.immediate):
        offset = (int(instruction.immediate, 16) + 0x800) % 0x1000 - 0x800  # twelve bits, signed
    for lane, base in enumerate(lanes(instruction.sources[0])[:width]):
        if base != IDLE:
            address = int(base, 16) + offset
            yield lane, range(address, address + size)
