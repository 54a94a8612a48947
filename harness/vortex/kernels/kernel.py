"""A random kernel, as a tree of pieces. Whichever pieces are taken out, the rest still ends and has no races."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from harness.vortex.isa import Isa

# Pieces compute in x0 to x19 and in the float registers. The rest have these jobs.
FREE_REGISTERS = tuple(f"x{number}" for number in range(1, 20))
OWN_LOCAL_MEMORY = "x20"  # like OWN_MEMORY, but in the core's local memory, which starts with random content
SAVED_AT_DEPTH = (("x21", "x22"), ("x23", "x24"), ("x25", "x26"))  # they keep their values while a body runs
TEMPORARY, SECOND_TEMPORARY = "x27", "x28"  # these do not
WARPS = "x29"  # how many warps run
OWN_MEMORY = "x30"  # the address of OWN_BYTES bytes that no other thread writes
TABLE = "x31"  # the address of this thread's column in the table of values

OWN_BYTES = 16
COLUMNS = 16  # threads that get values of their own; the next ones get those of the table's next row
NAN_BOX = 0xFFFF_FFFF << 32  # the upper half of a 64-bit register that holds a single-precision value


@dataclass(frozen=True)
class Values:
    """Sets a register to one value in all threads, or to one for each of the first COLUMNS threads."""

    register: str
    values: tuple[int, ...]


@dataclass(frozen=True)
class Piece:
    """One instruction to test, with all that it needs around it.

    Each text among the parts is a label or exactly one instruction. A tuple is a body of further pieces.
    """

    opcode: str  # empty if it only prepares for another piece, or shows what that one did
    parts: "tuple[Part, ...]"
    result: str = ""  # a register that it always writes, in all active threads
    needs_all_threads: bool = False  # with fewer, it would meet a known difference
    plainer: "tuple[Piece, ...]" = ()  # the same test with less around it. Each has at most one body, which is empty

    @property
    def bodies(self) -> "list[Body]":
        return [part for part in self.parts if isinstance(part, tuple)]

    def with_body(self, body: "Body") -> "Piece":
        """The same piece, with this in place of each of its bodies."""
        return replace(self, parts=tuple(body if isinstance(part, tuple) else part for part in self.parts))

    def renamed(self, old: str, new: str) -> "Piece":
        """The same piece, with the register `new` wherever it had `old`."""

        def renamed_part(part: Part) -> Part:
            if isinstance(part, str):
                return re.sub(rf"\b{old}\b", new, part)
            if isinstance(part, Values):
                return Values(new, part.values) if part.register == old else part
            return tuple(piece.renamed(old, new) for piece in part)

        return replace(
            self,
            parts=tuple(map(renamed_part, self.parts)),
            result=new if self.result == old else self.result,
            plainer=tuple(piece.renamed(old, new) for piece in self.plainer),
        )

    def reads(self) -> set[str]:
        """The registers whose earlier values it may use."""
        named = []
        for part in self.parts:
            if isinstance(part, str):
                named += registers_in(part)
            elif isinstance(part, tuple):
                named += [register for piece in part for register in piece.reads()]
        if self.result in named:
            named.remove(self.result)
        return set(named)


Body = tuple[Piece, ...]
Part = str | Values | Body


@dataclass(frozen=True)
class Kernel:
    isa: Isa
    start: tuple[Values, ...]  # for every register that the pieces compute in
    body: Body
    has_all_warps: bool = True  # or else one in each core
    spawns_half: bool = False  # of the warps, in place of all
    has_all_threads: bool = True  # or else one in each warp
    has_own_memory: bool = True  # or else all threads have the same, which is safe only if the device runs just one

    def needed_start(self) -> list[Values]:
        """The start values of the registers that the body reads before it has written them."""
        needed: set[str] = set()
        for piece in reversed(self.body):
            needed.discard(piece.result)
            needed |= piece.reads()
        return [values for values in self.start if values.register in needed]

    def without(self, opcodes: frozenset[str]) -> "Kernel":
        """The kernel without the pieces that test these instructions."""
        return replace(self, body=_without(self.body, opcodes))


def registers_in(text: str) -> list[str]:
    return re.findall(r"\b[xf]\d+\b", text)


def setting(values: Values) -> Piece:
    """A piece that only sets a register."""
    return Piece("", (values,), values.register)


def pieces_in(body: Body) -> Iterator[Piece]:
    """Every piece of the body in order, with those that are inside a piece just before it."""
    for piece in body:
        for inner in piece.bodies:
            yield from pieces_in(inner)
        yield piece


def _without(body: Body, opcodes: frozenset[str]) -> Body:
    kept = []
    for piece in body:
        if piece.opcode not in opcodes:
            parts = tuple(_without(part, opcodes) if isinstance(part, tuple) else part for part in piece.parts)
            kept.append(replace(piece, parts=parts))
    return tuple(kept)
