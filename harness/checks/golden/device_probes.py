"""The damage that `audit` does to what a golden holds of the GPU's work: its order, its sizes and its directions."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.checks.golden.behaviour import VERSION, Behaviour, Rules
from harness.checks.golden.operation import LAUNCHED_KERNEL, Event
from harness.checks.golden.probes import event_of, exemption_of, mode_key
from harness.checks.golden.values import KERNEL_SIZES, stable_arguments, values_of
from harness.checks.probe import Probe
from harness.checks.record_damage import RecordDamage, Target
from harness.core.files import short_path
from harness.traces.record import Kind, Record
from harness.traces.trace import Placed

_TURNED_COPIES = ("CopyHostToDevice", "CopyDeviceToHost")
_SIZES_OF_CALLS = ("size", "sizeBytes", "kind", "numBlocks")


def probes_of_device_work(
    golden: Behaviour, actual: Behaviour, rules: Rules, placed: Sequence[Placed], chance: random.Random
) -> Iterator[Probe]:
    """Swaps two operations on a stream, changes one value of each name, and turns one copy around."""
    counted = [
        (reader, record)
        for reader, record in placed
        if record.kind in golden.kinds and not exemption_of(event_of(record), rules, golden)
    ]
    records = sorted((record for _, record in counted), key=lambda record: (record.kind, record.name))
    if rules.is_ordered:
        yield from _work_swapped(golden, actual, counted, chance)
    if rules.mode == "exact":
        yield from _values_changed(golden, records, chance)
    yield from _copy_turned(golden, rules, records, chance)


def _work_swapped(
    golden: Behaviour, actual: Behaviour, counted: Sequence[Placed], chance: random.Random
) -> Iterator[Probe]:
    by_place = {(short_path(reader.path), one.line): one for reader, one in counted if not one.thread}
    pairs = []
    for track in actual.tracks:
        work = [by_place[place] for place in track.places if place in by_place]
        for one, other in itertools.pairwise(work):
            events = {golden.allowances.canonical(event_of(record)) for record in (one, other)}
            is_a_branch = one.id == other.id and len({(record.fields or {}).get("queue") for record in work}) > 1
            if len(events) == 2 and events.isdisjoint(golden.allowances.unordered) and not is_a_branch:
                pairs.append((one, other))
    if not pairs:
        return
    one, other = chance.choice(sorted(pairs, key=lambda pair: (pair[0].name, pair[1].name)))
    orders = {detail for detail in actual.details if detail[0] in (one.kind, other.kind) and "order" in detail[1]}
    yield Probe(
        f"{event_of(one).short_name} and {event_of(other).short_name} swapped on the device",
        record_damage=RecordDamage.of_events("swap", one, other),
        allowed_by="" if orders <= golden.details else _why_golden_lacks_it(golden),
    )


def _values_changed(golden: Behaviour, records: Sequence[Record], chance: random.Random) -> Iterator[Probe]:
    by_value = defaultdict(list)
    for record in records:
        names = [name for name, _ in values_of(record, stable_arguments(record.arguments))]
        if record.kind is Kind.HIP and "Launch" in record.name and LAUNCHED_KERNEL in (record.fields or {}):
            names.append(LAUNCHED_KERNEL)
        for name in names:
            is_named = record.arguments is None or f"{name}=" in record.arguments
            if not record.thread or name == LAUNCHED_KERNEL or (name in _SIZES_OF_CALLS and is_named):
                by_value[record.kind, name].append(record)

    dispatched = {record.id for record in records if record.kind is Kind.KERNEL}
    for (_, name), candidates in sorted(by_value.items()):
        if name == LAUNCHED_KERNEL:  # a launch that a graph captured names no kernel in a golden
            candidates[:] = [record for record in candidates if record.id in dispatched] or candidates
        record = chance.choice(candidates)
        event = event_of(record)
        fields = (name, f"{name}_x", *(field for field, value in KERNEL_SIZES.items() if value == name))
        yield Probe(
            f"`{name}` of one {event.short_name} changed",
            record_damage=RecordDamage("change", (Target.of(record),), names=fields),
            allowed_by=_why_value_may_change(golden, event, name),
        )


def _why_value_may_change(golden: Behaviour, event: Event, name: str) -> str:
    if name in golden.value_names.get(event, ()):
        return ""
    if golden.allowances.lets_values_vary(event) or event in golden.allowances.unordered:
        return "what `bless --repeat` has learnt"
    return _why_golden_lacks_it(golden)


def _copy_turned(golden: Behaviour, rules: Rules, records: Sequence[Record], chance: random.Random) -> Iterator[Probe]:
    copies = [record for record in records if record.kind is Kind.COPY and event_of(record).name in _TURNED_COPIES]
    if not copies:
        return
    copy = chance.choice(copies)
    turned = next(name for name in _TURNED_COPIES if name != event_of(copy).name)
    if rules.mode in ("events", "at_most"):
        allowed_by = mode_key(rules)
    elif (Kind.COPY, "directions") not in golden.details:
        allowed_by = "the golden's tool, which does not tell it"
    elif golden.allowances.lets_values_vary(event_of(copy)):
        allowed_by = "what `bless --repeat` has learnt"
    else:
        allowed_by = ""
    damage = RecordDamage("rename", (Target.of(copy),), names=(turned,))
    yield Probe("the direction of one copy changed", record_damage=damage, allowed_by=allowed_by)


def _why_golden_lacks_it(golden: Behaviour) -> str:
    if golden.version < VERSION:
        return f"the golden's version {golden.version}; bless it again"
    return "the golden's tool, which does not tell it"
