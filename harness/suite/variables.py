"""Gives a suite's `[vars]` their values."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.core.keys import Scalar
from harness.core.placeholders import fill_text
from harness.core.spec import Variable
from harness.core.tables import convert, within
from harness.suite.placeholders import as_text


def resolve(declared: Mapping[str, Any], overrides: Mapping[str, str], folder: Path) -> dict[str, str]:
    """The values of `{suite}` and of each variable in `[vars]`. Raises HarnessError for one that has none.

    A value comes from `overrides` (--var), or else the environment, or else the default. A default may use `{suite}`
    and the variables above it.
    """
    values = {"suite": str(folder)}
    for name, entry in declared.items():
        with within(f"vars.{name}"):
            require_not_built_in(name)
            variable = Variable(default=entry) if isinstance(entry, Scalar) else convert(entry, Variable)
            if name in overrides:
                values[name] = absolute_if_relative(overrides[name], Path.cwd())
            elif from_environment := os.environ.get(variable.env):
                values[name] = absolute_if_relative(from_environment, Path.cwd())
            elif variable.default is not None:
                default = fill_text(as_text(variable.default), values)
                values[name] = absolute_if_relative(default, folder)
            else:
                by_env = f"set {variable.env}, " if variable.env else ""
                raise HarnessError(f"it has no value; {by_env}pass --var {name}=VALUE or give it a `default`")
    return values


def require_not_built_in(name: str) -> None:
    if name in ("suite", "work"):
        raise HarnessError(f"{{{name}}} is built in; choose another name")


def absolute_if_relative(value: str, base: Path) -> str:
    """Makes a value such as `./x` or `../x` an absolute path, since a case runs in another folder. Others stay."""
    first_component = value.partition("/")[0]
    if first_component in (".", ".."):
        return os.path.normpath(base / value)
    return value
