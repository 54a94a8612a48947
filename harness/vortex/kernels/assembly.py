"""Writes a random kernel as assembly, with only as much start-up code as its pieces need."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.vortex.kernels.kernel import (
    COLUMNS,
    NAN_BOX,
    OWN_BYTES,
    OWN_LOCAL_MEMORY,
    OWN_MEMORY,
    SECOND_TEMPORARY,
    TABLE,
    TEMPORARY,
    WARPS,
    Body,
    Kernel,
    Piece,
    Values,
    registers_in,
)
from harness.vortex.kernels.values import signed

FIRST_PC = 0x8000_0000
_TABLE_ADDRESS = 0x10_0000  # kernel.ld puts the data there
_OWN_MEMORY_ADDRESS = 0x20_0000
_LOCAL_MEMORY_BITS = 14
# The table fills only the first half of each page. Loading from it then needs no negative offset, and a simulator that
# gets those wrong fails in the piece that tests them, which can be shrunk.
_PAGE_BYTES, _USED_BYTES = 0x1000, 0x800

# Values that differ between threads and need no table.
THREAD_NUMBERS = tuple(range(COLUMNS))
PAIR_NUMBERS = tuple(thread // 2 for thread in THREAD_NUMBERS)

CSRS = {
    "THREAD": 0xCC0,  # its number within the warp
    "WARP": 0xCC1,
    "CORE": 0xCC2,
    "ACTIVE_THREADS": 0xCC4,
    "NUM_THREADS": 0xFC0,
    "NUM_WARPS": 0xFC1,
    "NUM_CORES": 0xFC2,
    "LOCAL_MEMORY": 0xFC3,
}

# The instructions that binutils 2.40 has no name for. The numbers in braces stand for their operands.
# `ra` is no operand: its number, 1, negates the condition.
_ENCODINGS = {
    "TMC": "r CUSTOM_0, 0, 0, x0, {0}, x0",
    "WSPAWN": "r CUSTOM_0, 1, 0, x0, {0}, {1}",
    "SPLIT": "r CUSTOM_0, 2, 0, {0}, {1}, x0",
    "SPLIT.N": "r CUSTOM_0, 2, 0, {0}, {1}, ra",
    "JOIN": "r CUSTOM_0, 3, 0, x0, {0}, x0",
    "BAR": "r CUSTOM_0, 4, 0, x0, {0}, {1}",
    "PRED": "r CUSTOM_0, 5, 0, x0, {0}, {1}",
    "PRED.N": "r CUSTOM_0, 5, 0, ra, {0}, {1}",
    "BAR.ARRIVE": "r CUSTOM_0, 6, 0, {0}, {1}, {2}",
    "BAR.WAIT": "r CUSTOM_0, 6, 0, x0, {0}, {1}",
    "WSYNC": "r CUSTOM_0, 7, 0, x0, x0, x0",
    "VOTE.ALL": "r CUSTOM_0, 0, 1, {0}, {1}, x0",
    "VOTE.ANY": "r CUSTOM_0, 1, 1, {0}, {1}, x0",
    "VOTE.UNI": "r CUSTOM_0, 2, 1, {0}, {1}, x0",
    "VOTE.BAL": "r CUSTOM_0, 3, 1, {0}, {1}, x0",
    "SHFL.UP": "r CUSTOM_0, 4, 1, {0}, {1}, {2}",
    "SHFL.DOWN": "r CUSTOM_0, 5, 1, {0}, {1}, {2}",
    "SHFL.BFLY": "r CUSTOM_0, 6, 1, {0}, {1}, {2}",
    "SHFL.IDX": "r CUSTOM_0, 7, 1, {0}, {1}, {2}",
    "PACKLB.F": "r CUSTOM_0, 1, 4, {0}, {1}, {2}",
    "PACKLH.F": "r CUSTOM_0, 2, 4, {0}, {1}, {2}",
    "WGATHER": "r4 CUSTOM_1, 0, {0}, {1}, {2}, {3}, {4}",
    "CZERO.EQZ": "r OP, 5, 7, {0}, {1}, {2}",
    "CZERO.NEZ": "r OP, 7, 7, {0}, {1}, {2}",
}


def instruction(opcode: str, *operands: object) -> str:
    """The assembly of one instruction."""
    if opcode in _ENCODINGS:
        return f".insn {_ENCODINGS[opcode].format(*operands)}  # {opcode}"
    return f"{opcode.lower()} {', '.join(map(str, operands))}".rstrip()


class Line(NamedTuple):
    text: str
    pieces: tuple[Piece, ...] = ()  # those that it is part of, the outermost first

    @property
    def is_label(self) -> bool:
        return self.text.endswith(":")


class Assembly:
    """The lines of a kernel's code, and its table of values."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._width = kernel.isa.xlen // 8
        self._pages: list[list[int]] = []  # of the table
        self._rows: dict[tuple[int, ...], int] = {}  # the offset of each in the table
        main = [Line(text) for values in kernel.needed_start() for text in self._set(values)]
        main += self._lines_of(kernel.body, ())
        start_up = self._start_up({name for line in main for name in registers_in(line.text)})
        self.lines = [*map(Line, start_up), *main, Line(instruction("TMC", "x0"))]
        instructions = [line for line in self.lines if not line.is_label]
        self.by_pc = {FIRST_PC + 4 * index: line for index, line in enumerate(instructions)}

    def __str__(self) -> str:
        code = [line.text if line.is_label else f"  {line.text}" for line in self.lines]
        words = set(" ".join(code).replace(",", " ").split())
        text = [f".equ {name}, {number:#x}" for name, number in CSRS.items() if name in words]
        text += ["_start:", *code]
        for number, page in enumerate(self._pages):
            text.append(f"  .balign {_PAGE_BYTES:#x}" if number else f".data  # at {_TABLE_ADDRESS:#x}")
            for first in range(0, len(page), 4):
                text.append(f"  .{self._width}byte {', '.join(map(hex, page[first : first + 4]))}")
        return "\n".join(text) + "\n"

    def _start_up(self, used: set[str]) -> Iterator[str]:
        """The instructions that start the warps and threads, and set those reserved registers that are used."""
        if self._kernel.has_all_warps:
            yield from self._count_of_warps(TEMPORARY)
            yield f"auipc {SECOND_TEMPORARY}, 0"
            yield f"addi {SECOND_TEMPORARY}, {SECOND_TEMPORARY}, 12"  # the instruction after the next
            yield instruction("WSPAWN", TEMPORARY, SECOND_TEMPORARY)
        if self._kernel.has_all_threads:
            yield f"li {TEMPORARY}, -1"
            yield instruction("TMC", TEMPORARY)
        if WARPS in used:
            yield from self._count_of_warps(WARPS)
        if TABLE in used:
            yield from _address_for_each_thread(TABLE, _TABLE_ADDRESS, self._width)
        if OWN_MEMORY in used or OWN_LOCAL_MEMORY in used:
            yield from self._addresses_of_own_memory(OWN_MEMORY in used, OWN_LOCAL_MEMORY in used)

    def _count_of_warps(self, register: str) -> list[str]:
        """The instructions that set the register to the number of warps that run in each core."""
        if not self._kernel.has_all_warps:
            return [f"li {register}, 1"]
        lines = [f"csrr {register}, NUM_WARPS"]
        if self._kernel.spawns_half:  # rounded up
            lines += f"addi {register}, {register}, 1", f"srli {register}, {register}, 1"
        return lines

    def _addresses_of_own_memory(self, uses_global: bool, uses_local: bool) -> Iterator[str]:
        if self._kernel.has_own_memory:
            yield from _address_for_each_thread(OWN_MEMORY, _OWN_MEMORY_ADDRESS, OWN_BYTES)
        elif uses_global:
            yield f"lui {OWN_MEMORY}, {_OWN_MEMORY_ADDRESS >> 12:#x}"
        if uses_local:
            yield f"csrr {OWN_LOCAL_MEMORY}, LOCAL_MEMORY"
        if uses_local and self._kernel.has_own_memory:
            upper_bits = self._kernel.isa.xlen - _LOCAL_MEMORY_BITS
            yield f"slli {TEMPORARY}, {OWN_MEMORY}, {upper_bits}"
            yield f"srli {TEMPORARY}, {TEMPORARY}, {upper_bits}"
            yield f"add {OWN_LOCAL_MEMORY}, {OWN_LOCAL_MEMORY}, {TEMPORARY}"

    def _lines_of(self, body: Body, outer: tuple[Piece, ...]) -> Iterator[Line]:
        for piece in body:
            pieces = (*outer, piece)
            for part in piece.parts:
                if isinstance(part, str):
                    yield Line(part, pieces)
                elif isinstance(part, Values):
                    yield from (Line(text, pieces) for text in self._set(part))
                else:
                    yield from self._lines_of(part, pieces)

    def _set(self, setting: Values) -> list[str]:
        """The fewest instructions that give the register its values."""
        register, values = setting.register, setting.values
        is_integer = register.startswith("x")
        load = self._load_for(setting)
        if len(set(values)) == 1:
            if is_integer and -0x800 <= (small := signed(values[0], self._kernel.isa.xlen)) < 0x800:
                return [f"li {register}, {small}"]
            base = register if is_integer else TEMPORARY
            upper, lower = divmod(_TABLE_ADDRESS + self._offset_of(values[:1]), _PAGE_BYTES)
            return [f"lui {base}, {upper:#x}", f"{load} {register}, {lower}({base})  # {values[0]:#x}"]
        if is_integer and values == THREAD_NUMBERS:
            return [f"csrr {register}, mhartid"]
        if is_integer and values == PAIR_NUMBERS:
            return [f"csrr {register}, mhartid", f"srli {register}, {register}, 1"]
        upper, lower = divmod(self._offset_of(values), _PAGE_BYTES)
        if not upper:
            return [f"{load} {register}, {lower}({TABLE})"]
        base = register if is_integer else TEMPORARY
        return [f"lui {base}, {upper:#x}", f"add {base}, {base}, {TABLE}", f"{load} {register}, {lower}({base})"]

    def _load_for(self, setting: Values) -> str:
        if setting.register.startswith("x"):
            return "ld" if self._width == 8 else "lw"
        is_single = not self._kernel.isa.has("D") or all(value >= NAN_BOX for value in setting.values)
        return "flw" if is_single else "fld"

    def _offset_of(self, row: tuple[int, ...]) -> int:
        """Where the table has these values. They are added if they are new."""
        if row not in self._rows:
            if not self._pages or (len(self._pages[-1]) + len(row)) * self._width > _USED_BYTES:
                self._pages.append([])
            self._rows[row] = (len(self._pages) - 1) * _PAGE_BYTES + len(self._pages[-1]) * self._width
            self._pages[-1] += row
        return self._rows[row]


def _address_for_each_thread(register: str, first: int, step: int) -> Iterator[str]:
    yield f"csrr {TEMPORARY}, mhartid"
    yield f"slli {TEMPORARY}, {TEMPORARY}, {step.bit_length() - 1}"
    yield f"lui {register}, {first >> 12:#x}"
    yield f"add {register}, {register}, {TEMPORARY}"
