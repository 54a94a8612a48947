"""The task `coverage`: which instructions some logs show, and which of the ISA they never do."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.coverage import Coverage
from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.trees import walk
from harness.traces.source import numbered_lines, open_bytes
from harness.vortex.isa import Isa
from harness.vortex.logs import VortexLog

_LOG_FILE = re.compile(r".*\.log(?:\.xz|\.gz)?")
_HEAD_BYTES = 1 << 16
_LOCAL_MEMORY = re.compile(r"CONFIGS: .*local_mem_base=(0x[0-9a-f]+)")


def coverage(paths: Sequence[Path]) -> Coverage:
    """The coverage of these logs, and of all logs in these folders. Raises HarnessError, BadTrace or OSError."""
    logs = {log.path.resolve(): log for path in paths for log in _logs_at(path)}.values()
    executed: Counter[str] = Counter()
    partial: Counter[str] = Counter()
    for log in logs:
        for instruction in log.instructions():
            executed[instruction.opcode] += 1
            if "0" in instruction.mask:
                partial[instruction.opcode] += 1
    isas = {_isa_of(log) for log in logs}
    wanted = {name for isa in isas for name in isa.operations}
    return Coverage(
        isa=" and ".join(sorted(map(str, isas))),
        logs=len(logs),
        executed=dict(sorted(executed.items())),
        missing=tuple(sorted(wanted - executed.keys())),
        executed_under_partial_mask=dict(sorted(partial.items())),
        missing_under_partial_mask=tuple(sorted(wanted - partial.keys())),
    )


def _logs_at(path: Path) -> list[VortexLog]:
    logs = [log for log in map(VortexLog, _candidates(path)) if log.dialect.driver]
    if not logs:
        raise HarnessError(f"{short_path(path)} holds no instructions of a Vortex simulator; run it with debug = 3")
    return logs


def _candidates(path: Path) -> Iterator[Path]:
    """The file itself, or the logs in the folder that start like Vortex's."""
    if not path.is_dir():
        yield path
        return
    for file in sorted(walk(path)):
        if _LOG_FILE.fullmatch(file.name) and file.is_file():
            with open_bytes(file) as content:
                head = content.read(_HEAD_BYTES)
            if VortexLog.recognises(head):
                yield file


def _isa_of(log: VortexLog) -> Isa:
    """No log names its XLEN, but the header of an RV64 device has an address above 4 GiB."""
    headers = (_LOCAL_MEMORY.search(line) for _, line in numbered_lines(log.path))
    header = next(filter(None, headers), None)
    is_rv64 = header and int(header[1], 16) >= 1 << 32
    return Isa(log.dialect.generation, 64 if is_rv64 else 32)
