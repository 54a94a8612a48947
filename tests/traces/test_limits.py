"""A small packed file must not cost much memory, whatever it unpacks to."""

import gzip
import random
import tracemalloc

import pytest

from harness.traces import open_trace, source
from harness.traces.record import BadTrace
from tests.support import DATA

MEBIBYTE = 1 << 20
TRACE = (DATA / "roctracer/good_1.txt").read_bytes()


def packed(path, start, filler, mebibytes, end=b""):
    path.write_bytes(
        gzip.compress(start) + gzip.compress(filler * (MEBIBYTE // len(filler))) * mebibytes + gzip.compress(end)
    )
    return path


@pytest.fixture
def peak_mebibytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1] / MEBIBYTE
    tracemalloc.stop()


@pytest.mark.parametrize("start", [b'{"traceEvents": [', b"SQLite format 3\0"])
def test_a_file_over_its_limit_is_refused_before_it_is_held(tmp_path, monkeypatch, peak_mebibytes, start):
    monkeypatch.setattr(source, "_LARGEST_MEBIBYTES", 100)
    with pytest.raises(BadTrace, match="is over 100 MiB"):
        list(open_trace(packed(tmp_path / "big.gz", start, b" ", 101)))
    assert peak_mebibytes() < 60


@pytest.mark.parametrize("name", ["rocprofv3/good/out_results.json.xz", "cases/formats/pytorch.json"])
def test_json_over_that_limit_is_read_in_constant_memory(tmp_path, monkeypatch, peak_mebibytes, name):
    monkeypatch.setattr(source, "_LARGEST_MEBIBYTES", 20)
    start, _, end = source.read_whole(DATA / name).rpartition(b"]")
    expected = list(open_trace(DATA / name))
    tracemalloc.reset_peak()  # xz takes 64 MiB
    assert list(open_trace(packed(tmp_path / "big.gz", start, b" ", 30, b"]" + end))) == expected
    assert peak_mebibytes() < 20


def test_perfetto_over_that_limit_is_read_in_constant_memory(tmp_path, monkeypatch, peak_mebibytes):
    monkeypatch.setattr(source, "_LARGEST_MEBIBYTES", 20)
    filler = b"\n\xfc\xff\x03" + b"\xa2\x02\xf7\xff\x03".ljust(0xFFFC)  # a packet of 64 KiB that holds no event
    instant = b"\n\x06\x40\x01\x5a\x02\x48\x03"
    assert len(list(open_trace(packed(tmp_path / "big.gz", instant, filler, 30, instant)))) == 2
    assert peak_mebibytes() < 20


def test_a_large_file_is_read_whole(tmp_path):
    data = source.read_whole(packed(tmp_path / "big.gz", b"start", b" ", 17, b"end"))
    assert (data[:5], data[-3:], len(data)) == (b"start", b"end", 17 * MEBIBYTE + 8)


def test_blank_lines_cost_no_memory_and_keep_the_numbers(tmp_path, peak_mebibytes):
    clean = list(open_trace(DATA / "roctracer/good_1.txt"))
    records = list(open_trace(packed(tmp_path / "blank.gz", b"", b"\n", 30, TRACE)))
    assert [record.line - 30 * MEBIBYTE for record in records] == [record.line for record in clean]
    assert peak_mebibytes() < 20


def test_only_blank_lines_are_joined(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 100)
    chance = random.Random(1)
    text = "".join(chance.choice(["a\n", " b", "\n" * 30, " \r\n" * 9, "\n"]) for _ in range(500))
    (tmp_path / "text").write_bytes(text.encode())
    lines = list(source.numbered_lines(tmp_path / "text"))
    assert "".join(line for _, line in lines) == text
    expected = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    assert [(number, line.strip()) for number, line in lines if line.strip()] == expected
    assert len(lines) < text.count("\n") / 3


def test_records_after_a_long_output_are_found(tmp_path):
    records = list(open_trace(packed(tmp_path / "stdout.log", b"", b"residual 0.0125\n", 3, TRACE)))
    assert [record.name for record in records] == [record.name for record in open_trace(DATA / "roctracer/good_1.txt")]
