"""Converts the table of a case to its spec. The registries of checks and plugins say which keys it may have."""

import contextlib
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from harness.checks import CHECKS, failure_kinds
from harness.core.placeholders import has_placeholder
from harness.core.registry import Registry
from harness.core.spec import CaseSpec, CheckSpec, Layer
from harness.core.tables import MissingKey, convert, require_one_of
from harness.suite.enums import with_any_enums

_PLUGIN_SPECS: Registry[type[CaseSpec]] = Registry("case keys", {})


class _AnyCheck(Struct):
    kind: str


def spec_types() -> list[type[CaseSpec]]:
    """The types that a case may have. CaseSpec, which the others extend, is the last."""
    return [*_PLUGIN_SPECS.values(), CaseSpec]


def spec_type_for(table: Layer) -> type[CaseSpec]:
    """The type of a case with these keys: that of a plugin whose keys it uses, or else CaseSpec."""
    return next(spec_type for spec_type in spec_types() if spec_type.is_needed_for(table))


def check_layer(table: Layer) -> None:
    """Raises HarnessError for an unknown key or a bad value. A missing key is fine, since another layer may have it."""
    for key, value in table.items():
        with contextlib.suppress(MissingKey):
            spec_type = _spec_type_with_key(key)
            convert_case(with_any_enums({key: value}, spec_type), spec_type)


def _spec_type_with_key(key: str) -> type[CaseSpec]:
    for spec_type in spec_types():
        if key in spec_type.__struct_fields__:
            return spec_type
    return spec_types()[0]  # a plugin's type has the most keys to suggest in place of the unknown one


def convert_case(table: Layer, spec_type: type[CaseSpec]) -> CaseSpec:
    """Returns the table as a spec, or raises HarnessError with the key and the fix."""
    spec = convert(table | {"check": ()}, spec_type)
    if spec.expect_failure and not has_placeholder(spec.expect_failure.kind):
        require_one_of("expect_failure.kind", spec.expect_failure.kind, failure_kinds())
    if "check" in table:
        return replace(spec, check=_convert_checks(table["check"]))
    return spec


def _convert_checks(tables: Any) -> tuple[CheckSpec, ...]:
    checks = []
    for index, check in enumerate(convert(tables, list[_AnyCheck], "check")):
        require_one_of(f"check[{index}].kind", check.kind, CHECKS)
        checks.append(convert(tables[index], CHECKS[check.kind].spec_type, f"check[{index}]"))
    return tuple(checks)
