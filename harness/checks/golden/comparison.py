"""Compares what a program did with what it is expected to do."""

from collections.abc import Iterator

from harness.checks.golden.behaviour import MODES, Allowances, Behaviour, Event, Rules, named_by
from harness.checks.golden.budget import excesses
from harness.checks.golden.order import first_difference
from harness.checks.golden.timeline import around
from harness.core.errors import HarnessError
from harness.core.keys import Mode
from harness.core.model import Finding
from harness.core.text import first_of
from harness.traces.trace import Trace

_MOST_LISTED = 20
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

    failures = _failures(expected, seen, rules, trace)
    return [*failures, *(Finding("golden", note, level="note") for note in notes)], compared


def _failures(expected: Behaviour, seen: Behaviour, rules: Rules, trace: Trace | None) -> list[Finding]:
    if rules.mode == "at_most":
        differences = list(excesses(expected, seen))
    else:
        differences = list(_count_differences(expected, seen, rules))
    listed = differences[:_MOST_LISTED]
    if len(differences) > _MOST_LISTED:
        listed.append("...")

    if order := first_difference(expected.tracks, seen.tracks):
        lines = order.lines
        if listed:
            lines += ["In total:", *(f"  {line}" for line in listed)]
        timeline = around(trace, order.place) if trace else None
        return [Finding("golden", order.message, "\n".join(lines), figure=timeline)]

    sides = [f"golden: {expected.source}", f"actual: {seen.source}"]
    if differences:
        return [Finding("golden", first_of(differences[0], len(differences)), "\n".join([*sides, *listed[1:]]))]
    return [Finding("golden", problem, "\n".join(sides)) for problem in unchecked(seen, rules)]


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
        expected_bytes, seen_bytes = expected.total_bytes.get(event), seen.total_bytes.get(event)
        if event not in seen.counts:
            yield f"{event} is missing: expected {times(expected, event)}, found none"
        elif event not in expected.counts:
            yield f"{event} is new: expected none, found {times(seen, event)}"
        elif rules.counts(event) and expected.counts[event] is None:
            yield f"{event} has no count in the golden; bless it again"
        elif expected.counts[event] != seen.counts[event]:
            yield f"{event}: expected {times(expected, event)}, found {times(seen, event)}"
        elif expected_bytes and seen_bytes and expected_bytes != seen_bytes:
            yield f"{event}: expected {expected_bytes} bytes in all, found {seen_bytes}"


def _details_not_compared(expected: Behaviour, seen: Behaviour, rules: Rules) -> Iterator[str]:
    kinds_on_both_sides = {event.kind for event in expected.counts} & {event.kind for event in seen.counts}
    for kind, detail in sorted(expected.details ^ seen.details):
        if kind in kinds_on_both_sides:
            yield f"{_ONE_SIDED}: {kind} {detail}"
    if rules.mode == "exact" and not any(detail == "arguments" for _, detail in expected.details | seen.details):
        yield "not compared, since neither side's tool delivers them: arguments"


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
