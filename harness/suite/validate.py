"""Turns TOML tables into typed specs, with errors that name the key and the fix."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from harness.errors import HarnessError
from harness.text import suggest

Spec = TypeVar("Spec")

_TOML_WORDS = {"object": "table", "str": "string", "bool": "boolean", "int": "integer", "float": "number"}


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Puts the place in front of any error's message."""
    try:
        yield
    except HarnessError as error:
        raise type(error)(f"{place}: {error}") from error


def convert(table: object, kind: type[Spec]) -> Spec:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        path = path.removesuffix("`").lstrip(".")
        raise HarnessError(_explain(problem, path, _type_at(kind, path))) from error


def _explain(problem: str, path: str, expected: msgspec.inspect.Type | None) -> str:
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.S):
        keys = [field.name for field in getattr(expected, "fields", ())]
        return f"unknown key '{unknown[1]}'{f' in `{path}`' if path else ''}; {suggest(unknown[1], keys)}"
    if invalid := re.fullmatch(r"Invalid (?:enum )?value '(.*)'", problem, re.S):
        return f"`{path}` cannot be '{invalid[1]}'; {suggest(invalid[1], getattr(expected, 'values', ()))}"
    plain = re.sub(r"`([\w |]+)`", lambda word: _in_toml_words(word[1]), problem[0].lower() + problem[1:])
    plain = plain.replace("object missing required field", "add the key")
    if "expected array, got string" in plain:
        plain += '; write a list, such as ["a", "b"]'
    return f"`{path}`: {plain}" if path else plain


def _in_toml_words(types: str) -> str:
    return " or ".join(_TOML_WORDS.get(name, name) for name in types.split(" | ") if name != "null")


def _type_at(kind: type, path: str) -> Any:
    found: Any = msgspec.inspect.type_info(kind)
    for step in re.findall(r"\[[^]]*\]|\w+", path):
        if step.startswith("["):
            found = getattr(found, "item_type", None) or getattr(found, "value_type", None)
        else:
            found = next((field.type for field in getattr(found, "fields", ()) if field.name == step), None)
        found = getattr(found, "types", [found])[0]  # an optional table
    return found
