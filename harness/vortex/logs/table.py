"""The instructions of a log as rows of a CSV file."""

import itertools
from collections.abc import Iterable, Iterator

from harness.report.table import Row, as_text
from harness.vortex.logs.instruction import Instruction

INSTRUCTION_COLUMNS = ("uuid", "PC", "opcode", "core_id", "warp_id", "tmask", "destination", "operands")


def by_warp(instructions: Iterable[Instruction]) -> Iterator[Instruction]:
    """Sorts each launch's instructions by uuid, so that the tables of two simulators line up."""
    for _, launch in itertools.groupby(instructions, key=lambda instruction: instruction.launch):
        yield from sorted(launch, key=lambda instruction: instruction.uuid)


def row_of(instruction: Instruction) -> Row:
    """The cells of an instruction, in the order of INSTRUCTION_COLUMNS."""
    return (
        instruction.uuid,
        instruction.pc,
        as_text(instruction.opcode),
        instruction.core,
        instruction.warp,
        instruction.mask,
        instruction.destination,
        ", ".join(instruction.sources),
    )
