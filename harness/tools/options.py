"""Reads a tool's own options, to learn what they ask of it."""

import itertools

from harness.core.errors import HarnessError
from harness.core.keys import Words

_OFF = ("0", "f", "false", "n", "no", "off")


def values_of(words: Words, *flags: str) -> list[str]:
    """The words that follow any of the flags, up to the next flag."""
    values = []
    for at, word in enumerate(words):
        flag, equals, value = word.partition("=")
        if flag in flags and equals:
            values.append(value)
        elif flag in flags:
            values += itertools.takewhile(lambda later: not later.startswith("-"), words[at + 1 :])
    return values


def has(words: Words, *flags: str) -> bool:
    return any(word.partition("=")[0] in flags for word in words)


def is_on(words: Words, *flags: str) -> bool:
    """Whether one of the flags is given, and is not followed by a value such as `off`."""
    if values := values_of(words, *flags):
        return not is_off(values[0])
    return has(words, *flags)


def is_off(value: str) -> bool:
    return value.lower() in _OFF


def refuse(words: Words, why: str, *flags: str) -> None:
    """Raises HarnessError if one of the flags is given. `why` is a clause that follows the flag in the message."""
    for flag in flags:
        if has(words, flag):
            raise HarnessError(f"`tool_args` has {flag}, {why}; remove it")
