"""Fills in `{name}`. Other braces stay, so that `\\d{3}`, JSON and `${HOME}` need no escaping."""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any, TypeVar

from msgspec import Struct, structs

from harness.core.check_keys import CommandCheck
from harness.core.errors import HarnessError
from harness.core.spec import CaseSpec
from harness.core.text import suggest

NAME = r"[A-Za-z_][\w-]*"
FILE_MARK = "\ue002"  # stands for {file} until the case has written its files
_PLACEHOLDER = re.compile(rf"\{{\{{|\}}\}}|(?<!\$)\{{({NAME}(?:\.{NAME})?)\}}")
_LITERAL_KEYS = ("name", "extends", "matrix", "vars", "tags")

Value = TypeVar("Value")


def fill_text(text: str, values: Mapping[str, str], escape: Callable[[str], str] = str) -> str:
    open_braces = 0

    def replacement(match: re.Match[str]) -> str:
        nonlocal open_braces
        if name := match[1]:
            if name not in values:
                fix = suggest(name, values)
                raise HarnessError(f"unknown placeholder {{{name}}}; {fix} (write {{{{ for a literal brace)")
            return escape(values[name])
        if match[0] == "{{":
            open_braces += 1
            return "{"
        open_braces, closes = max(0, open_braces - 1), open_braces > 0
        return "}" if closes else "}}"

    return _PLACEHOLDER.sub(replacement, text)


def fill(value: Value, values: Mapping[str, str], key: str = "") -> Value:
    """Fills every string of a spec. In a pattern or an SQL string, a value stands only for itself."""
    filled: Any = value
    if isinstance(value, str):
        if "\0" in value:
            raise HarnessError(f"`{key}` holds a NUL character; remove it")
        filled = fill_text(value, values, _escape_for(key)) if "{" in value else value
    elif isinstance(value, tuple):
        filled = tuple(fill(item, values, key) for item in value)
    elif isinstance(value, dict):
        filled = {name: fill(item, values, key) for name, item in value.items()}
    elif isinstance(value, Struct):
        fields, literal = structs.asdict(value).items(), _LITERAL_KEYS if isinstance(value, CaseSpec) else ()
        if isinstance(value, CommandCheck):
            values = {"file": FILE_MARK, "trace": str(PurePath(values["work"]).with_name("trace")), **values}
        changes = {name: fill(item, values, name) for name, item in fields if item and name not in literal}
        filled = structs.replace(value, **changes)
    return filled  # type: ignore[no-any-return]


def _escape_for(key: str) -> Callable[[str], str]:
    if key == "query":
        return lambda text: text.replace("'", "''")
    return re.escape if key.endswith("regex") else str


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
