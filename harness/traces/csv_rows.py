"""The rows of a profiler's CSV file, by column name. A row that does not fit its header is damage."""

import csv
import itertools
import re
from collections.abc import Iterator

from harness.traces.record import BadTrace, Reader
from harness.traces.source import damage, text_lines

Row = dict[str, str]

_MOST_LINES_IN_A_ROW = 50
_MOST_DIGITS = 20
_LONGEST_FIELD = 1 << 24
# rocprofv3 does not escape the quotes in a marker's text. The numbers after it show where it ends.
_UNESCAPED = re.compile(r'((?:(?:"[\w-]+",)?"MARKER_\w+",)?)"(.*)"((?:,[-+.\de]+)+)\r?\n', re.S)


def header_of(head: bytes) -> set[str]:
    """The names of the columns, from the first bytes of a file."""
    first = head.decode("utf-8-sig", "replace").lstrip().partition("\n")[0]
    return {name.strip('"\r ') for name in first.split(_separator(first))}


def rows(reader: Reader) -> Iterator[tuple[int, Row]]:
    """Yields each row with its line number. Raises BadTrace for a row that does not fit the header."""
    csv.field_size_limit(_LONGEST_FIELD)
    lines = enumerate(text_lines(reader.path), 1)
    first = next(line for _, line in lines if line.strip())
    separator = _separator(first)
    if "\r" in first.rstrip():
        raise BadTrace(f"{reader.place(1)}: its lines end in CR alone; save it with LF or CRLF")
    columns = [name.strip() for name in _split(first, separator)]
    for number, text in lines:
        if not text.strip(f"{separator} \r\n"):
            continue
        for _, more in itertools.chain([(0, "")], itertools.islice(lines, _MOST_LINES_IN_A_ROW)):
            text += more
            if len(cells := _split(text, separator)) == len(columns):
                break
            if len(mended := _mend(text, columns)) == len(columns):
                reader.warnings.append(f"{reader.place(number)}: the quotes in a marker's text are not escaped")
                cells = mended
            if cells:
                break
        if len(cells) != len(columns):
            flaw = f"the row has {len(cells)} fields, not {len(columns)}" if cells else "the row's quotes do not pair"
            raise damage(reader.path, number, flaw, text.partition("\n")[0])
        if not text.endswith("\n") and columns[-1] != "End_Timestamp":  # a cut there ends before it starts
            reader.warnings.append(f"{reader.place(number)}: the last row has no line break, so it may be cut")
        yield number, dict(zip(columns, cells, strict=True))


def number_in(reader: Reader, line: int, row: Row, column: str) -> int:
    """The whole number in a cell. Raises BadTrace if it holds anything else."""
    text = row[column].strip()
    if not text.isdecimal() or len(text) > _MOST_DIGITS:
        why = " (a spreadsheet has rounded it)" if "E+" in text.upper() else ""
        raise damage(reader.path, line, f"{column} is not a whole number of up to {_MOST_DIGITS} digits{why}", text)
    return int(text)


def _separator(header: str) -> str:
    return max(",;\t", key=header.count)


def _split(text: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([text], delimiter=separator, strict=True, skipinitialspace=True))
    except csv.Error:
        return []


def _mend(text: str, columns: list[str]) -> list[str]:
    found = _UNESCAPED.fullmatch(text)
    if not found or not (found[1] or "Calls" in columns):
        return []
    return [*re.findall(r'"([^"]*)"', found[1]), found[2], *found[3].split(",")[1:]]
