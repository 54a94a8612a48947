"""Reads roctracer's text output, of any release, and the built-in tracer's."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from harness.traces.record import (
    DEVICE_WORK,
    NEVER_COMPARED,
    Kind,
    Reader,
    Record,
    Wanted,
    for_totals,
    kind_of_call,
    kind_of_device_work,
)
from harness.traces.scanning import GroupScanner, ScannedLines, library_for
from harness.traces.source import damage, numbered_lines

UNNAMED_KERNEL = "KernelExecution"

_BUILTIN_BANNER = "gpu-harness tracer ("
_BUILTIN_HIP_BANNER = "gpu-harness HIP tracer ("
_BUILTIN_KINDS = frozenset({Kind.HSA, Kind.LIFECYCLE})
_BUILTIN_HIP_KINDS = DEVICE_WORK | {Kind.HIP, Kind.MARKER}
_ROCTRACER_KINDS = DEVICE_WORK | {Kind.HSA, Kind.HIP, Kind.MARKER, Kind.CALLBACK, Kind.ACTIVITY}
MARKER_OPERATIONS = ("roctxMark", "roctxRangePush", "roctxRangePop", "roctxRangeStart", "roctxRangeStop")
_, _PUSH, _POP, _START, _STOP = MARKER_OPERATIONS

_SPAN, _THREAD, _ID = r"(\d{1,20}):(\d{1,20})", r"(\d+:\d+)", r"([0-9a-f]{1,20})"
_NUMBER = r"(?:0|[1-9][0-9]{0,19}|0x[0-9a-f]{1,16})"


def _id(text: str | None) -> int | None:
    return None if text is None else int(text) if text.isdecimal() else int(text, 16)


def _hsa_call(
    line: int,
    start: str,
    end: str,
    thread: str,
    name: str,
    arguments: str,
    result: str,
    made: str | None,
    id_: str | None,
) -> Record:
    """Only the built-in tracer writes what a call has made, as in ` made={handle=140}`."""
    record = Record(kind_of_call(name), name, line, thread, int(start), int(end), arguments, result, _id(id_))
    if made:
        record.fields = {"made": made}
    return record


def _hip_call(
    line: int,
    start: str,
    end: str,
    thread: str,
    name: str,
    arguments: str,
    result: str | None,
    kernel: str | None,
    id_: str | None,
) -> Record:
    fields = {"kernel": kernel} if kernel else None
    return Record(Kind.HIP, name, line, thread, int(start), int(end), arguments, result, _id(id_), fields=fields)


def _device_work(
    line: int, start: str, end: str, agent: str, queue: str, name: str, id_: str, pid: str, details: str
) -> Record:
    """Only the built-in tracer writes details, as in ` grid_x=64 stream=0x5f10`."""
    kind = kind_of_device_work(name)
    fields = {"agent": int(agent), "queue": int(queue)}
    for detail in details.split():
        field, _, number = detail.partition("=")
        fields[field] = int(number, 0)
    return Record(kind, name, line, "", int(start), int(end), id=_id(id_), process=pid, fields=fields)


def _async_copy(line: int, start: str, end: str, _: str, pid: str) -> Record:
    """Its number is an id in some releases, and an index in others."""
    return Record(Kind.COPY, "async-copy", line, "", int(start), int(end), process=pid)


def _marker(line: int, time: str, thread: str, operation: str, range_: str, text: str) -> Record:
    category = MARKER_OPERATIONS[int(operation)]
    name = category if category in (_POP, _STOP) else text
    return Record(Kind.MARKER, name, line, thread, int(time), int(time), category=category, fields={"range": range_})


def _printed_callback(line: int, name: str, phase: str, pid: str, tid: str) -> Record:
    return Record(Kind.CALLBACK, name, line, f"{pid}:{tid}", result=phase, is_timed=False)


def _printed_marker(line: int, text: str, pid: str, tid: str) -> Record:
    return Record(Kind.MARKER, text, line, f"{pid}:{tid}", is_timed=False)


def _printed_activity(line: int, name: str, start: str, end: str, rest: str) -> Record:
    fields = dict(re.findall(r"(\w+)\((\w+)\)", rest))
    return Record(
        Kind.ACTIVITY, name, line, "", int(start), int(end), fields=fields, is_timed=(start, end) != ("0", "0")
    )


def _pc_sample(line: int, name: str) -> Record:
    return Record(Kind.SAMPLE, name, line, is_timed=False)


_SHAPES: list[tuple[re.Pattern[str], Callable[..., Record]]] = [
    (re.compile(rf"{_SPAN} {_THREAD} (hsa_\w+)\((.*)\) = (-?[0-9a-f]+|void)(?: made=(\S+))?(?: :{_ID})?"), _hsa_call),
    (re.compile(rf"{_SPAN} (\d{{1,20}}):(\d{{1,20}}) (?!hsa_)(.+):{_ID}:(\d+)((?: \w+={_NUMBER})*)"), _device_work),
    (re.compile(rf"{_SPAN} {_THREAD} (?!hsa_)(\w+)\((.*?)\)(?: = (\w+))?(?: kernel=(.+?))?(?: :{_ID})?"), _hip_call),
    (re.compile(rf"{_SPAN} async-copy:{_ID}:(\d+)"), _async_copy),
    (re.compile(rf'(\d{{1,20}}) {_THREAD} ([0-4]):(\d+):"(.*)"'), _marker),
    (re.compile(r"<(\w+) id\(\d+\)\s+correlation_id\(\d+\) (on-\w+) pid\((\d+)\) tid\((\d+)\)>.*"), _printed_callback),
    (re.compile(r'rocTX <"(.*) pid\((\d+)\) tid\((\d+)\)">'), _printed_marker),
    (re.compile(rf"\s*:?(\w+)\s+(?:: )?correlation_id\(\d+\) time_ns\({_SPAN}\)((?: \w+\(\w+\))*)"), _printed_activity),
    (re.compile(r"\d+ \d+ 0x[0-9a-f]+ (\S.*)"), _pc_sample),
]
_PREAMBLE = re.compile(r"(?:ROC[Tt]racer|gpu-harness (?:HIP )?tracer) \(|0x[0-9a-f]+ agent |\s+[\w-]+-trace\(")
# How every record and preamble starts. It passes quickly over an app's own output.
_LIKELY_LINE = re.compile(
    r"\n((?:\d++[: ]\d|<\w|rocTX |ROC[Tt]racer |gpu-harness |0x|[ \t:]*+[\w-]++(?:\(|[ \t]++(?:: )?correlation_id)).*)"
)
# What is left of a record that was cut, or that other output landed in. Times are longer than any clock's hours.
_PIECE_OF_A_RECORD = re.compile(
    r"^\d+:\d+ \d+:|^\d{7,}:|\d:\d+ \d+:\d+ \w+\(|^\d{7,} \d+:|async-copy:|\) = \w+ :\w+$"
    r"|correlation_id\(|^<\w+ id\(|^rocTX <|\x00"
)
_SECOND_RECORD = re.compile(r"\d:\d+ (?:\d+:\d+ \w|async-copy:)")
_TRACERS_OWN_FILE = re.compile(r"\d+_(?:hsa_api|hip_api|async_copy|hcc_ops|roctx)_trace\.txt")


class RoctracerReader(Reader):
    format = "roctracer"
    file_names = r".*_trace\.txt"
    recognition_order = 2
    shares_console = True
    kinds = _ROCTRACER_KINDS

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._kinds_seen: set[Kind] = set()

    @staticmethod
    def recognises(head: bytes) -> bool:
        lines = (found[1] for found in _LIKELY_LINE.finditer("\n" + head.decode("utf-8-sig", "replace")))
        return not head or any(_PREAMBLE.match(line) or _parse(line.rstrip(), 0) for line in lines)

    def _records(self) -> Iterator[Record]:
        return self._records_in(numbered_lines(self.path))

    def _with_groups(self, wanted: Wanted) -> Iterator[Record]:
        if not (library := library_for(self.path)):
            return self._records()
        keeps_results = wanted is not for_totals
        scanner = GroupScanner(library, "roctracer", keeps_results)
        return scanner.with_groups(self._records_in(ScannedLines(self.path, scanner).untaken()), wanted)

    def _records_in(self, lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
        shares_console = not _TRACERS_OWN_FILE.fullmatch(self.path.name)
        for number, raw in lines:
            line = raw.rstrip()
            if record := _parse(line, number):
                if flaw := _flaw(record, raw):
                    raise damage(self.path, number, flaw, line)
                if record.kind not in self._kinds_seen and record.kind not in NEVER_COMPARED:
                    self._note_kind(record.kind)
                yield record
            elif line.startswith(_BUILTIN_BANNER):
                self.kinds = _BUILTIN_KINDS
            elif line.startswith(_BUILTIN_HIP_BANNER):
                self.kinds = _BUILTIN_HIP_KINDS
            elif _PIECE_OF_A_RECORD.search(line) or (line and not shares_console) or raw.isdecimal():
                raise damage(self.path, number, "not a whole record", line)

    def _note_kind(self, kind: Kind) -> None:
        """Tells from the records which tracer wrote them, since its banner may be missing."""
        self._kinds_seen.add(kind)
        if Kind.LIFECYCLE in self._kinds_seen and self._kinds_seen <= _BUILTIN_KINDS:
            self.kinds = _BUILTIN_KINDS  # roctracer never sees hsa_init
        elif Kind.LIFECYCLE in self._kinds_seen or kind not in self.kinds:
            self.kinds = _ROCTRACER_KINDS | self._kinds_seen


def tally(reader: Reader) -> list[Record]:
    """One record for each kind, category and name, whose `count` says how many there are. Raises BadTrace."""
    counts: Counter[tuple[Kind, str, str]] = Counter()
    for record in reader.grouped(for_totals):
        counts[record.kind, record.category, record.name] += record.count
    return [Record(kind, name, 0, category=category, count=count) for (kind, category, name), count in counts.items()]


def without_range_ends(records: Sequence[Record]) -> Iterator[Record]:
    """A tally as the other tools count, for which a range is one record. An end stays only if it has no beginning."""
    totals: Counter[str] = Counter()
    for record in records:
        totals[record.category] += record.count
        if record.category not in (_POP, _STOP):
            yield record
    for beginning, end in ((_PUSH, _POP), (_START, _STOP)):
        if totals[end] > totals[beginning]:
            yield Record(Kind.MARKER, end, 0, count=totals[end] - totals[beginning])


def joined(readers: Iterable[Reader], wanted: Wanted | None) -> Iterator[tuple[Reader, Record]]:
    """As the other tools have it: one record for a range, and a kernel under the name that its launch gives."""
    ranges: defaultdict[tuple[str, str], list[tuple[Reader, Record]]] = defaultdict(list)
    kernels: dict[tuple[str, int | None], str] = {}
    unnamed = []
    wanted_alone = (lambda record: _stands_alone(record) and wanted(record)) if wanted else None
    for reader in readers:
        for record in reader.grouped(wanted_alone):
            if record.category in (_PUSH, _START):
                record.is_open = True
                ranges[_range_key(record)].append((reader, record))
            elif record.category in (_POP, _STOP):
                if stack := ranges[_range_key(record)]:
                    stack[-1][1].end, stack[-1][1].is_open = record.end, False
                    yield stack.pop()
                else:
                    reader.warnings.append(f"{reader.place(record.line)}: a range ends that never began")
                    yield reader, record
            elif record.name == UNNAMED_KERNEL:
                unnamed.append((reader, record))
            else:
                if record.kind is Kind.HIP and record.fields:
                    kernels[record.pid, record.id] = record.fields["kernel"]
                yield reader, record
    for _, record in unnamed:
        record.name = kernels.get((record.pid, record.id), record.name)
    yield from unnamed
    yield from (entry for stack in ranges.values() for entry in stack)


def _stands_alone(record: Record) -> bool:
    """Whether `joined` needs nothing from the record, and adds nothing to it."""
    names_a_kernel = record.kind is Kind.HIP and record.fields
    return not (names_a_kernel or record.name == UNNAMED_KERNEL or record.category in (_PUSH, _POP, _START, _STOP))


def _range_key(marker: Record) -> tuple[str, str]:
    """A pop ends its thread's latest push, and a stop the start with its number, on any thread."""
    return (marker.thread, "") if marker.category in (_PUSH, _POP) else (marker.pid, (marker.fields or {})["range"])


def _parse(line: str, number: int) -> Record | None:
    for shape, make_record in _SHAPES:
        if match := shape.fullmatch(line):
            return make_record(number, *match.groups())
    return None


def _flaw(record: Record, raw: str) -> str:
    if not raw.endswith("\n"):
        return "the file ends in the middle of a record"
    if record.end < record.start:
        return "a record ends before it starts"
    if record.kind is not Kind.MARKER and _SECOND_RECORD.search(record.arguments or record.name):
        return "two records run together"
    return ""
