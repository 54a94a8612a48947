"""Matches threads by what they did, and shows the first call at which one of them strays."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.checks.golden.behaviour import Call, Thread
from harness.core.text import counted, shorten

_CONTEXT = 3
_WINDOW = 40
_MOST_CANDIDATES = 32


class Difference(NamedTuple):
    message: str
    lines: list[str]
    place: tuple[str, int] | None = None  # in the actual trace


def first_difference(expected: Sequence[Thread], seen: Sequence[Thread]) -> Difference | None:
    missing, strays = _unmatched(expected, seen), _unmatched(seen, expected)
    if not missing and not strays:
        return None
    totals = f"expected {counted(len(expected), 'thread')}, found {len(seen)}"
    if not strays:
        return Difference(f"a thread is missing: {totals}", _listing(missing[0], "-"))
    if not missing:
        return Difference(
            f"{strays[0].label} is not in the golden: {totals}", _listing(strays[0], "+"), strays[0].places[0]
        )

    pairs = [(golden, stray) for stray in strays[:_MOST_CANDIDATES] for golden in missing[:_MOST_CANDIDATES]]
    message, lines, place = _diff(*max(pairs, key=lambda pair: _likeness(pair[0].steps, pair[1].steps)))
    if len(expected) != len(seen):
        lines.append(f"Also {totals}.")
    elif len(strays) > 1:
        lines.append(f"{len(strays)} of {len(seen)} threads differ.")
    return Difference(message, lines, place)


def _unmatched(threads: Sequence[Thread], others: Sequence[Thread]) -> list[Thread]:
    available = Counter(tuple(other.steps) for other in others)
    left = []
    for thread in threads:
        steps = tuple(thread.steps)
        available[steps] -= 1
        if available[steps] < 0:
            left.append(thread)
    return left


def _common_start(ours: Sequence[Call], theirs: Sequence[Call]) -> int:
    differing = (index for index, (one, other) in enumerate(zip(ours, theirs, strict=False)) if one != other)
    return next(differing, min(len(ours), len(theirs)))


def _likeness(ours: Sequence[Call], theirs: Sequence[Call]) -> float:
    return (_common_start(ours, theirs) + _common_start(ours[::-1], theirs[::-1])) / (len(ours) + len(theirs))


def _diff(golden: Thread, actual: Thread) -> Difference:
    at = _common_start(golden.steps, actual.steps)
    expected, found = golden.steps[at : at + _WINDOW], actual.steps[at : at + _WINDOW]
    lines = [f"--- golden {_place(golden, at)}", f"+++ actual {_place(actual, at)}"]
    lines += [_row(" ", step) for step in actual.steps[max(0, at - _CONTEXT) : at]]
    lines += _changed_rows(expected, found)
    is_reordered = Counter(golden.steps) == Counter(actual.steps)
    message = f"{actual.label}, call {at + 1}: {_what_happened(expected, found, is_reordered)}"
    return Difference(message, lines, actual.places[min(at, len(actual.places) - 1)])


def _what_happened(expected: list[Call], found: list[Call], is_reordered: bool) -> str:
    if not found:
        return f"{expected[0].event} is missing: the thread ends here"
    if not expected:
        return f"{found[0].event} is new: the thread should end here"
    if expected[0].event == found[0].event:
        return f"expected {shorten(str(expected[0]), 200)}, found {shorten(str(found[0]), 200)}"
    if is_reordered:
        return f"wrong order: {found[0].event} came before {expected[0].event}"
    if expected[1 : 1 + _CONTEXT] == found[:_CONTEXT]:
        return f"{expected[0].event} is missing before {found[0].event}"
    if found[1 : 1 + _CONTEXT] == expected[:_CONTEXT]:
        return f"{found[0].event} is new before {expected[0].event}"
    return f"expected {expected[0].event}, found {found[0].event}"


def _changed_rows(expected: list[Call], found: list[Call]) -> Iterator[str]:
    """The first hunk of a unified diff."""
    hunk = next(iter(difflib.SequenceMatcher(None, expected, found, autojunk=False).get_grouped_opcodes(_CONTEXT)))
    for change, old_start, old_end, new_start, new_end in hunk:
        yield from (_row(" " if change == "equal" else "-", step) for step in expected[old_start:old_end])
        if change != "equal":
            yield from (_row("+", step) for step in found[new_start:new_end])


def _listing(thread: Thread, mark: str) -> list[str]:
    rows = [_row(mark, step) for step in thread.steps[: 2 * _CONTEXT]]
    return [f"{counted(len(thread.steps), 'call')}, from {_place(thread, 0)}", *rows]


def _place(thread: Thread, index: int) -> str:
    file, line = thread.places[min(index, len(thread.places) - 1)]
    return f"{file}:{line}"


def _row(mark: str, step: Call) -> str:
    return f"{mark} {shorten(str(step), 200)}"
