"""Readers for trace files. They know nothing of verdicts."""

import re
from pathlib import Path

from harness.core.files import UTF_16_MARKS, short_path
from harness.traces.causal import CausalJson, Coz
from harness.traces.perfetto import Perfetto
from harness.traces.record import BadTrace, Reader
from harness.traces.rocpd import Rocpd, Rpd
from harness.traces.rocprof_v1 import RocprofCsv, RocprofDatabase, RocprofJson
from harness.traces.rocprofv3_csv import Agents, Rocprofv3Counters, Rocprofv3Trace, Statistics
from harness.traces.rocprofv3_json import Rocprofv3Json
from harness.traces.roctracer import RoctracerReader
from harness.traces.source import open_bytes
from harness.traces.timemory import TimemoryJson, TimemoryText
from harness.vortex.logs import VortexLog

TRACE_FOLDER = "trace"
VORTEX_LOG = "run.log"

# Where one run is in several formats, the first of these that has a kind of record tells the most about it.
READERS: list[type[Reader]] = [
    Rocprofv3Json,
    Rocprofv3Trace,
    Perfetto,
    Rpd,
    RocprofDatabase,
    Rocpd,
    RocprofJson,
    RocprofCsv,
    Rocprofv3Counters,
    Statistics,
    Agents,
    TimemoryJson,
    TimemoryText,
    CausalJson,
    Coz,
]
_SHARING_A_CONSOLE: list[type[Reader]] = [VortexLog, RoctracerReader]  # so they go by looser signs, and are tried last
_HEAD_BYTES = 1 << 20
_TRACE_NAME = re.compile(r"(?:.*(?:\.(?:csv|json|db|rpd|proto|pftrace|coz)|_trace\.txt)|run\.log)(?:\.[gx]z)?")
_BYSTANDER = re.compile(
    r"\..*|.*_config\.json|(?:metadata|functions|available|instrumented|excluded|overlapping|run)(?:-\w+)?\.json.*"
)


def open_trace(path: Path) -> Reader:
    """Chooses the reader from the file's content."""
    with open_bytes(path) as file:
        head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    if not head and not path.name.endswith((".txt", ".log")):
        raise BadTrace(f"{short_path(path)} is empty, and so holds no records")
    for reader in (*READERS, *_SHARING_A_CONSOLE):
        if reader.recognises(head):
            return reader(path)
    hint = "; a CSV file must start with the header that its profiler wrote" * (".csv" in path.name)
    hint = "; it is UTF-16, so save it as UTF-8" if head.startswith(UTF_16_MARKS) else hint
    raise BadTrace(f"{short_path(path)} holds no records in a format that can be read{hint}")


def trace_files(path: Path) -> list[Path]:
    """The file itself, or the traces in a tool's output folder or a run's folder."""
    if not path.is_dir():
        return [path]
    root = path / TRACE_FOLDER if (path / TRACE_FOLDER).is_dir() else path
    files = [
        file
        for file in sorted(root.rglob("*"))
        if _TRACE_NAME.fullmatch(file.name)
        and not any(map(_BYSTANDER.fullmatch, file.relative_to(root).parts))
        and file.is_file()
    ]
    # rocprof keeps each process's raw trace, and all of them merged once more without the prefix.
    merged = {file.with_name(file.name.partition("_")[2]) for file in files if re.fullmatch(r"\d+_.*\.txt", file.name)}
    return [file for file in files if file not in merged]
