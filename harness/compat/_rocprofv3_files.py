"""Reads rocprofv3's files into the values that its validate.py files expect. A damaged file raises BadTrace."""

import csv
import importlib
import io
import json
import re
from pathlib import Path
from typing import Any

import msgspec

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.traces.perfetto import Perfetto
from harness.traces.record import BadTrace, Kind
from harness.traces.rocprofv3_json import Rocprofv3Json
from harness.traces.source import damage, numbered_lines, read_whole, text_lines

DataFrame = Any  # of pandas, which is imported only when a test needs it

_ROOT = "rocprofiler-sdk-tool"
_LONGEST_FIELD = 1 << 24
_SAMPLE_TYPES = {
    "Exec_Mask": "uint64",
    "Instruction": str,
    "Instruction_Comment": str,
    "Instruction_Type": str,
    "Stall_Reason": str,
    "Wave_Issued_Instruction": bool,
}


class Table(dict[str, Any]):
    """A JSON object whose keys are attributes too. A missing attribute is None."""

    def __getattr__(self, key: str) -> Any:
        return self.get(key)


class Rows(list[dict[str, str]]):
    """The rows of a CSV file. It has `columns` too, since one validator takes it for a DataFrame to ask for those."""

    def __init__(self, columns: list[str]) -> None:
        self.columns = columns


class _Job(msgspec.Struct):
    kernel_iteration_range: str = ""


class _Config(msgspec.Struct):
    jobs: list[_Job]


def document(path: Path) -> dict[str, Any]:
    """A JSON trace, in which each object is a Table."""
    return _document(path, Table)


def plain_document(path: Path) -> dict[str, Any]:
    """A JSON trace, in which each object is a dict."""
    return _document(path, dict)


def _document(path: Path, object_type: type[dict[str, Any]]) -> dict[str, Any]:
    for _ in Rocprofv3Json(path):  # reading every record raises BadTrace if the file is damaged
        pass
    whole: dict[str, Any] = json.loads(read_whole(path), object_hook=object_type)
    if isinstance(whole[_ROOT], list) and len(whole[_ROOT]) == 1:
        whole[_ROOT] = whole[_ROOT][0]
    return whole


def rows(path: Path) -> Rows:
    """A CSV file, with each cell as text. It must have rows, and each must fit the header."""
    csv.field_size_limit(_LONGEST_FIELD)
    reader = csv.reader(text_lines(path))
    found = Rows(next(reader, []))
    width = len(found.columns)
    for cells in filter(None, reader):
        if len(cells) != width:
            raise damage(path, reader.line_num, f"the row has {len(cells)} fields, not {width}", ",".join(cells))
        found.append(dict(zip(found.columns, cells, strict=True)))
    if not found:
        raise BadTrace(f"{short_path(path)} has no rows, so nothing would be checked")
    return found


def frame(path: Path, **options: Any) -> DataFrame:
    """A CSV file as a DataFrame. The options are those of pandas.read_csv."""
    rows(path)  # pandas would fill a short row with NaN, and take a long row's first cell for an index
    return _pandas().read_csv(io.BytesIO(read_whole(path)), **options)


def samples_frame(path: Path) -> DataFrame:
    """A CSV file of PC samples. An empty cell stays an empty string."""
    return frame(path, na_filter=False, dtype=_SAMPLE_TYPES)


def agents_frame(path: Path) -> DataFrame:
    """A CSV file of agents. An empty cell stays an empty string."""
    return frame(path, na_filter=False, dtype={"Name": str})


def perfetto_frame(path: Path) -> DataFrame:
    """A row for each slice of a Perfetto trace, then one for each agent's hardware counter that is ever above 0."""
    slices = []
    counter_starts: dict[str, int] = {}
    for record in Perfetto(path):
        if record.kind is not Kind.COUNTER:
            duration = -1 if record.is_open else record.end - record.start
            slices.append((record.category, record.depth, record.start, duration, record.name))
        elif record.name.upper().startswith("AGENT") and (record.value or 0) > 0:
            counter_starts.setdefault(record.name, record.start)
    counters = [("counter_collection", 0, start, 0, name) for name, start in counter_starts.items()]
    if not slices and not counters:
        raise BadTrace(f"{short_path(path)} has no slices, so nothing would be checked")
    return _pandas().DataFrame(slices + counters, columns=["category", "depth", "ts", "dur", "name"])


def otf2_frame(path: Path) -> DataFrame:
    """An OTF2 trace, as upstream's own reader gives it. The harness has no reader for OTF2."""
    try:
        upstream = importlib.import_module("rocprofiler_sdk.pytest_utils.otf2_reader")
    except ImportError as error:
        raise HarnessError(f"OTF2 needs upstream's reader ({error}); -k 'not otf2' leaves such tests out") from error
    path.stat()  # the OTF2 library's own error does not say that a file is missing
    return upstream.OTF2Reader(str(path)).read()[0]


def summary_frames(path: Path) -> dict[str, DataFrame]:
    """The tables that --summary writes. Each is named after its domains, and that of all domains is `SUMMARY`."""
    tables: dict[str, list[list[str]]] = {}
    name = ""
    for number, line in numbered_lines(path):
        line = line.strip()
        if not line or line.startswith("|--"):
            continue
        if title := re.fullmatch(r"ROCPROFV3 (.*?)(?: SUMMARY)?:", line):
            name = title[1]
            tables[name] = []
            continue
        if name not in tables or not (line.startswith("|") and line.endswith("|")):
            raise damage(path, number, "this is neither a title nor a row under one", line)
        table = tables[name]
        width = len(table[0]) if table else line.count("|") - 1
        cells = line[1:-1].rsplit("|", width - 1)  # from the right, since a name may hold a bar
        if len(cells) != width:
            raise damage(path, number, f"the row has {len(cells)} fields, not {width}", line)
        table.append([cell.strip() for cell in cells])
    if not any(tables.values()):
        raise BadTrace(f"{short_path(path)} has no tables, so nothing would be checked")
    return {name: _typed_frame(table) for name, table in tables.items() if table}


def _typed_frame(table: list[list[str]]) -> DataFrame:
    """A DataFrame from a header and rows of text. It goes through CSV, so that pandas finds the columns of numbers."""
    text = io.StringIO()
    csv.writer(text).writerows(table)
    text.seek(0)
    return _pandas().read_csv(text)


def collection_periods(path: Path) -> list[Table]:
    """The periods in `collection_periods.log`. Each gives the `start` and `stop` of its phases, such as `delay`."""
    periods = [Table()]
    for number, line in numbered_lines(path):
        if phase := re.fullmatch(r"(\w+):(\d+):(\d+)", line.strip()):
            periods[-1][phase[1]] = Table(start=int(phase[2]), stop=int(phase[3]))
        elif line.strip() == "--":
            periods.append(Table())
        elif line.strip():
            raise damage(path, number, "the line is not PHASE:START:STOP", line)
    if not any(periods):
        raise BadTrace(f"{short_path(path)} has no periods, so nothing would be checked")
    return [period for period in periods if period]


def iterations(path: Path, job: int) -> list[int]:
    """The kernel iterations that a job in rocprofv3's input file selects, as by `[1, [8-12]]`. Jobs count from 1."""
    jobs = msgspec.json.decode(read_whole(path), type=_Config).jobs
    if job > len(jobs):
        raise HarnessError(f"it has no job {job}")
    text = jobs[job - 1].kernel_iteration_range
    selected: list[int] = []
    for part in re.sub(r"[][\s]", "", text).split(","):
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        if not span:
            raise HarnessError(f"job {job} needs a kernel_iteration_range such as '[1, [8-12]]', not {text!r}")
        selected += range(int(span[1]), int(span[2] or span[1]) + 1)
    return selected


def code_objects(folder: Path) -> dict[str, list[str]]:
    """The paths of the code objects that upstream's thread trace app loads from memory, at any depth in the folder."""
    folder.stat()  # a search of a missing folder would only find nothing
    return {"hsa_memory_load": sorted(str(file) for file in folder.rglob("*gfx*_copy_memory.hsaco"))}


def _pandas() -> Any:
    try:
        return importlib.import_module("pandas")
    except ImportError as error:
        raise HarnessError("this test takes a DataFrame, so it needs `pip install pandas`") from error
