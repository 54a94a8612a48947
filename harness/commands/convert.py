"""Writes a trace for a spreadsheet or the Perfetto UI."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import replacing, require_other_file
from harness.core.model import ExitCode
from harness.core.text import suggest
from harness.report.table import Row, as_text, write_csv
from harness.traces.perfetto_writer import packets
from harness.traces.record import BadTrace
from harness.traces.trace import Placed, Trace
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import Instruction

INSTRUCTION_COLUMNS = ("uuid", "PC", "opcode", "core_id", "warp_id", "tmask", "destination", "operands")
_RECORD_COLUMNS = ("kind", "name", "thread", "start", "end", "arguments", "result", "count", "value", "file", "line")
_TARGETS = ("csv", "perfetto")


def convert(path: Path, to: str, output: Path) -> int:
    if to not in _TARGETS:
        raise HarnessError(f"unknown --to '{to}'; {suggest(to, _TARGETS)}")
    trace = Trace.at(path)
    require_other_file(output, trace.files)
    if to == "perfetto":
        with replacing(output) as draft, draft.open("wb") as file:
            file.writelines(packets(record for _, record in _some(trace)))
    elif len(trace.readers) == 1 and isinstance(log := trace.readers[0], VortexLog):
        rows = ((*row_of(one), one.launch, int(one.is_committed), one.line) for one in by_warp(log.instructions()))
        write_csv(output, (*INSTRUCTION_COLUMNS, "launch", "committed", "line"), rows)
    else:
        write_csv(output, _RECORD_COLUMNS, map(_record_row, _some(trace)))
    return ExitCode.PASSED


def by_warp(instructions: Iterable[Instruction]) -> Iterator[Instruction]:
    """Launch by launch, in the order of uuids, so that the tables of two simulators line up."""
    for _, launch in itertools.groupby(instructions, key=lambda instruction: instruction.launch):
        yield from sorted(launch, key=lambda instruction: instruction.uuid)


def row_of(one: Instruction) -> Row:
    return one.uuid, one.pc, as_text(one.opcode), one.core, one.warp, one.mask, one.destination, ", ".join(one.sources)


def _some(trace: Trace) -> Iterator[Placed]:
    records = iter(trace)
    if not (first := next(records, None)):
        raise BadTrace(f"{trace.source} holds no records")
    return itertools.chain([first], records)


def _record_row(placed: Placed) -> Row:
    reader, one = placed
    arguments = one.arguments or ", ".join(f"{key}={value}" for key, value in (one.fields or {}).items())
    name, arguments, result, file = map(as_text, (one.name, arguments, one.result or "", reader.path.name))
    start, end = (str(one.start), str(one.end)) if one.is_timed else ("", "")
    value = "" if one.value is None else repr(one.value)
    return one.kind, name, as_text(one.thread), start, end, arguments, result, one.count, value, file, one.line
