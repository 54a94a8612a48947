"""Gives a suite's `[vars]` their values."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.keys import Scalar
from harness.core.spec import Variable
from harness.core.tables import convert, within
from harness.suite.placeholders import as_text, fill_text


def resolve(declared: Mapping[str, Any], overrides: Mapping[str, str], folder: Path) -> dict[str, str]:
    """A variable's default may use `{suite}` and the variables above it."""
    values = {"suite": str(folder)}
    for name, entry in declared.items():
        with within(f"vars.{name}"):
            require_free(name)
            variable = Variable(default=entry) if isinstance(entry, Scalar) else convert(entry, Variable)
            given = overrides.get(name, os.environ.get(variable.env) or None)
            if given is not None:
                values[name] = absolute_if_relative(given, Path.cwd())
            elif variable.default is not None:
                values[name] = absolute_if_relative(fill_text(as_text(variable.default), values), folder)
            else:
                by_env = f"set {variable.env}, " if variable.env else ""
                raise HarnessError(f"it has no value; {by_env}pass --var {name}=VALUE or give it a `default`")
    return values


def require_free(name: str) -> None:
    if name in ("suite", "work"):
        raise HarnessError(f"{{{name}}} is built in; choose another name")


def absolute_if_relative(value: str, base: Path) -> str:
    """A case runs in a folder of its own, where a relative path would lead nowhere."""
    return os.path.normpath(base / value) if value.partition("/")[0] in (".", "..") else value
