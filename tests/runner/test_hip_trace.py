"""The goldens of the suite hip_trace: they hold under either tracer, and notice a change that the app does not."""

import shutil

import pytest

from tests.support import DATA, ROOT, cause, story

pytestmark = pytest.mark.slow

SUITE, GOLDENS = ROOT / "suites/hip_trace", ROOT / "golden/hip_trace"

ADD_ONE = "add_one<<<COUNT / 64, 64, 0, stream>>>(device);"
END_CAPTURE = "OK(hipStreamEndCapture"

# By app: the texts to replace in its source, and the words of the cause. Each app still exits with 0.
CHANGES = {
    "transpose": ({"SIDE / TILE)": "SIDE / TILE, 2)"}, ["transpose: grid 256x256x2, was 256x256"]),
    "graph": ({ADD_ONE: "", END_CAPTURE: ADD_ONE + END_CAPTURE, "== 14": "== 7"}, ["stream", "add_one", "times_two"]),
    "reduction": (
        {"&total, result, sizeof total": "values.data(), sums, 8", "total == expected": "true"},
        ["hipMemcpy: sizeBytes 8, was 4"],
    ),
    "ranges": ({"OK(hipFree(device));": ""}, ["hipFree is missing"]),
}


@pytest.mark.skipif(not shutil.which("hipcc"), reason="needs hipcc")
def test_another_grid_kernel_order_or_copy_size_and_a_lost_free_fail(project):
    shutil.copytree(SUITE, project.folder / "suites/hip_trace")
    shutil.copytree(GOLDENS, project.folder / "golden/hip_trace")
    for app, (replacements, _) in CHANGES.items():
        source = project.folder / f"suites/hip_trace/{app}.hip"
        for old, new in replacements.items():
            assert old in source.read_text()
            source.write_text(source.read_text().replace(old, new))

    flags = ["--tag=hip-trace", "--device=gpu-sim", "--jobs=4", *(f"--match={app}" for app in CHANGES)]
    project.run("regress", "--suite", "suites/hip_trace", *flags)
    assert project.verdicts == dict.fromkeys(CHANGES, "failed")
    for app, (_, words) in CHANGES.items():
        result = project.results[app]
        assert result["findings"][0]["kind"] == "golden"
        assert all(word in cause(result) for word in words), cause(result)
    assert "leak: the allocation of 4 bytes" in story(project.results["ranges"])


@pytest.mark.parametrize("app", ["graph", "ranges"])
def test_a_golden_of_the_built_in_tracer_holds_under_roctracer(project, app):
    done = project.run("compare", GOLDENS / f"{app}.golden", DATA / f"roctracer/hip_{app}", "--mode", "exact")
    assert done.code == 0, done
    assert "kernel signatures" in done.stdout


def test_a_short_name_stands_for_no_other_kernel(project):
    shutil.copytree(DATA / "roctracer/hip_graph", project.folder / "trace")
    (kernels,) = project.folder.glob("trace/*_hcc_ops_trace.txt")
    kernels.write_text(kernels.read_text().replace("times_two", "times_three"))
    done = project.run("compare", GOLDENS / "graph.golden", "trace", "--mode", "count")
    assert (done.code, "times_three" in done.stdout) == (1, True), done
