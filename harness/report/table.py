"""CSV files whose text stays text in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.core.files import replacing

Row = Sequence[str | int]

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(rows)


def as_text(cell: str) -> str:
    """Puts `'` in front of a cell that a spreadsheet would run as a formula."""
    is_number = cell.removeprefix("-").isdecimal()
    if cell.startswith(_STARTS_A_FORMULA) and not is_number:
        return f"'{cell}"
    return cell
