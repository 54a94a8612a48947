"""The types of the values that the keys of `suite.toml` take."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(gt=0, le=1e7)]
Count = Annotated[int, Meta(ge=0)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]
Words = tuple[str, ...]
Globs = str | Words
Command = Annotated[Words, Meta(min_length=1)]
Scalar = str | int | float | bool
Mode = Literal["events", "count", "at_most", "order", "exact"]
Domain = Literal[
    "hsa", "hip", "api", "marker", "region", "copy", "kernel", "allocation",
    "profile", "sample", "counter", "experiment", "statistic", "agent", "instruction", "barrier", "event",
]  # fmt: skip


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A TOML table in which an unknown key is an error."""


def as_words(one_or_more: Globs) -> Words:
    """The value of a key that takes a string or a list of strings, as a tuple. An empty string means none."""
    if isinstance(one_or_more, tuple):
        return one_or_more
    return (one_or_more,) if one_or_more else ()
