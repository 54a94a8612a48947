"""Damage to single records and to whole kinds of them, aimed at what each check looks at; and noise."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from harness.checks.command import Python
from harness.checks.expect.check import Agree, Causal, Expect, Timemory
from harness.checks.expect.requirements import selects
from harness.checks.golden import golden_file
from harness.checks.golden.behaviour import Behaviour, Event, Rules, Step, named_by
from harness.checks.golden.check import Golden
from harness.checks.metric import Metric
from harness.checks.probe import Probe, Subject
from harness.checks.record_damage import Action, Tampering, Target
from harness.core.check_keys import as_words
from harness.traces.record import CALLS, DESCRIPTIONS, NEVER_COMPARED, Kind, Record
from harness.traces.trace import plain_name

_ONE_EVENT: dict[Action, str] = {"drop": "dropped", "duplicate": "duplicated", "rename": "renamed"}
_EVERY_EVENT: dict[Action, str] = {
    "duplicate": "every event duplicated",
    "rename": "every event renamed",
    "status": "every status changed",
    "reverse": "all times reversed",
    "inflate": "all numbers made huge",
    "deflate": "all numbers zeroed",
}


def probes(subject: Subject) -> Iterator[Probe]:
    if subject.trial.traces.run.asked:
        yield from _of_soundness(subject)
    for checker in subject.checkers:
        if isinstance(checker, Golden):
            yield from _of_golden(subject, checker)
        elif isinstance(checker, Expect):
            yield from _of_expect(subject, checker)
        elif isinstance(checker, Agree):
            for name in list(subject.trial.traces.trace(checker.spec.file).formats)[:1]:
                yield Probe(f"every event renamed in {name}", checker, tampering=Tampering("rename", format=name))
        elif isinstance(checker, Timemory | Causal):
            yield Probe("every row renamed", checker, tampering=Tampering("rename"), excuse="its patterns")
            yield Probe("all numbers made huge", checker, tampering=Tampering("inflate"), excuse="its bounds")
        elif isinstance(checker, Metric) and not checker.spec.regex and checker.spec.duration != "wall_time":
            for action in ("inflate", "deflate"):
                yield Probe(_EVERY_EVENT[action], checker, tampering=Tampering(action), excuse="its bounds")
        elif isinstance(checker, Python):
            kinds = sorted({record.kind for record in _records(subject, checker.spec.file)} - DESCRIPTIONS)
            damages = {
                f"every {kind} record dropped": Tampering("drop", kinds=(kind,)) for kind in kinds if len(kinds) > 1
            }
            for damage, tampering in (damages | {text: Tampering(one) for one, text in _EVERY_EVENT.items()}).items():
                yield Probe(damage, checker, tampering=tampering, excuse="the function")
    if subject.trial.traces.run.asked or any(isinstance(checker, Golden | Expect) for checker in subject.checkers):
        yield Probe("new ids, addresses, times and interleaving", tampering=Tampering("noise"), is_noise=True)


def _records(subject: Subject, file: str | tuple[str, ...] = "") -> list[Record]:
    """In an order that does not depend on how threads were scheduled, so that a seed chooses the same again."""
    return sorted((record for _, record in subject.trial.traces.records(file)), key=lambda one: (one.kind, one.name))


def _one(action: Action, *records: Record) -> Tampering:
    return Tampering(action, tuple(map(Target.of, records)))


def _of_soundness(subject: Subject) -> Iterator[Probe]:
    verify, asked, records = subject.checkers[0], subject.trial.traces.run.asked, _records(subject)
    for kind in map(Kind, asked.kinds if asked else ()):
        yield Probe(f"every {kind} record dropped", verify, tampering=Tampering("drop", kinds=(kind,)))
    if timed := [record for record in records if record.is_timed]:
        record = subject.chance.choice(timed)
        yield Probe(f"the times of one {record.name} reversed", verify, tampering=_one("reverse", record))
    if any(record.id and record.kind in CALLS for record in records):
        yield Probe("all ids zeroed", verify, tampering=Tampering("zero ids"))
    if not any(isinstance(checker, Golden) and not checker.spec.file for checker in subject.checkers):
        record = subject.chance.choice([record for record in records if record.kind not in DESCRIPTIONS])
        yield Probe(f"one {record.name} dropped", tampering=_one("drop", record), excuse="the lack of a `golden` check")


def _of_expect(subject: Subject, checker: Expect) -> Iterator[Probe]:
    check = checker.spec
    if check.absent or check.count == 0:
        name, category = (re.sub(r"[*?]", "x", (*as_words(globs), "x")[0]) for globs in (check.name, check.category))
        added = Tampering("add", kinds=(Kind(check.domain or Kind.HSA),), names=(name, category))
        if not check.where and check.depth is None:
            yield Probe(f"one {name} added", checker, tampering=added)
        return
    selected = [record for record in _records(subject, check.file) if selects(check, record)]
    names = tuple({record.name for record in selected})
    yield Probe("all that it selects dropped", checker, tampering=Tampering("drop", names=names if check.name else ()))
    record = subject.chance.choice(selected)
    for action, word in _ONE_EVENT.items():
        excuse = "" if isinstance(check.count, int) else "`count`, which is not exact"
        if action == "rename" and selects(check, replace(record, name="tampered")):
            excuse = "`name`"
        yield Probe(f"one {record.name} {word}", checker, tampering=_one(action, record), excuse=excuse)


def _of_golden(subject: Subject, checker: Golden) -> Iterator[Probe]:
    rules, golden = checker.rules, golden_file.read_side(checker.golden, checker.spec.mode)[0]
    records = [
        one for one in _records(subject, checker.spec.file) if one.kind in golden.kinds - NEVER_COMPARED and one.count
    ]
    by_leniency = defaultdict(list)
    for record in records:
        by_leniency[_leniency(_event(record), rules, golden)].append(record)
    compared = [record for record in records if rules.keeps(_event(record))]

    for kind in sorted({record.kind for record in compared}):
        excuse = "a learnt `either`" * any(event.kind is kind for group in golden.slack.either for event in group)
        yield Probe(f"every {kind} record dropped", checker, tampering=Tampering("drop", kinds=(kind,)), excuse=excuse)
    for option, group in sorted(by_leniency.items()):
        record = subject.chance.choice(group)
        for action, word in _ONE_EVENT.items():
            is_allowed = rules.mode in ("events", "at_most") and (action != "rename" or bool(rules.only))
            excuse = option or f'`mode = "{rules.mode}"`' * is_allowed
            yield Probe(f"one {record.name} {word}", checker, tampering=_one(action, record), excuse=excuse)

    strict, unordered = by_leniency[""], f'`mode = "{rules.mode}"`' * (not rules.is_ordered)
    if pairs := list(_neighbours([record for record in strict if _event(record) not in golden.slack.unordered])):
        one, other = subject.chance.choice(pairs)
        yield Probe(
            f"{one.name} and {other.name} swapped", checker, tampering=_one("swap", one, other), excuse=unordered
        )
    if calls := [one for one in strict if Step(_event(one), None, one.result).in_mode("order").result is not None]:
        call = subject.chance.choice(calls)
        untold = "the golden's tool, which tells no status" * ((call.kind, "results") not in golden.details)
        excuse = unordered or untold or "a learnt `unordered`" * (_event(call) in golden.slack.unordered)
        yield Probe(f"the status of one {call.name} changed", checker, tampering=_one("status", call), excuse=excuse)


def _event(record: Record) -> Event:
    return Event(record.kind, plain_name(record.kind, record.name))


def _leniency(event: Event, rules: Rules, golden: Behaviour) -> str:
    """The option by which a golden does not count this event."""
    if not rules.keeps(event):
        return "`ignore`" if named_by(event, rules.ignore) else "`only`"
    if named_by(event, rules.any_count):
        return "`any_count`"
    return "a learnt `polled`" * (golden.slack.firsts().get(event, event) in golden.slack.polled)


def _neighbours(records: Sequence[Record]) -> Iterator[tuple[Record, Record]]:
    """Different calls that follow each other on a thread."""
    timeline = sorted((one for one in records if one.thread and one.is_timed), key=lambda one: (one.thread, one.start))
    pairs = [(one, other) for one, other in itertools.pairwise(timeline) if one.thread == other.thread]
    yield from sorted(
        (pair for pair in pairs if pair[0].name != pair[1].name), key=lambda pair: (pair[0].name, pair[1].name)
    )
