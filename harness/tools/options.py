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
        if flag in flags:
            values += [value] if equals else list(itertools.takewhile(lambda one: one[:1] != "-", words[at + 1 :]))
    return values


def has(words: Words, *flags: str) -> bool:
    return any(word.partition("=")[0] in flags for word in words)


def is_on(words: Words, *flags: str) -> bool:
    """A switch may be followed by a value that turns it off."""
    return has(words, *flags) and not any(map(is_off, values_of(words, *flags)[:1]))


def is_off(value: str) -> bool:
    return value.lower() in _OFF


def refuse(words: Words, why: str, *flags: str) -> None:
    for flag in flags:
        if has(words, flag):
            raise HarnessError(f"`tool_args` has {flag}, {why}; remove it")
