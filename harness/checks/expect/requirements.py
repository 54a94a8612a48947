"""Selects the records of an `expect` check, and finds the requirements that they do not meet."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from harness.checks.expect.keys import ExpectSpec
from harness.checks.fields import fields_of
from harness.checks.wanted import Bounds, Wanted, described, is_as_wanted
from harness.core.keys import as_words
from harness.core.text import first_of, matches, shorten, suggest
from harness.traces.record import CALLS, DESCRIPTIONS, Group, Kind, Record
from harness.traces.trace import Placed, is_named

_NOT_EVENTS = DESCRIPTIONS | {Kind.SAMPLE, Kind.COUNTER, Kind.PROFILE, Kind.EXPERIMENT}


def evaluate(check: ExpectSpec, records: Sequence[Placed]) -> tuple[list[str], int]:
    """Returns a message for each unmet requirement, and how many records were checked.

    Records must have depths if the check has `depth`. They may be groups if it only counts, or `may_be_grouped`
    says so.
    """
    in_domain = [(reader, record) for reader, record in records if _is_in_domain(record, check)]
    selected = [(reader, record) for reader, record in in_domain if _is_selected(record, check)]
    if unknown := unknown_field(check, records):
        return [unknown], 0

    if check.wants_none:
        has_another_selector = check.name or check.category or check.where or check.depth is not None
        if check.domain and not in_domain and has_another_selector:
            return [f"there are no {check.domain} records at all, so an absence among them shows nothing"], 0
        problems = [f"{_describe(selected[0])} should not occur; found {len(selected)}"] if selected else []
        return problems, _number_of(in_domain or records)

    problems = [*_wrong_counts(check, in_domain, selected), *_wrong_values(check, selected)]
    if check.order:
        problems += _out_of_order(check.order, selected)
    if check.inside:
        problems += _outside(check.inside, selected, records)
    if not problems and not selected:
        problems.append("it selects no record, so nothing was checked; if none is right, set `absent`")
    return problems, _number_of(selected)


def may_be_grouped(check: ExpectSpec, record: Record) -> bool:
    """Whether a group holds all that the check needs of the records that are like this one."""
    if check.inside and is_named(record, check.inside):
        return False
    if not (_is_in_domain(record, check) and _has_name_and_category(record, check)):
        return True
    needs_values = check.where or check.each or check.some or check.sum is not None
    is_named_in_message = check.wants_none or any(is_named(record, name) for name in check.order)
    return bool(record.thread) and not needs_values and not is_named_in_message


def _number_of(records: Sequence[Placed]) -> int:
    return sum(record.members for _, record in records)


def unknown_field(check: ExpectSpec, records: Sequence[Placed]) -> str:
    """A message if `where` names a field that no record has, which would make any absence true."""
    in_domain = [record for _, record in records if _is_in_domain(record, check)] if check.where else []
    if not in_domain:
        return ""
    known: set[str] = set()
    for record in in_domain:
        known.update(fields_of(record))
        if known.issuperset(check.where):
            return ""
    name = min(check.where.keys() - known)
    return f"no record has the field '{name}' that `where` names; {suggest(name, known)}"


def _wrong_counts(check: ExpectSpec, in_domain: Sequence[Placed], selected: Sequence[Placed]) -> Iterator[str]:
    wanted = Bounds(min=1) if check.count is None else check.count
    for name in as_words(check.name) or ("*",):
        found = sum(record.count for _, record in selected if is_named(record, name))
        if is_as_wanted(found, wanted):
            continue
        message = f"{_selection(check, name)}: expected {described(wanted)}, found {found}"
        if "*" not in name and not any(is_named(record, name) for _, record in in_domain):
            message += shorten(f"; {suggest(name, {record.name for _, record in in_domain})}", 400)
        yield message


def selects(check: ExpectSpec, record: Record) -> bool:
    return _is_in_domain(record, check) and _is_selected(record, check)


def _is_in_domain(record: Record, check: ExpectSpec) -> bool:
    if check.domain:
        return Kind(check.domain) is record.domain
    return bool(check.category) or record.kind not in _NOT_EVENTS


def _has_name_and_category(record: Record, check: ExpectSpec) -> bool:
    has_name = not check.name or any(is_named(record, name) for name in as_words(check.name))
    return has_name and (not check.category or matches(record.category, as_words(check.category)))


def _is_selected(record: Record, check: ExpectSpec) -> bool:
    return (
        _has_name_and_category(record, check)
        and (check.depth is None or is_as_wanted(record.depth, check.depth))
        and not (check.where and _first_wrong_field(record, check.where))
    )


def _first_wrong_field(record: Record, wanted: Mapping[str, Wanted]) -> str:
    """Words the first field that lacks its wanted value, as in `has bytes = 8, expected 16`. Empty if none does."""
    fields = fields_of(record)
    for name, value in wanted.items():
        if name not in fields:
            return f"has no field '{name}'; {suggest(name, fields)}"
        if not is_as_wanted(fields[name], value):
            return f"has {name} = {fields[name]}, expected {described(value)}"
    return ""


def _wrong_values(check: ExpectSpec, selected: Sequence[Placed]) -> Iterator[str]:
    """Yields a message for each of `each`, `some` and `sum` that does not hold."""
    if check.each:
        wrong = [placed for placed in selected if _first_wrong_field(placed[1], check.each)]
        if wrong:
            yield first_of(f"{_describe(wrong[0])} {_first_wrong_field(wrong[0][1], check.each)}", len(wrong))

    if check.some and selected and all(_first_wrong_field(record, check.some) for _, record in selected):
        example = f"{_describe(selected[0])} {_first_wrong_field(selected[0][1], check.some)}"
        yield f"no record has the values in `some`; {example}"

    if check.sum is not None:
        values = [record.value for _, record in selected if record.value is not None]
        if selected and not values:
            yield f"`sum` adds up the values of counter samples, and {_describe(selected[0])} has none"
        elif not is_as_wanted(sum(values), check.sum):
            selection = _selection(check, ", ".join(as_words(check.name)) or "*")
            yield f"{selection}: the values sum to {sum(values):g}, expected {described(check.sum)}"


def _out_of_order(names: Sequence[str], selected: Sequence[Placed]) -> list[str]:
    """A message unless records with these names start in this order. Other records may come between."""
    remaining = iter(sorted(selected, key=lambda placed: (placed[1].start, -placed[1].end)))
    previous = None
    for name in names:
        found = next((placed for placed in remaining if is_named(placed[1], name)), None)
        if found:
            previous = found
        elif previous:
            return [f"no {name} comes after {_describe(previous)}"]
        else:
            return [f"there is no {name} to begin the order"]
    return []


class _Spans:
    """Records of one thread that others may lie inside."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = sorted(records, key=lambda record: record.start)
        self._starts = [record.start for record in self._records]
        self._latest_ends = list(itertools.accumulate((record.end for record in self._records), max))

    def enclose(self, start: int, end: int, except_for: Record) -> bool:
        """Whether one of them starts no later than `start`, and ends no earlier than `end`."""
        started = bisect.bisect_right(self._starts, start)
        if started and self._records[started - 1] is except_for:
            started -= 1
        return started > 0 and self._latest_ends[started - 1] >= end


def _outside(outer: str, selected: Sequence[Placed], records: Sequence[Placed]) -> list[str]:
    """A message for the first selected record that no record named `outer` encloses on its thread, if there is one.

    A kernel or copy has no thread, so the call that started it stands for it.
    """
    by_thread = defaultdict(list)
    for _, record in records:
        if is_named(record, outer):
            by_thread[record.thread].append(record)
    spans = defaultdict(lambda: _Spans([]), {thread: _Spans(outers) for thread, outers in by_thread.items()})
    calls = _calls_with({record.id for _, record in selected if record.id and not record.thread}, records)

    faults: list[tuple[Placed, str]] = []
    for reader, record in selected:
        call = record if record.thread else calls.get((reader.scope_of(record), record.id))
        if not call:
            faults.append(((reader, record), f"is tied to no call here, so it cannot be placed inside {outer}"))
        elif isinstance(record, Group):
            for index, (start, end) in enumerate(zip(record.starts, record.ends, strict=True)):
                if not spans[record.thread].enclose(start, end, except_for=record):
                    faults.append(((reader, record.member(index)), f"is not inside {outer}"))
                    break
        elif not spans[call.thread].enclose(call.start, call.end, except_for=record):
            faults.append(((reader, record), f"is not inside {outer}"))
    if not faults:
        return []
    first, what = min(faults, key=lambda fault: _position(fault[0]))
    return [f"{_describe(first)} {what}"]


def _calls_with(ids: set[int], records: Sequence[Placed]) -> dict[tuple[str, int | None], Record]:
    """The calls that have these correlation ids, by scope and id. Of two with one id, the later counts."""
    if not ids:
        return {}
    calls = []
    for reader, record in records:
        if record.kind not in CALLS:
            continue
        if isinstance(record, Group):
            calls += [(reader, member) for member in record.members_with(ids)]
        elif record.id in ids:
            calls.append((reader, record))
    return {(reader.scope_of(call), call.id): call for reader, call in sorted(calls, key=_position)}


def _position(placed: Placed) -> tuple[str, int]:
    reader, record = placed
    return str(reader.path), record.line


def _selection(check: ExpectSpec, name: str) -> str:
    """Words what the check selects, as in `kernel records named scale at depth 0`."""
    terms = [f"{check.domain} records" if check.domain else "records"]
    if name != "*":
        terms.append(f"named {name}")
    if check.category:
        terms.append(f"of category {check.category}")
    if check.depth is not None:
        terms.append(f"at depth {described(check.depth)}")
    terms += [f"with {key} = {described(value)}" for key, value in check.where.items()]
    return " ".join(terms)


def _describe(placed: Placed) -> str:
    reader, record = placed
    return f"{shorten(record.name, 120)} at {reader.place(record.line)}"
