"""The keys of each kind of check. docs/checks.md says what each means."""

from typing import Annotated, Literal

from msgspec import Meta

from harness.core.keys import Command, Count, Domain, Fraction, Scalar, Seconds, Table, Words

Mode = Literal["events", "count", "at_most", "order", "exact"]
Platforms = tuple[Literal["arch", "rocm"], ...]
Globs = str | Words


def as_words(one_or_more: str | Words) -> Words:
    return one_or_more if isinstance(one_or_more, tuple) else (one_or_more,) * bool(one_or_more)


class Bounds(Table, frozen=True):
    min: int | float | None = None
    max: int | float | None = None

    def __post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise ValueError("give it `min`, `max` or both")


Wanted = Scalar | Bounds  # text is a glob


class CheckTable(Table, frozen=True, tag_field="kind"):
    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class FileCheck(CheckTable, frozen=True, kw_only=True):
    file: Globs = ""


class GoldenCheck(FileCheck, frozen=True, tag="golden"):
    mode: Mode = "order"
    only: Words = ()
    ignore: Words = ()
    any_count: Words = ()
    golden: str = ""
    per: Platforms = ()


class FilesCheck(FileCheck, frozen=True, tag="files"):
    absent: bool = False
    holds_regex: Words = ()
    lacks_regex: Words = ()


class ExpectCheck(FileCheck, frozen=True, tag="expect"):
    domain: Domain | None = None
    category: Globs = ""
    name: Globs = ""
    depth: Count | Bounds | None = None
    where: dict[str, Wanted] = {}

    absent: bool = False
    count: Count | Bounds | None = None
    order: Words = ()
    inside: str = ""
    each: dict[str, Wanted] = {}
    some: dict[str, Wanted] = {}
    sum: float | Bounds | None = None


class SqlCheck(FileCheck, frozen=True, tag="sql"):
    query: str = ""
    result: Wanted | None = None
    rules: Globs = ""
    timeout: Seconds = 10


class TimemoryRow(Table, frozen=True):
    label: str
    count: Count | Bounds | None = None
    depth: Count | None = None
    value: Bounds | None = None


class TimemoryCheck(FileCheck, frozen=True, tag="timemory"):
    rows: Annotated[tuple[TimemoryRow, ...], Meta(min_length=1)]
    metric: str = "wall_clock"
    in_order: bool = False


class Speedup(Table, frozen=True):
    experiment_regex: str
    virtual: float
    expected: float
    tolerance: Annotated[float, Meta(ge=0)]
    progress_regex: str = ""


class CausalCheck(FileCheck, frozen=True, tag="causal"):
    speedups: Annotated[tuple[Speedup, ...], Meta(min_length=1)]
    min_experiments: Annotated[int, Meta(ge=1)] = 2
    deviations: Annotated[float, Meta(ge=0)] = 0


class AgreeCheck(FileCheck, frozen=True, tag="agree"):
    pass


class MetricCheck(FileCheck, frozen=True, tag="metric"):
    name: Annotated[str, Meta(pattern=r"^\w[\w.+/ -]*\Z")]
    counter: str = ""
    duration: str = ""
    regex: str = ""
    reduce: Literal["sum", "mean", "median", "min", "max"] = "sum"
    min: float | None = None
    max: float | None = None
    tolerance: Annotated[float, Meta(ge=0, le=100)] | None = None
    better: Literal["", "lower", "higher"] = ""
    baseline: str = ""
    per: Platforms = ()
    samples: Annotated[int, Meta(ge=1, le=1000)] = 1
    warmup: Annotated[int, Meta(ge=0, le=1000)] = 0


class PythonCheck(FileCheck, frozen=True, tag="python"):
    function: str


class CommandCheck(FileCheck, frozen=True, tag="command"):
    run: Command
    exit_code: Annotated[int, Meta(ge=0, le=255)] = 0
    pass_regex: Words = ()
    fail_regex: Words = ()
    timeout: Seconds | None = None


class LockstepCheck(CheckTable, frozen=True, tag="lockstep"):
    pass


class InstructionsCheck(CheckTable, frozen=True, tag="instructions"):
    golden: str = ""


class PerfCheck(CheckTable, frozen=True, tag="perf"):
    metrics: Annotated[Words, Meta(min_length=1)] = ("instrs", "cycles")
    tolerance: Fraction = 0.02
    baseline: str = ""


class ParityCheck(CheckTable, frozen=True, tag="parity"):
    tolerance: Fraction = 0.05


Check = (
    GoldenCheck
    | FilesCheck
    | ExpectCheck
    | SqlCheck
    | TimemoryCheck
    | CausalCheck
    | AgreeCheck
    | MetricCheck
    | PythonCheck
    | CommandCheck
    | LockstepCheck
    | InstructionsCheck
    | PerfCheck
    | ParityCheck
)
