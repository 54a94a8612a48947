"""Goldens and the check `balanced`, on traces that gpu-sim records from a real HIP app."""

import random
import re
import shutil
from pathlib import Path

import pytest

from harness.checks.golden import golden_file
from harness.checks.golden.behaviour import Rules
from harness.checks.golden.comparison import compare
from harness.checks.golden.golden_file import read_side
from tests.support import DATA, Project, cause, story

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
INPUTS = DATA / "cases/wrong_verdicts"
CHANGES = {
    "grid": "scale<float>: grid 4096, was 2048",
    "lds": "scale<float>: lds 512, was 0",
    "order": re.escape('wrong order: kernel "shift(float*)" came before kernel "void scale<float>(float*)"'),
    "copy": "(hipMemcpyAsync: sizeBytes|CopyHostToDevice: bytes) 8192, was 16384",  # which is first depends on HIP
    "leak": "hipFree is missing",
}
MADE = r"the allocation of 16384 bytes made by hipMalloc at (line |\S+:)2"
MISTAKES = {
    "leak": f"leak: {MADE} is never released",
    "stream-leak": r"leak: the stream made by hipStreamCreate at \S+:3 is never released",
    "double-free": rf"double release: hipFree at \S+ releases {MADE}, which hipFree at line \d+ released already$",
    "unknown-free": r"unknown release: hipFree at \S+ releases the allocation 0x\w+, which no call made$",
    "use-after-free": rf"use after release: hipMemset at \S+ uses {MADE}, which hipFree at line \d+ released$",
    "failed-call": r"failed call: hipSetDevice at \S+ returned hipErrorInvalidDevice$",
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A project in which the apps have run once for each word."""
    if not shutil.which("hipcc"):
        pytest.skip("needs hipcc")
    project = Project(tmp_path_factory.mktemp("recorded"))
    project.suite(f"""
        [defaults]
        requires = {{ kernels = true }}
        tool = "builtin"
        memory_check = false

        [build]
        work = {{ sources = ["{HERE}/work.hip"] }}
        objects = {{ sources = ["{HERE}/objects.c"] }}

        [[case]]
        name = "hip"
        tool = "hip-trace"
        matrix.word = {list({"none": ""} | CHANGES | MISTAKES)}
        run = ["{{build.work}}", "{{word}}"]
        check = [{{ kind = "balanced" }}]

        [[case]]
        name = "hundred"
        tool = "hip-trace"
        matrix.slow = [0, 3]
        run = ["{{build.work}}", "none", "{{slow}}"]

        [[case]]
        name = "hsa"
        matrix.word = ["none", "signal-leak", "queue-leak"]
        run = ["{{build.objects}}", "{{word}}"]
        check = [{{ kind = "balanced" }}]
    """).regress("--device", "gpu-sim")
    return project


def trace_of(recorded, case):
    (file,) = Path(recorded.results[case]["folder"], "trace").glob("*_trace.txt")
    return file


def blessed(path, mode, folder):
    golden = folder / f"{mode}.golden"
    golden.write_text(golden_file.render(read_side(path, mode)[0], Rules(mode), "builtin"))
    return golden


def messages(golden, actual, mode, level="failure"):
    findings, _ = compare(read_side(golden, mode)[0], read_side(actual, mode)[0], Rules(mode))
    return [finding.message for finding in findings if finding.level == level]


def suite_over(project, file, checks):
    shutil.copy(file, project.suite_folder / "trace.txt")
    listed = ", ".join(f'{{ file = "{{suite}}/trace.txt", {keys} }}' for keys in checks)
    return project.suite(f'[[case]]\nname = "app"\nrun = ["true"]\ncheck = [{listed}]\n')


@pytest.mark.parametrize("change", CHANGES)
def test_an_exact_golden_says_what_changed(recorded, tmp_path, change):
    good = trace_of(recorded, "hip[word=none]")
    golden = blessed(good, "exact", tmp_path)
    assert messages(golden, good, "exact") == []
    (message,) = messages(golden, trace_of(recorded, f"hip[word={change}]"), "exact")
    assert re.search(CHANGES[change], message)


def test_the_mode_order_sees_kernels_swap_but_not_their_sizes(recorded, tmp_path):
    golden = blessed(trace_of(recorded, "hip[word=none]"), "order", tmp_path)
    assert messages(golden, trace_of(recorded, "hip[word=grid]"), "order") == []
    assert re.search(CHANGES["order"], messages(golden, trace_of(recorded, "hip[word=order]"), "order")[0])


def test_kernels_are_compared_without_any_calls(tmp_path):
    good, grid, swapped = (INPUTS / f"{name}_kernel_trace.csv" for name in ("good", "grid", "swapped"))
    assert re.match(r"scale.*: grid \d+, was \d+$", messages(blessed(good, "exact", tmp_path), grid, "exact")[0])
    assert messages(good, grid, "order") == []
    assert "wrong order" in messages(blessed(good, "order", tmp_path), swapped, "order")[0]
    assert messages(good, swapped, "count") == []


def test_a_golden_of_version_1_is_judged_by_what_it_holds(tmp_path):
    golden = blessed(INPUTS / "good_kernel_trace.csv", "count", tmp_path)
    golden.write_text(golden.read_text().replace("golden 2", "golden 1").replace("mode count", "mode exact"))
    for changed in ("grid", "swapped"):
        assert messages(golden, INPUTS / f"{changed}_kernel_trace.csv", "exact") == []
    notes = messages(golden, INPUTS / "good_kernel_trace.csv", "exact", "note")
    assert sum("is of version 1; bless it again" in note for note in notes) == 1


def interleaved(text, chance):
    """The trace with its kernels at other times, in the same order on each stream."""
    lines = text.splitlines(keepends=True)
    clocks = {}
    for at, line in enumerate(lines):
        if kernel := re.fullmatch(r"\d+:\d+( .* grid_x=.* stream=(\w+)\n)", line):
            start = clocks[kernel[2]] = clocks.get(kernel[2], 0) + chance.choice((2, 30, 900))
            lines[at] = f"{start}:{start + 1}{kernel[1]}"
    assert len(clocks) == 4
    return "".join(lines)


def test_a_hundred_launches_pass_however_four_streams_interleave(recorded, tmp_path):
    first, second = (trace_of(recorded, f"hundred[slow={slow}]") for slow in (0, 3))
    golden = blessed(first, "order", tmp_path)
    assert sum(len(track.operations) for track in golden_file.load(golden)[0].tracks if track.kind == "stream") == 100
    assert messages(golden, second, "order") == []
    other = tmp_path / "other.txt"
    for seed in range(20):
        other.write_text(interleaved(second.read_text(), random.Random(seed)))
        assert messages(golden, other, "order") == []


@pytest.mark.parametrize("mistake", MISTAKES)
def test_balanced_names_the_mistake_and_the_call_that_made_the_object(recorded, mistake):
    assert re.search(MISTAKES[mistake], cause(recorded.results[f"hip[word={mistake}]"]))


def test_balanced_passes_correct_apps_and_follows_hsas_objects(recorded):
    for case in ("hip[word=none]", "hsa[word=none]"):
        assert (recorded.verdicts[case], story(recorded.results[case])) == ("passed", "")
    for kind in ("signal", "queue"):
        assert f"leak: the {kind} made by hsa_{kind}_create" in cause(recorded.results[f"hsa[word={kind}-leak]"])


def test_balanced_allows_only_what_its_keys_name(recorded, project):
    leak, failed = (trace_of(recorded, f"hip[word={word}]") for word in ("leak", "failed-call"))
    for file, key, allowed in ((leak, "may_leak", "hipMalloc"), (failed, "may_fail", "hipSet*")):
        checks = [f'kind = "balanced", {key} = ["{glob}"]' for glob in (allowed, "hipStream*")]
        suite_over(project, file, checks).regress()
        assert [finding["message"][:11] for finding in project.results["app"]["findings"]] == ["balanced 2:"]


def test_a_query_that_finds_work_pending_has_not_failed(project):
    synthetic = project.write("synthetic.txt", "1:2 1:1 hipStreamQuery(stream=0) = hipErrorNotReady :1\n")
    assert suite_over(project, synthetic, ['kind = "balanced"']).regress().code == 0


def test_balanced_never_passes_blind(project):
    allocations = DATA / "rocprofv3/good/out_memory_allocation_trace.csv"
    project.write("hip.txt", "1:2 1:1 hipMalloc(ptr=0x1000, size=4) :1\n3:4 1:1 hipFree(ptr=0x1000) :2\n")  # synthetic
    for file in (allocations, allocations.with_name("out_hsa_api_trace.csv"), DATA / "roctracer/good_1.txt"):
        shutil.copy(file, project.suite_folder)
    shutil.copy(INPUTS / "good_kernel_trace.csv", project.suite_folder)
    wanted = {
        "good_1.txt": ("failed", "this roctracer trace lacks the handle of the allocation that hsa_amd_memory_pool"),
        "out_hsa_api_trace.csv": ("failed", "trace lacks the handle"),
        "good_kernel_trace.csv": ("failed", "nothing was checked"),
        allocations.name: ("passed", "failed calls were not looked for"),
        "hip.txt": ("passed", "failed calls were not looked for"),
    }
    project.suite(f"""
        [[case]]
        name = "read"
        matrix.file = {list(wanted)}
        run = ["true"]
        check = [{{ kind = "balanced", file = "{{suite}}/{{file}}" }}]
    """).regress()
    for file, (verdict, words) in wanted.items():
        result = project.results[f"read[file={file}]"]
        assert (result["verdict"], words in cause(result)) == (verdict, True), story(result)


@pytest.mark.parametrize(
    ("case", "probes"),
    [
        ("hip[word=none]", ["swapped on the device", "`grid` of one", "`sizeBytes` of one", "one hipFree dropped"]),
        ("hsa[word=none]", ["one hsa_queue_destroy duplicated", "moved behind its hsa_signal_destroy", " failed"]),
    ],
)
def test_audit_catches_every_probe(recorded, project, case, probes):
    suite_over(project, trace_of(recorded, case), ['kind = "golden", mode = "exact"', 'kind = "balanced"'])
    assert project.run("bless", "--suite", "s").code == 0
    audit = project.run("audit", "--suite", "s")
    assert audit.code == 0, audit.stdout
    caught = "\n".join(line for line in audit.stdout.splitlines() if line.lstrip().startswith("caught"))
    assert all(probe in caught for probe in probes), audit.stdout
