"""The plugin for rocprofv3's validate.py files, with small validators of our own."""

import json
import lzma
import sys

import pytest

from harness.compat import _rocprofv3_files as files
from harness.core.errors import HarnessError
from harness.traces.perfetto_writer import packets
from harness.traces.record import BadTrace, Kind, Record
from tests.support import shared
from tests.traces.recordings import unpack

PYTEST = [sys.executable, "-P", "-m", "pytest", "-p", "no:xdist", "-p", "no:hypothesispytest"]
WITH_PLUGIN = [*PYTEST, "-p", "harness.compat.rocprofv3"]

SAMPLES = """\
"Sample_Timestamp","Exec_Mask","Dispatch_Id","Instruction","Instruction_Comment","Wave_Issued_Instruction"
5,18446744073709551615,1,"s_nop 0","",1
6,1,1,"","",0
"""
SUMMARY = """
ROCPROFV3 HIP_API + MARKER_API SUMMARY:

|   NAME    |   DOMAIN   | CALLS | AVERAGE (nsec) |
|-----------|------------|-------|----------------|
| hipMalloc | HIP_API    |     3 |      1.500e+03 |
| a|b, "c"  | MARKER_API |     1 |      2.000e+00 |


ROCPROFV3 SUMMARY:

|   NAME    |   DOMAIN   | CALLS | AVERAGE (nsec) |
|-----------|------------|-------|----------------|
| hipMalloc | HIP_API    |     3 |      1.500e+03 |
"""


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


@pytest.fixture
def recording(project):
    return unpack("rocprofv3/good", project.folder)


def written(tmp_path, text):
    path = tmp_path / "input"
    path.write_text(text)
    return path


def test_a_validator_runs_as_a_script_on_a_recording(project, recording):
    project.write("conftest.py", "raise SystemExit('this one is left out')")
    project.write("jobs.json", json.dumps({"jobs": [{}, {"kernel_iteration_range": "[7, [2-4]], [9-9]"}]}))
    project.write("periods.log", "--\ndelay:1:2\nstart:3:4\n--\nstop:5:6\n")
    project.write("deep/gfx90a_copy_memory.hsaco", "")
    project.write("deep/gfx90a_copy.hsaco", "")
    validator = project.write(
        "validate.py",
        """
        import sys
        import pytest

        def test_formats_agree(json_data, json_input_data, input_json, hsa_input_data, hsa_stats_data, rocpd_data):
            calls = json_data["rocprofiler-sdk-tool"].buffer_records.hsa_api
            assert len(calls) == len(hsa_input_data) == sum(int(row["Calls"]) for row in hsa_stats_data) == 21
            assert {str(call.start_timestamp) for call in calls} == {row["Start_Timestamp"] for row in hsa_input_data}
            assert rocpd_data.execute("SELECT count(*) FROM regions WHERE category LIKE 'HSA%'").fetchone() == (21,)
            assert json_data == json_input_data == input_json
            assert type(input_json["rocprofiler-sdk-tool"]) is dict
            assert hsa_input_data.columns[:2] == ["Domain", "Function"]

        def test_pass(input_json_pass2, json_data):
            assert input_json_pass2 == {"json_data": json_data, "iteration_range": [7, 2, 3, 4, 9]}

        def test_periods(collection_period_data):
            first, second = collection_period_data
            assert (first.delay.start, first.start.stop, first.stop) == (1, 4, None)
            assert second == {"stop": {"start": 5, "stop": 6}}

        def test_words(agent_index, all_sampled, retain_agent_prefix_flag, trace_data_csv, code_object_file_path):
            assert (agent_index, all_sampled, retain_agent_prefix_flag) == ("relative", False, "true")
            assert trace_data_csv == "absent*.csv"
            assert code_object_file_path == {"hsa_memory_load": ["s/deep/gfx90a_copy_memory.hsaco"]}

        if __name__ == "__main__":
            sys.exit(pytest.main(["-x", __file__, *sys.argv[1:]]))
        """,
    )
    flags = """
        --json-input out_results.json --input-json out_results.json --rocpd-input out_results.db
        --hsa-input out_hsa_api_trace.csv --hsa-stats out_hsa_api_stats.csv
        --input-json-pass2 out_results.json --json-config s/jobs.json --collection-period-input s/periods.log
        --agent-index relative --all-sampled False --retain-agent-prefix true --trace-input-csv absent*.csv
        --code-object-input s
    """
    env = {"PYTEST_ADDOPTS": "-p harness.compat.rocprofv3 --noconftest"}
    done = project.run(validator, *flags.split(), command=[sys.executable], env=env)
    assert (done.code, "4 passed" in done.stdout) == (0, True), done


def test_a_validator_takes_data_frames(project, recording, pandas):
    project.write("samples.csv", SAMPLES)
    project.write("summary.txt", SUMMARY)
    (project.folder / "t.pftrace").write_bytes(b"".join(packets([Record(Kind.HIP, "hipFree", 1, "1:1", 10, 15)])))
    # This stands in for upstream's reader, to show what it is called with.
    project.write(
        "rocprofiler_sdk/pytest_utils/otf2_reader.py",
        """
        class OTF2Reader:
            def __init__(self, name):
                self.read = lambda: (name, None)
        """,
    )
    validator = project.write(
        "validate.py",
        """
        def test_csv(input_csv_pass1, input_agent_info_csv):
            assert (input_csv_pass1["End_Timestamp"] > input_csv_pass1["Start_Timestamp"]).sum() == 21
            assert not input_agent_info_csv.isna().any().any()

        def test_samples(input_csv, all_sampled):
            assert input_csv["Exec_Mask"].tolist() == [2**64 - 1, 1]
            assert input_csv["Instruction"].tolist() == ["s_nop 0", ""]
            assert input_csv["Wave_Issued_Instruction"].dtype == bool
            assert all_sampled is True

        def test_summary(summary_data):
            assert list(summary_data) == ["HIP_API + MARKER_API", "SUMMARY"]
            assert summary_data["HIP_API + MARKER_API"].values[1].tolist() == ['a|b, "c"', "MARKER_API", 1, 2.0]
            assert summary_data["SUMMARY"].shape == (1, 4)

        def test_timelines(pftrace_data, otf2_data):
            assert pftrace_data.loc[pftrace_data["category"] == "hip", "name"].tolist() == ["hipFree"]
            assert otf2_data == "t.pftrace"

        def test_json_under_other_flags(json_data, input_json_pass1):
            assert json_data == input_json_pass1
            assert len(json_data["rocprofiler-sdk-tool"].buffer_records.memory_copy) == 2
        """,
    )
    flags = """
        --input-csv-pass1=out_hsa_api_trace.csv --input-agent-info-csv=out_agent_info.csv --input-csv=s/samples.csv
        --all-sampled=True --summary-input=s/summary.txt --pftrace-input=t.pftrace --otf2-input=t.pftrace
        --input=out_results.json --input-json-pass1=out_results.json
    """
    done = project.run(validator, *flags.split(), command=WITH_PLUGIN)
    assert (done.code, "5 passed" in done.stdout) == (0, True), done


def test_what_cannot_be_checked_fails_with_its_cause(project, recording):
    project.write("pandas.py", "raise ImportError")
    project.write("jobs.json", "{")
    validator = project.write(
        "validate.py",
        """
        import pytest

        def test_no_flag(kernel_input_data): pass
        def test_no_choice(agent_index): pass
        def test_no_path(trace_data_json): pass
        def test_no_file(hip_stats_data): pass
        def test_no_folder(code_object_file_path): pass
        def test_no_pandas(input_data): pass
        def test_no_reader(otf2_data): pass
        def test_bad_config(input_json_pass1): pass
        def test_skip(csv_data): pytest.skip("too few rows")
        """,
    )
    flags = """
        --hip-stats=absent.csv --code-object-input=absent --input=out_agent_info.csv --otf2-input=out.otf2
        --input-json-pass1=out_results.json --json-config=s/jobs.json --csv-input=out_agent_info.csv
    """
    done = project.run(validator, *flags.split(), command=WITH_PLUGIN)
    assert (done.code, "1 failed, 8 errors" in done.stdout) == (1, True), done
    for cause in (
        "this test needs --kernel-input FILE",
        "this test needs --agent-index absolute|",
        "this test needs --trace-input-json PATH",
        "--hip-stats absent.csv: absent.csv: No such file",
        "--code-object-input absent: absent: No such file",
        "pip install pandas",
        "OTF2 needs upstream's reader (No module named 'rocprofiler_sdk')",
        "--json-config s/jobs.json: Input data was truncated",
        "nothing was checked. Skipped: too few rows",
    ):
        assert cause in done.stdout
    assert "harness/compat" not in done.stdout


@pytest.mark.parametrize(
    ("command", "first_line"), [(WITH_PLUGIN, ""), (PYTEST, "pytest_plugins = ['harness.compat.rocprofv3']")]
)
def test_a_conftest_keeps_its_own_flags_and_fixtures(project, recording, command, first_line):
    project.write(
        "conftest.py",
        f"""
        {first_line}
        import pytest

        def pytest_addoption(parser):
            parser.addoption("--kernel-input", type=int)

        @pytest.fixture
        def kernel_input_data(request):
            return request.config.getoption("--kernel-input")
        """,
    )
    validator = project.write(
        "validate.py",
        """
        def test_both(kernel_input_data, hsa_input_data, json_data):
            calls = json_data["rocprofiler-sdk-tool"].buffer_records.hsa_api
            assert kernel_input_data == len(hsa_input_data) == len(calls)
        """,
    )
    flags = ["--kernel-input=21", "--hsa-input=out_hsa_api_trace.csv", "--json-input=out_results.json"]
    done = project.run(validator, *flags, command=command)
    assert (done.code, "1 passed" in done.stdout) == (0, True), done


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (files.rows, "", "has no rows"),
        (files.rows, "A,B\n", "has no rows"),
        (files.rows, "A,B\n1,2\n3", "input:3: damaged trace, the row has 1 fields, not 2"),
        (files.frame, "A,B\n1,2,3\n", "input:2: damaged trace, the row has 3 fields, not 2"),
        (files.plain_document, '{"rocprofiler-sdk-tool": [{}]}', "damaged rocprofv3-json file"),
        (files.perfetto_frame, "", "has no slices"),
        (files.perfetto_frame, "\n\x7fcut", "damaged perfetto file"),
        (files.summary_frames, "ROCPROFV3 SUMMARY:\n", "has no tables"),
        (files.summary_frames, "| A |\n", "input:1: damaged trace, this is neither"),
        (files.summary_frames, SUMMARY + "| hipFree | HIP", "input:15: damaged trace, this is neither"),
        (files.summary_frames, SUMMARY + "| hipFree | HIP |", "input:15: damaged trace, the row has 2 fields, not 4"),
        (files.collection_periods, "--\n", "has no periods"),
        (files.collection_periods, "--\nstart:1\n", "input:2: damaged trace, the line is not"),
    ],
)
def test_an_empty_or_damaged_file_is_refused(tmp_path, read, text, cause):
    with pytest.raises(BadTrace, match=cause):
        read(written(tmp_path, text))


@pytest.mark.parametrize(("job", "cause"), [(1, "not '1-'"), (2, "not ''"), (3, "no job 3")])
def test_a_job_needs_a_range_of_iterations(tmp_path, job, cause):
    with pytest.raises(HarnessError, match=cause):
        files.iterations(written(tmp_path, '{"jobs": [{"kernel_iteration_range": "1-"}, {}]}'), job)


def test_a_packed_csv_file_keeps_its_text(tmp_path):
    path = tmp_path / "t.csv.xz"
    path.write_bytes(lzma.compress(b'"Name","Value"\r\n"f<a, b>\nend",4.000000\r\n\r\n'))
    assert files.rows(path) == [{"Name": "f<a, b>\nend", "Value": "4.000000"}]


def test_a_perfetto_frame_has_a_row_for_each_slice_and_each_hardware_counter_above_zero(tmp_path, pandas):
    samples = [("Agent [1] PMC A", 0), ("Agent [1] PMC A", 8), ("Agent [1] PMC A", 9), ("Agent [1] PMC B", 0)]
    samples.append(("COPY BYTES to Agent [1]", 64))
    records = [Record(Kind.COUNTER, name, 1, start=at, end=at, value=value) for at, (name, value) in enumerate(samples)]
    records += [Record(Kind.HIP, "hipFree", 1, "1:1", 10, 20), Record(Kind.HSA, "hsa_init", 1, "1:1", 12, 15)]
    path = tmp_path / "t.pftrace"
    path.write_bytes(b"".join(packets(records)))
    assert files.perfetto_frame(path).to_dict("list") == {
        "category": ["hip", "hsa", "counter_collection"],
        "depth": [0, 1, 0],
        "ts": [10, 12, 1],
        "dur": [10, 3, 0],
        "name": ["hipFree", "hsa_init", "Agent [1] PMC A"],
    }


def test_a_real_perfetto_trace_has_as_many_slices_as_the_csv_files_of_its_run_have_rows(pandas):
    frame = files.perfetto_frame(shared("corpus/perfetto/rocprofv3-hipcourse-matmult/output_results.pftrace"))
    names = {"hip_api": "hip_api", "hsa_api": "hsa_api", "kernel_dispatch": "kernel", "memory_copy": "memory_copy"}
    assert frame["category"].value_counts().to_dict() == {
        category: len(files.rows(shared(f"corpus/rocprofv3-csv/hipcourse-matmult/output_{name}_trace.csv")))
        for category, name in names.items()
    }
