"""One run's records, from however many files and formats, with each event once and in one shape."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from harness.core.files import short_path
from harness.core.text import matches
from harness.traces import READERS, open_trace, trace_files
from harness.traces.record import Kind, Reader, Record
from harness.traces.rocprof_v1 import Garbled
from harness.traces.roctracer import UNNAMED_KERNEL, RoctracerReader, joined
from harness.traces.roctracer_tally import tally, without_range_ends

Placed = tuple[Reader, Record]
Edit = Callable[[str, Iterable[Placed]], Iterable[Placed]]  # of one format's records, by an audit

_VERSION_SUFFIX = re.compile(r"(?<=[a-z])R\d{4}$| \[clone \.kd\]$|\.kd$")
_DIRECTION = re.compile(r"MEMORY_COPY_(HOST|DEVICE)_TO_(HOST|DEVICE)")


@functools.lru_cache(maxsize=1 << 16)
def plain_name(kind: Kind, name: str) -> str:
    """The same under every tool and release."""
    if kind is Kind.COPY and (direction := _DIRECTION.fullmatch(name)):
        return f"Copy{direction[1].title()}To{direction[2].title()}"
    return name if kind is Kind.MARKER else _VERSION_SUFFIX.sub("", name)


class Trace:
    """Raises BadTrace."""

    def __init__(self, files: Sequence[Path], source: str, edit: Edit | None = None) -> None:
        self.files, self.source, self._edit = files, source, edit
        self.readers = [open_trace(file) for file in files]
        self.unreadable: dict[str, str] = {}  # the formats that their own tool has garbled, and how

    @classmethod
    def at(cls, path: Path, edit: Edit | None = None) -> "Trace":
        path.stat()
        return cls(trace_files(path), short_path(path), edit)

    @functools.cached_property
    def formats(self) -> dict[str, list[Reader]]:
        """The files of each format, the most telling format first."""
        ranks = {reader: rank for rank, reader in enumerate(READERS.values())}
        formats = defaultdict(list)
        for reader in sorted(self.readers, key=lambda reader: ranks[type(reader)]):
            formats[reader.format].append(reader)
        return dict(formats)

    @property
    def kinds(self) -> frozenset[Kind]:
        """What its writers can deliver. Final once it has been read."""
        return frozenset[Kind]().union(*(reader.kinds for reader in self.readers))

    def __iter__(self) -> Iterator[Placed]:
        """Each kind of record comes from the first format that has any."""
        taken: set[Kind] = set()
        for name in self.formats:
            here = set()
            for reader, record in self.in_format(name):
                if record.kind not in taken:
                    here.add(record.kind)
                    yield reader, record
            taken |= here

    def tallied(self) -> Iterable[Placed]:
        """Enough to count by name: where it is faster, one record stands for all that are alike."""
        readers = [reader for reader in self.readers if isinstance(reader, RoctracerReader)]
        if not readers or readers != self.readers or self._edit:
            return self
        records = [record for reader in readers for record in tally(reader)]
        if any(record.name == UNNAMED_KERNEL for record in records):
            return self  # only each one's launch has its name
        return [(readers[0], record) for record in without_range_ends(records)]

    def in_format(self, name: str) -> Iterator[Placed]:
        readers = self.formats[name]
        try:
            records = joined(readers) if name == RoctracerReader.format else _placed(readers)
            yield from self._edit(name, records) if self._edit else records
        except Garbled as garbled:
            if len(self.formats) == 1:
                raise
            self.unreadable[name] = str(garbled)


def _placed(readers: Iterable[Reader]) -> Iterator[Placed]:
    return ((reader, record) for reader in readers for record in reader)


def is_named(record: Record, glob: str) -> bool:
    """By its own name or its plain one; a kernel also without its signature."""
    plain = plain_name(record.kind, record.name)
    names = {record.name, plain, plain.partition("(")[0] if record.kind is Kind.KERNEL else plain}
    return any(matches(name, [glob]) for name in names)


def with_depths(records: Iterable[Placed]) -> list[Placed]:
    """Where the file gives none, a record's depth is how many on its thread enclose it."""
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
