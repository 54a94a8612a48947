"""What `verify` says of traces as real machines write them. The inputs are synthetic, after each tool's source."""

import contextlib
import json
import sqlite3

import pytest

from harness.checks.verify import soundness
from harness.checks.wanted import Bounds, is_as_wanted
from harness.core.model import Deliverables
from harness.traces.record import Kind
from harness.traces.source import read_whole
from harness.traces.trace import Trace
from tests.support import DATA

CASES = DATA / "cases/wrong_verdicts"
CAPTURE = (CASES / "capture.txt").read_text()
ZEROS = (CASES / "zero_counter_collection.csv").read_text()
CALLS = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"
KERNELS = "Kind,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n"


@pytest.fixture
def verify(tmp_path):
    """Writes the files, and returns the findings as `LEVEL: MESSAGE` lines."""

    def findings_of(files, **asked):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        findings = soundness.verify(Trace.at(tmp_path), Deliverables(**asked)).findings
        return "\n".join(f"{finding.level}: {finding.message}" for finding in findings)

    return findings_of


def csv_files(calls, kernels):
    """Call number N has the id N. `kernels` maps ids to names."""
    rows = [f"HIP_RUNTIME_API,{name},7,7,{n},{n}00,{n}50\n" for n, name in enumerate(calls, 1)]
    dispatches = [f"KERNEL_DISPATCH,{name},{n},{n}60,{n}90\n" for n, name in kernels.items()]
    return {"7_hip_api_trace.csv": CALLS + "".join(rows), "7_kernel_trace.csv": KERNELS + "".join(dispatches)}


def json_file(records, domains, **strings):
    tables = [{"kind": kind, "operations": operations} for kind, operations in domains.items()]
    process = {
        "metadata": {"pid": 7},
        "strings": {"buffer_records": tables, **strings},
        "buffer_records": records,
        "kernel_symbols": [{"kernel_id": 1, "formatted_kernel_name": "fill"}],
    }
    return {"7_results.json": json.dumps({"rocprofiler-sdk-tool": [process]})}


def json_call(n, **more):
    times = {"start_timestamp": n * 100, "end_timestamp": n * 100 + 50}
    return {"kind": 0, "thread_id": 7, "correlation_id": {"internal": n}, **times, **more}


def json_kernel(n, external=0):
    size, handle = dict.fromkeys("xyz", 1), {"handle": 1}
    info = {"kernel_id": 1, "agent_id": handle, "queue_id": handle, "grid_size": size, "workgroup_size": size}
    return json_call(n, kind=1, dispatch_info=info, correlation_id={"internal": n, "external": external})


HIP_AND_KERNELS = {"HIP_RUNTIME_API": ["hipLaunchKernel"], "KERNEL_DISPATCH": []}


def test_a_captured_launch_needs_no_dispatch(verify):
    assert verify({"a_trace.txt": CAPTURE}) == ""
    calls = ["hipStreamBeginCapture", "hipLaunchKernel", "hipStreamEndCapture", "hipGraphLaunch"]
    assert verify(csv_files(calls, {4: "fill"})) == ""
    assert ":6: hipLaunchKernel has no dispatch" in verify(csv_files([*calls, "hipLaunchKernel"], {4: "fill"}))


def test_a_launch_on_another_stream_is_captured_only_if_that_has_joined(verify):
    elsewhere = CAPTURE.replace("sharedMemBytes=0, stream=0x50", "sharedMemBytes=0, stream=0x58")
    assert "failure" in verify({"a_trace.txt": elsewhere})
    joining = "160:170 4100:4100 hipStreamWaitEvent(stream=0x58, event=0x90, flags=0) :9\n"
    assert verify({"a_trace.txt": elsewhere + joining}) == ""


def test_a_refused_launch_needs_no_dispatch_if_any_format_has_its_status(verify):
    files = csv_files(["hipLaunchKernel"] * 2, {1: "fill"})
    assert "failure" in verify(files) and "has no statuses" in verify(files)
    for status, is_sound in ((9, True), (0, False)):
        calls = [json_call(1, retval={"hipError_t_retval": 0}), json_call(2, retval={"hipError_t_retval": status})]
        files |= json_file({"hip_api": calls, "kernel_dispatch": [json_kernel(1)]}, HIP_AND_KERNELS)
        assert (verify(files) == "") == is_sound


def test_the_built_in_tracer_has_the_status_of_a_launch(verify):
    text = "1:2 7:7 hipLaunchKernel(stream=0) = {} :1\n"
    assert verify({"a_trace.txt": text.format("hipErrorInvalidConfiguration")}, possible=("kernel",)) == ""
    assert "has no dispatch" in verify({"a_trace.txt": text.format("hipSuccess")}, possible=("kernel",))


def test_without_a_status_a_launch_whose_error_was_asked_for_is_a_warning(verify):
    calls = ["hipLaunchKernel", "hipLaunchKernel", "hipGetLastError"]
    assert verify(csv_files(calls, {1: "fill"})).startswith("warning: ")
    assert verify(csv_files(calls[1:], {}), possible=("kernel",)).startswith("failure: ")


def test_hsa_init_does_not_hide_missing_dispatches(verify):
    text = "1:2 7:7 hsa_init() = 0 :1\n3:4 7:7 hipLaunchKernel(stream=0) :2\n"
    for lines in (text, "".join(reversed(text.splitlines(True)))):
        assert "has no dispatch" in verify({"a_trace.txt": lines}, possible=("kernel",))


def test_openmp_kernels_need_no_hip_launch(verify):
    assert verify(csv_files(["hipLaunchKernel"], {1: "fill", 2: "__omp_offloading_fd00_1c_main_l9"})) == ""
    assert "which no call has" in verify(csv_files(["hipLaunchKernel"], {1: "fill", 2: "scale"}))


def test_a_barrier_is_no_kernel(verify, tmp_path):
    launch = "1:2 7:7 hipLaunchKernel(stream=0) :1\n"
    assert "has no dispatch" in verify({"a_trace.txt": launch + "3:4 2:0 Marker:1:7\n"}, possible=("kernel",))
    assert verify({"a_trace.txt": launch + "3:9 2:0 fill():1:7\n4:5 2:0 Marker:8:7\n"}) == ""
    assert [record.kind for _, record in Trace.at(tmp_path)] == ["hip", "kernel", "barrier"]


def test_driver_events_may_have_one_time(verify, tmp_path):
    events = [{"operation": 1, "timestamp": 5}, {"kind": 2, "start_timestamp": 6, "end_timestamp": 9}]
    domains = HIP_AND_KERNELS | {"KFD_PAGE_FAULT": ["PAGE_FAULT_READ"]}
    assert verify(json_file({"hip_api": [json_call(1)], "kfd": events}, domains)) == ""
    found = [(one.name, one.start, one.end) for _, one in Trace.at(tmp_path) if one.kind is Kind.EVENT]
    assert found == [("kfd", 5, 5), ("PAGE_FAULT_READ", 6, 9)]


def test_a_renamed_kernel_has_one_name_in_json_and_csv(verify, tmp_path):
    renames = {"external": [{"key": 3, "value": "step"}]}
    verify(json_file({"kernel_dispatch": [json_kernel(1, 3), json_kernel(2)]}, HIP_AND_KERNELS, correlation_id=renames))
    assert [record.name for _, record in Trace.at(tmp_path)] == ["step", "fill"]


def test_the_merged_file_of_rocprof_sys_is_read_only_if_it_is_alone(tmp_path):
    data = read_whole(DATA / "rocprof-sys/run/perfetto-trace.proto.xz")
    (tmp_path / "merged.proto").write_bytes(data)
    assert [file.name for file in Trace.at(tmp_path).files] == ["merged.proto"]
    (tmp_path / "perfetto-trace-0.proto").write_bytes(data)
    assert [file.name for file in Trace.at(tmp_path).files] == ["perfetto-trace-0.proto"]


def test_scratch_memory_has_statistics_of_its_own(verify):
    trace, stats = "Kind,Operation,Start_Timestamp,End_Timestamp\n", "Name,Calls,TotalDurationNs\n"
    files = {
        "7_memory_allocation_trace.csv": f"{trace}MEMORY_ALLOCATION,MEMORY_ALLOCATION_ALLOCATE,1,3\n",
        "7_memory_allocation_stats.csv": f"{stats}MEMORY_ALLOCATION_ALLOCATE,1,2\n",
        "7_scratch_memory_trace.csv": f"{trace}SCRATCH_MEMORY,SCRATCH_MEMORY_ALLOC,4,9\n",
        "7_scratch_memory_stats.csv": f"{stats}SCRATCH_MEMORY_ALLOC,1,5\n",
    }
    assert verify(files) == ""
    assert "have 2 calls" in verify({"7_scratch_memory_stats.csv": f"{stats}SCRATCH_MEMORY_ALLOC,2,5\n"})


def test_counters_that_are_all_zero_fail(verify):
    assert "failure" in verify({"c.csv": ZEROS}) and "every counter is 0" in verify({"c.csv": ZEROS})
    assert verify({"c.csv": ZEROS}, possible=("counter",)).startswith("warning")
    assert verify({"c.csv": ZEROS.replace("0.000000", "16", 1)}) == ""
    assert "every counter is 0" in verify({"c.csv": ZEROS.replace("0.000000", "nan", 1)})
    rare = ZEROS.replace("SQ_WAVES", "SQ_LDS_BANK_CONFLICT").replace("SQ_INSTS_VALU", "SQ_INSTS_MFMA")
    assert verify({"c.csv": rare}).startswith("warning")


def test_each_counter_that_was_asked_for_must_be_there(verify):
    files = {"c.csv": ZEROS.replace("0.000000", "16").replace("SQ_INSTS_VALU", "TCC_HIT[0]")}
    assert verify(files, counters=("SQ_WAVES", "TCC_HIT")) == ""
    assert "lacks 1 counter that the tool was asked for: GRBM_COUNT" in verify(files, counters=("GRBM_COUNT",))


def test_a_number_with_an_exponent_is_a_number():
    assert is_as_wanted("1e+06", 10**6) and is_as_wanted("1e+06", Bounds(min=1))
    assert is_as_wanted("0x10", 16) and not is_as_wanted("many", Bounds(min=1))


def test_rocprofs_markers_join_the_calls_of_their_thread(project):
    with contextlib.closing(sqlite3.connect(project.folder / "results.db")) as database:
        database.executescript((CASES / "markers.sql").read_text())
        facts = json.loads(project.run("inspect", "results.db", "--json").stdout)
        assert (facts["names"], facts["threads"]) == ({"hipDeviceSynchronize": 1, "solve": 1, "solved": 1}, 1)
        assert project.run("verify", "results.db", "--strict").stdout == "PASS: 3 records verified\n"
        database.executescript("CREATE TABLE NEW (x); INSERT INTO NEW VALUES (1);")
    assert "its table NEW is not known" in project.run("verify", "results.db").stdout


def test_inspect_fails_on_a_trace_with_no_records(project):
    (project.folder / "calls.csv").write_text(CALLS)
    done = project.run("inspect", "calls.csv")
    assert (done.code, done.stderr) == (1, "FAIL: calls.csv holds no records\n")


def test_compare_explains_statistics(project):
    stats = DATA / "rocprofv3/good/out_hsa_api_stats.csv"
    done = project.run("compare", stats, stats)
    assert (done.code, "only statistics" in done.stderr, "order" in done.stderr) == (1, True, True)
