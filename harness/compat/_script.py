"""What the drop-in validators share."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from harness.core.errors import HarnessError, explain
from harness.core.text import for_console
from harness.traces.record import BadTrace


class Row(NamedTuple):
    label: str
    calls: int
    depth: int

    def __str__(self) -> str:
        label = f"{'  ' * (self.depth - 1)}|_{self.label}" if self.depth > 0 else self.label
        return for_console(f"| {label:40} | {self.calls:6} | {self.depth:6} |")


def passes(find_problems: Callable[[], Iterable[str]], prefix: str = "") -> bool:
    """Prints each problem. A file that cannot be read is one too."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        problems = list(find_problems())
    except (BadTrace, HarnessError, OSError) as error:
        problems = [explain(error)]
    for problem in problems:
        print(for_console(prefix + problem))
    return not problems


def expected_rows(labels: Sequence[str], counts: Sequence[int], depths: Sequence[int]) -> list[Row]:
    if not len(labels) == len(counts) == len(depths):
        raise HarnessError("The same number of labels, counts, and depths must be specified")
    return list(map(Row, labels, counts, depths))


def mismatch(expected: Sequence[Row], found: Sequence[Row], as_substrings: bool = False) -> list[str]:
    """Row by row, up to the first that differs. Further rows may follow the expected ones."""
    for wanted, row in zip(expected, found, strict=False):
        if wanted.label not in row.label if as_substrings else wanted.label != row.label:
            return [f"Mismatched prefix: {row.label} {'does not contain' if as_substrings else 'vs.'} {wanted.label}"]
        if row.calls != wanted.calls:
            return [f"Mismatched count for {row.label}: {row.calls} vs. {wanted.calls}"]
        if row.depth != wanted.depth:
            return [f"Mismatched depth for {row.label}: {row.depth} vs. {wanted.depth}"]
    return [f"Missing row: {wanted.label}; if it need not occur, leave it out" for wanted in expected[len(found) :]]
