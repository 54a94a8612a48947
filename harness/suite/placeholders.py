"""Fills in the placeholders in all the keys of a table."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, structs

from harness.core.errors import HarnessError
from harness.core.placeholders import fill_known, fill_text
from harness.core.spec import CaseSpec, CheckSpec

_LITERAL_KEYS = ("name", "extends", "matrix", "vars", "tags", "touches")  # keys of a case that hold no placeholders

Value = TypeVar("Value")


def filled_spec(spec: CaseSpec, variables: Mapping[str, str], outputs: Mapping[str, str], work: str) -> CaseSpec:
    """The case's keys with all placeholders filled. `outputs` has the values of {build.NAME}."""
    late = {**outputs, "work": work}
    own = {name: fill_known(variables[name], late) for name in spec.vars}
    return fill(spec, {**variables, **own, **late})


def fill(value: Value, values: Mapping[str, str], key: str = "") -> Value:
    """A copy of a spec with the placeholders in all its strings filled. In a regex or a query, values are escaped."""
    filled: Any = value
    if isinstance(value, str):
        if "\0" in value:
            raise HarnessError(f"`{key}` holds a NUL character; remove it")
        if "{" in value:
            filled = fill_text(value, values, _escape_for(key))
    elif isinstance(value, tuple):
        filled = tuple(fill(item, values, key) for item in value)
    elif isinstance(value, dict):
        filled = {name: fill(item, values, key) for name, item in value.items()}
    elif isinstance(value, Struct):
        filled = _fill_table(value, values)
    return filled  # type: ignore[no-any-return]


def _fill_table(table: Struct, values: Mapping[str, str]) -> Struct:
    if isinstance(table, CheckSpec):
        values = table.own_placeholders(Path(values["work"])) | dict(values)
    literal_keys = _LITERAL_KEYS if isinstance(table, CaseSpec) else ()
    changes = {
        key: fill(value, values, key)
        for key, value in structs.asdict(table).items()
        if value and key not in literal_keys
    }
    return structs.replace(table, **changes)


def _escape_for(key: str) -> Callable[[str], str]:
    """The function that escapes a placeholder's value for this key: for SQL, for a regex, or not at all."""
    if key == "query":
        return lambda text: text.replace("'", "''")
    if key.endswith("regex"):
        return re.escape
    return str


def as_text(value: object) -> str:
    """A TOML value as a placeholder shows it: booleans are `true` and `false`."""
    return str(value).lower() if isinstance(value, bool) else str(value)
