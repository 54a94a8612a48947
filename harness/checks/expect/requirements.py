"""The check `expect`: selects records, and holds them against what the suite requires of them."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.checks.expect.keys import ExpectSpec
from harness.checks.wanted import Bounds, Wanted, described, is_as_wanted
from harness.core.keys import as_words
from harness.core.text import first_of, matches, shorten, suggest
from harness.traces.record import CALLS, DESCRIPTIONS, Kind, Record
from harness.traces.trace import Placed, is_named

_BRACKET_OR_COMMA = re.compile(r'"(?:[^"\\]|\\.)*"|[{(\[\])},]')
_NOT_EVENTS = DESCRIPTIONS | {Kind.SAMPLE, Kind.COUNTER, Kind.PROFILE, Kind.EXPERIMENT}


def hold(check: ExpectSpec, records: Sequence[Placed]) -> tuple[list[str], int]:
    """What is unmet, and how many records that rests on. The records must have their depths."""
    pool = [placed for placed in records if _is_in_domain(placed[1], check)]
    selected = [placed for placed in pool if _is_selected(placed[1], check)]
    if unknown := _unknown_field(check, pool):
        return [unknown], 0
    if not check.wants_none:
        if unmet := list(_unmet(check, pool, selected, records)):
            return unmet, len(selected)
        return ["it selects no record, so nothing was checked; if none is right, set `absent`"] * (not selected), len(
            selected
        )
    if check.domain and not pool and (check.name or check.category or check.where or check.depth is not None):
        return [f"there are no {check.domain} records at all, so an absence among them shows nothing"], 0
    unwanted = [f"{_describe(first)} should not occur; found {len(selected)}" for first in selected[:1]]
    return unwanted, len(pool or records)


def _unknown_field(check: ExpectSpec, pool: Sequence[Placed]) -> str:
    """A field that no record has would make any absence true."""
    known: set[str] = set()
    for _, record in pool:
        if known.issuperset(check.where):
            return ""
        known.update(fields_of(record))
    for name in sorted(check.where.keys() - known) if pool else ():
        return f"no record has the field '{name}' that `where` names; {suggest(name, known)}"
    return ""


def _unmet(
    check: ExpectSpec, pool: Sequence[Placed], selected: Sequence[Placed], records: Sequence[Placed]
) -> Iterator[str]:
    for name in as_words(check.name) or ("*",):
        found = sum(record.count for _, record in selected if is_named(record, name))
        if not is_as_wanted(found, wanted := Bounds(min=1) if check.count is None else check.count):
            is_unknown = "*" not in name and not any(is_named(record, name) for _, record in pool)
            hint = f"; {suggest(name, {record.name for _, record in pool})}" if is_unknown else ""
            yield f"{_selection(check, name)}: expected {described(wanted)}, found {found}{shorten(hint, 400)}"
    yield from _unmet_values(check, selected)
    if check.order:
        yield from _out_of_order(check.order, selected)
    if check.inside:
        yield from itertools.islice(_outside(check.inside, selected, records), 1)


def fields_of(record: Record) -> dict[str, Any]:
    tid = record.thread.partition(":")[2]
    times = {"start": record.start, "end": record.end, "duration": record.end - record.start} if record.is_timed else {}
    own = {
        "pid": record.pid or None,
        "tid": tid or None,
        "id": record.id,
        "result": record.result,
        "value": record.value,
    }
    named = {name: value for name, value in own.items() if value is not None}
    return _printed_arguments(record) | (record.fields or {}) | times | named


def _printed_arguments(record: Record) -> dict[str, str]:
    """roctracer names the arguments of HIP calls, and only lists those of HSA calls."""
    if not record.arguments or record.kind not in CALLS:
        return {}
    depth, cuts = 0, [-1]
    for mark in _BRACKET_OR_COMMA.finditer(record.arguments):
        depth += (mark[0] in "{([") - (mark[0] in "})]")
        cuts += [mark.start()] if mark[0] == "," and not depth else []
    texts = [
        record.arguments[start + 1 : end].strip() for start, end in itertools.pairwise([*cuts, len(record.arguments)])
    ]
    named = (re.fullmatch(r"(\w+)=(.*)", text) for text in texts)
    return {f"arg{at}": text for at, text in enumerate(texts)} | {found[1]: found[2] for found in named if found}


def selects(check: ExpectSpec, record: Record) -> bool:
    return _is_in_domain(record, check) and _is_selected(record, check)


def _is_in_domain(record: Record, check: ExpectSpec) -> bool:
    if check.domain:
        return Kind(check.domain) is record.domain
    return bool(check.category) or record.kind not in _NOT_EVENTS


def _is_selected(record: Record, check: ExpectSpec) -> bool:
    return (
        (not check.name or any(is_named(record, name) for name in as_words(check.name)))
        and (not check.category or matches(record.category, as_words(check.category)))
        and (check.depth is None or is_as_wanted(record.depth, check.depth))
        and not (check.where and _first_miss(record, check.where))
    )


def _first_miss(record: Record, wanted: Mapping[str, Wanted]) -> str:
    fields = fields_of(record)
    for name, value in wanted.items():
        if name not in fields:
            return f"has no field '{name}'; {suggest(name, fields)}"
        if not is_as_wanted(fields[name], value):
            return f"has {name} = {fields[name]}, expected {described(value)}"
    return ""


def _unmet_values(check: ExpectSpec, selected: Sequence[Placed]) -> Iterator[str]:
    if misses := [(placed, miss) for placed in selected if check.each and (miss := _first_miss(placed[1], check.each))]:
        yield first_of(f"{_describe(misses[0][0])} {misses[0][1]}", len(misses))
    if check.some and selected and all(_first_miss(record, check.some) for _, record in selected):
        yield f"no record has the values in `some`; {_describe(selected[0])} {_first_miss(selected[0][1], check.some)}"
    if check.sum is not None and selected and all(record.value is None for _, record in selected):
        yield f"`sum` adds up the values of counter samples, and {_describe(selected[0])} has none"
    elif check.sum is not None and not is_as_wanted(
        total := sum(record.value or 0 for _, record in selected), check.sum
    ):
        selection = _selection(check, ", ".join(as_words(check.name)) or "*")
        yield f"{selection}: the values sum to {total:g}, expected {described(check.sum)}"


def _out_of_order(names: Sequence[str], selected: Sequence[Placed]) -> Iterator[str]:
    """Each must start after the one before it; other records may come between."""
    timeline = iter(sorted(selected, key=lambda placed: (placed[1].start, -placed[1].end)))
    last = None
    for name in names:
        if not (found := next((placed for placed in timeline if is_named(placed[1], name)), None)):
            yield f"no {name} comes after {_describe(last)}" if last else f"there is no {name} to begin the order"
            return
        last = found


def _outside(outer: str, selected: Sequence[Placed], records: Sequence[Placed]) -> Iterator[str]:
    """Work on a device is where the call that started it is."""
    spans: defaultdict[str, list[Record]] = defaultdict(list)
    for _, record in sorted((placed for placed in records if is_named(placed[1], outer)), key=lambda p: p[1].start):
        spans[record.thread].append(record)
    reaches = {thread: list(itertools.accumulate((span.end for span in ones), max)) for thread, ones in spans.items()}
    calls = {(reader.scope_of(one), one.id): one for reader, one in records if one.kind in CALLS and one.id}
    for reader, record in selected:
        call = record if record.thread else calls.get((reader.scope_of(record), record.id or 0))
        around = spans[call.thread] if call else []
        at = bisect.bisect_right(around, call.start, key=lambda span: span.start) if call else 0
        at -= bool(at) and around[at - 1] is record
        if not call:
            yield f"{_describe((reader, record))} is tied to no call here, so it cannot be placed inside {outer}"
        elif not at or reaches[call.thread][at - 1] < call.end:
            yield f"{_describe((reader, record))} is not inside {outer}"


def _selection(check: ExpectSpec, name: str) -> str:
    terms = [f"{check.domain} records" if check.domain else "records"]
    terms += [f"named {name}"] * (name != "*") + [f"of category {check.category}"] * bool(check.category)
    terms += [] if check.depth is None else [f"at depth {described(check.depth)}"]
    return " ".join([*terms, *(f"with {key} = {described(value)}" for key, value in check.where.items())])


def _describe(placed: Placed) -> str:
    return f"{shorten(placed[1].name, 120)} at {placed[0].place(placed[1].line)}"
