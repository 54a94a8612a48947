"""Turns TOML tables into typed specs, with errors that name the key and the fix."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from harness.core.errors import HarnessError
from harness.core.spec import CaseSpec
from harness.core.text import suggest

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
        raise HarnessError(_explain(problem, path, _type_at(kind, table, path))) from error


def check_layer(table: dict[str, Any]) -> None:
    """A key that a layer lacks may come from another, so only the merged case must have them all."""
    for key, value in table.items():
        try:
            convert({key: value}, CaseSpec)
        except HarnessError as error:
            if not str(error.__cause__).startswith("Object missing required field"):
                raise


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
    return " or ".join(_TOML_WORDS.get(name, name) for name in types.split(" | ") if name != "null" or types == "null")


def _type_at(kind: type, value: Any, path: str) -> Any:
    found: Any = msgspec.inspect.type_info(kind)
    for step in re.findall(r"\[[^]]*\]|\w+", path):
        if step == "kind" and (tags := [member.tag for member in getattr(found, "types", ())]):
            return msgspec.inspect.LiteralType(tuple(tags))
        if step.startswith("["):
            found = getattr(found, "item_type", None) or getattr(found, "value_type", None)
            value = value[int(step[1:-1])] if isinstance(value, list | tuple) else None
        else:
            found = next((field.type for field in getattr(found, "fields", ()) if field.name == step), None)
            value = value.get(step) if isinstance(value, dict) else None
        found = _member_for(found, value)
    return found


def _member_for(union: Any, value: Any) -> Any:
    """The member of a union that the value was meant as. Tables whose `kind` is unknown stay a union."""
    members = getattr(union, "types", [union])
    if getattr(members[0], "tag", None):
        return next((one for one in members if isinstance(value, dict) and one.tag == value.get("kind")), union)
    return next((one for one in members if hasattr(one, "item_type") == isinstance(value, list)), members[0])
