"""Decides whether a trace is sound by itself, with no golden. Each of its formats is verified separately."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.checks.verify.call_ids import CallIds
from harness.checks.verify.counters import Counters
from harness.checks.verify.launches import Launches, Successes, concerns_launches
from harness.checks.verify.problems import Problems
from harness.checks.verify.statistics import Statistics
from harness.core.model import Deliverables, Finding
from harness.traces.record import CALLS, DESCRIPTIONS, Group, Kind, Reader, Record, Wanted
from harness.traces.trace import Placed, Trace

_FORMATS_WITH_UNIQUE_IDS = ("rocprofv3-json", "rocprofv3-csv")


class Soundness(NamedTuple):
    findings: list[Finding]
    records: int


def verify(trace: Trace, asked: Deliverables) -> Soundness:
    """Returns the findings, and how many records were verified. Raises BadTrace if a file cannot be read to its end."""
    try:
        return _verify(trace, asked, _is_routine)
    except _RepeatedId:
        return _verify(trace, asked, None)


class _RepeatedId(Exception):
    """A group repeats a correlation id. Only the order of the file can tell which of the two records is at fault."""


def _is_routine(record: Record) -> bool:
    """Whether the records that are like this one are sound, and only their times and ids are needed."""
    is_on_no_thread = record.thread.startswith("0:") or record.thread.endswith(":0")
    return not (record.kind is Kind.KERNEL or record.id == 0 or is_on_no_thread or concerns_launches(record.name))


def _verify(trace: Trace, asked: Deliverables, wanted: Wanted | None) -> Soundness:
    problems = Problems()
    statistics = Statistics()
    counters = Counters()
    successes: Successes = {}
    formats = {name: _Format(name, problems, statistics, counters, successes) for name in trace.formats}
    for name, format_ in formats.items():
        format_.read(trace.in_format(name, wanted))
    for format_ in formats.values():
        format_.verify_kernels(asked)
    for mismatch in statistics.mismatches(trace.files):
        problems.add("statistics", mismatch)
    warnings_of_readers = [warning for reader in trace.readers for warning in reader.warnings]
    for warning in (*trace.unreadable.values(), *warnings_of_readers):
        problems.add(warning.partition(": ")[2], warning, is_warning=True)

    counts = Counter[Kind]()
    for format_ in formats.values():
        counts |= format_.counts  # the larger count, since formats repeat each other
    findings = sorted(problems.findings(), key=lambda finding: finding.level == "warning")
    findings += [Finding("trace", message) for message in _undelivered(trace, asked, formats, counts)]
    findings += counters.findings(trace.source, asked)
    events = sum(count for kind, count in counts.items() if kind not in DESCRIPTIONS)
    return Soundness(findings, events or counts.total())


def _undelivered(
    trace: Trace, asked: Deliverables, formats: dict[str, "_Format"], counts: Counter[Kind]
) -> Iterator[str]:
    """Yields a message for each kind of record, format or rank that the trace should have and lacks."""
    has_events = bool(counts.keys() - DESCRIPTIONS)
    descriptions_suffice = len(trace.files) == 1 and not asked.kinds and not asked.possible
    if not has_events and not (counts and descriptions_suffice):
        yield f"{trace.source} holds no records, so nothing can be checked"
        return
    if absent := [str(kind) for kind in asked.kinds if kind not in counts]:
        fix = f"if the app causes none, set may_lack = {json.dumps(absent)}"
        yield f"{trace.source} has no {' or '.join(absent)} records, which were asked for; {fix}"
    for name in asked.formats:
        if name not in formats:
            yield f"{trace.source} has no file of the format {name}, which was asked for"
    delivered = [kind for kind in asked.kinds if kind in counts]
    for name, format_ in formats.items():
        if lacking := [kind for kind in delivered if kind in format_.can_hold and kind not in format_.counts]:
            yield f"the {name} output has no {' or '.join(lacking)} records, although another format has"
        if 0 < len(format_.scopes) < asked.ranks:
            yield f"the {name} output is of {len(format_.scopes)} of {asked.ranks} ranks; does its name hold %pid%?"


class _Format:
    """Verifies the records of one format in one pass. It keeps only what the rules that span records need."""

    def __init__(
        self, name: str, problems: Problems, statistics: Statistics, counters: Counters, successes: Successes
    ) -> None:
        self.counts: Counter[Kind] = Counter()
        self.can_hold: set[Kind] = set()
        self.scopes: set[str] = set()
        self._has_unique_ids = name in _FORMATS_WITH_UNIQUE_IDS
        self._problems = problems
        self._statistics = statistics
        self._counters = counters
        self._ids: defaultdict[str, defaultdict[str, CallIds]] = defaultdict(lambda: defaultdict(CallIds))
        self._launches = Launches(problems, successes)
        self._kernels: list[Placed] = []

    def read(self, records: Iterable[Placed]) -> None:
        """Reads the records, and adds what is wrong with any single one to the problems."""
        readers = set()
        for reader, record in records:
            readers.add(reader)
            self._verify_record(reader, record)
        self.can_hold = {kind for reader in readers for kind in reader.kinds}
        for by_process in self._ids.values():
            for ids in by_process.values():
                ids.sort()
                if self._has_unique_ids and ids.repeats_a_grouped_id():
                    raise _RepeatedId

    def verify_kernels(self, asked: Deliverables) -> None:
        """Adds the problems between kernels and their launches. Call it after all formats have been read."""
        kernels_were_traced = Kind.KERNEL in (*asked.kinds, *asked.possible) and Kind.KERNEL in self.can_hold
        self._launches.verify(self._kernels, self._ids, kernels_were_traced)
        self._find_overlaps()

    def _verify_record(self, reader: Reader, record: Record) -> None:
        kind, scope = record.kind, reader.scope_of(record)
        self.counts[kind] += record.members
        self._statistics.add(reader, record)
        if scope:
            self.scopes.add(scope)
        if record.is_timed and not 0 < record.start <= record.end:
            if record.start and record.end:
                what = f"ends {record.start - record.end} ns before it starts"
            else:
                what = "has no timestamps"
            self._problems.add_record("times", reader, record, what)
        if record.is_open:
            self._problems.add_record("open", reader, record, "is never closed", is_warning=True)
        if kind is Kind.KERNEL:
            self._kernels.append((reader, record))
        elif kind is Kind.COUNTER:
            self._counters.add(record)
        elif kind in CALLS or kind is Kind.MARKER:
            self._verify_call(reader, record, scope)

    def _verify_call(self, reader: Reader, call: Record, scope: str) -> None:
        is_marker = call.kind is Kind.MARKER
        # A range from start to stop may be on no thread.
        if call.thread.startswith("0:") or (call.thread.endswith(":0") and not is_marker):
            self._problems.add_record("threads", reader, call, f"is on thread {call.thread}, which cannot be")
        if call.id is None:
            return
        ids = self._ids[scope][call.pid]
        if isinstance(call, Group):
            ids.grouped += call.ids
            self._launches.add_other_calls(call)
            return
        if call.id == 0:
            self._problems.add_record("zero ids", reader, call, "has the correlation id 0", is_warning=is_marker)
        elif call.id in ids.single and self._has_unique_ids:
            self._problems.add_record("repeated ids", reader, call, f"repeats the correlation id {call.id}")
        ids.single.add(call.id)
        self._launches.add_call(reader, call, scope)

    def _find_overlaps(self) -> None:
        """Warns of each kernel that starts before the one ahead of it on its queue has ended."""
        queues: defaultdict[tuple[str, ...], list[Placed]] = defaultdict(list)
        for reader, kernel in self._kernels:
            agent, queue, track = (str((kernel.fields or {}).get(key, "")) for key in ("agent", "queue", "track"))
            if (queue or track) and kernel.end > kernel.start:
                queues[reader.scope_of(kernel), agent, queue, track].append((reader, kernel))
        for kernels in queues.values():
            kernels.sort(key=lambda placed: placed[1].start)
            for (_, before), (reader, kernel) in itertools.pairwise(kernels):
                overlap = min(before.end, kernel.end) - kernel.start
                if overlap > 0:
                    what = f"overlaps the kernel before it on its queue by {overlap} ns"
                    self._problems.add_record("overlaps", reader, kernel, what, is_warning=True)
