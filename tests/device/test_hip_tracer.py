"""What the built-in HIP tracer records of a real app on gpu-sim."""

import shutil
from pathlib import Path

import pytest

from harness.traces.record import Kind
from harness.traces.trace import Trace
from tests.support import Project, story

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("hipcc"), reason="needs hipcc")]


class Traced:
    """One mode of apps/traced.hip, after it has run."""

    def __init__(self, project, mode):
        name = f"app[mode={mode}]"
        self.verdict, self.story = project.verdicts[name], story(project.results[name])
        self.printed = dict(line.split("=") for line in project.log(name).splitlines())
        trace = Trace.at(Path(project.results[name]["folder"], "trace"))
        self._records = sorted((record for _, record in trace), key=lambda record: record.start)

    def records(self, kind, name=None):
        return [record for record in self._records if record.kind is kind and name in (None, record.name)]

    def call(self, name):
        (call,) = self.records(Kind.HIP, name)
        return call


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tracer"))
    shutil.copy(Path(__file__).parent / "apps/traced.hip", project.suite_folder)
    project.suite("""
        build.app = { sources = ["traced.hip"], flags = ["-lroctx64"], hsa = true }
        [[case]]
        name = "app"
        run = ["{build.app}", "{mode}"]
        tool = "hip-trace"
        requires.kernels = true
        matrix.mode = ["calls", "kernels", "graph", "markers", "hurry", "leave", "crash"]
    """)
    project.regress("--live", "--device", "gpu-sim", "--tool", "builtin")
    return lambda mode: Traced(project, mode)


def sizes(kernel, name):
    return [kernel.fields[f"{name}_{axis}"] for axis in "xyz"]


def test_calls_have_their_arguments_and_results(traced):
    app = traced("calls")
    assert app.verdict == "passed"
    malloc = app.call("hipMalloc")
    assert (malloc.arguments, malloc.result) == (f"ptr={app.printed['memory']}, size=1000", "hipSuccess")
    assert app.call("hipStreamSynchronize").arguments == "stream=0"  # the variant for per-thread streams
    assert app.call("hipSetDevice").result == "hipErrorInvalidDevice"
    assert app.call("hipGetDeviceCount").arguments == "count=NULL"
    assert app.call("hipDeviceGetAttribute").arguments.startswith(f"pi={app.printed['memory']},")
    assert app.call("hipModuleLoad").arguments.endswith(r"fname=no such\nfile")


def test_copies_have_the_ids_of_their_calls(traced):
    app = traced("calls")
    copies = [(copy.name, copy.id) for copy in app.records(Kind.COPY)]
    assert copies == [("CopyHostToDevice", app.call("hipMemcpyToSymbol").id), ("FillBuffer", app.call("hipMemset").id)]


def test_kernels_have_their_sizes_streams_and_launches(traced):
    app = traced("kernels")
    assert app.verdict == "passed"
    first, *others = kernels = app.records(Kind.KERNEL)
    assert first.name == "void app::stage<64>(int*)"
    assert (sizes(first, "grid"), sizes(first, "workgroup")) == ([16, 12, 8], [8, 4, 2])
    assert (first.fields["lds_size"], first.fields["stream"]) == (64 * 4 + 1024, int(app.printed["stream"], 16))
    assert [kernel.fields["grid_x"] for kernel in others] == [groups % 7 + 1 for groups in range(1, 201)]
    launches = [(launch.id, launch.fields["kernel"]) for launch in app.records(Kind.HIP, "hipLaunchKernel")]
    assert [(kernel.id, kernel.name) for kernel in kernels] == launches


def test_each_kernel_of_a_graph_keeps_its_own_sizes(traced):
    app = traced("graph")
    assert app.verdict == "passed"
    kernels = app.records(Kind.KERNEL)
    assert sorted(kernel.fields["workgroup_x"] for kernel in kernels) == [3, 4]
    assert {kernel.id for kernel in kernels} == {app.call("hipGraphLaunch").id}


def test_markers_nest_and_a_child_has_its_own(traced):
    app = traced("markers")
    assert (app.verdict, app.printed) == ("passed", {"outer": "0", "inner": "1"})
    whole, outer, inner, mark, child = markers = app.records(Kind.MARKER)
    assert [marker.name for marker in markers] == ["whole", "outer", "inner", r'two\nlines, "quoted"', "child"]
    assert mark.end <= inner.end <= outer.end <= whole.end
    assert child.pid != whole.pid


def test_an_exit_right_after_an_event_loses_no_kernel(traced):
    assert len(traced("hurry").records(Kind.KERNEL)) == 50


def test_a_kernel_that_the_app_does_not_wait_for_is_missed(traced):
    app = traced("leave")
    assert (app.verdict, "without waiting for the kernel" in app.story) == ("failed", True), app.story


def test_a_crash_loses_no_call(traced):
    app = traced("crash")
    assert (app.verdict, app.call("hipLaunchKernel").fields["kernel"]) == ("failed", "f")
