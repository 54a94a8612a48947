"""With groups and without, the checks and `inspect` say the same."""

import functools
import random
import re

import pytest

from harness.checks.expect.keys import ExpectSpec
from harness.checks.expect.requirements import evaluate, may_be_grouped
from harness.checks.golden import golden_file, timeline
from harness.checks.golden.behaviour import Rules
from harness.checks.golden.comparison import compare
from harness.checks.golden.observation import observe
from harness.checks.verify import soundness
from harness.commands.inspect import inspect_trace
from harness.core.model import Deliverables
from harness.traces import columns
from harness.traces.record import Group, for_totals
from harness.traces.trace import Trace
from tests.native.damage import EFFORT
from tests.support import DATA, cause, shared

EXPECTATIONS = [
    ExpectSpec(name="h*", inside="*iterate*"),
    ExpectSpec(name="hsa_agent_get_info", inside="hsa_iterate_agents"),
    ExpectSpec(domain="kernel", inside="hip*"),
    ExpectSpec(order=("hsa_agent_get_info", "hsa_iterate_agents", "hsa_none"), count=1),
    ExpectSpec(name="*info", where={"result": "0"}, each={"id": 1}),
    ExpectSpec(name="*info", where={"result": "0"}, absent=True),
]


@pytest.fixture
def assert_both_ways_agree(monkeypatch):
    monkeypatch.setattr(columns, "_MANY", 0)
    monkeypatch.setattr(timeline, "_MOST_SPANS", 3)

    def outcome(golden, actual, switch):
        monkeypatch.setenv("GPU_HARNESS_NATIVE", switch)
        trace = Trace.at(actual)
        records = list(trace.grouped(for_totals))
        assert any(isinstance(record, Group) for _, record in records) == (switch == "1")
        said = [
            inspect_trace(actual),
            soundness.verify(trace, Deliverables()),
            evaluate(ExpectSpec(name="h*", count=3), records),
        ]
        for spec in EXPECTATIONS:
            said.append(evaluate(spec, list(trace.grouped(functools.partial(may_be_grouped, spec)))))
        for rules in (Rules("count"), Rules("at_most"), Rules("order"), Rules("order", ignore=("*e",))):
            expected, seen = observe(Trace.at(golden), rules.mode), observe(trace, rules.mode)
            said += [golden_file.render(seen, rules, "tool"), compare(expected, seen, rules, trace)]
        return said

    def check(golden, actual):
        assert outcome(golden, actual, "0") == outcome(golden, actual, "1")

    return check


def repeated(lines, times):
    """The lines again and again, each time later, and with other ids. Ids have at most four digits."""
    for turn in range(times):
        for line in lines:
            line = re.sub(r"\b\d{12,}\b", lambda time, turn=turn: str(int(time[0]) + turn * 10**11), line)
            id_ = r"(?<= :)\d+$|(?<=:)\d+(?=:\d+(?: \w+=|$))|\d+(?=,\d{12,},\d{12,}$)"
            yield re.sub(id_, lambda id_, turn=turn: str(int(id_[0]) + turn * 10**4), line)


def changed(lines, chance):
    """The lines with one dropped, or repeated, or with the id 0."""
    lines, at = list(lines), chance.randrange(1, len(lines))
    lines[at : at + 1] = chance.choice([[], [lines[at]] * 2, [re.sub(r" :\d+$", " :0", lines[at])]])
    return lines


@pytest.mark.parametrize(
    "name",
    [
        "roctracer/roctx_two_threads.txt",
        "rocprofv3/good/out_hsa_api_trace.csv",
        *(f"roctracer/hip_graph/{file.name}" for file in (DATA / "roctracer/hip_graph").glob("*hip_api*")),
    ],
)
def test_changed_traces(tmp_path, assert_both_ways_agree, name):
    header, *records = (DATA / name).read_text().splitlines(keepends=True)
    lines, chance = [header, *repeated(records, 6)], random.Random(name)
    (tmp_path / "golden").write_text("".join(lines))
    for _ in range(5 * EFFORT):
        (tmp_path / "actual").write_text("".join(changed(lines, chance)))
        assert_both_ways_agree(tmp_path / "golden", tmp_path / "actual")


@pytest.mark.parametrize("name", ["rocprofv3/good", "roctracer/hip_graph", "roctracer/hip_ranges"])
def test_folders(assert_both_ways_agree, name):
    assert_both_ways_agree(DATA / "roctracer/hip_ranges", DATA / name)


@pytest.mark.slow
def test_calls_and_kernels_of_a_real_gpu(assert_both_ways_agree):
    goldens = shared("corpus/roctracer-goldens")
    assert_both_ways_agree(*(goldens / f"MatrixTranspose_{name}_trace.txt" for name in ("hip_flush", "sys")))


def test_work_is_put_on_the_thread_of_a_grouped_call(tmp_path, assert_both_ways_agree):
    calls = [f"{10 * n}:{10 * n + 1} 7:{n % 2 + 1} hipGraphUpload(graph={n}) :{n}\n" for n in range(1, 9)]
    kernels = [f"{10 * n + 2}:{10 * n + 3} 0:0 kernel{n}:{n}:7\n" for n in range(1, 9)]
    (tmp_path / "trace").write_text("".join(calls + kernels))
    queues = [track for track in observe(Trace.at(tmp_path / "trace"), "order").tracks if track.kind == "queue"]
    assert [len(queue.operations) for queue in queues] == [4, 4]
    assert_both_ways_agree(tmp_path / "trace", tmp_path / "trace")


def test_at_most_sums_the_bytes_of_all_copies(tmp_path):
    (tmp_path / "trace").write_text("".join(f"{n}:9 0:0 CopyHostToDevice:{n}:7 bytes=64\n" for n in range(1, 6)))
    assert list(observe(Trace.at(tmp_path / "trace"), "at_most").total_bytes.values()) == [5 * 64]


def test_expect_on_a_large_trace(project):
    """One call in the middle is outside the range, and only one other has a second argument."""
    lines = [f"{10 * n}:{10 * n + 1} 7:7 hsa_a({'0' * 200}) = 0 :{n}\n" for n in range(1, 20_000)]
    lines[9000] = "999999:999999 7:7 hsa_a(0) = 0 :9001\n"
    lines[9500] = "95010:95011 7:7 hsa_a(0, 0) = 0 :9501\n"
    trace = project.write("trace.txt", "".join(["1:500000 7:7 hsa_outer() = 0 :20000\n", *lines]))
    checks = {
        "inside": 'name = "hsa_a", inside = "hsa_outer"',
        "rare field": 'name = "hsa_outer", where.arg1 = "0", absent = true',
    }
    cases = [
        f'{{ name = "{name}", run = ["true"], check = [{{ kind = "expect", file = "{trace}", {keys} }}] }}'
        for name, keys in checks.items()
    ]
    project.suite(f"case = [{', '.join(cases)}]").regress()
    assert project.verdicts == {"inside": "failed", "rare field": "passed"}
    assert "trace.txt:9002 is not inside hsa_outer" in cause(project.results["inside"])


@pytest.mark.parametrize("repeated", [2, 3, 5], ids=["none", "of a single record", "of a group"])
def test_a_group_repeats_an_id(tmp_path, repeated):
    header = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"
    rows = [f"HSA_CORE_API,hsa_a,1,1,{id_},10,20\n" for id_ in (3, 4, 5, 6, repeated)]
    (tmp_path / "trace.csv").write_text("".join([header, *rows]))
    findings = soundness.verify(Trace.at(tmp_path / "trace.csv"), Deliverables()).findings
    endings = [finding.message.rpartition("trace.csv")[2] for finding in findings]
    assert endings == ([] if repeated == 2 else [f":6: hsa_a repeats the correlation id {repeated}"])
