"""What each tool is held to, given its options, its input file and its release."""

import json
from pathlib import Path

import pytest

from harness.core.errors import HarnessError, Unavailable
from harness.core.spec import CaseSpec
from harness.machine import Machine
from harness.tools import TOOLS


@pytest.fixture
def rocm(tmp_path, monkeypatch):
    programs = [f"bin/{name}" for name in ("rocprof", "rocprofv3", "rocprof-sys-run")]
    for name in (*programs, "lib/libhsa-runtime64.so", "lib/roctracer/libroctracer_tool.so", "include/hsa/hsa.h"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    return tmp_path


def step_of(name, *options, **keys):
    tool = TOOLS[name](Machine())
    spec = CaseSpec(run=("app",), tool=name, tool_args=tuple(map(str, options)), **keys)
    tool.validate(spec)
    return tool.steps(spec, Path("/case"))[-1]


def test_the_counters_on_the_command_line_are_required(rocm):
    assert step_of("rocprofv3", "--pmc", "A B", "C:device=0", "--stats").deliverables.counters == ("A", "B", "C")


@pytest.mark.parametrize("tool", ["rocprof", "rocprofv3"])
def test_the_counters_in_a_text_file_are_required(rocm, tool):
    (rocm / "in.txt").write_text("# pmc: OLD\npmc: A B # two\nrange: 0:1\npmc: B C\n")
    assert step_of(tool, "-i", "in.txt", cwd=str(rocm)).deliverables.counters == ("A", "B", "C")


@pytest.mark.parametrize("name", ["in.json", "in.yaml"])
def test_rocprofv3_gets_no_option_that_its_input_file_has(rocm, name):
    jobs = [
        {"hip_trace": True, "kernel_trace": False, "output_file": "own", "output_format": ["json"]},
        {"pmc": ["SQ_WAVES"], "output_format": ["csv"]},
    ]
    (rocm / name).write_text(json.dumps({"jobs": jobs}))
    step = step_of("rocprofv3", "-i", rocm / name)
    assert step.command[3:] == ("-d", "/case/trace", "--", "app")
    asked = step.deliverables
    assert (asked.kinds, asked.counters) == (("hip", "counter"), ("SQ_WAVES",))
    assert asked.formats == ("rocprofv3-json", "rocprofv3-counters")


@pytest.mark.parametrize(
    ("text", "words"),
    [("jobs:\n- output_directory: /x", "sets output_directory"), ("jobs: [", "cannot read"), ("job: []", "`jobs`")],
)
def test_an_input_file_that_cannot_work_is_refused(rocm, text, words):
    (rocm / "in.yml").write_text(text)
    with pytest.raises(HarnessError, match=words):
        step_of("rocprofv3", "-i", rocm / "in.yml")


def test_a_rocprofv3_without_hipfile_skips_the_case(rocm):
    (rocm / "bin/rocprofv3").write_text("--hsa-trace --rccl-trace")
    assert step_of("rocprofv3", "--rccl-trace").deliverables.kinds == ("api",)
    with pytest.raises(Unavailable, match="has --hipfile-trace"):
        step_of("rocprofv3", "--hipfile-trace")


@pytest.mark.parametrize(
    ("domains", "kinds", "possible"),
    [("hip", ("hip",), ("kernel",)), ("sys", ("hsa",), ("kernel",)), ("hsa:hip", ("hip", "hsa"), ())],
)
def test_roctracers_domains(rocm, domains, kinds, possible):
    asked = step_of("roctracer", env={"ROCTRACER_DOMAIN": domains}).deliverables
    assert (asked.kinds, asked.possible) == (kinds, possible)


@pytest.mark.parametrize(
    ("version", "options", "formats"),
    [
        ("1.2.0", (), ("perfetto",)),
        ("1.10.0", (), ("rocpd",)),
        ("1.9.0", ("--trace",), ("perfetto",)),
        ("1.7.0", ("--output-format", "rocpd,json"), ("timemory", "rocpd")),
        ("1.9.0", ("--output-format", "proto", "text"), ("perfetto",)),
    ],
)
def test_rocprof_sys_by_release(rocm, version, options, formats):
    (rocm / f"lib/librocprof-sys.so.{version}").touch()
    assert step_of("rocprof-sys", *options).deliverables.formats == formats
