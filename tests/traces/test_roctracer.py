import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.traces import open_trace, trace_files
from harness.traces.record import BadTrace
from tests.support import DATA, shared

RECORDINGS = DATA / "roctracer"
GOOD = (RECORDINGS / "good_1.txt").read_bytes()


def kinds(path):
    return Counter(record.kind for file in trace_files(path) for record in open_trace(file))


def read(folder, data):
    (folder / "trace.txt").write_bytes(data)
    return list(open_trace(folder / "trace.txt"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("good_1.txt", {"hsa": 20, "copy": 2}),
        ("roctx_two_threads.txt", {"hsa": 20, "copy": 2, "marker": 11}),
        ("outdir", {"hsa": 20, "copy": 2, "marker": 11}),
        ("hip_no_device.txt", {"hsa": 12, "hip": 2}),
        ("crash.txt", {}),
    ],
)
def test_recordings(name, expected):
    assert kinds(RECORDINGS / name) == expected


def test_a_call_and_a_mark_with_quotes():
    records = list(open_trace(RECORDINGS / "roctx_two_threads.txt"))
    call = next(record for record in records if record.name == "hsa_iterate_agents")
    assert (call.line, call.thread, call.end - call.start) == (10, "26116:26116", 4456)
    assert (call.arguments, call.result) == ("1, 0", "1")
    assert 'joined: "both"' in [record.name for record in records]


def test_every_record_of_roctracers_own_goldens_is_read():
    looks_like_a_record = re.compile(r"^\d+:\d+ |^\d+ \d+:\d+ |correlation_id\(|^rocTX <")
    files = sorted(shared("corpus/roctracer-goldens").glob("*_trace.txt"))
    assert len(files) == 18
    for file in files:
        lines = file.read_text().split("\n")
        expected = {number for number, line in enumerate(lines, 1) if looks_like_a_record.search(line)}
        assert {record.line for record in open_trace(file) if record.kind != "sample"} == expected, file


def test_program_output_between_records_is_no_damage(tmp_path):
    chatty = GOOD.replace(b"\n", b"\n12:30:01 step \xff done\n")
    assert len(read(tmp_path, chatty)) == 22
    assert len(read(tmp_path, b"\xef\xbb\xbf" + GOOD.replace(b"\n", b"\r\n"))) == 22


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        ("1000:2000 7:7 hsa_signal_create(1, 0\n", "not a whole record"),
        ("1000:2000 7:7 hsa_signal_destroy(1) = 0 :1", "ends in the middle"),
        ("2000:1000 7:7 hsa_signal_destroy(1) = 0 :1\n", "ends before it starts"),
        ("1000:2000 7:7 hsa_signal_create(11000:2000 7:8 hsa_signal_destroy(1) = 0 :1\n", "run together"),
    ],
)
def test_damage_names_file_and_line(tmp_path, text, flaw):
    with pytest.raises(BadTrace, match=rf"trace\.txt:{GOOD.count(10) + 1}: damaged trace, .*{flaw}"):
        read(tmp_path, GOOD + text.encode())


@given(data=st.data())
def test_a_file_cut_inside_any_record_is_damaged(tmp_path_factory, data):
    record = data.draw(st.sampled_from(list(re.finditer(rb"(?m)^\d+:\d+ .*", GOOD))))
    with pytest.raises(BadTrace, match="damaged"):
        read(tmp_path_factory.mktemp("cut"), GOOD[: data.draw(st.integers(record.start() + 1, record.end()))])
