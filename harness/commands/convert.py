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
    """Writes the trace at `path` to `output`. `to` is `csv` or `perfetto`."""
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
    """The cells of one record, in the order of _RECORD_COLUMNS."""
    reader, record = placed
    arguments = record.arguments or ""
    if not arguments and record.fields:
        arguments = ", ".join(f"{key}={value}" for key, value in record.fields.items())
    return (
        record.kind,
        as_text(record.name),
        as_text(record.thread),
        str(record.start) if record.is_timed else "",
        str(record.end) if record.is_timed else "",
        as_text(arguments),
        as_text(record.result or ""),
        record.count,
        "" if record.value is None else repr(record.value),
        as_text(reader.path.name),
        record.line,
    )
