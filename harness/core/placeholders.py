"""Fills in `{name}` in a text. Other braces stay, so that `\\d{3}`, JSON and `${HOME}` need no escaping."""

import os
import re
from collections.abc import Callable, Mapping

from harness.core.errors import HarnessError
from harness.core.text import suggest

_NAME = r"[A-Za-z_][\w-]*"
_PLACEHOLDER = re.compile(rf"\{{\{{|\}}\}}|(?<!\$)\{{({_NAME}(?:\.{_NAME})?)\}}")
_OF_ENVIRONMENT = "env."


def fill_text(text: str, values: Mapping[str, str], escape: Callable[[str], str] = str) -> str:
    """Replaces each `{name}` by its escaped value, and `{{` by `{`. An unknown name raises HarnessError."""
    open_braces = 0

    def replacement(match: re.Match[str]) -> str:
        nonlocal open_braces
        if name := match[1]:
            value = _value_of(name, values)
            if value is None:
                fix = suggest(name, values)
                raise HarnessError(f"unknown placeholder {{{name}}}; {fix} (write {{{{ for a literal brace)")
            return escape(value)
        if match[0] == "{{":
            open_braces += 1
            return "{"
        if open_braces:
            open_braces -= 1
            return "}"
        return "}}"  # it closes no `{{`, so it is the user's own, as at the end of nested JSON

    return _PLACEHOLDER.sub(replacement, text)


def fill_known(text: str, values: Mapping[str, str]) -> str:
    """Replaces each `{name}` that has a value. All other braces stay as they are."""

    def replacement(match: re.Match[str]) -> str:
        value = _value_of(match[1], values) if match[1] else None
        return match[0] if value is None else value

    return _PLACEHOLDER.sub(replacement, text)


def has_placeholder(text: str) -> bool:
    return any(_PLACEHOLDER.findall(text))


def escaped(text: str) -> str:
    """The text that `fill_text` turns back into this one."""
    pieces = []
    open_braces = 0
    for character in text:
        if character == "{":
            open_braces += 1
            pieces.append("{{")
        elif character == "}" and open_braces:
            open_braces -= 1
            pieces.append("}}")
        else:
            pieces.append(character)
    return "".join(pieces)


def _value_of(name: str, values: Mapping[str, str]) -> str | None:
    if name.startswith(_OF_ENVIRONMENT):
        return os.environ.get(name.removeprefix(_OF_ENVIRONMENT), "")
    return values.get(name)
