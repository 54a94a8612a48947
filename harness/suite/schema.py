"""A JSON Schema of `suite.toml`, for editors."""

import functools
import json
import operator
from typing import Any

import msgspec

from harness.checks import CHECKS, failure_kinds
from harness.core.keys import Scalar
from harness.core.spec import BuildSpec, DiscoverSpec, SuiteSpec, Variable
from harness.frameworks import FRAMEWORKS
from harness.suite.case_tables import spec_types


def render() -> bytes:
    """The schema as JSON."""
    # SuiteSpec leaves these tables untyped until their layers have been merged.
    case = _case_with_all_keys()
    tables = {
        "vars": dict[str, Scalar | Variable],
        "defaults": case,
        "template": dict[str, case],  # type: ignore[valid-type]
        "build": dict[str, BuildSpec],
        "case": list[case],  # type: ignore[valid-type]
        "discover": list[_discover_with_all_keys(case)],  # type: ignore[misc]
    }
    (_, *schemas), definitions = msgspec.json.schema_components([SuiteSpec, *tables.values()])
    suite: dict[str, Any] = definitions.pop("SuiteSpec")
    suite["properties"] |= dict(zip(tables, schemas, strict=True))
    definitions["ExpectFailure"]["properties"]["kind"] = {"enum": sorted(failure_kinds())}
    for name in ("Recording", "ExpectFailure"):  # another layer may supply the key that one lacks
        definitions[name]["required"] = []
    for definition in definitions.values():
        definition.pop("description", None)  # docstrings are written for contributors
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "suite.toml", "description": ""}
    return json.dumps(suite | heading | {"$defs": definitions}, indent=1).encode() + b"\n"


def _case_with_all_keys() -> type:
    """A type that has the keys of every plugin and the checks of every kind."""
    fields = {}
    for spec_type in reversed(spec_types()):
        for field in msgspec.structs.fields(spec_type):
            default = msgspec.field(default=field.default, default_factory=field.default_factory)  # type: ignore[call-overload]
            fields[field.name] = (field.name, field.type, default)
    any_check = functools.reduce(operator.or_, (check.spec_type for check in CHECKS.values()))
    fields["check"] = ("check", tuple[any_check, ...], ())  # type: ignore[valid-type]
    return msgspec.defstruct("CaseSpec", fields.values(), forbid_unknown_fields=True)


def _discover_with_all_keys(case: type) -> type:
    """A type that has the keys of a case, and those of `[[discover]]`."""
    fields = {field.name: (field.name, field.type, field.default) for field in msgspec.structs.fields(DiscoverSpec)}
    case_keys = {field.name: field.type for field in msgspec.structs.fields(case)}
    for name in FRAMEWORKS.keys() - fields.keys():  # a plugin's framework may have the name of its case key
        fields[name] = (name, str | case_keys.get(name, str), "")
    fields["override"] = ("override", dict[str, case], {})  # type: ignore[valid-type]
    return msgspec.defstruct("DiscoverSpec", fields.values(), bases=(case,))
