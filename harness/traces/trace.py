"""A whole trace: the records of all its files, with each event once even if several formats hold it."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from harness.core.files import short_path
from harness.core.text import matches
from harness.traces import READERS, open_trace, trace_files
from harness.traces.kernel_names import kernel_names
from harness.traces.record import Kind, Reader, Record, Wanted, for_totals
from harness.traces.rocprof_v1 import InvalidRocprofJson
from harness.traces.roctracer import UNNAMED_KERNEL, RoctracerReader, joined, tally, without_range_ends

Placed = tuple[Reader, Record]  # a record with its reader, which can name its place in the file
Edit = Callable[[str, Iterable[Placed]], Iterable[Placed]]  # how `audit` changes the records of a format

_VERSION_SUFFIX = re.compile(r"(?<=[a-z])R\d{4}$| \[clone \.kd\]$| \(\.kd\)$|\.kd$")
_DIRECTION = re.compile(r"MEMORY_COPY_(HOST|DEVICE)_TO_(HOST|DEVICE)")
_PYTORCH_DIRECTION = re.compile(r"Memcpy ([HD])to([HD])\b")
_SIDES = {"H": "Host", "D": "Device"}


@functools.lru_cache(maxsize=1 << 16)
def plain_name(kind: Kind, name: str) -> str:
    """The name without what differs between tools and releases, such as the suffixes `R0600` and `.kd`."""
    if kind is Kind.COPY and (direction := _DIRECTION.fullmatch(name)):
        return f"Copy{direction[1].title()}To{direction[2].title()}"
    if kind is Kind.COPY and (direction := _PYTORCH_DIRECTION.match(name)):
        return f"Copy{_SIDES[direction[1]]}To{_SIDES[direction[2]]}"
    if kind is Kind.COPY and name.startswith("Memset ("):
        return "FillBuffer"
    return name if kind is Kind.MARKER else _VERSION_SUFFIX.sub("", name)


class Trace:
    """The records of some trace files. Creating it and reading it raise BadTrace if a file is damaged."""

    def __init__(self, files: Sequence[Path], source: str, edit: Edit | None = None) -> None:
        self.files, self.source, self._edit = files, source, edit
        self.readers = [open_trace(file) for file in files]
        self.unreadable: dict[str, str] = {}  # by format, why a file that the tool itself wrote wrongly was left out

    @classmethod
    def at(cls, path: Path, edit: Edit | None = None) -> "Trace":
        """The trace in a file, a tool's output folder or a case's folder."""
        path.stat()
        return cls(trace_files(path), short_path(path), edit)

    @functools.cached_property
    def formats(self) -> dict[str, list[Reader]]:
        """The readers of each format, in the order of READERS: the formats that hold most detail come first."""
        ranks = {reader: rank for rank, reader in enumerate(READERS.values())}
        formats = defaultdict(list)
        for reader in sorted(self.readers, key=lambda reader: ranks[type(reader)]):
            formats[reader.format].append(reader)
        return dict(formats)

    @property
    def kinds(self) -> frozenset[Kind]:
        """The kinds of record that its files can hold. Reading the trace may narrow them."""
        return frozenset[Kind]().union(*(reader.kinds for reader in self.readers))

    def __iter__(self) -> Iterator[Placed]:
        """Yields each event once: a kind of record is taken only from the first format that has any."""
        return self.grouped(None)

    def grouped(self, wanted: Wanted | None) -> Iterator[Placed]:
        """The same as iterating, but many of the wanted records may come as groups, which come out of order."""
        earlier_kinds: set[Kind] = set()
        for name in self.formats:
            kinds = set()
            for reader, record in self.in_format(name, wanted):
                if record.kind not in earlier_kinds:
                    kinds.add(record.kind)
                    yield reader, record
            earlier_kinds |= kinds

    def tallied(self) -> Iterable[Placed]:
        """Records that are good only for counting by name. For speed, one may stand for `count` of the same name."""
        readers = [reader for reader in self.readers if isinstance(reader, RoctracerReader)]
        if not readers or readers != self.readers or self._edit:
            return self.grouped(for_totals)
        records = [record for reader in readers for record in tally(reader)]
        if any(record.name == UNNAMED_KERNEL for record in records):
            return self.grouped(for_totals)  # each such kernel must be joined to its launch to get a name
        return [(readers[0], record) for record in without_range_ends(records)]

    def in_format(self, name: str, wanted: Wanted | None = None) -> Iterator[Placed]:
        """Yields all the records in the files of one format. Those that are wanted so may come as groups."""
        readers = self.formats[name]
        if self._edit:
            wanted = None  # an edit changes single records
        try:
            records = joined(readers, wanted) if name == RoctracerReader.format else _placed(readers, wanted)
            yield from self._edit(name, records) if self._edit else records
        except InvalidRocprofJson as error:
            if len(self.formats) == 1:
                raise
            self.unreadable[name] = str(error)


def _placed(readers: Iterable[Reader], wanted: Wanted | None) -> Iterator[Placed]:
    return ((reader, record) for reader in readers for record in reader.grouped(wanted))


def is_named(record: Record, glob: str) -> bool:
    """Whether the glob matches the record's name or its plain name. A kernel also goes by its shorter names."""
    plain = plain_name(record.kind, record.name)
    names = {record.name, plain}
    if record.kind is Kind.KERNEL:
        names.update(kernel_names(plain))
    return any(matches(name, [glob]) for name in names)


def with_depths(records: Iterable[Placed]) -> list[Placed]:
    """Returns the records, each with a depth. If the file gives none, it is how many on the thread enclose it."""
    placed = list(records)
    threads = defaultdict(list)
    for _, record in placed:
        if record.depth is None and record.thread and record.is_timed:
            threads[record.thread].append(record)
        elif record.depth is None:
            record.depth = 0
    for thread in threads.values():
        ends: list[int] = []
        for record in sorted(thread, key=lambda record: (record.start, -record.end)):
            while ends and ends[-1] < max(record.end, record.start + 1):
                ends.pop()
            record.depth = len(ends)
            ends.append(record.end)
    return placed
