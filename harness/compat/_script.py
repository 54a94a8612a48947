"""What the drop-in validators share."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from harness.core.errors import EXPLAINED, HarnessError, explain
from harness.core.text import for_console
from harness.traces.record import BadTrace


class Row(NamedTuple):
    """One row of a call graph, as upstream's validators print and expect it."""

    label: str
    calls: int
    depth: int

    def __str__(self) -> str:
        label = self.label
        if self.depth > 0:
            indent = "  " * (self.depth - 1)
            label = f"{indent}|_{label}"
        return for_console(f"| {label:40} | {self.calls:6} | {self.depth:6} |")


def passes(find_problems: Callable[[], Iterable[str]], prefix: str = "") -> bool:
    """Prints the problems that the function finds, and returns True if there is none. An unreadable file is one."""
    try:
        problems = list(find_problems())
    except (BadTrace, *EXPLAINED) as error:
        problems = [explain(error)]
    for problem in problems:
        print(for_console(prefix + problem))
    return not problems


def expected_rows(labels: Sequence[str], counts: Sequence[int], depths: Sequence[int]) -> list[Row]:
    """The rows that the flags -l, -c and -d describe. Raises HarnessError if their lengths differ."""
    if not len(labels) == len(counts) == len(depths):
        raise HarnessError("The same number of labels, counts, and depths must be specified")
    return list(map(Row, labels, counts, depths))


def mismatch(expected: Sequence[Row], found: Sequence[Row], as_substrings: bool = False) -> list[str]:
    """Describes the first row that differs, or else each missing row. Further rows may follow the expected ones."""
    for wanted, row in zip(expected, found, strict=False):
        if as_substrings:
            if wanted.label not in row.label:
                return [f"Mismatched prefix: {row.label} does not contain {wanted.label}"]
        elif wanted.label != row.label:
            return [f"Mismatched prefix: {row.label} vs. {wanted.label}"]
        if row.calls != wanted.calls:
            return [f"Mismatched count for {row.label}: {row.calls} vs. {wanted.calls}"]
        if row.depth != wanted.depth:
            return [f"Mismatched depth for {row.label}: {row.depth} vs. {wanted.depth}"]
    return [f"Missing row: {wanted.label}; if it need not occur, leave it out" for wanted in expected[len(found) :]]
