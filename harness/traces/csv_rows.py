"""The base of the CSV readers: rows by column name. A row that does not fit its header is damage."""

import csv
import itertools
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import ClassVar

from harness.traces.csv_header import Header, Layout, possible_headers, split
from harness.traces.record import Reader
from harness.traces.scanning import ScannedLines
from harness.traces.source import damage, numbered_lines, read_head

Row = dict[str, str]

_MOST_LINES_IN_A_ROW = 50
_MOST_DIGITS = 20
_LONGEST_FIELD = 1 << 24
_SHORTENED_FROM = 10**11  # a spreadsheet shows numbers of this size as 1.23E+11, and saves only those digits
_TEXT_COLUMNS = {"Name", "Function", "Operation", "Message", "Kernel_Name", "KernelName", "Instruction_Comment"}
_NUMBER = re.compile(r"\d{1,30}(?:[.,]\d{0,30})?(?:[eE][-+]?\d{1,2})?", re.ASCII)
_VALUE_COLUMNS = {"Counter_Value", "AverageNs", "Percentage", "StdDev"}
# rocprofv3 does not escape the quotes in a marker's text. The numbers after it show where it ends.
_UNESCAPED = re.compile(r'((?:(?:"[\w-]+",)?"MARKER_\w+",)?)"(.*)"((?:,[-+.\de]+)+),*\r?\n', re.S)


class CsvReader(Reader):
    """Recognises a file by its columns. What a spreadsheet does to a file changes none of its rows."""

    layouts: ClassVar[tuple[Layout, ...]]

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return any(layout.fits(header.columns) for header in possible_headers(head) for layout in cls.layouts)

    @classmethod
    def resemblance(cls, head: bytes) -> tuple[float, str]:
        likeliest = 0.0, ""
        for header in possible_headers(head):
            for layout in cls.layouts:
                if missing := layout.missing_from(header.columns):
                    flaw = f"looks like {layout.title}, but has no column {' or '.join(missing)}"
                    likeliest = max(likeliest, (layout.resemblance(header.columns), flaw))
        return likeliest

    def rows(self, scanned: ScannedLines | None = None) -> Iterator[tuple[int, Row]]:
        """Yields each row that no scanner takes, with its line. Raises BadTrace if it does not fit the header."""
        csv.field_size_limit(_LONGEST_FIELD)
        header = self.header()
        columns, separator, blanks = header.columns, header.separator, f"{header.separator} \t\r\n"
        is_whole = [column not in _TEXT_COLUMNS and not self.holds_values(column) for column in columns]
        rounded_columns: set[str] = set()
        lines = iter(scanned or numbered_lines(self.path, header.has_cr_ends))
        for number, text in scanned.untaken() if scanned else lines:
            if number <= header.line or (text[0] in blanks and not text.strip(blanks)):
                continue
            cells = split(text, separator)
            if len(cells) != len(columns):
                cells, text = self._irregular_row(header, number, text, lines)
            # A cut in End_Timestamp needs no warning, since that record ends before it starts.
            if text[-1] != "\n" and columns[-1] != "End_Timestamp":
                self.warnings.append(f"{self.place(number)}: the last row has no line break, so it may be cut")
            row = dict(zip(columns, cells, strict=True))
            row.pop("", None)  # the row numbers that pandas adds
            if separator != "," or (("." in text or "+" in text) and _may_be_rewritten(text, cells, is_whole)):
                self._restore_numbers(number, row, separator, rounded_columns)
            yield number, row

    def holds_values(self, column: str) -> bool:
        """Whether the profiler itself writes fractions in this column."""
        return column in _VALUE_COLUMNS

    def number_in(self, line: int, row: Row, column: str) -> int:
        """The whole number in a cell. Raises BadTrace if it holds anything else."""
        text = row[column].strip()
        if text.isdecimal() and len(text) <= _MOST_DIGITS:
            return int(text)
        if _NUMBER.fullmatch(text) and "E+" in text.upper():
            raise damage(self.path, line, _lost_digits(column), text)
        raise damage(self.path, line, f"{column} is not a whole number of up to {_MOST_DIGITS} digits", text)

    def value_in(self, line: int, row: Row, column: str) -> float:
        """The number in a cell, which need not be whole. Raises BadTrace if it holds anything else."""
        try:
            return float(row[column])
        except ValueError:
            raise damage(self.path, line, f"{column} is not a number", row[column]) from None

    def header(self) -> Header:
        for header in possible_headers(read_head(self.path)):
            for layout in self.layouts:
                if layout.fits(header.columns):
                    return header._replace(columns=layout.spelled(header.columns))
        raise ValueError("its header has changed since it was opened")

    def _irregular_row(
        self, header: Header, number: int, text: str, later_lines: Iterator[tuple[int, str]]
    ) -> tuple[list[str], str]:
        """Returns the cells and the text of a row that has several lines, stray quotes or empty cells at its end."""
        width = len(header.columns)
        continuations = (line for _, line in itertools.islice(later_lines, _MOST_LINES_IN_A_ROW))
        for continuation in itertools.chain([""], continuations):
            text += continuation
            cells = split(text, header.separator)
            if len(cells) >= width and not "".join(cells[width:]).strip():
                return cells[:width], text
            if len(mended := _mend(text, header.columns)) == width:
                self.warnings.append(f"{self.place(number)}: the quotes in a marker's text are not escaped")
                return mended, text
            if cells:
                flaw = f"the row has {len(cells)} fields, not {width}"
                break
        else:
            flaw = "the row's quotes do not pair"
            if text.count("\n") > _MOST_LINES_IN_A_ROW:
                flaw += f" within {_MOST_LINES_IN_A_ROW} lines, which is the limit for a row"
        raise damage(self.path, number, flaw, text.partition("\n")[0])

    def _restore_numbers(self, line: int, row: Row, separator: str, rounded_columns: set[str]) -> None:
        """Rewrites 123.0 and 1e+06 as whole numbers, and a decimal comma as a point. Warns once of a rounded column."""
        for column, text in row.items():
            if text.isdecimal() or column in _TEXT_COLUMNS or not _NUMBER.fullmatch(text):
                continue
            if separator != ",":
                text = row[column] = text.replace(",", ".")
            if "," in text:
                continue
            number = Decimal(text)
            if number >= _SHORTENED_FROM and int(number.as_tuple().exponent) > 0:
                if "E" in text and column not in rounded_columns:  # the tools themselves write a small e
                    rounded_columns.add(column)
                    self.warnings.append(f"{self.place(line)}: {_lost_digits(column)}")
            elif number == int(number):
                row[column] = str(int(number))


def _may_be_rewritten(text: str, cells: list[str], is_whole: list[bool]) -> bool:
    """Whether a row has a spreadsheet's exponent, or a point or an exponent where the profiler writes whole numbers."""
    whole_numbers = "".join(itertools.compress(cells, is_whole))
    return "E+" in text or "." in whole_numbers or "+" in whole_numbers


def _lost_digits(column: str) -> str:
    return f"{column} has lost digits, since a spreadsheet has rounded it; use the file that the profiler wrote"


def _mend(text: str, columns: list[str]) -> list[str]:
    """The cells of a marker's row whose quotes are not escaped, or none if it is no such row."""
    found = _UNESCAPED.fullmatch(text)
    if not found or not (found[1] or "Calls" in columns):
        return []
    return [*re.findall(r'"([^"]*)"', found[1]), found[2], *found[3].split(",")[1:]]
