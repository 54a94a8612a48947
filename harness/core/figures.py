"""What a finding can show beside its words. Each is small, and travels in `results.json` with its result."""

from msgspec import Struct


class _Exhibit(Struct, frozen=True, tag_field="type"):
    pass


class Excerpt(_Exhibit, frozen=True, tag="excerpt"):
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


class Timeline(_Exhibit, frozen=True, tag="timeline"):
    """The part of a trace around its first difference from the golden, by thread."""

    threads: dict[str, tuple[Span, ...]]
    records: int  # in the whole trace


class Lanes(_Exhibit, frozen=True, tag="lanes"):
    """One instruction as two simulators executed it: for its mask and each register, both sides' lanes."""

    sides: tuple[str, str]
    rows: tuple[tuple[str, tuple[str, ...], tuple[str, ...]], ...]


Exhibit = Excerpt | Timeline | Lanes
