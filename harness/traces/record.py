"""The records that a trace is turned into, and the base class of the readers that do so."""

import enum
import functools
import itertools
import re
from array import array
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from harness.core.files import short_path
from harness.core.text import shorten


class Kind(enum.StrEnum):
    HSA = "hsa"
    LIFECYCLE = "lifecycle"  # hsa_init and hsa_shut_down, which not every tracer can see
    HIP = "hip"
    API = "api"  # of any other library, such as RCCL
    MARKER = "marker"
    REGION = "region"  # a function or a user's region, under rocprof-sys
    COPY = "copy"
    KERNEL = "kernel"
    ALLOCATION = "allocation"
    BARRIER = "barrier"  # a packet with which the runtime orders the work on a queue
    EVENT = "event"  # of the kernel driver, such as a page fault, or of the profiler itself
    INSTRUCTION = "instruction"
    CALLBACK = "callback"  # these two are what a program prints from its own roctracer callbacks and buffers
    ACTIVITY = "activity"
    PROFILE = "profile"  # a row of a call graph
    SAMPLE = "sample"
    COUNTER = "counter"
    EXPERIMENT = "experiment"
    STATISTIC = "statistic"
    AGENT = "agent"


CALLS = frozenset({Kind.HSA, Kind.LIFECYCLE, Kind.HIP, Kind.API})
DEVICE_WORK = frozenset({Kind.COPY, Kind.KERNEL})
DESCRIPTIONS = frozenset({Kind.STATISTIC, Kind.AGENT})  # a tool writes these even when it has seen nothing
NEVER_COMPARED = DESCRIPTIONS | {Kind.SAMPLE, Kind.COUNTER, Kind.EXPERIMENT, Kind.BARRIER, Kind.EVENT}
RUNTIME_KERNEL = "__amd_rocclr_"  # the prefix of the runtime's own kernels
COPY_KERNEL = f"{RUNTIME_KERNEL}copy"  # the prefix of the kernels with which the runtime may do a copy

_LIFECYCLE_CALLS = ("hsa_init", "hsa_shut_down")
_COPY_PREFIXES = ("CopyHost", "CopyDevice", "CopyBuffer", "CopyImage")
_COPY_NAMES = ("async-copy", "FillBuffer", "FillImage")
_BARRIER_NAMES = ("Marker", "InternalMarker", "Barrier", "StreamWait", "StreamWrite", '"<barrier packet>"')


class Record(msgspec.Struct, gc=False):
    kind: Kind
    name: str
    line: int  # in a format without lines, the record's number
    thread: str = ""  # PID:TID; work on a device has none
    start: int = 0  # nanoseconds
    end: int = 0
    arguments: str | None = None  # as roctracer prints them
    result: str | None = None  # as roctracer prints it
    id: int | None = None  # the correlation id, which joins a call to the work that it started
    process: str = ""  # of work on a device, where the file tells
    category: str = ""  # the tool's own word for the kind
    fields: dict[str, Any] | None = None
    count: int = 1  # how many calls a row stands for
    value: float | None = None
    depth: int | None = None
    is_timed: bool = True
    is_open: bool = False  # a range that was never closed

    @property
    def domain(self) -> Kind:
        """The kind that users see. To them, hsa_init and hsa_shut_down are HSA calls like any other."""
        return Kind.HSA if self.kind is Kind.LIFECYCLE else self.kind

    @property
    def duration(self) -> int:
        """In nanoseconds, of all the calls that it stands for. It is 0 for an instant, and where it is not known."""
        if self.kind is Kind.STATISTIC:
            return int(self.value or 0)
        if not self.is_timed or self.is_open or self.kind is Kind.INSTRUCTION:  # a simulator counts cycles
            return 0
        return max(0, self.end - self.start)

    @property
    def members(self) -> int:
        """How many records of the file it stands for. Only for a Group is that more than one."""
        return 1

    @property
    def pid(self) -> str:
        return self.process or self.thread.partition(":")[0]


ROW_SIZE = 4
NO_ID = -1


class Group(Record, gc=False):
    """Stands for `count` records of a large file, which it holds as columns.

    Its other attributes are those of an earlier record. All have that one's kind, name, category, thread, process and
    result, and an id if it has one. Their arguments and fields are not kept. Each has times, with 0 < start <= end.
    """

    rows: "array[int]" = msgspec.field(default_factory=lambda: array("q"))  # line, start, end and id, for each in turn

    @classmethod
    def like(cls, record: Record) -> "Group":
        """A group of such records, which has no rows yet."""
        return cls(*msgspec.structs.astuple(record))

    def with_rows(self, rows: "array[int]") -> "Group":
        return msgspec.structs.replace(self, rows=rows, count=len(rows) // ROW_SIZE, is_open=False)

    @property
    def members(self) -> int:
        return self.count

    @property
    def lines(self) -> "array[int]":
        return self.rows[0::ROW_SIZE]

    @property
    def starts(self) -> "array[int]":
        return self.rows[1::ROW_SIZE]

    @property
    def ends(self) -> "array[int]":
        return self.rows[2::ROW_SIZE]

    @property
    def ids(self) -> "array[int]":
        return self.rows[3::ROW_SIZE]

    @property
    def duration(self) -> int:
        """That of all its records together."""
        return sum(self.ends) - sum(self.starts)

    def index_of(self, line: int) -> int | None:
        """The index of its record on this line, if it has one."""
        lines = self.lines
        return lines.index(line) if line in lines else None

    def members_with(self, ids: Container[int | None]) -> Iterator[Record]:
        """Those of its records that have one of these ids."""
        return map(self.member, itertools.compress(itertools.count(), map(ids.__contains__, self.ids)))

    def member(self, index: int) -> Record:
        """One of its records, without arguments and fields."""
        line, start, end, id_ = self.rows[index * ROW_SIZE : (index + 1) * ROW_SIZE]
        record = Record(self.kind, self.name, line, self.thread, start, end, result=self.result, process=self.process)
        record.id = None if id_ == NO_ID else id_
        record.category = self.category
        return record


Wanted = Callable[[Record], bool]  # says whether the records that are like this one may come as a Group


def for_totals(record: Record) -> bool:
    """The Wanted of a caller that only counts and times records. Its groups may mix results, and may lack ids."""
    return True


class BadTrace(Exception):
    """A trace that is damaged or empty. The message says where."""


_PARSE_ERRORS: tuple[type[Exception], ...] = (LookupError, ValueError, TypeError, ArithmeticError, RecursionError)


class Reader:
    """Reads one file. Each format has a subclass, which recognises its files and yields their records."""

    format: ClassVar[str]
    file_names: ClassVar[str] = r".*\.(?:csv|json|db)"  # a regex for the files to pick from a folder
    recognition_order: ClassVar[int] = 0  # formats with a higher number are tried later
    shares_console: ClassVar[bool] = False  # any amount of an app's own output may come before its first record
    is_window: ClassVar[bool] = False  # it holds all calls and kernels of some span, which may begin after a launch
    own_verifier: ClassVar[str] = ""  # `module:function`, for a format that `verify` judges by rules of its own
    kinds: frozenset[Kind]  # the kinds that the tool can write in this file; reading it may narrow them
    errors: ClassVar[tuple[type[Exception], ...]] = ()  # what its libraries raise on a damaged file

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []  # `PLACE: TEXT`, for each flaw that did not stop the reading

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        """Whether a file that starts with these bytes has this format."""
        raise NotImplementedError

    @classmethod
    def resemblance(cls, head: bytes) -> tuple[float, str]:
        """For a file that no format recognises: how like this format it is, from 0 to 1, and what it lacks."""
        return 0, ""

    def __iter__(self) -> Iterator[Record]:
        """Reads the file from its start. Raises BadTrace if it is damaged."""
        return self.grouped(None)

    def grouped(self, wanted: Wanted | None) -> Iterator[Record]:
        """Reads the file from its start, and may give many of the wanted records as groups, which come out of order."""
        self.warnings = []
        try:
            yield from self._with_groups(wanted) if wanted else self._records()
        except _PARSE_ERRORS + self.errors as error:
            why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise BadTrace(f"{short_path(self.path)}: damaged {self.format} file: {shorten(why, 300)}") from error
        except MemoryError:
            raise BadTrace(f"{short_path(self.path)}: its records do not fit in memory") from None

    def _records(self) -> Iterator[Record]:
        raise NotImplementedError

    def _with_groups(self, wanted: Wanted) -> Iterator[Record]:
        """A format that has a native scanner uses it here."""
        return self._records()

    def own_table(self) -> tuple[Sequence[str], Iterable[Sequence[str | int]]] | None:
        """The columns and rows for `convert --to csv`, if the format holds more than records can."""
        return None

    def scope_of(self, record: Record) -> str:
        """A name for the part of the trace within which correlation ids are unique. Usually it is the process id."""
        return record.pid

    @functools.cached_property
    def process_in_name(self) -> str:
        """The process id or rank at the end of the file's name, as rocprof-sys writes it, or an empty string."""
        return "".join(re.findall(r"-(\d+)\.[a-z.]+$", self.path.name))

    def place(self, line: int) -> str:
        """`FILE:LINE`, for messages."""
        return f"{short_path(self.path)}:{line}"


def kind_of_call(name: str) -> Kind:
    """The kind of an HSA or HIP call, from the name of its function."""
    if name in _LIFECYCLE_CALLS:
        return Kind.LIFECYCLE
    return Kind.HSA if name.startswith("hsa_") else Kind.HIP


_CATEGORIES = [
    (re.compile(pattern, re.I), kind)
    for pattern, kind in (
        (r"(?:rocm_)?hsa(?:_\w*api)?", Kind.HSA),
        (r"(?:rocm_)?hip(?:_\w*api(?:_ext)?)?", Kind.HIP),
        (r"(?:rocm_)?(?:marker\w*|roctx)", Kind.MARKER),
        (r"(?:rocm_)?kernel_dispatch|device_h(?:ip|sa)", Kind.KERNEL),
        (r"(?:rocm_)?memory_copy", Kind.COPY),
        (r"(?:rocm_)?(?:memory_allocat\w+|scratch_memory)", Kind.ALLOCATION),
        (r"(?:rocm_)?kfd_\w+", Kind.EVENT),
        (r"\w+_api(?:_ext)?|rocm_\w+", Kind.API),
        (r"\w*sampling\w*", Kind.SAMPLE),
    )
]


def kind_of(category: str, name: str) -> Kind:
    """The kind of a record, from its name and from the category that a profiler has given it."""
    kind = _kind_of_category(category)
    if kind is Kind.HSA and name in _LIFECYCLE_CALLS:
        return Kind.LIFECYCLE
    if kind is Kind.KERNEL:
        return kind_of_device_work(name)
    return kind


@functools.lru_cache(maxsize=1024)
def _kind_of_category(category: str) -> Kind:
    if category in list(Kind):  # as `convert` writes it
        return Kind(category)
    for pattern, kind in _CATEGORIES:
        if pattern.fullmatch(category):
            return kind
    return Kind.REGION


def kind_of_device_work(name: str) -> Kind:
    """The kind of an operation on a device, for the formats that tell kernels from the rest only by name."""
    if name.startswith(_COPY_PREFIXES) or name in _COPY_NAMES:
        return Kind.COPY
    return Kind.BARRIER if name in _BARRIER_NAMES else Kind.KERNEL
