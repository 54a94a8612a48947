"""Turns a test's ENVIRONMENT and ENVIRONMENT_MODIFICATION into the case keys `env` and `unset_env`."""

import os
from collections.abc import Mapping, Sequence

from harness.core.errors import HarnessError
from harness.core.placeholders import escaped
from harness.core.spec import Layer

_SEPARATORS = {"string": "", "path_list": ":", "cmake_list": ";"}


def environment_keys(assignments: Sequence[str], modifications: Sequence[str], of_table: Mapping[str, str]) -> Layer:
    """`of_table` is the `env` that they start from. Raises HarnessError for a modification that ctest would refuse."""
    assigned: dict[str, str | None] = dict(of_table)  # None unsets a variable
    for assignment in filter(None, assignments):
        name, equals, value = assignment.partition("=")
        assigned[name] = escaped(value) if equals else None

    values = dict(assigned)
    for modification in modifications:
        name, _, change = modification.partition("=")
        operation, colon, operand = change.partition(":")
        if not colon:
            raise HarnessError(f"ENVIRONMENT_MODIFICATION '{modification}' is not NAME=OPERATION:VALUE")
        if operation == "reset":
            values[name] = assigned.get(name, _inherited(name))
        else:
            values[name] = _modified(values.get(name, _inherited(name)), operation, escaped(operand))
    return {
        "env": {name: value for name, value in values.items() if value is not None},
        "unset_env": [name for name, value in values.items() if value is None],
    }


def _inherited(name: str) -> str | None:
    return escaped(os.environ[name]) if name in os.environ else None


def _modified(value: str | None, operation: str, operand: str) -> str | None:
    if operation == "unset":
        return None
    if operation == "set":
        return operand
    kind, _, end = operation.rpartition("_")
    if kind not in _SEPARATORS or end not in ("append", "prepend"):
        raise HarnessError(f"ENVIRONMENT_MODIFICATION has the unknown operation '{operation}'")
    if not value:
        return operand
    parts = [value, operand] if end == "append" else [operand, value]
    return _SEPARATORS[kind].join(parts)
