"""Stacks stretches of time, so that those which overlap can be told apart in a picture."""

from collections.abc import Sequence

_MOST_ROWS = 32


def rows_of(stretches: Sequence[tuple[float, float]]) -> list[int]:
    """For each start and end, the first row that is free then. A nested call gets a row below that of its caller."""
    rows = [0] * len(stretches)
    row_ends: dict[int, float] = {}
    for index in sorted(range(len(stretches)), key=lambda index: (stretches[index][0], -stretches[index][1])):
        start, end = stretches[index]
        free = (row for row in range(_MOST_ROWS) if row_ends.get(row, start) <= start)
        rows[index] = next(free, _MOST_ROWS - 1)
        row_ends[rows[index]] = end
    return rows
