"""In place of Vortex's ci/trace_csv.py: `python -P -m harness.compat.trace_csv -t rtlsim run.log -o trace.csv`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.cli.errors import guarded
from harness.core.files import require_other_file
from harness.core.model import ExitCode
from harness.core.text import counted
from harness.report.table import write_csv
from harness.traces.record import BadTrace
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import Instruction
from harness.vortex.logs.table import INSTRUCTION_COLUMNS, by_warp, row_of


def _convert(path: Path, driver: str, output: Path) -> int:
    log = VortexLog(path)
    require_other_file(output, [path])
    if log.dialect.driver not in ("", driver):
        raise BadTrace(f"{path} is a log of {log.dialect.driver}, not of {driver}; pass -t {log.dialect.driver}")
    instructions = _listed(log)
    if log.dialect.generation == "3.0":  # its script does not split a log into launches
        in_order = sorted(instructions, key=lambda instruction: instruction.uuid)
        rows = map(row_of, in_order)
    else:
        rows = map(row_of, by_warp(instructions))
    write_csv(output, INSTRUCTION_COLUMNS, rows)
    return ExitCode.PASSED


def _listed(log: VortexLog) -> Iterator[Instruction]:
    """Yields the instructions that upstream's script lists, and warns of any that never committed."""
    lists_all = log.dialect.driver == "simx" and log.dialect.generation != "3.0"
    unfinished = []
    for instruction in log.instructions():
        if not instruction.is_committed:
            unfinished.append(instruction)
        if instruction.is_committed or lists_all:
            yield instruction
    if unfinished:
        first = unfinished[0]
        print(
            f"warning: {counted(len(unfinished), 'instruction')} never committed, first {first.opcode} at PC "
            f"{first.pc} ({log.path}:{first.line}); `gpu-harness convert` lists and marks them",
            file=sys.stderr,
        )


def _main() -> int:
    parser = argparse.ArgumentParser(prog="trace_csv", description="Writes the instructions in a Vortex log as CSV.")
    parser.add_argument("-t", "--type", default="simx", choices=("simx", "rtlsim"), help="the simulator that wrote it")
    parser.add_argument("-o", "--csv", default="trace.csv", type=Path, help="the file to write")
    parser.add_argument("log", type=Path, help="a log of a run with --debug=3")
    arguments = parser.parse_args()
    return guarded(lambda: _convert(arguments.log, arguments.type, arguments.csv))


if __name__ == "__main__":
    sys.exit(_main())
