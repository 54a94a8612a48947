"""The types that the tables of `suite.toml` share."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(gt=0, le=1e7)]
Count = Annotated[int, Meta(ge=0)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]
Words = tuple[str, ...]
Command = Annotated[Words, Meta(min_length=1)]
Scalar = str | int | float | bool
Domain = Literal[
    "hsa", "hip", "api", "marker", "region", "copy", "kernel", "allocation",
    "profile", "sample", "counter", "experiment", "statistic", "agent", "instruction",
]  # fmt: skip


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass
