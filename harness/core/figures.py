"""Figures that illustrate a finding. They are stored in `results.json`, so each must be small."""

from msgspec import Struct


class _Figure(Struct, frozen=True, tag_field="type"):
    pass


class Excerpt(_Figure, frozen=True, tag="excerpt"):
    """The lines of a log around the one that decided the verdict."""

    source: str
    first: int
    marked: int
    lines: tuple[str, ...]


class Span(Struct, frozen=True, array_like=True):
    start: int  # nanoseconds from the timeline's beginning
    end: int
    name: str
    is_marked: bool = False


class Timeline(_Figure, frozen=True, tag="timeline"):
    """The part of a trace around its first difference from the golden, by thread."""

    threads: dict[str, tuple[Span, ...]]
    records: int  # in the whole trace


class Lanes(_Figure, frozen=True, tag="lanes"):
    """One instruction as two simulators executed it: for its mask and each register, both sides' lanes."""

    sides: tuple[str, str]
    rows: tuple[tuple[str, tuple[str, ...], tuple[str, ...]], ...]


Figure = Excerpt | Timeline | Lanes
