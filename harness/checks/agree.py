"""The check `agree`: all the formats of one trace must hold the same records, by name, start and end."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct

from harness.checks.check import FileSpec, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe
from harness.checks.record_damage import RecordDamage
from harness.core.model import Checked, Finding
from harness.core.text import first_of, shorten
from harness.traces.record import Kind, Reader
from harness.traces.trace import Trace, plain_name

_MOST_LISTED = 10
_MOST_OVERLAPPING = 10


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


class _Span(Struct, frozen=True, order=True, gc=False):  # or the garbage collector would search them all
    start: int
    end: int
    name: str


class _Format:
    """The timed records of one format of a trace."""

    def __init__(self, trace: Trace, name: str) -> None:
        self.name = name
        self.spans: defaultdict[Kind, Counter[_Span]] = defaultdict(Counter)
        self.places: dict[_Span, tuple[Reader, int]] = {}
        for reader, record in trace.in_format(name):
            if record.is_timed:
                span = _Span(record.start, record.end, plain_name(record.kind, record.name))
                self.spans[record.kind][span] += 1
                self.places[span] = reader, record.line
        self.can_hold = {kind for reader in trace.formats[name] for kind in reader.kinds} - {Kind.PROFILE}


def compare(trace: Trace) -> tuple[list[Finding], int]:
    """Compares each format with the first that can hold the same kind. Returns the findings and a count of records."""
    formats = [_Format(trace, name) for name in trace.formats]
    formats = [one for one in formats if one.can_hold and one.name not in trace.unreadable]
    differences: list[str] = []
    compared = 0
    not_compared = []
    for kind in Kind:
        holders = [one for one in formats if kind in one.can_hold]
        if len(holders) == 1 and holders[0].spans[kind]:
            not_compared.append(kind)
        for other in holders[1:]:
            compared += other.spans[kind].total()
            differences += _differences(kind, holders[0], other)

    if differences:
        message = first_of(differences[0], len(differences))
        return [Finding("agree", message, "\n".join(differences[1:_MOST_LISTED]))], compared
    if not compared:
        found = ", ".join(one.name for one in formats) or "none"
        return [Finding("agree", f"no record is in two formats, so nothing was compared; found: {found}")], 0
    if not_compared:
        message = f"not compared, since only one format holds them: {', '.join(not_compared)} records"
        return [Finding("agree", message, level="note")], compared
    return [], compared


def _differences(kind: Kind, first: _Format, second: _Format) -> Iterator[str]:
    """Yields a message for each record of this kind that only one of the formats has."""
    only_first = first.spans[kind] - second.spans[kind]
    only_second = second.spans[kind] - first.spans[kind]
    if kind is Kind.KERNEL and second.name == "perfetto":
        _pair_moved_kernels(only_first, only_second, sorted(first.spans[kind]))
    elif kind is Kind.KERNEL and first.name == "perfetto":
        _pair_moved_kernels(only_second, only_first, sorted(second.spans[kind]))
    for spans, holder, other in ((only_first, first, second), (only_second, second, first)):
        for span in sorted(span for span, count in spans.items() if count > 0):
            reader, line = holder.places[span]
            what = f"{kind} {shorten(span.name, 120)} from {span.start} to {span.end}"
            yield f"{reader.place(line)}: {what} is not in {other.name}"


def _pair_moved_kernels(exact: Counter[_Span], moved: Counter[_Span], all_exact: list[_Span]) -> None:
    """Takes out of both counters the kernels that differ only because rocprofv3's Perfetto writer has moved them.

    Where two kernels overlap, it moves the end of one and the start of the other to the middle of the overlap.
    """
    middles: defaultdict[int, set[int]] = defaultdict(set)
    for at, span in enumerate(all_exact):
        for later in all_exact[at + 1 : at + _MOST_OVERLAPPING]:
            if later.start < span.end:
                for edge in (span.end, later.start):
                    middles[edge].add((span.end + later.start) // 2)
    for span in list(exact):
        candidates = (
            _Span(start, end, span.name)
            for start in {span.start, *middles[span.start]}
            for end in {span.end, *middles[span.end]}
        )
        for candidate in candidates:
            if moved[candidate] > 0:
                exact[span] -= 1
                moved[candidate] -= 1
                break
