"""Readers for trace files, one for each format. They know nothing of verdicts."""

import functools
import re
from pathlib import Path

from harness.core.files import UTF_16_MARKS, short_path
from harness.core.registry import Registry
from harness.core.trees import distinct, walk
from harness.traces.record import BadTrace, Reader
from harness.traces.source import read_head, text_blocks

TRACE_FOLDER = "trace"

# Where a trace comes in several formats, each kind of record is taken from the first of these that has it.
READERS: Registry[type[Reader]] = Registry(
    "formats",
    {
        "roctracer": "harness.traces.roctracer:RoctracerReader",
        "rocprofv3-json": "harness.traces.rocprofv3_json:Rocprofv3Json",
        "rocprofv3-csv": "harness.traces.rocprofv3_csv:Rocprofv3Trace",
        "perfetto": "harness.traces.perfetto:Perfetto",
        "rpd": "harness.traces.rocpd:Rpd",
        "rocprof-db": "harness.traces.rocprof_v1:RocprofDatabase",
        "rocpd": "harness.traces.rocpd:Rocpd",
        "pytorch": "harness.traces.pytorch:Pytorch",
        "rocprof-json": "harness.traces.rocprof_v1:RocprofJson",
        "rocprof-csv": "harness.traces.rocprof_v1:RocprofCsv",
        "rocprofv2-trace": "harness.traces.rocprofv2:Rocprofv2Trace",
        "rocprofv2-kernels": "harness.traces.rocprofv2:Rocprofv2Kernels",
        "rocprof-compute": "harness.traces.rocprofv2:RocprofCompute",
        "rocprofv3-samples": "harness.traces.rocprofv3_csv:PcSamples",
        "rocprofv3-counters": "harness.traces.rocprofv3_csv:Rocprofv3Counters",
        "rocprof-stats": "harness.traces.rocprofv3_csv:Statistics",
        "rocprofv3-agents": "harness.traces.rocprofv3_csv:Agents",
        "timemory": "harness.traces.timemory:TimemoryJson",
        "timemory-text": "harness.traces.timemory:TimemoryText",
        "causal-json": "harness.traces.causal:CausalJson",
        "coz": "harness.traces.causal:Coz",
    },
)

_LEAST_RESEMBLANCE = 0.4
_NOT_A_TRACE = re.compile(
    r"\..*|.*_config\.json|(?:metadata|functions|available|instrumented|excluded|overlapping|run)(?:-\w+)?\.json.*"
)


def open_trace(path: Path) -> Reader:
    """A reader for the file, chosen by the file's first bytes. Raises BadTrace if no format fits."""
    head = read_head(path)
    if not head and not path.name.endswith((".txt", ".log")):
        raise BadTrace(f"{short_path(path)} is empty, and so holds no records")
    readers = sorted(READERS.values(), key=lambda reader: reader.recognition_order)
    for reader in readers:
        if reader.recognises(head):
            return reader(path)
    if late_reader := _recognise_late(path, readers):
        return late_reader
    raise BadTrace(_why_unreadable(path, head))


def _recognise_late(path: Path, readers: list[type[Reader]]) -> Reader | None:
    """Searches the whole file for records that follow a long output of the app."""
    for text in text_blocks(path):
        block = text.encode()
        if block.isspace():
            continue
        for reader in readers:
            if reader.shares_console and reader.recognises(block):
                return reader(path)
    return None


def _why_unreadable(path: Path, head: bytes) -> str:
    likeness, flaw = max(reader.resemblance(head) for reader in READERS.values())
    if likeness >= _LEAST_RESEMBLANCE:
        return f"{short_path(path)} {flaw}"
    problem = f"{short_path(path)} holds no records in a format that can be read"
    if head.startswith(UTF_16_MARKS):
        return f"{problem}; it is UTF-16, so save it as UTF-8"
    if ".csv" in path.name:
        return f"{problem}; a CSV file must start with the header that its profiler wrote"
    return problem


def trace_files(path: Path) -> list[Path]:
    """The trace files in a tool's output folder or a case's folder. Given a file, just that file."""
    if not path.is_dir():
        return [path]
    root = path / TRACE_FOLDER if (path / TRACE_FOLDER).is_dir() else path
    files = [
        file
        for file in sorted(walk(root))
        if is_trace_name(file.name)
        and not any(map(_NOT_A_TRACE.fullmatch, file.relative_to(root).parts))
        and file.is_file()
    ]
    merged = _merged_copies(files)
    return distinct(file for file in files if file not in merged)


def _merged_copies(files: list[Path]) -> set[Path]:
    """The files in which a tool has merged the traces of all processes. Reading them too would count twice."""
    merged = set()
    for file in files:
        if of_rocprof := re.fullmatch(r"\d+_(.*\.txt)", file.name):
            merged.add(file.with_name(of_rocprof[1]))
        elif file.stem != "merged" and file.suffix in (".proto", ".pftrace"):  # of rocprof-sys
            merged.add(file.with_stem("merged"))
    return merged


def is_trace_name(name: str) -> bool:
    """Whether some format has files with this name."""
    return bool(_trace_name().fullmatch(name))


@functools.cache
def _trace_name() -> re.Pattern[str]:
    """Matches the file names of every format, packed or not."""
    names = "|".join(reader.file_names for reader in READERS.values())
    return re.compile(rf"(?:{names})(?:\.[gx]z)?")
