"""Finds the header of a profiler's CSV file, also after a spreadsheet has saved the file."""

import csv
import functools
import itertools
import re
from typing import NamedTuple

_MOST_LINES_BEFORE = 10
_LINE = re.compile(rb"([^\r\n]*)(\r*\n|\r|\Z)")
# Made once, since that costs more than reading a row.
_DIALECTS = {mark: csv.reader((), delimiter=mark, strict=True, skipinitialspace=True).dialect for mark in ",;\t"}


class Layout:
    """The columns of one kind of CSV file, in the spelling that its reader uses. The file's may have any case."""

    def __init__(self, title: str, needed: str, usual: str = "", has_others: bool = True) -> None:
        self.title = title
        self.needed = needed.split()
        self.has_others = has_others  # whether the file may have more columns than these
        self._spellings = {name.lower(): name for name in (*self.needed, *usual.split())}

    def spelled(self, columns: list[str]) -> list[str]:
        return [self._spellings.get(name.lower(), name) for name in columns]

    def missing_from(self, columns: list[str]) -> list[str]:
        present = {name.lower() for name in columns}
        return [name for name in self.needed if name.lower() not in present]

    def fits(self, columns: list[str]) -> bool:
        if self.missing_from(columns):
            return False
        return self.has_others or all(name.lower() in self._spellings for name in columns if name)

    def resemblance(self, columns: list[str]) -> float:
        """From 0 to 1: the share of the needed columns that are there, less a little for each one that is foreign."""
        known = sum(name.lower() in self._spellings for name in columns)
        needed_share = 1 - len(self.missing_from(columns)) / len(self.needed)
        return needed_share * (0.6 + 0.4 * known / len(columns))


class Header(NamedTuple):
    line: int
    separator: str
    has_cr_ends: bool  # lines end in CR alone, as on old Macs
    columns: list[str]


@functools.lru_cache(maxsize=1)  # every CSV reader asks about the same file
def possible_headers(head: bytes) -> list[Header]:
    """The first rows that are wider than all before them. A `sep=` line or a title may come before the header."""
    headers: list[Header] = []
    for number, line in enumerate(itertools.islice(_LINE.finditer(head), _MOST_LINES_BEFORE + 1), 1):
        text = line[1].decode(errors="replace")
        separator = max(_DIALECTS, key=text.count)
        columns = [name.strip() for name in split(text, separator)]
        while columns and not columns[-1]:  # separators at the end of the line
            columns.pop()
        if columns and all(len(columns) > len(earlier.columns) for earlier in headers):
            headers.append(Header(number, separator, line[2] == b"\r", columns))
    return headers


def split(text: str, separator: str) -> list[str]:
    """The cells of a row, or none if its quotes do not pair."""
    try:
        return next(csv.reader((text,), _DIALECTS[separator]))
    except csv.Error:
        return []
