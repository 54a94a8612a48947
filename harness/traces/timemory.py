"""Reads timemory's call graphs, such as rocprof-sys's `wall_clock.json`: flat, as a tree, or as a text table."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from harness.traces.record import Kind, Reader, Record
from harness.traces.source import numbered_lines, read_whole

_PREFIX = re.compile(r"(?:\|?(?:(\d+)\|)?(\d*)>>> )?( *\|_)?(.*)", re.S)
_STATISTICS = ("mean", "min", "max", "stddev")


class _Entry(Struct):
    laps: int
    repr_data: Any = None


class _Measurement(Struct):
    entry: _Entry
    stats: dict[str, Any] = {}


class _FlatRow(_Measurement, kw_only=True):
    prefix: str
    depth: int


class _Rank(Struct):
    rank: int
    graph: list[_FlatRow]


class _Node(Struct):
    prefix: str
    depth: int
    inclusive: _Measurement


class _Tree(Struct):
    node: _Node
    children: "list[_Tree]"


class _Metric(Struct):
    ranks: list[_Rank] | None = None
    graph: msgspec.Raw = msgspec.Raw(b"[]")
    mpi: msgspec.Raw = msgspec.Raw(b"[]")


class TimemoryJson(Reader):
    format = "timemory"
    kinds = frozenset({Kind.PROFILE})

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(
            re.match(rb'\s*\{\s*"(?:timemory|rocprofiler-systems)"\s*:\s*\{\s*"(?!causal"|metadata"|functions")', head)
        )

    def _records(self) -> Iterator[Record]:
        roots = msgspec.json.decode(read_whole(self.path), type=dict[str, dict[str, _Metric]])
        records = (one for root in roots.values() for name, metric in root.items() for one in _rows(name, metric))
        for number, record in enumerate(records, 1):
            record.line, record.process = number, self.process_in_name
            yield record

    def scope_of(self, record: Record) -> str:
        return f"{record.process}/{(record.fields or {})['rank']}"


def _rows(name: str, metric: _Metric) -> Iterator[Record]:
    """Yields the rows of one metric, from the flat form if it is there: the tree sums threads' time but not laps."""
    if metric.ranks is not None:
        for rank in metric.ranks:
            yield from (_measured(name, row.prefix, row.depth, rank.rank, row) for row in rank.graph)
        return
    ranks = [rank for raw in (metric.graph, metric.mpi) for rank in msgspec.json.decode(raw, type=list[list[_Tree]])]
    for number, roots in enumerate(ranks):
        waiting = roots[::-1]
        while waiting:
            tree = waiting.pop()
            waiting += tree.children[::-1]
            if tree.node.prefix != "unknown-hash=0":  # a dummy above all
                yield _measured(name, tree.node.prefix, tree.node.depth - 1, number, tree.node.inclusive)


def _measured(metric: str, prefix: str, depth: int, rank: int, measured: _Measurement) -> Record:
    value = measured.entry.repr_data
    record = _row(metric, prefix, measured.entry.laps, value if isinstance(value, int | float) else None)
    record.depth = depth
    statistics = {key: measured.stats[key] for key in _STATISTICS if key in measured.stats}
    record.fields = (record.fields or {}) | {"rank": rank} | statistics
    return record


def _row(metric: str, prefix: str, laps: int, value: float | None) -> Record:
    """The record of a row. Its prefix holds the rank, the thread, the depth and the label, as in `|0|1>>> |_main`."""
    rank, thread, indent, label = next(_PREFIX.finditer(prefix)).groups("")
    is_sampled = metric.startswith("sampling_") or metric == "trip_count"
    return Record(
        Kind.SAMPLE if is_sampled else Kind.PROFILE,
        label,
        0,
        category=metric,
        fields={"rank": int(rank or 0), "thread_index": int(thread or 0)},
        count=laps,
        value=value,
        depth=len(indent) // 2,
        is_timed=False,
    )


class TimemoryText(Reader):
    format = "timemory-text"
    kinds = frozenset({Kind.PROFILE})

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(b"|---") and bool(re.search(rb"LABEL +\| +COUNT", head))

    def _records(self) -> Iterator[Record]:
        columns: list[str] = []
        for number, text in numbered_lines(self.path):
            line = text.strip()
            if not columns and "LABEL" in line:
                columns = [name.strip() for name in line.split("|")[1:-1]]
            elif columns and line and not line.startswith("|---"):
                row = dict(zip(columns, map(str.strip, line[1:-1].rsplit("|", len(columns) - 1)), strict=True))
                record = _row(row["METRIC"], row["LABEL"], int(row["COUNT"]), float(row["SUM"]))
                record.line, record.process = number, self.process_in_name
                yield record
