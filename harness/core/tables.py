"""Turns TOML tables into typed specs, with errors that name the key and the fix."""

import contextlib
import re
from collections.abc import Collection, Iterator
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from harness.core.errors import HarnessError
from harness.core.text import suggest

Spec = TypeVar("Spec")

_TOML_WORDS = {"object": "table", "str": "string", "bool": "boolean", "int": "integer", "float": "number"}


class MissingKey(HarnessError):
    """A table lacks a key that has no default."""


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Puts `place: ` in front of the message of any HarnessError that the block raises."""
    try:
        yield
    except HarnessError as error:
        raise type(error)(f"{place}: {error}") from error


def convert(table: object, spec_type: type[Spec], place: str = "") -> Spec:
    """Returns the table as a `spec_type`, or raises HarnessError. `place` is its own key, such as `check[0]`."""
    try:
        return msgspec.convert(table, spec_type)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        path = path.removesuffix("`")
        message = _explain(problem, f"{place}{path}".lstrip("."), _type_at(spec_type, table, path))
        error_type = MissingKey if problem.startswith("Object missing required field") else HarnessError
        raise error_type(message) from error


def require_one_of(key: str, value: str, choices: Collection[str]) -> None:
    """Raises HarnessError, with a suggestion, if the key's value is not among the choices."""
    if value not in choices:
        raise HarnessError(f"`{key}` cannot be '{value}'; {suggest(value, choices)}")


def _explain(problem: str, path: str, expected: msgspec.inspect.Type | None) -> str:
    """Rewords one of msgspec's messages in the terms of TOML, and adds the fix."""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.S):
        keys = [field.name for field in getattr(expected, "fields", ())]
        where = f" in `{path}`" if path else ""
        return f"unknown key '{unknown[1]}'{where}; {suggest(unknown[1], keys)}"
    if invalid := re.fullmatch(r"Invalid (?:enum )?value '(.*)'", problem, re.S):
        return f"`{path}` cannot be '{invalid[1]}'; {suggest(invalid[1], getattr(expected, 'values', ()))}"
    plain = problem[0].lower() + problem[1:]
    plain = re.sub(r"`([\w |]+)`", lambda types: _in_toml_words(types[1]), plain)
    plain = plain.replace("object missing required field", "add the key")
    if "expected array, got string" in plain:
        plain += '; write a list, such as ["a", "b"]'
    return f"`{path}`: {plain}" if path else plain


def _in_toml_words(types: str) -> str:
    """Turns `str | int | null` into `string or integer`. TOML has no null."""
    names = [name for name in types.split(" | ") if name != "null"] or ["null"]
    return " or ".join(_TOML_WORDS.get(name, name) for name in names)


def _type_at(spec_type: type, value: Any, path: str) -> Any:
    """The type that is expected at a path such as `.rows[2].count`."""
    found: Any = msgspec.inspect.type_info(spec_type)
    for part in re.findall(r"\[[^]]*\]|\w+", path):
        if part.startswith("["):  # an item of a list, or a value of a dict
            found = getattr(found, "item_type", None) or getattr(found, "value_type", None)
            value = value[int(part[1:-1])] if isinstance(value, list | tuple) else None
        else:  # a key of a table
            types_by_key = {field.name: field.type for field in getattr(found, "fields", ())}
            found = types_by_key.get(part)
            value = value.get(part) if isinstance(value, dict) else None
        found = _member_for(found, value)
    return found


def _member_for(union: Any, value: Any) -> Any:
    """The member of a union that the value was meant as: a list type for a list, and otherwise the first other type."""
    members = getattr(union, "types", [union])
    for member in members:
        if hasattr(member, "item_type") == isinstance(value, list):
            return member
    return members[0]
