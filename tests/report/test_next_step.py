"""What the console, JUnit and GitHub's summary say to do next, and how they show a cause that many cases share."""

import itertools
import shlex
import shutil

import pytest

from harness.core.model import Finding, Result, Verdict
from harness.report.causes import causes_of
from tests.support import DATA, Project


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """A project whose goldens are out of date, and the console and GitHub summary of its run."""
    project = Project(tmp_path_factory.mktemp("changed"))
    project.suite(r"""
        [[case]]
        name = "copy"
        run = ["cat", "{suite}/trace.txt"]
        check = [{ kind = "golden", file = "stdout" }]
        matrix.n = [1, 2, 3]
        [[case]]
        name = "rate"
        run = ["echo", "rate 90"]
        check = [{ kind = "metric", name = "rate", regex = 'rate (\d+)', tolerance = 0.1 }]
        [[case]]
        name = "text"
        run = ["echo", "new"]
        check = [{ kind = "output" }]
        [[case]]
        name = "damaged"
        run = ["echo", "new"]
        check = [{ kind = "output" }]
        [[case]]
        name = "bound"
        run = ["echo", "rate 90"]
        check = [{ kind = "metric", name = "rate", regex = 'rate (\d+)', tolerance = 0.1, min = 100 }]
    """)
    shutil.copy(DATA / "roctracer/good_1.txt", project.suite_folder / "trace.txt")
    assert project.run("bless", "--suite", "s", "--match", "copy*").code == 0
    shutil.copy(DATA / "roctracer/dropped_call.txt", project.suite_folder / "trace.txt")
    project.write("golden/rate.rate.baseline", "gpu-harness baseline 1\nrate 120\n")
    project.write("golden/bound.rate.baseline", "gpu-harness baseline 1\nrate 90\n")
    project.write("golden/text.output", "gpu-harness output 1\n| old\n")
    project.write("golden/damaged.output", "gpu-harness output 1\n")
    summary = project.folder / "summary.md"
    console = project.regress("--jobs", "2", env={"GITHUB_STEP_SUMMARY": str(summary)}).stdout
    return project, console, summary.read_text()


def test_a_changed_golden_gives_its_bless_command_everywhere(changed):
    project, console, summary = changed
    commands = {name: result["bless"] for name, result in project.results.items()}
    assert commands.pop("bound") == ""  # blessing would not mend it
    assert commands["copy[n=1]"].endswith(" bless --suite s --match 'copy[n=1]'")
    for name, command in commands.items():
        assert project.junit.xpath("//testcase[@name=$name]/*", name=name)[0].text.endswith(f"\nbless: {command}")
    for name in ("rate", "text", "damaged", "copy[n=1]"):
        assert f"  bless: {commands[name]}" in console
        assert f"\n{commands[name]}" in summary


def test_one_cause_is_told_once_and_one_command_mends_all_its_cases(changed):
    project, console, summary = changed
    assert "FAIL 3 cases, for one cause: hsa_amd_memory_pool_free occurs less often" in console
    assert "  cases: s/copy[n=1], s/copy[n=2], s/copy[n=3]\n" in console
    assert console.count(": same cause as s/copy") == 2
    assert console.count("--- golden") == summary.count("--- golden") == 1

    (command,) = [line for line in console.splitlines() if "bless: " in line and "copy" in line]
    assert "3 goldens written" in project.run("--out", "blessed", command=shlex.split(command)[1:]).stdout
    assert project.regress("--match", "copy*", "--out", "again").code == 0


def test_the_command_of_a_plain_case_leaves_out_a_matrix_of_its_name(project):
    project.suite('case = [{ name = "c", run = ["false"] }, { name = "c", run = ["true"], matrix.n = [1] }]').regress()
    rerun = project.results["c"]["rerun"]
    assert rerun.endswith(" --match 'c[]'")
    assert project.run(command=shlex.split(rerun)).code == 1
    assert list(project.results) == ["c"]


def test_a_result_has_its_files_and_its_job_slot(changed):
    project, *_ = changed
    assert project.results["text"]["files"] == ["repro.sh", "stdout.log"]
    slots = sorted(tuple(result["slot"].values()) for result in project.results.values())
    assert {number for number, _, _ in slots} == {1, 2}
    for (number, _, end), (next_number, next_start, _) in itertools.pairwise(slots):
        assert number != next_number or end <= next_start


FAULT = "GPU fault at stderr.log:{}: Memory access fault on address {}"


@pytest.mark.parametrize(
    ("kind", "ours", "theirs", "is_shared"),
    [
        ("build", ("build 'a' failed", ""), ("build 'a' failed", ""), True),
        ("build", ("build 'a' failed", ""), ("build 'b' failed", ""), False),
        ("abort", (FAULT.format(1, "0x7f5285c00000"), "a"), (FAULT.format(9, "0x7f1111100000"), "b"), True),
        ("trace", ("/out/a/trace is empty", ""), ("/out/b/trace is empty", ""), True),
        ("exit", ("exit code 1", "no libm.so"), ("exit code 1", "no libm.so"), True),
        ("exit", ("exit code 1", "bad sum\n1 failed"), ("exit code 1", "bad size\n1 failed"), False),
        ("exit", ("exit code 1", ""), ("exit code 1", ""), False),
        ("gtest", ("a.cpp:10: failure", ""), ("a.cpp:20: failure", ""), False),
        ("lockstep", ("PC 0x80000010 differs", ""), ("PC 0x80000020 differs", ""), False),
    ],
)
def test_which_failures_share_a_cause(kind, ours, theirs, is_shared):
    results = [
        Result("s", name, name, Verdict.FAILED, (Finding(kind, message),), folder=f"/out/{name}", last_output=output)
        for name, (message, output) in zip("ab", (ours, theirs), strict=True)
    ]
    assert [len(cause.results) for cause in causes_of(results)] == ([2] if is_shared else [1, 1])
