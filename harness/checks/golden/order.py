"""Matches tracks by what they did, and shows the first operation at which one of them differs."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.checks.golden.operation import Event, Operation, Place, Track
from harness.checks.golden.values import changed_values
from harness.core.text import counted, first_of, shorten

_CONTEXT = 3
_WINDOW = 40
_MOST_CANDIDATES = 32
_STRIDE = 64  # so many operations are compared at once


class Difference(NamedTuple):
    message: str
    lines: list[str]
    place: Place | None = None  # in the actual trace
    missing: str = ""  # what the golden has before that place, if the record there is itself as expected
    is_at_end: bool = False  # it is missing after that place, where the track ends


def first_difference(expected: Sequence[Track], seen: Sequence[Track]) -> Difference | None:
    """None if each track has an equal one on the other side. Else the diff of the two most similar that have not."""
    missing, unexpected = _unmatched(expected, seen), _unmatched(seen, expected)
    if not missing and not unexpected:
        return None
    kind = (missing or unexpected)[0].kind
    totals = f"expected {counted(len(expected), kind)}, found {len(seen)}"
    if not unexpected:
        lost = f"a {kind} with {_names(missing[0].operations)}"
        return Difference(f"a {kind} is missing: {totals}", _listing(missing[0], "-"), missing=lost)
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
    available = defaultdict(list)
    for other in others:
        available[other.fingerprint].append(other.operations)
    left = []
    for track in tracks:
        try:
            available[track.fingerprint].remove(track.operations)
        except ValueError:
            left.append(track)
    return left


def _common_prefix_length(ours: Sequence[Operation], theirs: Sequence[Operation]) -> int:
    at = 0
    shortest = min(len(ours), len(theirs))
    while at + _STRIDE < shortest and ours[at : at + _STRIDE] == theirs[at : at + _STRIDE]:
        at += _STRIDE
    while at < shortest and ours[at] == theirs[at]:
        at += 1
    return at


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
    place = actual.places[min(at, len(actual.places) - 1)]
    where = f"{actual.label}, {_noun(actual)} {at + 1}"
    if not found:
        message = f"{where}: {expected[0].event} is missing: the {actual.kind} ends here"
        return Difference(message, lines, place, _names(golden.operations[at:]), is_at_end=True)

    alike_at_end = _common_prefix_length(golden.operations[at:][::-1], actual.operations[at:][::-1])
    only_golden, only_actual = (one.operations[at : len(one.operations) - alike_at_end] for one in (golden, actual))
    if skipped := _skipped(expected, found, lost=_events(only_golden) - _events(only_actual)):
        subject = (
            f"{skipped[0].event} is" if len(skipped) == 1 else f"{skipped[0].event} and {len(skipped) - 1} more are"
        )
        return Difference(f"{where}: {subject} missing before {found[0].event}", lines, place, _names(skipped))
    is_reordered = Counter(only_golden) == Counter(only_actual)
    what = _what_happened(expected, found, actual.kind, is_reordered)
    return Difference(f"{where}: {what}", lines, place)


def _skipped(expected: list[Operation], found: list[Operation], lost: Counter[Event]) -> list[Operation]:
    """The first of the expected operations, if the track goes on as it should without them and has lost them."""
    for count in range(1, len(expected)):
        if not _events(expected[:count]) <= lost:
            break
        if expected[count : count + _CONTEXT] == found[:_CONTEXT]:
            return expected[:count]
    return []


def _events(operations: Sequence[Operation]) -> Counter[Event]:
    return Counter(operation.event for operation in operations)


def _names(operations: Sequence[Operation]) -> str:
    return first_of(shorten(operations[0].event.short_name, 80), len(operations))


def _noun(track: Track) -> str:
    return "call" if track.kind == "thread" else "operation"


def _what_happened(expected: list[Operation], found: list[Operation], track_kind: str, is_reordered: bool) -> str:
    """Words a difference, given the operations of both sides from the first that differs."""
    if not expected:
        return f"{found[0].event} is new: the {track_kind} should end here"
    if expected[0].event == found[0].event:
        if changes := changed_values(expected[0], found[0]):
            return shorten(changes, 400)
        return f"expected {shorten(str(expected[0]), 200)}, found {shorten(str(found[0]), 200)}"
    if is_reordered:
        return f"wrong order: {found[0].event} came before {expected[0].event}"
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
