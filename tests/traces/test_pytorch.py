"""PyTorch's traces, against the counts that were taken from their JSON."""

import json
from collections import Counter

import pytest

from harness.checks.verify import soundness
from harness.core.model import Deliverables
from harness.traces.record import Kind
from harness.traces.source import read_whole
from harness.traces.trace import Trace, plain_name
from tests.support import DATA, shared

SYNTHETIC = DATA / "cases/formats/pytorch.json"
COUNTS = {
    "mi300": {"kernel": 60, "copy": 1, "hip": 161, "region": 519 + 1389, "marker": 1, "allocation": 236, "event": 4},
    "h100": {
        "kernel": 60,
        "copy": 1,
        "api": 110 + 22,
        "region": 479 + 1385,
        "marker": 1,
        "allocation": 236,
        "event": 4,
    },
}


def failures(path):
    return [one.message for one in soundness.verify(Trace.at(path), Deliverables()).findings if one.is_red]


def without(tmp_path, source, is_dropped):
    document = json.loads(read_whole(source))
    document["traceEvents"] = [event for event in document["traceEvents"] if not is_dropped(event)]
    (tmp_path / "changed.json").write_text(json.dumps(document))
    return tmp_path / "changed.json"


@pytest.mark.parametrize("gpu", COUNTS)
def test_a_real_trace_is_whole_and_sound_until_a_kernel_is_lost(tmp_path, gpu):
    file = shared(f"corpus/pytorch/{gpu}/bert-small.json.gz")
    records = [record for _, record in Trace.at(file)]
    assert Counter(record.kind for record in records) == COUNTS[gpu]
    kernels = [record for record in records if record.kind is Kind.KERNEL]
    assert all(kernel.fields["operator"].startswith("aten::") for kernel in kernels)
    assert failures(file) == []
    lost = without(tmp_path, file, lambda event: event.get("cat") == "kernel" and event["name"] == kernels[0].name)
    assert "LaunchKernel has no dispatch" in failures(lost)[0]


def test_records_are_as_the_other_formats_have_them():
    records = {plain_name(record.kind, record.name): record for _, record in Trace.at(SYNTHETIC)}
    fill, gemm = records["fill(int*)"], records["gemm"]
    assert (fill.start, fill.end) == (1751410836 * 10**9 + 9204338330237581, fill.start + 3086)
    assert (fill.id, fill.pid, fill.fields["operator"]) == (records["hipLaunchKernel"].id, "77", "aten::fill_")
    assert (fill.fields["grid_x"], fill.fields["workgroup_x"], gemm.fields["grid_x"]) == (1024, 64, 512)
    assert records["CopyDeviceToHost"].fields["bytes"] == 4096
    assert (records["release"].kind, records["release"].fields["bytes"]) == ("allocation", 4096)
    assert records["<built-in method item of Tensor object>"].kind == "region"
    assert records["step"].thread == records["hipLaunchKernel"].thread == "77:77"


def test_only_a_kernel_from_before_the_first_call_may_lack_its_launch(tmp_path):
    assert failures(SYNTHETIC) == []
    assert failures(without(tmp_path, SYNTHETIC, lambda event: event["name"] == "hipLaunchKernel")) == []
    lost = without(tmp_path, SYNTHETIC, lambda event: event["name"] == "hipExtModuleLaunchKernel")
    assert "gemm has the correlation id 11, which no call has" in failures(lost)[0]


def test_launches_with_no_kernels_at_all_fail(tmp_path):
    lost = without(tmp_path, SYNTHETIC, lambda event: event.get("cat") == "kernel")
    assert "2 launches succeeded, and no dispatch was recorded" in failures(lost)[0]
