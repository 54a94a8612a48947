"""The task `convert`: writes a trace for a spreadsheet or the Perfetto UI."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import replacing, require_other_file
from harness.core.text import suggest
from harness.report.table import Row, as_text, write_csv
from harness.traces.perfetto_writer import packets
from harness.traces.record import BadTrace
from harness.traces.trace import Placed, Trace

_RECORD_COLUMNS = ("kind", "name", "thread", "start", "end", "arguments", "result", "count", "value", "file", "line")
_TARGETS = ("csv", "perfetto")


def convert(path: Path, to: str, output: Path) -> None:
    if to not in _TARGETS:
        raise HarnessError(f"unknown --to '{to}'; {suggest(to, _TARGETS)}")
    trace = Trace.at(path)
    require_other_file(output, trace.files)
    if to == "perfetto":
        with replacing(output) as draft, draft.open("wb") as file:
            file.writelines(packets(record for _, record in _records_of(trace)))
    elif len(trace.readers) == 1 and (table := trace.readers[0].own_table()):
        write_csv(output, *table)
    else:
        write_csv(output, _RECORD_COLUMNS, map(_record_row, _records_of(trace)))


def _records_of(trace: Trace) -> Iterator[Placed]:
    """The trace's records. Raises BadTrace at once if there are none, before any file is written."""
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
