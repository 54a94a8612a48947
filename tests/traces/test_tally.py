"""Counting in bulk must find the same records, and the same damage, as reading line by line."""

import random
from collections import Counter

import pytest

from harness.traces.record import BadTrace
from harness.traces.roctracer import RoctracerReader
from harness.traces.roctracer_tally import tally
from tests.support import DATA, shared
from tests.traces.test_damage import damaged


def counted(read):
    counts = Counter()
    try:
        for record in read():
            counts[record.kind, record.category, record.name] += record.count
    except BadTrace as damage:
        return str(damage)
    return counts


@pytest.mark.parametrize(
    "name", ["", "MatrixTranspose_hip_flush", "MatrixTranspose_hipaact_test", "MatrixTranspose_sys"]
)
def test_both_ways_agree_on_damaged_traces(tmp_path, name):
    source = shared(f"corpus/roctracer-goldens/{name}_trace.txt") if name else DATA / "roctracer/roctx_two_threads.txt"
    lines, chance, path = source.read_bytes().splitlines(keepends=True), random.Random(name), tmp_path / "trace"
    for _ in range(400):
        path.write_bytes(damaged(b"".join(chance.sample(lines, 8)), chance))
        assert counted(lambda: tally(RoctracerReader(path))) == counted(lambda: RoctracerReader(path)), (
            path.read_bytes()
        )


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "trace").write_bytes(b"1:2 1:1 hsa_a(" + b"0" * (17 << 20))
    with pytest.raises(BadTrace, match="over 16 MiB"):
        tally(RoctracerReader(tmp_path / "trace"))
