import json
import shutil

import pytest

from tests.support import DATA, shared
from tests.traces.recordings import unpack

VERDICTS = {
    "rocprofv3/good_1": (0, "quotes in a marker's text"),
    "rocprofv3/good_2": (0, "quotes in a marker's text"),
    "rocprofv3/dropped_call": (0, "PASS"),
    "rocprofv3/quote_in_marker": (0, "quotes in a marker's text"),
    "rocprofv3/unclosed_range": (0, "warning: dangling-id"),
    "rocprofv3/apostrophe_in_marker": (1, "the app or the profiler crashed"),
    "rocprofv3/crash": (1, "SIGSEGV"),
    "rocprofv3/hang_killed": (1, "as by a timeout"),
    "rocprofv3/exit_without_flush": (1, "wrote no trace"),
    "rocprofv3/runtime_not_hooked": (1, "no hsa records"),
    "rocprofv3/two_processes_one_name": (1, "output collision"),
    "rocprof-sys/run_good": (0, "PASS"),
    "rocprof-sys/sample_good": (0, "PASS"),
    "rocprof-sys/run_crash": (1, "Signal 11"),
    "rocprof-sys/run_hang_killed": (1, "wrote no trace"),
    "rocprof-sys/causal_good_1": (0, "15 records"),
    "rocprof-sys/causal_no_progress_point": (1, "no records"),
}


@pytest.mark.parametrize("name", VERDICTS)
def test_recordings_get_their_verdicts(project, name):
    asked = ["--expect", "hsa"] if name.startswith("rocprofv3") else []
    done = project.run("verify", shared("recordings") / name, *asked)
    code, words = VERDICTS[name]
    assert (done.code, words in done.stdout) == (code, True), done
    assert "crashed" not in done.stdout or "hang" not in name


def test_a_launch_needs_its_dispatch_only_where_kernels_were_asked_for(project):
    folder = DATA / "cases/no_kernel_records"
    done = project.run("verify", folder, "--expect", "hip", "--expect", "kernel")
    assert done.code == 1
    assert "1 launch succeeded, and no dispatch was recorded" in done.stdout.splitlines()[0]
    assert project.run("verify", folder).code == 0


def test_reversed_and_missing_times_fail(project):
    done = project.run("verify", DATA / "cases/bad_timestamps/reversed_kernel_trace.csv")
    assert done.code == 1
    assert ":3: scale(float*) ends 400 ns before it starts" in done.stdout
    assert ":4: scale(float*) has no timestamps" in done.stdout


def test_an_overlap_is_a_warning_unless_strict(project):
    folder = DATA / "cases/bad_timestamps"
    words = ("verify", folder / "overlap_kernel_trace.csv", "--log", folder / "overlap.log")
    done = project.run(*words)
    assert (done.code, done.stdout.count("warning:"), "by 50 ns" in done.stdout) == (0, 2, True)
    assert project.run(*words, "--strict").code == 1


def test_ranks_that_share_a_file_fail(project):
    done = project.run("verify", DATA / "cases/ranks_share_one_file", "--ranks", "2")
    assert done.code == 1
    assert all(words in done.stdout for words in ("output collision", "1 of 2 ranks", "%pid%"))


def test_statistics_must_add_up(project):
    folder = unpack("rocprofv3/good", project.folder / "run")
    trace = folder / "out_hsa_api_trace.csv"
    trace.write_text("".join(line for line in trace.read_text().splitlines(True) if "hsa_signal_destroy" not in line))
    done = project.run("verify", folder)
    assert (done.code, "hsa_signal_destroy: the statistics have 2 calls" in done.stdout) == (1, True), done


def test_a_cases_folder_keeps_its_verdict(project):
    project.run("regress", "--suite", "hsa_trace", "--match", "errors", "--tool", "builtin")
    folder = project.results["errors"]["folder"]
    assert project.run("verify", folder).stdout == "PASS: 9 records verified\n"
    shutil.rmtree(f"{folder}/trace")
    assert project.run("verify", folder).code == 1


@pytest.mark.parametrize("part", ["", "out_results.json", "out_results.db"])
def test_rocprofv3_matches_roctracer_with_nothing_ignored(project, part):
    golden = DATA / "roctracer/roctx_two_threads.txt"
    done = project.run("compare", golden, unpack("rocprofv3/good", project.folder / "run") / part)
    assert done.code == 0, done
    dropped = project.run("compare", golden, shared("recordings/rocprofv3/dropped_call") / part)
    assert (dropped.code, "hsa_amd_memory_pool_free is missing" in dropped.stdout) == (1, True), dropped


def test_samples_are_noise(project):
    runs = shared("recordings/rocprof-sys")
    done = project.run("compare", runs / "run_good", runs / "sample_good")
    assert done.code == 0, done


def test_a_marker_keeps_its_quotes(project):
    done = project.run("inspect", shared("recordings/rocprofv3/quote_in_marker/out_marker_api_trace.csv"), "--json")
    assert 'say "a", b' in json.loads(done.stdout)["names"]


@pytest.mark.parametrize("name", ["rocprofv3/good", "rocprof-sys/run"])
def test_a_converted_trace_holds_the_same_behaviour(project, name):
    folder = unpack(name, project.folder / "run")
    assert project.run("convert", folder, "--to", "perfetto", "--output", "copy.pftrace").code == 0
    done = project.run("compare", folder, "copy.pftrace")
    assert done.code == 0, done


def test_statistics_must_list_all_that_was_traced(project):
    stats = unpack("rocprofv3/good", project.folder / "run") / "out_hsa_api_stats.csv"
    stats.write_text("".join(stats.read_text().splitlines(True)[:-1]))
    assert "is in the trace, but not in these statistics" in project.run("verify", "run").stdout


def test_json_that_rocprof_garbled_is_named(project):
    done = project.run("verify", shared("recordings/roctracer/rocprof_v1/out_invalid_quotes.json"))
    assert (done.code, "does not escape a marker's quotes" in done.stdout) == (1, True), done
