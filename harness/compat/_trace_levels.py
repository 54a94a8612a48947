"""Compares two roctracer traces by a line of upstream's tests_trace_cmp_levels.txt."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.checks.golden.operation import Event, Operation, Place, Track
from harness.checks.golden.order import first_difference
from harness.core.errors import HarnessError
from harness.core.files import read_text, short_path
from harness.core.text import suggest
from harness.traces.record import Kind, Record
from harness.traces.roctracer import MARKER_OPERATIONS, RoctracerReader, tally
from harness.traces.trace import plain_name

_LEVELS = ("--check-none", "--check-diff", "--check-count", "--check-events", "--check-order")
_OPTIONS = (*_LEVELS, "--ignore-count", "--ignore-event")
_NOTHING = "(?!)"  # a regex that never matches


class _Compared(NamedTuple):
    """An event that a rule compares."""

    event: Event
    is_counted: bool  # if not, only its presence matters


@dataclass
class Rule:
    """One line of the rule file. Its regexes are searched in an event's first word, or a roctx operation's number."""

    level: str
    checked: str = ""
    uncounted: str = _NOTHING
    ignored: str = _NOTHING

    def apply(self, record: Record) -> _Compared | None:
        """The record's event, or None if this rule does not compare it."""
        if record.kind is Kind.SAMPLE:
            return None
        if record.kind is Kind.MARKER and re.search("before|after", record.name):
            return None
        if record.category in MARKER_OPERATIONS:
            word = str(MARKER_OPERATIONS.index(record.category))
            name = f"{word}:{record.name}"
        else:
            word = re.split(r"[^\w-]", record.name)[0]
            name = plain_name(record.kind, record.name)
        if re.search(self.ignored, word) or not re.search(self.checked, word):
            return None
        return _Compared(Event(record.kind, name), is_counted=not re.search(self.uncounted, word))


def read_rule(path: Path, name: str) -> Rule | None:
    """The rule on the file's last line for this trace, or None if there is none. Raises HarnessError if it is bad."""
    numbered_lines = list(enumerate(read_text(path).splitlines(), 1))
    for number, line in reversed(numbered_lines):
        words = line.split()
        if words and words[0] == name:
            try:
                return _parse_rule(words[1:])
            except (ValueError, re.error) as error:
                raise HarnessError(f"{short_path(path)}:{number}: {error}") from error
    return None


def _parse_rule(words: Sequence[str]) -> Rule:
    """Reads the words after a trace's name: options, each with at most one regex. Raises ValueError or re.error."""
    level = words[0] if words else ""
    if level not in _LEVELS:
        raise ValueError(f"the name must be followed by a level; {suggest(level, _LEVELS)}")
    rule = Rule(level)
    option = ""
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
    """Yields a message for each way in which the two traces differ under the rule. Raises BadTrace."""
    if rule.level == "--check-order":
        return _order_differences(golden, actual, rule)
    return _count_differences(golden, actual, rule)


def _order_differences(golden: Path, actual: Path, rule: Rule) -> Iterator[str]:
    expected, found = _threads(golden, rule), _threads(actual, rule)
    if not expected:
        yield _nothing_to_check(golden)
    elif not found:
        yield _nothing_to_check(actual)
    elif difference := first_difference(expected, found):
        yield "\n  ".join([difference.message, *difference.lines])


def _count_differences(golden: Path, actual: Path, rule: Rule) -> Iterator[str]:
    expected, found = _counts(golden, rule), _counts(actual, rule)
    if not expected or not found:
        yield _nothing_to_check(actual if expected else golden)
        return
    fix = "any count still means present, so to allow this, name it in --ignore-event in place of --ignore-count"
    for key in sorted(expected | found):
        if key.is_counted and expected[key] != found[key]:
            yield f"{key.event}: expected {expected[key]}, found {found[key]}"
        elif not found[key]:
            yield f"{key.event} is missing; {fix}"
        elif not expected[key]:
            yield f"{key.event} is new; {fix}"


def _nothing_to_check(path: Path) -> str:
    return f"{short_path(path)} has no event that its rule checks; if nothing is to be checked, use --check-none"


def _counts(path: Path, rule: Rule) -> Counter[_Compared]:
    counts: Counter[_Compared] = Counter()
    for record in tally(RoctracerReader(path)):
        if compared := rule.apply(record):
            counts[compared] += record.count
    return counts


def _threads(path: Path, rule: Rule) -> list[Track]:
    """The events of each thread, in the file's order. Repeats in a row of an uncounted event become one."""
    operations: defaultdict[str, list[Operation]] = defaultdict(list)  # by thread
    places: defaultdict[str, list[Place]] = defaultdict(list)
    file = short_path(path)
    for record in RoctracerReader(path):
        compared = rule.apply(record)
        if not compared:
            continue
        thread = _thread_name(record)
        operation = Operation(compared.event)
        is_repeat = operations[thread][-1:] == [operation]
        if compared.is_counted or not is_repeat:
            operations[thread].append(operation)
            places[thread].append((file, record.line))
    return [Track(f"thread {thread}", operations[thread], places[thread]) for thread in operations]


def _thread_name(record: Record) -> str:
    """The record's thread. Work on a device has none, so its queue counts as one."""
    fields = record.fields or {}
    if thread := record.thread or fields.get("thread_id"):
        return str(thread)
    queue = fields.get("queue", fields.get("queue_id", 0))
    return f"of queue {queue}"
