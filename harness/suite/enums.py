"""Placeholders in the keys that take one of a few words. They are filled first, since the key's type refuses them."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import inspect

from harness.checks import CHECKS
from harness.core.placeholders import fill_text, has_placeholder
from harness.core.spec import CaseSpec, CheckSpec, Layer

# From a word that has a placeholder, and the words that its key may take, to the word to use.
_Choose = Callable[[str, tuple[Any, ...]], Any]

_type_info = functools.cache(inspect.type_info)


def with_filled_enums(table: Layer, spec_type: type[CaseSpec], values: Mapping[str, str]) -> Layer:
    """The table with the placeholders filled in those keys, such as `mode`, that take one of a few words."""
    return dict(_changed(table, _type_info(spec_type), lambda word, _: fill_text(word, values)))


def with_any_enums(table: Layer, spec_type: type[CaseSpec]) -> Layer:
    """The table with a valid word for each such placeholder, for checking a layer before its values are known."""
    return dict(_changed(table, _type_info(spec_type), lambda _, choices: choices[0]))


def _changed(value: Any, expected: inspect.Type | None, choose: _Choose) -> Any:
    """A copy of a TOML value in which `choose` has replaced each word with a placeholder where an enum is expected."""
    for member in getattr(expected, "types", [expected]):  # a union has several
        if isinstance(member, inspect.LiteralType) and isinstance(value, str) and has_placeholder(value):
            return choose(value, member.values)
        if isinstance(member, inspect.VarTupleType) and isinstance(value, list):
            return [_changed(item, member.item_type, choose) for item in value]
        if isinstance(member, inspect.StructType) and isinstance(value, dict):
            types = _types_of_keys(member, value)
            return {key: _changed(item, types.get(key), choose) for key, item in value.items()}
    return value


def _types_of_keys(expected: Any, table: Layer) -> dict[str, inspect.Type]:
    if expected.cls is CheckSpec and str(table.get("kind")) in CHECKS:
        expected = _type_info(CHECKS[table["kind"]].spec_type)
    return {field.name: field.type for field in expected.fields}
