"""JSON and Perfetto files are read in pieces."""

import json
import random
import zlib

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace as PerfettoTrace

from harness.traces import buffer, open_trace, sorting
from harness.traces.json_stream import JsonStream
from harness.traces.record import BadTrace
from harness.traces.source import read_whole
from tests.native.damage import damaged
from tests.support import DATA

JSON = DATA / "rocprofv3/good/out_results.json.xz"
PERFETTO = DATA / "rocprof-sys/run/perfetto-trace.proto.xz"

TEXTS = st.text('a"\\{}[],: é', max_size=6)
VALUES = st.recursive(
    st.none() | st.integers(-999, 999) | TEXTS,
    lambda inner: st.lists(inner) | st.lists(st.fixed_dictionaries({"a": inner})) | st.dictionaries(TEXTS, inner),
    max_leaves=20,
)


def stream_of(data, block):
    blocks = iter([data[at : at + block] for at in range(0, len(data), block)])
    return JsonStream(lambda _: next(blocks, b""))


def rebuilt(stream):
    first = stream.next_character()
    if first == b"{":
        return {name: rebuilt(stream) for name in stream.members()}
    return list(stream.values(object)) if first == b"[" else stream.value(object)


@settings(max_examples=30)
@given(VALUES, st.integers(1, 200), st.sampled_from([None, 1]), st.integers())
def test_a_stream_reads_and_refuses_what_msgspec_does(value, block, indent, seed):
    data, chance = json.dumps(value, indent=indent).encode(), random.Random(seed)
    assert rebuilt(stream_of(data, block)) == value
    for _ in range(10):
        changed = damaged(data, chance)
        stream = stream_of(changed, block)
        try:
            expected = msgspec.json.decode(changed)
        except ValueError:
            with pytest.raises(ValueError):
                rebuilt(stream), stream.expect_end()
        else:
            assert rebuilt(stream) == expected
            stream.expect_end()


def test_the_tables_may_come_after_the_events(tmp_path):
    (tmp_path / "sorted.json").write_text(json.dumps(json.loads(read_whole(JSON)), sort_keys=True, indent=1))
    assert sorted(map(key_of, open_trace(tmp_path / "sorted.json"))) == sorted(map(key_of, open_trace(JSON)))


def key_of(record):
    return record.start, record.end, record.name, record.thread, str(sorted(record.fields.items()))


def test_a_value_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(buffer, "LARGEST_ITEM_BYTES", 1 << 20)
    (tmp_path / "big.json").write_text(f'{{"rocprofiler-sdk-tool": {{"metadata": "{"a" * (3 << 20)}"}}}}')
    with pytest.raises(BadTrace, match="what begins at byte 38 is over 1 MiB"):
        list(open_trace(tmp_path / "big.json"))


def test_events_that_wait_on_disk_give_the_same_records(monkeypatch):
    in_memory = list(open_trace(PERFETTO))
    monkeypatch.setattr(sorting, "_ITEMS_IN_A_RUN", 300)
    assert list(open_trace(PERFETTO)) == in_memory
    assert [record.start for record in in_memory] == sorted(record.start for record in in_memory)


def test_nested_annotations_survive_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(sorting, "_ITEMS_IN_A_RUN", 1)
    note = {"name": "deep", "nested_value": {"int_value": 5}}
    packet = {"timestamp": 1, "track_event": {"type": 3, "name": "a", "debug_annotations": [note]}}
    (tmp_path / "a.proto").write_bytes(PerfettoTrace(packet=[packet] * 2).SerializeToString())
    assert [record.fields["deep"].int_value for record in open_trace(tmp_path / "a.proto")] == [5, 5]


def test_compressed_packets_are_read(tmp_path):
    packets = PerfettoTrace.FromString(read_whole(PERFETTO)).packet
    parts = [zlib.compress(PerfettoTrace(packet=part).SerializeToString()) for part in (packets[:5000], packets[5000:])]

    def records_in(parts):
        trace = PerfettoTrace(packet=[{"compressed_packets": part} for part in parts])
        (tmp_path / "packed.proto").write_bytes(trace.SerializeToString())
        return list(open_trace(tmp_path / "packed.proto"))

    assert list(map(key_of, records_in(parts))) == list(map(key_of, open_trace(PERFETTO)))
    with pytest.raises(BadTrace, match="in the compressed packet 5002: it is cut"):
        records_in([parts[0], parts[1][:-9]])
