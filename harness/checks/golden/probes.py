"""The damage that `audit` does to the records which a golden compares."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.checks.golden.behaviour import Behaviour, Rules, named_by
from harness.checks.golden.operation import Event, Operation
from harness.checks.probe import ONE_EVENT, Probe
from harness.checks.record_damage import RecordDamage
from harness.traces.record import NEVER_COMPARED, Record
from harness.traces.trace import plain_name


def probes_of(golden: Behaviour, rules: Rules, records: Sequence[Record], chance: random.Random) -> Iterator[Probe]:
    """Drops each kind of record, damages single events, swaps two calls and changes one status."""
    records = [record for record in records if record.kind in golden.kinds - NEVER_COMPARED and record.count]
    by_exemption = defaultdict(list)
    for record in records:
        by_exemption[exemption_of(event_of(record), rules, golden)].append(record)
    counted = by_exemption.get("", [])

    yield from _kinds_dropped(golden, [record for record in records if rules.keeps(event_of(record))])
    for exemption, group in sorted(by_exemption.items()):
        yield from _one_event_damaged(chance.choice(group), rules, exemption)
    yield from _calls_swapped(golden, rules, counted, chance)
    yield from _status_changed(golden, rules, counted, chance)


def _kinds_dropped(golden: Behaviour, compared: Sequence[Record]) -> Iterator[Probe]:
    kinds_with_either = {event.kind for group in golden.allowances.either for event in group}
    for kind in sorted({record.kind for record in compared}):
        yield Probe(
            f"every {kind} record dropped",
            record_damage=RecordDamage("drop", kinds=(kind,)),
            allowed_by="a learnt `either`" if kind in kinds_with_either else "",
        )


def _one_event_damaged(record: Record, rules: Rules, exemption: str) -> Iterator[Probe]:
    for action, word in ONE_EVENT.items():
        allowed_by = exemption
        if not exemption and rules.mode in ("events", "at_most") and (action != "rename" or rules.only):
            allowed_by = mode_key(rules)
        damage = RecordDamage.of_events(action, record)
        yield Probe(f"one {record.name} {word}", record_damage=damage, allowed_by=allowed_by)


def _calls_swapped(
    golden: Behaviour, rules: Rules, counted: Sequence[Record], chance: random.Random
) -> Iterator[Probe]:
    pairs = list(_neighbours([record for record in counted if event_of(record) not in golden.allowances.unordered]))
    if pairs:
        one, other = chance.choice(pairs)
        yield Probe(
            f"{one.name} and {other.name} swapped",
            record_damage=RecordDamage.of_events("swap", one, other),
            allowed_by="" if rules.is_ordered else mode_key(rules),
        )


def _status_changed(
    golden: Behaviour, rules: Rules, counted: Sequence[Record], chance: random.Random
) -> Iterator[Probe]:
    calls = [one for one in counted if Operation(event_of(one), None, one.result).without_values().result is not None]
    if not calls:
        return
    call = chance.choice(calls)
    if not rules.is_ordered:
        allowed_by = mode_key(rules)
    elif (call.kind, "results") not in golden.details:
        allowed_by = "the golden's tool, which tells no status"
    elif event_of(call) in golden.allowances.unordered:
        allowed_by = "a learnt `unordered`"
    else:
        allowed_by = ""
    damage = RecordDamage.of_events("status", call)
    yield Probe(f"the status of one {call.name} changed", record_damage=damage, allowed_by=allowed_by)


def mode_key(rules: Rules) -> str:
    return f'`mode = "{rules.mode}"`'


def event_of(record: Record) -> Event:
    return Event(record.kind, plain_name(record.kind, record.name))


def exemption_of(event: Event, rules: Rules, golden: Behaviour) -> str:
    """The option that keeps the golden from counting this event, or nothing if it is counted."""
    if not rules.keeps(event):
        return "`ignore`" if named_by(event, rules.ignore) else "`only`"
    if named_by(event, rules.any_count):
        return "`any_count`"
    if golden.allowances.canonical(event) in golden.allowances.polled:
        return "a learnt `polled`"
    return ""


def _neighbours(records: Sequence[Record]) -> Iterator[tuple[Record, Record]]:
    """Yields the pairs of different calls that follow each other on a thread."""
    timeline = sorted((one for one in records if one.thread and one.is_timed), key=lambda one: (one.thread, one.start))
    pairs = [(one, other) for one, other in itertools.pairwise(timeline) if one.thread == other.thread]
    different = [(one, other) for one, other in pairs if one.name != other.name]
    yield from sorted(different, key=lambda pair: (pair[0].name, pair[1].name))
