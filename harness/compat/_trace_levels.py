"""Compares two roctracer traces by a line of upstream's tests_trace_cmp_levels.txt."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.checks.golden.behaviour import Event, Operation, Track
from harness.checks.golden.order import first_difference
from harness.core.errors import HarnessError
from harness.core.files import read_text, short_path
from harness.core.text import suggest
from harness.traces.record import Kind, Record
from harness.traces.roctracer import MARKER_OPERATIONS, RoctracerReader
from harness.traces.roctracer_tally import tally
from harness.traces.trace import plain_name

_LEVELS = ("--check-none", "--check-diff", "--check-count", "--check-events", "--check-order")
_OPTIONS = (*_LEVELS, "--ignore-count", "--ignore-event")
_NOTHING = "(?!)"


@dataclass
class Rule:
    """Its patterns are searched in an event's first word, or in the number of a roctx operation."""

    level: str
    checked: str = ""
    uncounted: str = _NOTHING
    ignored: str = _NOTHING

    def event(self, record: Record) -> tuple[Event, bool] | None:
        """With whether it is counted. Nothing for a record that is not compared."""
        if record.kind is Kind.SAMPLE or (record.kind is Kind.MARKER and re.search("before|after", record.name)):
            return None
        is_roctx = record.category in MARKER_OPERATIONS
        word = str(MARKER_OPERATIONS.index(record.category)) if is_roctx else re.split(r"[^\w-]", record.name)[0]
        if re.search(self.ignored, word) or not re.search(self.checked, word):
            return None
        name = f"{word}:{record.name}" if is_roctx else plain_name(record.kind, record.name)
        return Event(record.kind, name), not re.search(self.uncounted, word)


def read_rule(path: Path, name: str) -> Rule | None:
    lines = [line.split() for line in read_text(path).splitlines()]
    found = [(number, words[1:]) for number, words in enumerate(lines, 1) if words[:1] == [name]]
    for number, words in found[-1:]:
        try:
            return _rule(words)
        except (ValueError, re.error) as error:
            raise HarnessError(f"{short_path(path)}:{number}: {error}") from error
    return None


def _rule(words: Sequence[str]) -> Rule:
    if not words or words[0] not in _LEVELS:
        raise ValueError(f"the name must be followed by a level; {suggest(''.join(words[:1]), _LEVELS)}")
    rule, option = Rule(words[0]), ""
    for word in words:
        if word in _OPTIONS:
            option = word
            continue
        if not option or word.startswith("--"):
            raise ValueError(f"cannot read '{word}'; {suggest(word, _OPTIONS)}")
        re.compile(word)
        if option in ("--check-events", "--ignore-count"):
            rule.uncounted = word
        if option == "--ignore-event":
            rule.ignored = word
        elif option in _LEVELS:
            rule.checked = word
        option = ""
    return rule


def differences(golden: Path, actual: Path, rule: Rule) -> Iterator[str]:
    """Raises BadTrace."""
    if rule.level == "--check-order":
        threads = [_threads(path, rule) for path in (golden, actual)]
        yield from _nothing_to_check(golden, actual, *map(bool, threads))
        if all(threads) and (difference := first_difference(*threads)):
            yield "\n  ".join([difference.message, *difference.lines])
        return
    expected, found = _counts(golden, rule), _counts(actual, rule)
    yield from _nothing_to_check(golden, actual, bool(expected), bool(found))
    for key in sorted(expected | found) if expected and found else ():
        event, is_counted = key
        if is_counted and expected[key] != found[key]:
            yield f"{event}: expected {expected[key]}, found {found[key]}"
        elif not (expected[key] and found[key]):
            fix = (
                "any count still means present, so to allow this, name it in --ignore-event in place of --ignore-count"
            )
            yield f"{event} is {'new' if found[key] else 'missing'}; {fix}"


def _nothing_to_check(golden: Path, actual: Path, has_expected: bool, has_found: bool) -> Iterator[str]:
    if not (has_expected and has_found):
        empty = short_path(actual if has_expected else golden)
        yield f"{empty} has no event that its rule checks; if nothing is to be checked, use --check-none"


def _counts(path: Path, rule: Rule) -> Counter[tuple[Event, bool]]:
    counts: Counter[tuple[Event, bool]] = Counter()
    for record in tally(RoctracerReader(path)):
        if key := rule.event(record):
            counts[key] += record.count
    return counts


def _threads(path: Path, rule: Rule) -> list[Track]:
    """In the file's order. Work on a device is on its queue. An uncounted event counts once for each run of it."""
    threads: defaultdict[str, Track] = defaultdict(lambda: Track("", [], []))
    file = short_path(path)
    for record in RoctracerReader(path):
        if key := rule.event(record):
            fields, step = record.fields or {}, Operation(key[0])
            lane = (
                record.thread or fields.get("thread_id") or f"of queue {fields.get('queue', fields.get('queue_id', 0))}"
            )
            thread = threads[lane]
            thread.label = f"thread {lane}"
            if key[1] or thread.operations[-1:] != [step]:
                thread.operations.append(step)
                thread.places.append((file, record.line))
    return list(threads.values())
