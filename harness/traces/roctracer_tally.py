"""Counts the records of a roctracer trace without making each one, which is several times faster than reading it.

Each shape takes its lines out of a whole block at once. It admits only lines that the reader would accept, and the
reader gets all that are left, so the two find the same damage.
"""

import functools
import operator
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.traces.record import BadTrace, Kind, Record
from harness.traces.roctracer import MARKER_OPERATIONS, RoctracerReader
from harness.traces.source import text_blocks

_THREAD, _ID = r"\d++:\d++", r"[0-9a-f]{1,20}+"
_TEXT = r"[^:\n]*+(?:::[^:\n]*+)*+"  # with no lone colon, it cannot hold a second record
_HSA_RESULT = r"(?:[0-9a-f]++|void)(?: made=[\w{=}]++)?"
_EMPTY_LINES = re.compile(r"\n\n\n+")
_FIRST_TIME = re.compile(r"(?:\n|time_ns\()([1-9]\d{0,19}):")


class _Shape(NamedTuple):
    pattern: re.Pattern[str]  # its groups are the times, if it has any, and then what tells records apart
    example: str  # a line that stands for all with the same groups


@functools.cache
def _shapes(digits: int) -> list[_Shape]:
    """For times of one length, which are in the order of their texts and so need not be converted."""
    span = rf"(\d{{{digits}}}):(\d{{{digits}}})"
    examples = {
        rf"{span} {_THREAD} (hsa_\w++)\([^:\n]*\) = {_HSA_RESULT}(?: :{_ID})?": "1:1 1:1 {}() = 0",
        rf'\d{{1,20}}+ {_THREAD} ([0-4]):\d++:(".*")': "1 1:1 {}:0:{}",
        rf"{span} {_THREAD} (?!hsa_)(\w++)\({_TEXT}(?<=\) ):{_ID}": "1:1 1:1 {}()",
        rf"{span} (async-copy):{_ID}:\d++": "1:1 {}:1:1",
        rf"{span} \d{{1,20}}+:\d{{1,20}}+ (?!hsa_)(\w{_TEXT}):{_ID}:\d++": "1:1 0:0 {}:1:1",
        r"<(\w++) id\(\d++\)\tcorrelation_id\(\d++\) on-\w++ pid\(\d++\) tid\(\d++\)>.*": (
            "<{} id(1) correlation_id(1) on-enter pid(1) tid(1)>"
        ),
        rf"\t(?=\w++\tcorrelation_id\(\d++\) time_ns\({span}\)(?: \w++\(\w++\))*+\n)(\w++).*": (
            "{} correlation_id(1) time_ns(1:1)"
        ),
    }
    return [_Shape(re.compile(rf"\n{line}(?=\n)", re.ASCII), f"{example}\n") for line, example in examples.items()]


def tally(reader: RoctracerReader) -> list[Record]:
    """Records whose `count` stands for many, of which only the kind and name hold for all. Raises BadTrace."""
    records: dict[tuple[Kind, str, str], Record] = {}
    try:
        for block in text_blocks(reader.path):
            for line, count in _distinct_lines(block).items():
                for record in reader.records_in([(0, line)]):
                    record.count = 0
                    records.setdefault((record.kind, record.category, record.name), record).count += count
    except BadTrace:
        deque(reader, maxlen=0)  # only the reader can say where
        raise
    return list(records.values())


def without_range_ends(records: Sequence[Record]) -> Iterator[Record]:
    """As the other tools count, for which a range is one record. An end stays only if it has no beginning."""
    _, push, pop, start, stop = MARKER_OPERATIONS
    totals: Counter[str] = Counter()
    for record in records:
        totals[record.category] += record.count
        if record.category not in (pop, stop):
            yield record
    for beginning, end in ((push, pop), (start, stop)):
        if totals[end] > totals[beginning]:
            yield Record(Kind.MARKER, end, 0, count=totals[end] - totals[beginning])


def _distinct_lines(block: str) -> Counter[str]:
    lines: Counter[str] = Counter()
    left = f"\n{block}".replace("\r\n", "\n") if "\r" in block else f"\n{block}"
    left = _EMPTY_LINES.sub("\n", left)
    time = _FIRST_TIME.search(left)
    for pattern, example in _shapes(len(time[1]) if time else 1):
        parts, stride = pattern.split(left), pattern.groups + 1
        left = "".join(parts[::stride])
        if pattern.groups == 3:
            if any(map(operator.gt, parts[1::4], parts[2::4])):
                raise BadTrace("a record ends before it starts")
            lines.update({example.format(name): count for name, count in Counter(parts[3::4]).items()})
        else:
            keys = Counter(zip(*(parts[group::stride] for group in range(1, stride)), strict=True))
            lines.update({example.format(*key): count for key, count in keys.items()})
    *whole, unfinished = left[1:].split("\n")
    lines.update(f"{line}\n" for line in whole)
    if unfinished:
        lines[unfinished] += 1
    return lines
