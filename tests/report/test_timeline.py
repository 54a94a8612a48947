"""What the timeline marks, for a real recording with some of its lines changed."""

import shutil

import pytest

from harness.checks.golden.behaviour import Rules
from harness.checks.golden.comparison import compare
from harness.checks.golden.observation import observe
from harness.report.html.timeline import draw
from harness.traces.trace import Trace
from tests.support import DATA

RECORDING = DATA / "roctracer/hip_ranges"


def without(*endings):
    return lambda lines: [line for line in lines if not line.rstrip().endswith(endings)]


def finding_after(change, file, tmp_path):
    changed = shutil.copytree(RECORDING, tmp_path / "trace") / f"5682_{file}_trace.txt"
    changed.write_text("".join(change(changed.read_text().splitlines(keepends=True))))
    golden, actual = Trace.at(RECORDING), Trace.at(changed.parent)
    findings, _ = compare(observe(golden, "order"), observe(actual, "order"), Rules("order"), actual)
    return findings[0]


@pytest.mark.parametrize(
    ("file", "change", "label", "message"),
    [
        ("hip_api", without(" :2"), "missing: hipMalloc", "hipMalloc is missing before hipMemcpy"),
        ("hip_api", without(" :1", " :2"), "missing: hipGetDeviceCount (and 1 more)", "and 1 more are missing before"),
        ("hip_api", without(" :13"), "missing: hipFree", "hipFree is missing: the thread ends here"),
        ("hcc_ops", without(":10:5682"), "missing: count_up", 'kernel "count_up" is missing before'),
        ("hip_api", lambda lines: [*lines, lines[1]], "first difference: hipMalloc", "hipMalloc is new before"),
        (
            "hip_api",
            lambda lines: [line.replace("hipMalloc", "hipHostMalloc") for line in lines],
            "first difference: hipHostMalloc",
            "expected hipMalloc, found hipHostMalloc",
        ),
    ],
)
def test_only_a_wrong_record_is_red_and_a_missing_one_is_a_gap(file, change, label, message, tmp_path):
    finding = finding_after(change, file, tmp_path)
    drawing = draw(finding.figure)
    assert message in finding.message
    assert drawing.mark.label == label
    assert sum(bar.span.is_marked for bar in drawing.bars) == (0 if label.startswith("missing") else 1)


def test_a_gap_lies_between_the_records_beside_it(tmp_path):
    timeline = finding_after(without(" :2"), "hip_api", tmp_path).figure
    first, second, *_ = sorted(timeline.lanes["thread 5682:5682"], key=lambda span: span.start)
    assert (first.name, second.name) == ("hipGetDeviceCount", "hipMemcpy")
    assert (timeline.gap.lane, timeline.gap.start, timeline.gap.end) == ("thread 5682:5682", first.end, second.start)


def test_a_missing_thread_gets_a_lane_of_its_own(tmp_path):
    recording = DATA / "roctracer/good_1.txt"
    lines = recording.read_text().splitlines(keepends=True)
    thread = next(line for line in lines if "hsa_amd_memory_async_copy" in line).split()[1]
    (tmp_path / "trace.txt").write_text("".join(line for line in lines if thread not in line))
    actual = Trace.at(tmp_path / "trace.txt")
    findings, _ = compare(observe(Trace.at(recording), "order"), observe(actual, "order"), Rules("order"), actual)
    drawing = draw(findings[0].figure)
    assert list(drawing.lane_tops)[-1] == "only in the golden"
    assert drawing.mark.label.startswith("missing: a thread with hsa_")
