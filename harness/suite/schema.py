"""A JSON Schema of `suite.toml`, for editors."""

import json
from typing import Any

import msgspec

from harness.core.keys import Scalar
from harness.core.spec import BuildSpec, CaseSpec, SuiteSpec, Variable


def render() -> bytes:
    """The suite's own type leaves its tables untyped until they have been merged, so their types are put in here."""
    tables = {
        "vars": dict[str, Scalar | Variable],
        "defaults": CaseSpec,
        "template": dict[str, CaseSpec],
        "build": dict[str, BuildSpec],
        "case": list[CaseSpec],
    }
    (_, *schemas), definitions = msgspec.json.schema_components([SuiteSpec, *tables.values()])
    suite: dict[str, Any] = definitions.pop("SuiteSpec")
    suite["properties"] |= dict(zip(tables, schemas, strict=True))
    for name in ("Recording", "ExpectFailure"):  # another layer may supply what one lacks
        definitions[name]["required"] = []
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "suite.toml", "description": ""}
    return json.dumps(suite | heading | {"$defs": definitions}, indent=1).encode() + b"\n"
