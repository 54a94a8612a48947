"""Whatever has happened to a file, reading it gives records or a clear error."""

import contextlib
import random

import pytest

from harness.checks import agree as agreement
from harness.checks.expect.keys import ExpectSpec
from harness.checks.expect.requirements import evaluate
from harness.checks.golden.observation import observe
from harness.checks.verify import soundness
from harness.core.model import Deliverables
from harness.traces.perfetto_writer import packets
from harness.traces.record import BadTrace
from harness.traces.source import read_whole
from harness.traces.trace import Trace, with_depths
from tests.support import DATA, shared

OURS = [
    *(f"rocprofv3/good/out_{name}.xz" for name in ("results.json", "results.db")),
    *(
        f"rocprofv3/good/out_{name}.csv"
        for name in ("marker_api_trace", "memory_copy_trace", "hsa_api_stats", "agent_info")
    ),
    "rocprof-sys/run/wall_clock.json.xz",
    "rocprof-sys/run/wall_clock.txt",
    "rocprof-sys/causal/experiments1.json.xz",
    "roctracer/roctx_two_threads.txt",
    *(f"cases/formats/{name}" for name in ("pytorch.json", "pmc_perf.csv", "hcc_ops_trace_77.csv")),
]
THEIRS = [
    "perfetto/rocprofsys-2026/perfetto-trace-3527607.proto",
    "causal/coz/profile.coz",
    "rpd/matmul_result.rpd",
    "rocprof-v1/hipkittens/results.db",
    "rocprof-v1/hipcourse-counters/result.csv",
    "rocprofv3-csv/sdk-docs-2025/counter_collection.csv",
    "timemory/hatchet/wall.tree.json",
    "../recordings/roctracer/rocprof_v1/out_hsa.json",
]
ROUNDS = 20


def damaged(data, chance):
    if chance.random() < 0.3:
        return data[: chance.randrange(len(data))]
    changed = bytearray(data)
    for _ in range(chance.choice([1, 3, 30])):
        changed[chance.randrange(len(data))] = chance.choice([chance.randrange(256), *b'019-",\n\0'])
    return changed


def use(path):
    trace = Trace.at(path)
    soundness.verify(trace, Deliverables())
    agreement.compare(trace)
    evaluate(ExpectSpec(inside="*", each={"id": 1}), with_depths(trace))
    list(packets(record for _, record in trace))
    observe(trace, "exact")


@pytest.mark.parametrize("name", [*OURS, *THEIRS])
def test_damage_is_never_a_traceback(tmp_path, name):
    source = DATA / name if name in OURS else shared("corpus") / name
    data, chance, path = read_whole(source), random.Random(name), tmp_path / source.name
    assert list(Trace.at(source))
    for _ in range(ROUNDS):
        path.write_bytes(damaged(data, chance))
        with contextlib.suppress(BadTrace):
            use(path)


@pytest.mark.parametrize("name", [name for name in OURS if name.endswith(".xz")])
def test_a_cut_file_is_refused_packed_or_not(tmp_path, name):
    for data in ((DATA / name).read_bytes(), read_whole(DATA / name)):
        (tmp_path / "cut").write_bytes(data[: len(data) // 2])
        with pytest.raises(BadTrace, match="cut"):
            list(Trace.at(tmp_path / "cut"))


@pytest.mark.parametrize(
    "start", ['{"rocprofiler-sdk-tool": [{"x": ', '{"timemory": {"a": {"x": ', '{"traceEvents": [{"x": ']
)
def test_deep_nesting_is_refused(tmp_path, start):
    (tmp_path / "deep.json").write_text(start + "[" * 200_000)
    with pytest.raises(BadTrace, match=r"recursion|Stack overflow"):
        list(Trace.at(tmp_path / "deep.json"))
