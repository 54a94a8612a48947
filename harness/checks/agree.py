"""The check `agree`: all the formats of one trace must hold the same records, by name, start and end."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from harness.checks.check import FileSpec, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe
from harness.checks.record_damage import RecordDamage
from harness.core.model import Checked, Finding
from harness.core.text import first_of, shorten
from harness.traces.record import Kind, Reader
from harness.traces.trace import Trace, plain_name

_MOST_LISTED = 10


class AgreeSpec(FileSpec, frozen=True, tag="agree"):
    pass


class Agree(TraceCheck[AgreeSpec]):
    spec_type = AgreeSpec

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        findings, compared = compare(finished.last_step.trace(self.spec.file))
        yield Checked(self.spec.kind, compared)
        yield from findings

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        first_format = next(iter(audited.finished.last_step.trace(self.spec.file).formats))
        yield Probe(f"every event renamed in {first_format}", record_damage=RecordDamage("rename", format=first_format))


class _Span(NamedTuple):
    start: int
    end: int
    name: str


class _Holdings:
    def __init__(self, trace: Trace, name: str) -> None:
        self.name = name
        self.spans: defaultdict[Kind, Counter[_Span]] = defaultdict(Counter)
        self.places: dict[_Span, tuple[Reader, int]] = {}
        for reader, record in trace.in_format(name):
            if record.is_timed:
                span = _Span(record.start, record.end, plain_name(record.kind, record.name))
                self.spans[record.kind][span] += 1
                self.places[span] = reader, record.line
        self.kinds = frozenset[Kind]().union(*(reader.kinds for reader in trace.formats[name])) - {Kind.PROFILE}


def compare(trace: Trace) -> tuple[list[Finding], int]:
    """Each format against the first that can hold the same kind. Also says how many records were compared."""
    formats = [
        holdings
        for name in trace.formats
        if (holdings := _Holdings(trace, name)).kinds and name not in trace.unreadable
    ]
    differences: list[str] = []
    compared, alone = 0, []
    for kind in Kind:
        able = [one for one in formats if kind in one.kinds]
        if len(able) == 1 and able[0].spans[kind]:
            alone.append(kind)
        for other in able[1:]:
            compared += other.spans[kind].total()
            differences += _differences(kind, able[0], other)
    if differences:
        return [
            Finding("agree", first_of(differences[0], len(differences)), "\n".join(differences[1:_MOST_LISTED]))
        ], compared
    if not compared:
        found = ", ".join(one.name for one in formats) or "none"
        return [Finding("agree", f"no record is in two formats, so nothing was compared; found: {found}")], 0
    note = Finding("agree", f"not compared, since only one format holds them: {', '.join(alone)} records", level="note")
    return [note] * bool(alone), compared


def _differences(kind: Kind, one: _Holdings, other: _Holdings) -> Iterator[str]:
    ours, theirs = one.spans[kind] - other.spans[kind], other.spans[kind] - one.spans[kind]
    if kind is Kind.KERNEL and "perfetto" in (one.name, other.name):
        exact, moved, source = (ours, theirs, one) if other.name == "perfetto" else (theirs, ours, other)
        _excuse_moved_edges(exact, moved, sorted(source.spans[kind]))
    for left, holder, lacker in ((ours, one, other), (theirs, other, one)):
        for span in sorted(+left):
            reader, line = holder.places[span]
            what = f"{kind} {shorten(span.name, 120)} from {span.start} to {span.end}"
            yield f"{reader.place(line)}: {what} is not in {lacker.name}"


def _excuse_moved_edges(exact: Counter[_Span], moved: Counter[_Span], all_exact: list[_Span]) -> None:
    """Where two kernels overlap, rocprofv3's Perfetto writer moves their edges to the middle of the overlap."""
    middles: defaultdict[int, set[int]] = defaultdict(set)
    for at, span in enumerate(all_exact):
        for later in all_exact[at + 1 : at + _MOST_LISTED]:
            if later.start < span.end:
                for edge in (span.end, later.start):
                    middles[edge].add((span.end + later.start) // 2)
    for span in list(exact):
        candidates = (
            _Span(start, end, span.name)
            for start in {span.start, *middles[span.start]}
            for end in {span.end, *middles[span.end]}
        )
        if twin := next((candidate for candidate in candidates if moved[candidate] > 0), None):
            exact[span] -= 1
            moved[twin] -= 1
