"""`diff`, on real traces and on synthetic ones."""

import itertools
import json
import shutil
from random import Random

import pytest

from harness.commands.diff import diff, gate
from harness.core.ranks import rank_p_value
from harness.diff.profile import load_profile
from harness.diff.words import as_json, as_table
from tests.diff.resampling import REAL_TRACE, rates_of_diff, steady_kernels
from tests.history.support import result, synthetic_run
from tests.report.browser import MARKUP
from tests.support import DATA, shared

_COLUMNS = "Kind,Agent_Id,Queue_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,VGPR_Count"
_SIZES = ",".join(f"{size}_Size_{axis}" for size in ("Grid", "Workgroup") for axis in "XYZ")


def launches(name, microseconds, count=30, grid=1024, vgprs=8):
    return [(name, microseconds, grid, vgprs)] * count


def synthetic_trace(file, *groups):
    """A kernel trace of rocprofv3 with 2% noise, in which the GPU idles for a microsecond after each launch."""
    random, clock, lines = Random(file.name), 1000, [f"{_COLUMNS},{_SIZES}"]
    for number, (name, microseconds, grid, vgprs) in enumerate(itertools.chain(*groups), 1):
        end = clock + round(1000 * microseconds * random.lognormvariate(0, 0.02))
        lines.append(f'KERNEL_DISPATCH,1,1,1,"{name}",{number},{clock},{end},{vgprs},{grid},1,1,64,1,1')
        clock = end + 1000
    file.write_text("\n".join(lines) + "\n")
    return file


def between(tmp_path, before, after, **options):
    return diff(synthetic_trace(tmp_path / "a.csv", *before), synthetic_trace(tmp_path / "b.csv", *after), **options)


def verdicts(difference):
    return [(row["name"], row["verdict"], *row["notes"]) for row in as_json(difference)["rows"]]


def test_the_exact_p_value_is_the_share_of_orders_as_extreme():
    splits = [(set(chosen), set(range(9)) - set(chosen)) for chosen in itertools.combinations(range(9), 4)]
    for before, after in splits:
        as_extreme = [other for other, _ in splits if abs(sum(other) - 16) >= abs(sum(before) - 16)]
        assert rank_p_value(list(before), list(after)) == pytest.approx(len(as_extreme) / len(splits))


def test_a_resampled_copy_of_a_real_trace_is_quiet_and_a_slower_kernel_is_found():
    profile = load_profile(shared(REAL_TRACE))
    quiet, found = rates_of_diff(profile, seed=100, trials=20, to_slow=steady_kernels(profile), most_launches=50)
    assert quiet >= 0.95
    assert found >= 0.8


def test_each_row_is_judged_and_the_largest_comes_first(tmp_path):
    before = [launches("slow", 100), launches("fast", 50), launches("even", 1), launches("rare", 5, 2)]
    after = [launches("slow", 120), launches("fast", 40), launches("even", 1), launches("rare", 50, 2)]
    difference = between(tmp_path, [*before, launches("old", 2)], [*after, launches("young", 1)])
    assert verdicts(difference) == [
        *(("slow", "slower"), ("fast", "faster"), ("rare", "too few")),
        *(("old", "gone"), ("young", "new"), ("even", "noise")),
    ]
    slow = as_json(difference)["rows"][0]
    assert (slow["change"], slow["after"]["median_ns"]) == pytest.approx((0.2, 120_000), rel=0.1)
    assert difference.before.idle == 121_000
    assert difference.before.busy == sum(row.before.total for row in difference.rows)
    assert (gate(difference, 0.1).exit_code, gate(difference, 0.3).exit_code) == (1, 0)


def test_shapes_are_not_pooled(tmp_path):
    before = [launches("k", 10, 60), launches("k", 100, 20, grid=8192)]
    after = [launches("k", 10, 20), launches("k", 100, 60, grid=8192)]
    assert verdicts(between(tmp_path, before, after)) == [("k", "noise"), ("k", "noise")]


def test_a_change_of_grid_or_registers_is_named(tmp_path):
    difference = between(tmp_path, [launches("k", 10)], [launches("k", 20, grid=2048, vgprs=64)])
    assert verdicts(difference) == [("k", "slower", "grid 2048, was 1024", "VGPRs 64, was 8")]


def test_a_few_launches_that_became_much_slower_are_found(tmp_path):
    difference = between(tmp_path, [launches("k", 10, 500)], [launches("k", 10, 470), launches("k", 100, 30)])
    assert verdicts(difference) == [("k", "slower")]


def test_a_gate_that_can_judge_nothing_is_not_green(tmp_path):
    assert gate(between(tmp_path, [launches("k", 1, 3)], [launches("k", 9, 3)]), 0.1).exit_code == 3


def test_the_page_keeps_text_as_text(tmp_path):
    between(tmp_path, [launches(MARKUP, 1)], [launches(MARKUP, 2)], page_file=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert ("<img" in page, "&lt;img" in page, page.count("<svg")) == (False, True, 2)


@pytest.mark.parametrize("other", ["out_results.db.xz", "."])
def test_one_real_run_in_two_formats_has_no_difference(other):
    good = DATA / "rocprofv3/good"
    rows = diff(good / "out_results.json.xz", good / other).rows
    assert rows
    assert [row.key for row in rows if row.time_lost or row.notes] == []


def test_a_shape_is_taken_from_the_call_that_launched_it(tmp_path):
    for file in shared("corpus/rocprof-v1/hipkittens").glob("*_trace.txt"):
        shutil.copy(file, tmp_path)
    shapes = {key.name: str(key.shape) for key in load_profile(tmp_path).measurements}
    assert shapes["matmul_kernel"] == "grid 4096x4096, workgroup 16x16"


def test_a_copy_in_pieces_does_not_get_the_size_of_its_call():
    before = shared("corpus/rocpd/rocprofsys-transpose/rocpd-3638851.db.xz")
    rows = diff(before, shared("corpus/perfetto/rocprofsys-transpose/perfetto-trace-3638851.proto.xz")).rows
    assert [(row.before.number, row.time_lost) for row in rows if row.key.section == "copy"] == [(24, 0), (24, 0)]


def test_a_counter_that_has_changed_is_named(tmp_path):
    real = shared("corpus/rocprof-v1/hipcourse-counters/result.csv")
    (tmp_path / "result.csv").write_text(real.read_text().replace("4902093", "9804186"))
    notes = [note for row in diff(real, tmp_path / "result.csv").rows for note in row.notes]
    assert notes == ["TCC_HIT_sum 9,804,186, was 4,902,093 (+100.0%)"]


def test_two_vendors_are_compared_by_operator():
    table = as_table(diff(*(shared(f"corpus/pytorch/{gpu}/bert-small.json.gz") for gpu in ("h100", "mi300"))))
    lines = table.splitlines()
    assert "10 of 10 rows on both sides" in lines[5]
    assert lines[7].endswith("aten::_flash_attention_forward")
    assert len(lines) < 80


def synthetic_results(folder, microseconds, device, verdict="passed"):
    """A run whose one case has left a synthetic trace. It has been moved since."""
    (folder / "s/c/trace").mkdir(parents=True)
    synthetic_trace(folder / "s/c/trace/kernel_trace.csv", launches("k", microseconds))
    platform = {"device": device, "tool": "rocprofv3"}
    attempt = {"platform": platform, "runs": [[{"command": []}, {}]], "spec": {}}
    (folder / "s/c/run.json").write_text(json.dumps(attempt))
    own = result(platform=platform, folder="/old/s/c", wall_seconds=1, metrics={"n": microseconds})
    run = synthetic_run(0, [own, result("other", verdict)], folder="/old")
    (folder / "results.json").write_text(json.dumps(run))
    return folder


def test_two_runs_are_compared_case_by_case(project, tmp_path):
    runs = synthetic_results(tmp_path / "a", 10, "gpu"), synthetic_results(tmp_path / "b", 20, "gpu", "failed")
    done = project.run("diff", *runs, "--json", "--fail-slower", "0.05")
    assert (done.code, "FAIL: s/c: k (grid 1024, workgroup 64) is 100% slower" in done.stderr) == (1, True), done
    assert [(row["case"], row["kind"], row["verdict"], row["notes"]) for row in json.loads(done.stdout)["rows"]] == [
        ("s/c", "kernel", "slower", []),
        ("s/c", "case", "too few", ["n 20, was 10 (+100.0%)"]),
        ("s/other", "case", "too few", ["verdict failed, was passed"]),
    ]
    project.run("diff", runs[0], runs[1] / "s/c").assert_refused("one side is a run")


def test_the_gate_is_red_if_a_case_no_longer_passes(tmp_path):
    green, red = synthetic_results(tmp_path / "a", 10, "gpu"), synthetic_results(tmp_path / "b", 10, "gpu", "failed")
    assert gate(diff(green, red), 0.05) == (1, ["FAIL: s/other no longer passes, so its times cannot be compared"])
    assert [gate(diff(red, after), 0.05).exit_code for after in (red, green)] == [0, 0]


def test_a_damaged_trace_is_left_out_whole_and_fails_the_gate(tmp_path):
    whole, damaged = (synthetic_results(tmp_path / name, 10, "gpu") for name in "ab")
    with (damaged / "s/c/trace/kernel_trace.csv").open("a") as trace:
        trace.write("KERNEL_DISPATCH,1,1")
    difference = diff(whole, damaged)
    assert ("k", "gone") in verdicts(difference)
    assert "kernel_trace.csv:32" in difference.after.remarks[0]
    code, (line,) = gate(difference, 0.05)
    assert (code, "can be read on one side only" in line) == (1, True)


@pytest.mark.parametrize("within", [".", "s/c", "s/c/trace/kernel_trace.csv"])
def test_the_times_of_gpu_sim_are_not_judged(tmp_path, within):
    runs = synthetic_results(tmp_path / "a", 10, "gpu-sim"), synthetic_results(tmp_path / "b", 20, "gpu-sim")
    difference = diff(*(run / within for run in runs))
    assert (verdicts(difference)[0], gate(difference, 0.05).exit_code) == (("k", "not judged"), 3)
