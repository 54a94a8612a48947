"""The check `timemory`: every rank's call graph must have the expected rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.checks.wanted import described, is_as_wanted
from harness.core.check_keys import TimemoryCheck, TimemoryRow
from harness.traces.record import Record
from harness.traces.trace import is_named


def unmet(check: TimemoryCheck, rows: Sequence[Record]) -> Iterator[str]:
    ranks = defaultdict(list)
    for row in rows:
        ranks[row.process, (row.fields or {}).get("rank", 0)].append(row)
    for (_, rank), graph in ranks.items():
        for at, expected in enumerate(check.rows):
            if flaw := _flaw_at(at, expected, graph) if check.in_order else _flaw(expected, graph):
                yield f"{check.metric}, rank {rank}: {flaw}"


def _flaw_at(at: int, expected: TimemoryRow, graph: Sequence[Record]) -> str:
    if at >= len(graph):
        return f"row {at + 1} should be {expected.label}, but the graph has only {len(graph)}"
    if not is_named(graph[at], expected.label):
        return f"row {at + 1} is {graph[at].name}, expected {expected.label}"
    return (flaw := _flaw(expected, [graph[at]])) and f"row {at + 1}: {flaw}"


def _flaw(expected: TimemoryRow, graph: Sequence[Record]) -> str:
    """The rows of all threads with its label and depth count together."""
    named = [row for row in graph if is_named(row, expected.label)]
    if not (rows := [row for row in named if expected.depth in (None, row.depth)]):
        depths = ", ".join(map(str, sorted({row.depth or 0 for row in named})))
        return (
            f"{expected.label} is at depth {depths}, expected {expected.depth}"
            if named
            else f"there is no {expected.label}"
        )
    count, value = sum(row.count for row in rows), sum(row.value or 0 for row in rows)
    if expected.count is not None and not is_as_wanted(count, expected.count):
        return f"{expected.label} has a count of {count}, expected {described(expected.count)}"
    if expected.value and not is_as_wanted(value, expected.value):
        return f"{expected.label} has a value of {value:g}, expected {described(expected.value)}"
    return ""
