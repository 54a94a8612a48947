"""Compares what a program did with what it is expected to do."""

from collections.abc import Iterator

from harness.checks.golden.behaviour import MODES, Behaviour, Event, Rules, Slack, named_by
from harness.checks.golden.budget import excesses
from harness.checks.golden.order import first_difference
from harness.checks.golden.timeline import around
from harness.core.errors import HarnessError
from harness.core.keys import Mode
from harness.core.model import Finding
from harness.core.text import first_of
from harness.traces.trace import Trace

_MOST_LISTED = 20


def require_mode(golden: Behaviour, recorded: Mode, wanted: Mode) -> None:
    """A golden holds only what its mode compares."""
    if MODES.index(recorded) < MODES.index("count" if wanted == "at_most" else wanted):
        raise HarnessError(
            f"{golden.source} was blessed in mode '{recorded}' and holds too little for '{wanted}'; "
            f"compare in mode '{recorded}', or bless it in mode '{wanted}'"
        )


def compare(
    golden: Behaviour, actual: Behaviour, rules: Rules, trace: Trace | None = None
) -> tuple[list[Finding], int]:
    """The findings, and how many of the actual records were compared. With their trace, a difference has a timeline."""
    shared = golden.kinds & actual.kinds
    expected, seen = golden.narrowed(rules, shared), actual.narrowed(rules, shared)
    compared = sum(actual.counts[event] or 1 for event in seen.counts)
    slack = actual.slack if golden.slack == Slack() else golden.slack
    expected, seen = expected.loosened(slack), seen.loosened(slack)
    untold = [
        Finding("golden", f"not compared, since only one side's tool delivers them: {kind} {detail}", level="note")
        for kind, detail in sorted(expected.details ^ seen.details)
        if all(any(event.kind is kind for event in side.counts) for side in (expected, seen))
    ]
    if rules.mode == "exact" and not any(detail == "arguments" for _, detail in expected.details | seen.details):
        untold.append(
            Finding("golden", "not compared, since neither side's tool delivers them: arguments", level="note")
        )
    expected, seen = expected.with_only(seen.details), seen.with_only(expected.details)
    differences = list(
        excesses(expected, seen) if rules.mode == "at_most" else _count_differences(expected, seen, rules)
    )
    listed = differences[:_MOST_LISTED] + ["..."] * (len(differences) > _MOST_LISTED)
    sides = [f"golden: {golden.source}", f"actual: {actual.source}"]

    findings = []
    if rules.is_ordered and (order := first_difference(expected.threads, seen.threads)):
        timeline = around(trace, order.place) if trace else None
        totals = ["In total:", *(f"  {line}" for line in listed)] if listed else []
        findings.append(Finding("golden", order.message, "\n".join([*order.lines, *totals]), figure=timeline))
    elif differences:
        findings.append(Finding("golden", first_of(differences[0], len(differences)), "\n".join([*sides, *listed[1:]])))
    else:
        findings += [Finding("golden", problem, "\n".join(sides)) for problem in blind_spots(seen, rules)]
    return [*findings, *untold, *_notes(golden, actual, rules)], compared


def blind_spots(seen: Behaviour, rules: Rules) -> Iterator[str]:
    """Ways in which a comparison would pass without looking."""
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
        elif (size := seen.sizes.get(event)) and size != expected.sizes.get(event, size):
            yield f"{event}: expected {expected.sizes[event]} bytes in all, found {size}"


def _notes(golden: Behaviour, actual: Behaviour, rules: Rules) -> Iterator[Finding]:
    events = golden.counts.keys() | actual.counts.keys()
    if one_sided := sorted({event.kind for event in events} - (golden.kinds & actual.kinds)):
        message = f"not compared, since only one side's tool delivers them: {', '.join(one_sided)} records"
        yield Finding("golden", message, level="note")
    for name, plain in sorted(golden.aliases.items() ^ actual.aliases.items()):
        yield Finding("golden", f"{name} is compared as {plain}", level="note")
    for glob in (*rules.ignore, *rules.any_count):
        if not any(named_by(event, [glob]) for event in events):
            yield Finding("golden", f"'{glob}' matches no record", level="note")
