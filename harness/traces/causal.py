"""Reads causal profiles. An experiment's value is its virtual speedup in percent; its fields hold the progress."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from harness.traces.record import Kind, Reader, Record
from harness.traces.source import damage, numbered_lines, read_whole


# With gc=False, the garbage collector does not search a large profile again and again.
class _Source(Struct, gc=False):
    file: str = ""
    line: int = 0
    dfunc: str = ""


class _Selection(Struct, gc=False):
    symbol_address: int
    info: _Source


class _Point(Struct, gc=False):
    name: str
    delta: int = 0
    arrival: int = 0  # a latency point counts these instead


class _Experiment(Struct, gc=False):
    virtual_speedup: float
    duration: int
    selection: _Selection
    progress_points: tuple[_Point, ...]


class _Run(Struct):
    experiments: list[_Experiment]


class _Causal(Struct):
    records: list[_Run]


class _Root(Struct):
    causal: _Causal


class CausalJson(Reader):
    format = "causal-json"
    kinds = frozenset[Kind]()

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(re.match(rb'\s*\{\s*"[\w-]+"\s*:\s*\{\s*"causal"', head))

    def scope_of(self, record: Record) -> str:
        return self.process_in_name

    def _records(self) -> Iterator[Record]:
        roots = msgspec.json.decode(read_whole(self.path), type=dict[str, _Root]).values()
        experiments = (one for root in roots for run in root.causal.records for one in run.experiments)
        for number, one in enumerate(experiments, 1):
            source = one.selection.info
            name = source.dfunc if one.selection.symbol_address else f"{source.file}:{source.line}"
            progress = {point.name: point.delta or point.arrival for point in one.progress_points}
            yield _experiment(name, number, one.virtual_speedup, one.duration, progress)


class Coz(Reader):
    format = "coz"
    file_names = r".*\.coz"
    kinds = frozenset[Kind]()

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(b"startup\ttime=")

    def _records(self) -> Iterator[Record]:
        experiments = []
        progress: dict[str, int] = {}  # of the latest experiment, filled from the lines that follow it
        for number, line in numbered_lines(self.path):
            kind, *pairs = line.rstrip("\r\n").split("\t")
            if not line.endswith("\n") or not all("=" in pair for pair in pairs):
                raise damage(self.path, number, "not a whole line", line)
            facts = dict(pair.split("=", 1) for pair in pairs)
            if kind == "experiment":
                speedup = round(100 * float(facts["speedup"]), 6)
                progress = {}
                experiments.append(_experiment(facts["selected"], number, speedup, int(facts["duration"]), progress))
            elif kind == "throughput-point":
                progress[facts["name"]] = int(facts["delta"])
            elif kind == "latency-point":
                progress[facts["name"]] = int(facts["arrivals"])
        return iter(experiments)


def _experiment(name: str, line: int, speedup: float, duration: int, progress: dict[str, int]) -> Record:
    fields = {"duration": duration, "progress": progress}
    return Record(Kind.EXPERIMENT, name, line, fields=fields, value=speedup, is_timed=False)
