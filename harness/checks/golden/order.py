"""Matches tracks by what they did, and shows the first operation at which one of them differs."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.checks.golden.operation import Operation, Place, Track
from harness.checks.golden.values import changed_values
from harness.core.text import counted, shorten

_CONTEXT = 3
_WINDOW = 40
_MOST_CANDIDATES = 32


class Difference(NamedTuple):
    message: str
    lines: list[str]
    place: Place | None = None  # in the actual trace


def first_difference(expected: Sequence[Track], seen: Sequence[Track]) -> Difference | None:
    """None if each track has an equal one on the other side. Else the diff of the two most similar that have not."""
    missing, unexpected = _unmatched(expected, seen), _unmatched(seen, expected)
    if not missing and not unexpected:
        return None
    kind = (missing or unexpected)[0].kind
    totals = f"expected {counted(len(expected), kind)}, found {len(seen)}"
    if not unexpected:
        return Difference(f"a {kind} is missing: {totals}", _listing(missing[0], "-"))
    if not missing:
        new = unexpected[0]
        return Difference(f"{new.label} is not in the golden: {totals}", _listing(new, "+"), new.places[0])

    pairs = [(golden, actual) for actual in unexpected[:_MOST_CANDIDATES] for golden in missing[:_MOST_CANDIDATES]]
    difference = _diff(*max(pairs, key=lambda pair: _similarity(pair[0].operations, pair[1].operations)))
    if len(expected) != len(seen):
        difference.lines.append(f"Also {totals}.")
    elif len(unexpected) > 1:
        difference.lines.append(f"{len(unexpected)} of {len(seen)} {kind}s differ.")
    return difference


def _unmatched(tracks: Sequence[Track], others: Sequence[Track]) -> list[Track]:
    """The tracks that are left when each is paired with an equal one of the others."""
    available = Counter(tuple(other.operations) for other in others)
    left = []
    for track in tracks:
        operations = tuple(track.operations)
        available[operations] -= 1
        if available[operations] < 0:
            left.append(track)
    return left


def _common_prefix_length(ours: Sequence[Operation], theirs: Sequence[Operation]) -> int:
    for index, (one, other) in enumerate(zip(ours, theirs, strict=False)):
        if one != other:
            return index
    return min(len(ours), len(theirs))


def _similarity(ours: Sequence[Operation], theirs: Sequence[Operation]) -> float:
    """How much of the two is the same at their start and at their end, from 0 to 1."""
    common = _common_prefix_length(ours, theirs) + _common_prefix_length(ours[::-1], theirs[::-1])
    return common / (len(ours) + len(theirs))


def _diff(golden: Track, actual: Track) -> Difference:
    at = _common_prefix_length(golden.operations, actual.operations)
    expected, found = golden.operations[at : at + _WINDOW], actual.operations[at : at + _WINDOW]
    lines = [f"--- golden {_place(golden, at)}", f"+++ actual {_place(actual, at)}"]
    lines += [_row(" ", operation) for operation in actual.operations[max(0, at - _CONTEXT) : at]]
    lines += _changed_rows(expected, found)
    is_reordered = Counter(golden.operations) == Counter(actual.operations)
    message = f"{actual.label}, {_noun(actual)} {at + 1}: {_what_happened(expected, found, actual.kind, is_reordered)}"
    return Difference(message, lines, actual.places[min(at, len(actual.places) - 1)])


def _noun(track: Track) -> str:
    return "call" if track.kind == "thread" else "operation"


def _what_happened(expected: list[Operation], found: list[Operation], track_kind: str, is_reordered: bool) -> str:
    """Words a difference, given the operations of both sides from the first that differs."""
    if not found:
        return f"{expected[0].event} is missing: the {track_kind} ends here"
    if not expected:
        return f"{found[0].event} is new: the {track_kind} should end here"
    if expected[0].event == found[0].event:
        if changes := changed_values(expected[0], found[0]):
            return shorten(changes, 400)
        return f"expected {shorten(str(expected[0]), 200)}, found {shorten(str(found[0]), 200)}"
    if is_reordered:
        return f"wrong order: {found[0].event} came before {expected[0].event}"
    if expected[1 : 1 + _CONTEXT] == found[:_CONTEXT]:
        return f"{expected[0].event} is missing before {found[0].event}"
    if found[1 : 1 + _CONTEXT] == expected[:_CONTEXT]:
        return f"{found[0].event} is new before {expected[0].event}"
    return f"expected {expected[0].event}, found {found[0].event}"


def _changed_rows(expected: list[Operation], found: list[Operation]) -> Iterator[str]:
    """Yields the rows of the first hunk of a unified diff."""
    matcher = difflib.SequenceMatcher(None, expected, found, autojunk=False)
    for change, old_start, old_end, new_start, new_end in next(iter(matcher.get_grouped_opcodes(_CONTEXT))):
        if change == "equal":
            yield from (_row(" ", operation) for operation in expected[old_start:old_end])
        else:
            yield from (_row("-", operation) for operation in expected[old_start:old_end])
            yield from (_row("+", operation) for operation in found[new_start:new_end])


def _listing(track: Track, mark: str) -> list[str]:
    """The length, place and first operations of a track that only one side has."""
    rows = [_row(mark, operation) for operation in track.operations[: 2 * _CONTEXT]]
    return [f"{counted(len(track.operations), _noun(track))}, from {_place(track, 0)}", *rows]


def _place(track: Track, index: int) -> str:
    file, line = track.places[min(index, len(track.places) - 1)]
    return f"{file}:{line}"


def _row(mark: str, operation: Operation) -> str:
    return f"{mark} {shorten(str(operation), 200)}"
