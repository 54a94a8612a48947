"""Tells from the plain text in a regex that it cannot match in some output, far faster than a search of each line."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from re import _parser  # type: ignore[attr-defined]  # `re` has no public way to take a pattern apart
from typing import Any

import hyperscan

_REPLACEMENT = 0xFFFD  # stands for any byte that is not UTF-8
_LARGE_BLOCK = 1 << 17  # such as those of a finished log, which repay hyperscan's compile time
_LONGEST_TEXT = 100  # the start of a longer one will do


def may_match(regex: str, data: bytes) -> bool:
    """False only if the regex matches in no line of the UTF-8 text `data`."""
    return all(_holds_any(data, choices) for choices in _requirements_of(regex))


def _holds_any(data: bytes, texts: list[bytes]) -> bool:
    if len(data) < _LARGE_BLOCK:
        return any(text in data for text in texts)
    hits: list[int] = []
    _database_of(*texts).scan(data, match_event_handler=lambda id_, *_: hits.append(id_))
    return bool(hits)


@functools.cache
def _database_of(*texts: bytes) -> hyperscan.Database:
    database = hyperscan.Database()
    expressions = [b"".join(rb"\x%02x" % byte for byte in text[:_LONGEST_TEXT]) for text in texts]
    database.compile(expressions, ids=list(range(len(texts))), flags=hyperscan.HS_FLAG_SINGLEMATCH)
    return database


@functools.cache
def _requirements_of(regex: str) -> list[list[bytes]]:
    """Lists of texts. Every match holds one text of each list. The list that is least likely to be met comes first."""
    parts = _parser.parse(regex)
    if parts.state.flags & re.IGNORECASE:
        return []
    return _ordered(_requirements(parts))


def _ordered(requirements: Iterable[list[bytes]]) -> list[list[bytes]]:
    return sorted(requirements, key=lambda choices: min(map(len, choices)), reverse=True)


def _requirements(parts: Iterable[tuple[Any, Any]]) -> Iterator[list[bytes]]:
    for is_plain, run in itertools.groupby(parts, key=_is_plain):
        if is_plain:
            yield ["".join(chr(code) for _, code in run).encode(errors="surrogatepass")]
        else:
            for operation, argument in run:
                yield from _requirements_inside(operation, argument)


def _is_plain(part: tuple[Any, Any]) -> bool:
    operation, argument = part
    return operation is _parser.LITERAL and argument != _REPLACEMENT


def _requirements_inside(operation: Any, argument: Any) -> Iterator[list[bytes]]:
    """Those of a group, or of alternatives. Any other part of a regex is taken to match anything."""
    if operation is _parser.SUBPATTERN:
        _, added_flags, _, parts = argument
        if not added_flags & re.IGNORECASE:
            yield from _requirements(parts)
    elif operation is _parser.BRANCH:
        _, alternatives = argument
        of_each = [_ordered(_requirements(parts)) for parts in alternatives]
        if all(of_each):
            yield [text for requirements in of_each for text in requirements[0]]
