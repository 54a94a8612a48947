"""Follows the values on which two correct simulators may differ, lane by lane, through registers and memory."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from harness.vortex.logs.instruction import IDLE, Instruction, as_value, lanes, register

MASKED = "?"

_COUNTER, _UNWRITTEN, _TOKEN = "performance counters", "never-written float registers", "split tokens"
_STALE = "registers of an earlier launch"
_COUNTER_CSR = re.compile(r"0xb[0189][0-9a-f]")
_ACCESS = re.compile(r"F?([LS])([BHWD])U?")
_WIDTHS = {"B": 1, "H": 2, "W": 4, "D": 8}
_ACROSS_LANES = ("VOTE", "SHFL")

Origins = list[str]  # for each lane, why its value is masked; empty where it is not


class Masks:
    """Takes one simulator's instructions in the order that they began."""

    def __init__(self, generation: str) -> None:
        self.counts: Counter[str] = Counter()  # of masked values, by origin
        self._generation = generation
        self._launch = 0
        self._registers: defaultdict[tuple[int, int], dict[str, Origins]] = defaultdict(dict)
        self._bytes: dict[int, str] = {}

    def __str__(self) -> str:
        return ", ".join(f"{count} from {origin}" for origin, count in sorted(self.counts.items()))

    def apply(self, instruction: Instruction) -> Instruction:
        """The instruction with MASKED in place of each such value."""
        if instruction.launch != self._launch:
            self._begin_launch(instruction)
        registers, width = self._registers[instruction.core, instruction.warp], len(instruction.mask)
        sources = [
            registers.get(register(value)) or [_UNWRITTEN if value[0] == "f" else ""] * width
            for value in instruction.sources
        ]
        result = self._result(instruction, sources)
        if instruction.destination and (name := register(instruction.destination)) != "x0":
            old = registers.get(name) or [_UNWRITTEN if name[0] == "f" else ""] * width
            lanes_now = zip(instruction.mask, result, old, strict=False)
            registers[name] = [new if bit == "1" else kept for bit, new, kept in lanes_now]
        if not any(result):
            return instruction
        return replace(
            instruction,
            sources=list(map(self._hidden, instruction.sources, sources)),
            destination=instruction.destination and self._hidden(instruction.destination, result),
        )

    def _begin_launch(self, first: Instruction) -> None:
        """In 3.0, simx clears the registers and rtlsim does not, which any function's prologue then shows."""
        self._launch = first.launch
        self._bytes.clear()
        if self._generation != "3.0":
            self._registers.clear()
        for registers in self._registers.values():
            registers.update({name: [_STALE] * len(first.mask) for name in registers})

    def _result(self, instruction: Instruction, sources: list[Origins]) -> Origins:
        opcode, width = instruction.opcode, len(instruction.mask)
        if opcode.startswith("CSRR") and _COUNTER_CSR.fullmatch(instruction.immediate):
            return [_COUNTER] * width
        if opcode.startswith("SPLIT") and self._generation == "2.2":
            return [_TOKEN] * width
        result = [max(lane) for lane in zip(*sources, strict=False)] or [""] * width
        if opcode.startswith(_ACROSS_LANES):
            return [max(result)] * width
        if (self._bytes or any(result)) and sources and (access := _ACCESS.fullmatch(opcode)):
            for lane, addresses in _accesses(instruction, _WIDTHS[access[2]], len(result)):
                if access[1] == "L":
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

    def _hidden(self, value: str, origins: Origins) -> str:
        values = lanes(value)
        for lane, origin in enumerate(origins[: len(values)]):
            if origin and values[lane] != IDLE:
                values[lane] = MASKED
                self.counts[origin] += 1
        return as_value(register(value), values)


def _accesses(instruction: Instruction, size: int, width: int) -> Iterator[tuple[int, range]]:
    """The bytes that each active lane loads or stores."""
    digits = re.fullmatch(r"-?0x[0-9a-f]+", instruction.immediate)
    offset = (int(digits[0], 16) + 0x800) % 0x1000 - 0x800 if digits else 0  # twelve bits, signed
    for lane, base in enumerate(lanes(instruction.sources[0])[:width]):
        if base != IDLE:
            yield lane, range(int(base, 16) + offset, int(base, 16) + offset + size)
