"""Streaming readers for trace files. They know nothing of verdicts."""

from pathlib import Path

from harness.files import short_path
from harness.formats.record import BadTrace, Reader
from harness.formats.roctracer import RoctracerReader
from harness.formats.source import open_bytes
from harness.formats.vortex import VortexLog

TRACE_FOLDER = "trace"
VORTEX_LOG = "run.log"
_READERS: list[type[VortexLog | RoctracerReader]] = [VortexLog, RoctracerReader]
_HEAD_BYTES = 1 << 20


def open_trace(path: Path) -> Reader:
    """Chooses the reader from the file's content."""
    with open_bytes(path) as file:
        head = file.read(_HEAD_BYTES)
    for reader in _READERS:
        if reader.recognises(head):
            return reader(path)
    raise BadTrace(f"{short_path(path)} holds no records in a format that can be read")


def trace_files(path: Path) -> list[Path]:
    """The file itself, or the traces in a tool's output folder or a run's folder."""
    if not path.is_dir():
        return [path]
    return sorted([*path.glob("*_trace.txt"), *path.glob(f"{TRACE_FOLDER}/*_trace.txt"), *path.glob(VORTEX_LOG)])
