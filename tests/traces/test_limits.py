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


@pytest.mark.parametrize("start", [b'{"rocprofiler-sdk-tool": [', b"SQLite format 3\0", b"\n\x02"])
def test_a_file_over_its_limit_is_refused_before_it_is_held(tmp_path, monkeypatch, peak_mebibytes, start):
    monkeypatch.setattr(source, "_LARGEST_MEBIBYTES", 100)
    with pytest.raises(BadTrace, match="is over 100 MiB"):
        list(open_trace(packed(tmp_path / "big.gz", start, b" ", 101)))
    assert peak_mebibytes() < 60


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
