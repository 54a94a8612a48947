"""In place of Vortex's ci/trace_csv.py: `python -P -m harness.compat.trace_csv -t rtlsim run.log -o trace.csv`."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.cli.errors import guarded
from harness.core.files import replacing, require_other_file
from harness.core.model import ExitCode
from harness.core.text import counted
from harness.report.table import write_csv
from harness.traces.record import BadTrace
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import Instruction
from harness.vortex.logs.scanned import Doubt, LogScanner, Table
from harness.vortex.logs.table import INSTRUCTION_COLUMNS, by_warp, row_of


def _convert(path: Path, driver: str, output: Path) -> int:
    log = VortexLog(path)
    require_other_file(output, [path])
    if log.dialect.driver not in ("", driver):
        raise BadTrace(f"{path} is a log of {log.dialect.driver}, not of {driver}; pass -t {log.dialect.driver}")
    table = _table_for(log)
    scanner = log.scanner(table)
    unfinished = _write_scanned(scanner, log, output) if scanner else None
    if unfinished is None:
        unfinished = _write(table, log, output)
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


def _write(table: Table, log: VortexLog, output: Path) -> list[Instruction]:
    """Writes the table, and returns the instructions that never committed."""
    unfinished = []

    def listed() -> Iterator[Instruction]:
        for instruction in log.instructions():
            if not instruction.is_committed:
                unfinished.append(instruction)
            if instruction.is_committed or table is Table.ALL_BY_LAUNCH:
                yield instruction

    if table is Table.COMMITTED_AS_ONE:
        write_csv(output, INSTRUCTION_COLUMNS, map(row_of, sorted(listed(), key=lambda one: one.uuid)))
    else:
        write_csv(output, INSTRUCTION_COLUMNS, map(row_of, by_warp(listed())))
    return unfinished


def _write_scanned(scanner: LogScanner, log: VortexLog, output: Path) -> list[Instruction] | None:
    """The same as `_write`, but much faster. Returns None, and has written nothing, if the scanner has a doubt."""
    unfinished = []
    # The rows wait in a file, since the output may be a pipe, from which they could not be taken back.
    with tempfile.TemporaryFile() as rows:
        try:
            for instructions, csv in scanner.batches(log.path):
                unfinished += instructions
                rows.write(csv)
        except Doubt:
            return None
        if not rows.tell():
            return None  # `_write` says what is wrong with a log that has no instructions
        rows.seek(0)
        with replacing(output) as draft, draft.open("wb") as file:
            file.write(f"{','.join(INSTRUCTION_COLUMNS)}\r\n".encode())
            shutil.copyfileobj(rows, file)
    return unfinished


def _main() -> int:
    parser = argparse.ArgumentParser(prog="trace_csv", description="Writes the instructions in a Vortex log as CSV.")
    parser.add_argument("-t", "--type", default="simx", choices=("simx", "rtlsim"), help="the simulator that wrote it")
    parser.add_argument("-o", "--csv", default="trace.csv", type=Path, help="the file to write")
    parser.add_argument("log", type=Path, help="a log of a run with --debug=3")
    arguments = parser.parse_args()
    return guarded(lambda: _convert(arguments.log, arguments.type, arguments.csv))


if __name__ == "__main__":
    sys.exit(_main())
