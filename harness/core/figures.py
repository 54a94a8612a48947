"""Figures that illustrate a finding. They are stored in `results.json`, so each must be small."""

from msgspec import Struct, field


class _Figure(Struct, frozen=True, tag_field="type"):
    pass


class Excerpt(_Figure, frozen=True, tag="excerpt"):
    """The lines of a log or a source file around the one that decided the verdict."""

    source: str
    first: int  # the number of the first line
    marked: int  # the number of the line that decided
    lines: tuple[str, ...]


class Span(Struct, frozen=True, array_like=True):
    """One record of a timeline."""

    start: int  # nanoseconds from the timeline's beginning
    end: int
    name: str
    is_marked: bool = False
    link: int = 0  # a number that a call shares with the kernels and copies that it started


class Gap(Struct, frozen=True):
    """The place in a timeline where the golden has records that the trace lacks."""

    lane: str
    start: int
    end: int
    name: str


class Timeline(_Figure, frozen=True, tag="timeline"):
    """The part of a trace around its first difference from the golden, with a lane for each thread and queue."""

    lanes: dict[str, tuple[Span, ...]] = field(name="threads")  # its released name in results.json
    records: int  # in the whole trace
    gap: Gap | None = None


class Lanes(_Figure, frozen=True, tag="lanes"):
    """One instruction as two simulators executed it, with a row for its thread mask and for each register."""

    sides: tuple[str, str]  # the simulators' names
    rows: tuple[tuple[str, tuple[str, ...], tuple[str, ...]], ...]  # a title, then each side's value in every lane


Figure = Excerpt | Timeline | Lanes
