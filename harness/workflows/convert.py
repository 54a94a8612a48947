"""Writes a trace as a table."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from harness.errors import HarnessError
from harness.files import short_path
from harness.formats import open_trace, trace_files
from harness.formats.record import BadTrace, Reader
from harness.formats.vortex import VortexLog
from harness.formats.vortex.instruction import Instruction
from harness.model import ExitCode
from harness.report.table import Row, as_text, write_csv
from harness.text import suggest

INSTRUCTION_COLUMNS = ("uuid", "PC", "opcode", "core_id", "warp_id", "tmask", "destination", "operands")
_RECORD_COLUMNS = ("kind", "name", "thread", "start", "end", "arguments", "result", "file", "line")


def convert(path: Path, to: str, output: Path) -> int:
    if to != "csv":
        raise HarnessError(f"unknown --to '{to}'; {suggest(to, ['csv'])}")
    readers = [open_trace(file) for file in trace_files(path)]
    require_other_file(output, [reader.path for reader in readers])
    if len(readers) == 1 and isinstance(log := readers[0], VortexLog):
        rows = ((*row_of(one), one.launch, int(one.is_committed), one.line) for one in by_warp(log.instructions()))
        write_csv(output, (*INSTRUCTION_COLUMNS, "launch", "committed", "line"), rows)
    else:
        write_csv(output, _RECORD_COLUMNS, _record_rows(readers, path))
    return ExitCode.PASSED


def require_other_file(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(map(output.samefile, inputs)):
        raise HarnessError(f"{short_path(output)} is the trace itself, and would be lost; name another output")


def by_warp(instructions: Iterable[Instruction]) -> Iterator[Instruction]:
    """Launch by launch, in the order of uuids, so that the tables of two simulators line up."""
    for _, launch in itertools.groupby(instructions, key=lambda instruction: instruction.launch):
        yield from sorted(launch, key=lambda instruction: instruction.uuid)


def row_of(one: Instruction) -> Row:
    return one.uuid, one.pc, as_text(one.opcode), one.core, one.warp, one.mask, one.destination, ", ".join(one.sources)


def _record_rows(readers: Sequence[Reader], source: Path) -> Iterator[Row]:
    is_empty = True
    for reader in readers:
        for record in reader:
            is_empty = False
            name, arguments, result, file = map(
                as_text, (record.name, record.arguments or "", record.result or "", reader.path.name)
            )
            yield record.kind, name, record.thread, record.start, record.end, arguments, result, file, record.line
    if is_empty:
        raise BadTrace(f"{short_path(source)} holds no records")
