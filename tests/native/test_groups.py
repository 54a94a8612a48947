"""With a scanner and without, a trace gives the same records and the same messages."""

import random
from collections import Counter

import pytest

from harness.traces import open_trace, trace_files
from harness.traces.record import BadTrace, Group, for_totals
from harness.traces.source import read_whole
from tests.native.damage import EFFORT, damaged
from tests.native.excerpts import first_packets, some_events, some_lines
from tests.support import DATA, shared

SCANNED = ("roctracer", "rocprofv3-csv", "rocprofv3-json", "perfetto")


def everything(record):
    return True


def outcome(path, reader_type, wanted, is_grouped):
    """What reading the file gives, in the parts that a group keeps."""
    reader, records = reader_type(path), Counter()
    try:
        for record in reader.grouped(wanted if is_grouped else None):
            for one in map(record.member, range(record.count)) if isinstance(record, Group) else [record]:
                kept = one.line, one.kind, one.name, one.category, one.thread, one.process, one.start, one.end
                records[*kept, one.is_open, () if wanted is for_totals else (one.id, one.result)] += 1
    except BadTrace as damage:
        return str(damage)
    return records, reader.warnings, reader.kinds


def assert_both_ways_agree(path, reader_type):
    for wanted in (for_totals,) if reader_type.format == "perfetto" else (for_totals, everything):
        assert outcome(path, reader_type, wanted, True) == outcome(path, reader_type, wanted, False)


def share_in_groups(reader):
    records = list(reader.grouped(for_totals))
    return sum(one.count for one in records if isinstance(one, Group)) / sum(one.count for one in records)


@pytest.mark.parametrize(
    ("name", "excerpt", "rounds"),
    [
        ("roctracer/roctx_two_threads.txt", some_lines, 150),
        ("roctracer/own_tracer_rocr523.txt", some_lines, 100),
        ("corpus/roctracer-goldens/MatrixTranspose_sys_trace.txt", some_lines, 100),
        ("corpus/roctracer-goldens/MatrixTranspose_hip_flush_trace.txt", some_lines, 100),
        ("rocprofv3/good/out_hsa_api_trace.csv", some_lines, 100),
        ("rocprofv3/good/out_marker_api_trace.csv", some_lines, 100),
        ("rocprofv3/good/out_memory_copy_trace.csv", some_lines, 50),
        ("rocprofv3/good/out_results.json.xz", some_events, 100),
        ("rocprof-sys/run/perfetto-trace.proto.xz", first_packets, 60),
        ("corpus/perfetto/rocprofv3-csc/results.pftrace", first_packets, 30),
    ],
)
def test_both_ways_agree_on_damaged_traces(tmp_path, name, excerpt, rounds):
    source = shared(name) if name.startswith("corpus") else DATA / name
    data, chance, path = read_whole(source), random.Random(name), tmp_path / "trace"
    reader_type = type(open_trace(source))
    path.write_bytes(excerpt(data, chance))
    assert share_in_groups(reader_type(path)) > 0.4
    for _ in range(rounds * EFFORT):
        path.write_bytes(damaged(excerpt(data, chance), chance))
        assert_both_ways_agree(path, reader_type)


@pytest.mark.parametrize("folder", ["", pytest.param("corpus", marks=pytest.mark.slow)])
def test_both_ways_agree_on_every_recording(folder):
    root = shared(folder) if folder else DATA
    formats = set()
    for path in [*trace_files(root), *root.glob("roctracer/*.txt")]:
        try:
            reader = open_trace(path)
        except BadTrace:
            continue
        if reader.format in SCANNED:
            formats.add(reader.format)
            assert_both_ways_agree(path, type(reader))
    assert formats == set(SCANNED)


@pytest.mark.slow
def test_more_records_and_names_than_a_scanner_holds(tmp_path):
    lines = [f"{n + 1}:{n + 2} 1:1 hsa_{max(0, n - 140_000) // 2}() = 0 :{n}\n" for n in range(210_000)]
    (tmp_path / "trace").write_text("".join(lines))
    counts, last_lines = Counter(), {}
    for record in open_trace(tmp_path / "trace").grouped(everything):
        counts[record.name] += record.count
        last_lines[record.name] = record.lines[-1] if isinstance(record, Group) else record.line
    assert counts == {"hsa_0": 140_002} | {f"hsa_{n}": 2 for n in range(1, 35_000)}
    assert last_lines == {f"hsa_{n}": 140_002 + 2 * n for n in range(35_000)}


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "trace").write_bytes(b"1:2 1:1 hsa_a() = 0\n1:2 1:1 hsa_a(" + b"0" * (17 << 20))
    with pytest.raises(BadTrace, match="over 16 MiB"):
        list(open_trace(tmp_path / "trace").grouped(for_totals))
