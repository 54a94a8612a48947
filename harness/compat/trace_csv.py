"""In place of Vortex's ci/trace_csv.py: `python -P -m harness.compat.trace_csv -t rtlsim run.log -o trace.csv`."""

import argparse
import contextlib
import csv
import gc
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from harness.cli.errors import guarded
from harness.core.files import replacing, require_other_file
from harness.core.model import ExitCode
from harness.core.text import counted
from harness.traces.record import BadTrace
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import Instruction
from harness.vortex.logs.scanned import Doubt, Table
from harness.vortex.logs.table import INSTRUCTION_COLUMNS, by_warp, row_of


def _convert(path: Path, driver: str, output: Path) -> int:
    log = VortexLog(path)
    require_other_file(output, [path])
    if log.dialect.driver not in ("", driver):
        raise BadTrace(f"{path} is a log of {log.dialect.driver}, not of {driver}; pass -t {log.dialect.driver}")
    unfinished: list[Instruction] = []
    with replacing(output) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(INSTRUCTION_COLUMNS)
        _write_rows(log, file, unfinished)
    if unfinished:
        first = unfinished[0]
        print(
            f"warning: {counted(len(unfinished), 'instruction')} never committed, first {first.opcode} at PC "
            f"{first.pc} ({log.path}:{first.line}); `gpu-harness convert` lists and marks them",
            file=sys.stderr,
        )
    return ExitCode.PASSED


def _table_for(log: VortexLog) -> Table:
    """What upstream's script of the log's generation lists."""
    if log.dialect.generation == "3.0":
        return Table.COMMITTED_AS_ONE
    return Table.ALL_BY_LAUNCH if log.dialect.driver == "simx" else Table.COMMITTED_BY_LAUNCH


def _write_rows(log: VortexLog, file: TextIO, unfinished: list[Instruction]) -> None:
    """Writes the rows, and adds the instructions that never committed to `unfinished`."""
    table = _table_for(log)
    written = 0
    if scanner := log.scanner(table):
        file.flush()
        with contextlib.suppress(Doubt):
            for instructions, rows in scanner.batches(log.path):
                unfinished += instructions
                file.buffer.write(rows)
                written += rows.count(b"\n")
            if written:  # else the Python reader says what is wrong
                return
        unfinished.clear()
    listed = _listed(log, table, unfinished)
    in_order = sorted(listed, key=lambda one: one.uuid) if table is Table.COMMITTED_AS_ONE else by_warp(listed)
    csv.writer(file).writerows(map(row_of, itertools.islice(in_order, written, None)))


def _listed(log: VortexLog, table: Table, unfinished: list[Instruction]) -> Iterator[Instruction]:
    for instruction in log.instructions():
        if not instruction.is_committed:
            unfinished.append(instruction)
        if instruction.is_committed or table is Table.ALL_BY_LAUNCH:
            yield instruction


def _main() -> int:
    parser = argparse.ArgumentParser(prog="trace_csv", description="Writes the instructions in a Vortex log as CSV.")
    parser.add_argument("-t", "--type", default="simx", choices=("simx", "rtlsim"), help="the simulator that wrote it")
    parser.add_argument("-o", "--csv", default="trace.csv", type=Path, help="the file to write")
    parser.add_argument("log", type=Path, help="a log of a run with --debug=3")
    arguments = parser.parse_args()
    return guarded(lambda: _convert(arguments.log, arguments.type, arguments.csv))


if __name__ == "__main__":
    gc.freeze()  # Python would search all that was imported for garbage, and again as it exits
    sys.exit(_main())
