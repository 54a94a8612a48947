"""Compares what a program did with what it is expected to do."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.checks.golden.behaviour import MODES, VERSION, Allowances, Behaviour, Rules, named_by
from harness.checks.golden.budget import excesses
from harness.checks.golden.operation import CALL_KINDS, LAUNCHED_KERNEL, Event, Operation
from harness.checks.golden.order import Difference, first_difference
from harness.checks.golden.timeline import around
from harness.checks.golden.values import changed_values
from harness.core.errors import HarnessError
from harness.core.keys import Mode
from harness.core.model import Finding
from harness.core.text import first_of, shorten
from harness.traces.record import Kind
from harness.traces.trace import Trace

_MOST_LISTED = 20
_HELD_BY_VERSION_1 = ("sizes", "results", "arguments", "directions", "signatures")
_ONE_SIDED = "not compared, since only one side's tool delivers them"


def require_mode(golden: Behaviour, recorded: Mode, wanted: Mode) -> None:
    """Raises HarnessError if a golden that was blessed in one mode holds too little for the wanted mode."""
    needed = "count" if wanted == "at_most" else wanted
    if MODES.index(recorded) < MODES.index(needed):
        raise HarnessError(
            f"{golden.source} was blessed in mode '{recorded}' and holds too little for '{wanted}'; "
            f"compare in mode '{recorded}', or bless it in mode '{wanted}'"
        )


def compare(
    golden: Behaviour, actual: Behaviour, rules: Rules, trace: Trace | None = None
) -> tuple[list[Finding], int]:
    """Returns the findings, and how many of the actual records were compared.

    If `trace` is the source of `actual`, a difference in order comes with a timeline.
    """
    shared_kinds = golden.kinds & actual.kinds
    expected, seen = golden.narrowed(rules, shared_kinds), actual.narrowed(rules, shared_kinds)
    compared = sum(actual.counts[event] or 1 for event in seen.counts)

    allowances = actual.allowances if golden.allowances == Allowances() else golden.allowances
    expected, seen = expected.loosened(allowances), seen.loosened(allowances)
    notes = [*_details_not_compared(expected, seen, rules), *_other_notes(golden, actual, rules)]
    expected, seen = expected.with_only(seen.details), seen.with_only(expected.details)
    expected, seen = expected.with_values_of(seen), seen.with_values_of(expected)

    failures = _failures(expected, seen, rules, trace)
    return [*failures, *(Finding("golden", note, level="note") for note in notes)], compared


def _failures(expected: Behaviour, seen: Behaviour, rules: Rules, trace: Trace | None) -> list[Finding]:
    resized = list(_value_differences(expected, seen))
    if rules.mode == "at_most":
        differences, gist = list(excesses(expected, seen)), ""
    else:
        of_sizes = [*resized, *_total_differences(expected, seen)]
        differences = [*_count_differences(expected, seen, rules), *of_sizes]
        gist = "" if of_sizes else _gist(expected, seen)
    listed = differences[:_MOST_LISTED]
    if len(differences) > _MOST_LISTED:
        listed.append("...")

    has_same_counts = expected.counts == seen.counts
    if order := _order_difference(expected, seen, device_first=has_same_counts):
        message, lines = order.message, order.lines
        if resized and has_same_counts:  # then the sizes say more than the place does
            message = first_of(resized[0], len(resized))
        if listed and listed != [message]:
            lines += ["In total:", *(f"  {line}" for line in listed)]
        timeline = around(trace, order) if trace else None
        return [Finding("golden", message, "\n".join(lines), figure=timeline, gist=gist, can_bless=True)]

    sides = [f"golden: {expected.source}", f"actual: {seen.source}"]
    if differences:
        message = first_of(differences[0], len(differences))
        return [Finding("golden", message, "\n".join([*sides, *listed[1:]]), gist=gist, can_bless=True)]
    return [Finding("golden", problem, "\n".join(sides)) for problem in unchecked(seen, rules)]


def _gist(expected: Behaviour, seen: Behaviour) -> str:
    """Which events have become more or fewer, without the counts and places, which differ from app to app."""
    changes = []
    for event in sorted(expected.counts.keys() | seen.counts.keys()):
        before, now = expected.counts.get(event), seen.counts.get(event)
        if event not in expected.counts or (before and now and now > before):
            changes.append(f"{event} occurs more often than in the golden")
        elif event not in seen.counts or (before and now and now < before):
            changes.append(f"{event} occurs less often than in the golden")
    return "; ".join(changes) if len(changes) <= _MOST_LISTED else ""


def _order_difference(expected: Behaviour, seen: Behaviour, device_first: bool) -> Difference | None:
    """The first difference among the threads, or among the streams and queues."""
    for on_device in (device_first, not device_first):
        sides = ([track for track in side.tracks if (track.kind != "thread") == on_device] for side in (expected, seen))
        if difference := first_difference(*sides):
            return difference
    return None


def _value_differences(expected: Behaviour, seen: Behaviour) -> Iterator[str]:
    """Yields a message for each kernel, copy or allocation that occurs as often as expected, but with other values."""
    lost, new = _by_event(expected.sized - seen.sized), _by_event(seen.sized - expected.sized)
    for event in sorted(lost.keys() | new.keys()):
        if expected.counts.get(event) == seen.counts.get(event):
            without_values = Operation(event)
            message = changed_values(min(lost[event], default=without_values), min(new[event], default=without_values))
            yield shorten(message, 400)


def _by_event(operations: Counter[Operation]) -> defaultdict[Event, list[Operation]]:
    by_event = defaultdict(list)
    for operation in operations:
        by_event[operation.event].append(operation)
    return by_event


def unchecked(seen: Behaviour, rules: Rules) -> Iterator[str]:
    """Yields a message if the rules leave no record to compare, or for each glob in `only` that matches none."""
    if not seen.counts:
        yield "no records are left to compare, so nothing was checked; loosen `only` or `ignore`"
        return
    for glob in rules.only:
        if not any(named_by(event, [glob]) for event in seen.counts):
            yield f"'{glob}' in `only` matches no record; correct it or remove it"


def _count_differences(expected: Behaviour, seen: Behaviour, rules: Rules) -> Iterator[str]:
    def times(side: Behaviour, event: Event) -> str:
        return str(side.counts[event] or "at least 1")

    for event in sorted(expected.counts.keys() | seen.counts.keys()):
        if event not in seen.counts:
            yield f"{event} is missing: expected {times(expected, event)}, found none"
        elif event not in expected.counts:
            yield f"{event} is new: expected none, found {times(seen, event)}"
        elif rules.counts(event) and expected.counts[event] is None:
            yield f"{event} has no count in the golden; bless it again"
        elif expected.counts[event] != seen.counts[event]:
            yield f"{event}: expected {times(expected, event)}, found {times(seen, event)}"


def _total_differences(expected: Behaviour, seen: Behaviour) -> Iterator[str]:
    for event, expected_bytes in sorted(expected.total_bytes.items()):
        seen_bytes = seen.total_bytes.get(event, expected_bytes)
        if seen_bytes != expected_bytes and expected.counts.get(event) == seen.counts.get(event):
            yield f"{event}: expected {expected_bytes} bytes in all, found {seen_bytes}"


def _details_not_compared(expected: Behaviour, seen: Behaviour, rules: Rules) -> Iterator[str]:
    """Yields notes on what only one side holds. One note says all that a new `bless` would add to an old golden."""
    kinds_on_both_sides = {event.kind for event in expected.counts} & {event.kind for event in seen.counts}
    one_sided = sorted(detail for detail in expected.details ^ seen.details if detail[0] in kinds_on_both_sides)
    one_sided += _one_sided_values(expected, seen)

    old = next((side for side in (expected, seen) if side.version < VERSION), None)
    lacked = []
    for kind, detail in one_sided:
        if old and detail not in _HELD_BY_VERSION_1:
            lacked.append(f"{kind} {detail}")
        else:
            yield f"{_ONE_SIDED}: {kind} {detail}"
    if old and lacked:
        yield f"{old.source} is of version {old.version}; bless it again to compare these too: {'; '.join(lacked)}"
    if rules.mode == "exact" and not any(detail == "arguments" for _, detail in expected.details | seen.details):
        has_sizes = any(event.kind in CALL_KINDS and names for event, names in seen.value_names.items())
        what = "arguments other than sizes and directions" if has_sizes else "arguments"
        yield f"not compared, since neither side's tool delivers them: {what}"


def _one_sided_values(expected: Behaviour, seen: Behaviour) -> Iterator[tuple[Kind, str]]:
    """Yields each kind of record for which only one side has some values, and the names of those."""
    names: defaultdict[Kind, set[str]] = defaultdict(set)
    for event in expected.counts.keys() & seen.counts.keys():
        names[event.kind] |= expected.value_names.get(event, set()) ^ seen.value_names.get(event, set())
    for kind, of_kind in sorted(names.items()):
        if LAUNCHED_KERNEL in of_kind:
            yield kind, "launches' kernels"
        if sizes := sorted(of_kind - {LAUNCHED_KERNEL}):
            yield kind, ", ".join(sizes)


def _other_notes(golden: Behaviour, actual: Behaviour, rules: Rules) -> Iterator[str]:
    """Yields notes on kinds that only one side has, on names that lost a suffix, and on globs that match nothing."""
    events = golden.counts.keys() | actual.counts.keys()
    if one_sided := sorted({event.kind for event in events} - (golden.kinds & actual.kinds)):
        yield f"{_ONE_SIDED}: {', '.join(one_sided)} records"
    for name, plain in sorted(golden.aliases.items() ^ actual.aliases.items()):
        yield f"{name} is compared as {plain}"
    for glob in (*rules.ignore, *rules.any_count):
        if not any(named_by(event, [glob]) for event in events):
            yield f"'{glob}' matches no record"
