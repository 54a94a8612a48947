"""Is a trace sound by itself? It needs no golden. Every format of the run is checked, each on its own."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.checks.verify.launches import Launches
from harness.checks.verify.statistics import Totals, mismatches
from harness.core.model import Deliverables, Finding
from harness.core.text import first_of, shorten
from harness.traces.record import CALLS, DESCRIPTIONS, DEVICE_WORK, Kind, Reader, Record
from harness.traces.trace import Placed, Trace

_UNIQUE_IDS = ("rocprofv3-json", "rocprofv3-csv")
_MOST_LISTED = 5


class Soundness(NamedTuple):
    findings: list[Finding]
    records: int


def verify(trace: Trace, asked: Deliverables) -> Soundness:
    """Raises BadTrace for a file that cannot be read to its end."""
    formats = {name: _Format(name, trace.in_format(name)) for name in trace.formats}
    problems = _Problems()
    for one in formats.values():
        one.report(problems, asked)
    for where, mismatch in mismatches([one.totals for one in formats.values()], trace.files):
        problems.add("stats", where, mismatch)
    for doubt in (*trace.unreadable.values(), *(doubt for reader in trace.readers for doubt in reader.warnings)):
        where, _, what = doubt.partition(": ")
        problems.add(what, where, what, is_doubt=True)

    kinds = Counter[Kind]()
    for one in formats.values():
        kinds |= one.kinds
    findings = sorted(problems.findings(), key=lambda finding: finding.level == "warning")
    absences = [Finding("trace", absence) for absence in _absences(trace, asked, formats, kinds)]
    return Soundness([*findings, *absences], sum(kinds[kind] for kind in kinds.keys() - DESCRIPTIONS) or kinds.total())


def _absences(trace: Trace, asked: Deliverables, formats: dict[str, "_Format"], kinds: Counter[Kind]) -> Iterator[str]:
    is_one_file = len(trace.files) == 1 and not asked.kinds and not asked.possible
    if not kinds or (kinds.keys() <= DESCRIPTIONS and not is_one_file):
        yield f"{trace.source} holds no records, so nothing can be checked"
        return
    if absent := [str(kind) for kind in asked.kinds if kind not in kinds]:
        fix = (
            f"; if the app causes none, set may_lack = {absent}".replace("'", '"')
            if kinds.keys() - DESCRIPTIONS
            else ""
        )
        yield f"{trace.source} has no {' or '.join(absent)} records, which were asked for{fix}"
    for name in asked.formats:
        if name not in formats:
            yield f"{trace.source} has no file of the format {name}, which was asked for"
    for name, one in formats.items():
        if lacking := [
            kind for kind in asked.kinds if kind in kinds and kind in one.delivers and kind not in one.kinds
        ]:
            yield f"the {name} output has no {' or '.join(lacking)} records, although another format has"
        if 0 < len(one.scopes) < asked.ranks:
            yield f"the {name} output is of {len(one.scopes)} of {asked.ranks} ranks; does its name hold %pid%?"


class _Problems:
    """Of each sort, the first is the message and a few more are the detail."""

    def __init__(self) -> None:
        self._examples: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
        self._counts: Counter[tuple[str, bool]] = Counter()

    def add(self, sort: str, where: str, what: str, is_doubt: bool = False) -> None:
        self._counts[sort, is_doubt] += 1
        if self._counts[sort, is_doubt] <= _MOST_LISTED:
            self._examples[sort, is_doubt].append(f"{where}: {what}" if what else where)

    def update(self, other: "_Problems") -> None:
        self._counts += other._counts
        for key, examples in other._examples.items():
            self._examples[key] = (self._examples[key] + examples)[:_MOST_LISTED]

    def findings(self) -> Iterator[Finding]:
        for key, (first, *others) in self._examples.items():
            message = first_of(first, self._counts[key])
            yield Finding("trace", message, "\n".join(others), "warning" if key[1] else "failure")


class _Format:
    """One pass over a format's records, keeping only what the checks across records need."""

    def __init__(self, name: str, records: Iterable[Placed]) -> None:
        self.name = name
        self.kinds: Counter[Kind] = Counter()
        self.delivers: set[Kind] = set()
        self.scopes: set[str] = set()
        self.totals = Totals()
        self._problems = _Problems()
        self._ids: defaultdict[str, defaultdict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        self._launches = Launches()
        self._work: list[Placed] = []
        for reader, record in records:
            self._take(reader, record)

    def _take(self, reader: Reader, record: Record) -> None:
        kind, scope = record.kind, reader.scope_of(record)
        if kind not in self.kinds:
            self.delivers |= reader.kinds
        self.kinds[kind] += 1
        self.totals.add(reader, record)
        if scope:
            self.scopes.add(scope)
        if record.is_timed and not 0 < record.start <= record.end:
            late = f"ends {record.start - record.end} ns before it starts"
            self._flag(reader, record, late if record.end and record.start else "has no timestamps", "times")
        if record.is_open:
            self._flag(reader, record, "is never closed", "open", is_doubt=True)
        if kind in DEVICE_WORK:
            self._work.append((reader, record))
        elif kind in CALLS or kind is Kind.MARKER:
            self._take_call(reader, record, scope)

    def _take_call(self, reader: Reader, call: Record, scope: str) -> None:
        # A range from start to stop may be on no thread.
        if call.thread.startswith("0:") or (call.thread.endswith(":0") and call.kind is not Kind.MARKER):
            self._flag(reader, call, f"is on thread {call.thread}, which cannot be", "threads")
        if call.id is None:
            return
        ids = self._ids[scope][call.pid]
        if not call.id:
            self._flag(reader, call, "has the correlation id 0", "zero ids", is_doubt=call.kind is Kind.MARKER)
        elif call.id in ids and self.name in _UNIQUE_IDS:
            self._flag(reader, call, f"repeats the correlation id {call.id}", "repeated ids")
        ids.add(call.id)
        self._launches.note(reader, call, scope)

    def _flag(self, reader: Reader, record: Record, what: str, sort: str, is_doubt: bool = False) -> None:
        self._problems.add(sort, reader.place(record.line), f"{shorten(record.name, 120)} {what}", is_doubt)

    def report(self, problems: _Problems, asked: Deliverables) -> None:
        kernels = [placed for placed in self._work if placed[1].kind is Kind.KERNEL]
        are_asked_for = Kind.KERNEL in (*asked.kinds, *asked.possible) and Kind.KERNEL in self.delivers
        for sort, (reader, record), what in self._launches.unpaired(kernels, self._ids, are_asked_for):
            self._flag(reader, record, what, sort, is_doubt=sort == "strays")
        self._find_overlaps()
        problems.update(self._problems)

    def _find_overlaps(self) -> None:
        queues: defaultdict[tuple[object, ...], list[Placed]] = defaultdict(list)
        for reader, work in self._work:
            where = tuple(str((work.fields or {}).get(key, "")) for key in ("agent", "queue", "track"))
            if work.kind is Kind.KERNEL and any(where[1:]) and work.end > work.start:
                queues[reader.scope_of(work), where].append((reader, work))
        for queue in queues.values():
            queue.sort(key=lambda placed: placed[1].start)
            for (_, before), (reader, work) in itertools.pairwise(queue):
                if (overlap := min(before.end, work.end) - work.start) > 0:
                    self._flag(
                        reader, work, f"overlaps the kernel before it on its queue by {overlap} ns", "overlaps", True
                    )
