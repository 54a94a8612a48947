"""Reads roctracer's text output, of any release, and the built-in tracer's."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.formats.record import Kind, Record, kind_of_call
from harness.formats.source import damage, open_text

_BUILTIN_BANNER = "gpu-harness tracer ("
_BUILTIN_KINDS = frozenset({Kind.HSA, Kind.LIFECYCLE})
_ROCTRACER_KINDS = frozenset(Kind) - {Kind.LIFECYCLE, Kind.INSTRUCTION}
_MARKER_ENDS = {"2": "roctxRangePop", "4": "roctxRangeStop"}
_DEVICE_COPY = re.compile(r"Copy(?:Host|Device|Buffer|Image)\w*|FillBuffer|FillImage")

_SPAN, _THREAD, _ID = r"(\d{1,20}):(\d{1,20})", r"(\d+:\d+)", r"[0-9a-f]+"


def _call(line: int, start: str, end: str, thread: str, name: str, arguments: str, result: str | None = None) -> Record:
    return Record(kind_of_call(name), name, line, thread, int(start), int(end), arguments, result)


def _device_work(line: int, start: str, end: str, name: str) -> Record:
    is_copy = name == "async-copy" or _DEVICE_COPY.fullmatch(name)
    return Record(Kind.COPY if is_copy else Kind.KERNEL, name, line, "", int(start), int(end))


def _marker(line: int, time: str, thread: str, operation: str, text: str) -> Record:
    return Record(Kind.MARKER, _MARKER_ENDS.get(operation, text), line, thread, int(time), int(time))


def _printed_callback(line: int, name: str, phase: str, pid: str, tid: str) -> Record:
    return Record(Kind.CALLBACK, name, line, f"{pid}:{tid}", result=phase)


def _printed_marker(line: int, text: str, pid: str, tid: str) -> Record:
    return Record(Kind.MARKER, text, line, f"{pid}:{tid}")


def _printed_activity(line: int, name: str, start: str, end: str) -> Record:
    return Record(Kind.ACTIVITY, name, line, "", int(start), int(end))


def _pc_sample(line: int, name: str) -> Record:
    return Record(Kind.SAMPLE, name, line)


_SHAPES: list[tuple[re.Pattern[str], Callable[..., Record]]] = [
    (re.compile(rf"{_SPAN} {_THREAD} (hsa_\w+)\((.*)\) = (-?[0-9a-f]+|void)(?: :{_ID})?"), _call),
    (re.compile(rf"{_SPAN} \d+:\d+ (?!hsa_)(.+):{_ID}:\d+"), _device_work),
    (re.compile(rf"{_SPAN} {_THREAD} (?!hsa_)(\w+)\((.*?)\)(?: kernel=.+?)?(?: :{_ID})?"), _call),
    (re.compile(rf"{_SPAN} (async-copy):{_ID}:\d+"), _device_work),
    (re.compile(rf'(\d{{1,20}}) {_THREAD} ([0-4]):\d+:"(.*)"'), _marker),
    (re.compile(r"<(\w+) id\(\d+\)\s+correlation_id\(\d+\) (on-\w+) pid\((\d+)\) tid\((\d+)\)>.*"), _printed_callback),
    (re.compile(r'rocTX <"(.*) pid\((\d+)\) tid\((\d+)\)">'), _printed_marker),
    (re.compile(rf"\s*:?(\w+)\s+(?:: )?correlation_id\(\d+\) time_ns\({_SPAN}\)(?: \w+\(\w+\))*"), _printed_activity),
    (re.compile(r"\d+ \d+ 0x[0-9a-f]+ (\S.*)"), _pc_sample),
]
_PREAMBLE = re.compile(r"(?:ROC[Tt]racer|gpu-harness tracer) \(|0x[0-9a-f]+ agent |\s+[\w-]+-trace\(")
# What is left of a record that was cut, or that other output landed in. Times are longer than any clock's hours.
_PIECE_OF_A_RECORD = re.compile(
    r"^\d+:\d+ \d+:|^\d{7,}:|\d:\d+ \d+:\d+ \w+\(|^\d{7,} \d+:|async-copy:|\) = \w+ :\w+$"
    r"|correlation_id\(|^<\w+ id\(|^rocTX <|\x00"
)
_SECOND_RECORD = re.compile(r"\d:\d+ (?:\d+:\d+ \w|async-copy:)")
_TRACERS_OWN_FILE = re.compile(r"\d+_(?:hsa_api|hip_api|async_copy|hcc_ops|roctx)_trace\.txt")


class RoctracerReader:
    format = "roctracer"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.kinds = _ROCTRACER_KINDS

    @staticmethod
    def recognises(head: bytes) -> bool:
        lines = head.decode("utf-8-sig", "replace").splitlines()
        return not lines or any(_PREAMBLE.match(line) or _parse(line.rstrip(), 0) for line in lines)

    def __iter__(self) -> Iterator[Record]:
        shares_console = not _TRACERS_OWN_FILE.fullmatch(self.path.name)
        with open_text(self.path) as file:
            for number, raw in enumerate(file, 1):
                line = raw.rstrip()
                if record := _parse(line, number):
                    if flaw := _flaw(record, raw):
                        raise damage(self.path, number, flaw, line)
                    if record.kind is Kind.LIFECYCLE:
                        self.kinds = _BUILTIN_KINDS  # roctracer never sees these calls
                    yield record
                elif line.startswith(_BUILTIN_BANNER):
                    self.kinds = _BUILTIN_KINDS
                elif _PIECE_OF_A_RECORD.search(line) or (line and not shares_console) or raw.isdecimal():
                    raise damage(self.path, number, "not a whole record", line)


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
