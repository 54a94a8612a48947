"""Large traces and logs, side by side with what the harness replaces. The inputs are grown from real recordings.

HARNESS_BENCH_SCALE=0.1 makes them a tenth of the size, for tuning.
"""

import json
import os
import re
import subprocess
import sys
import time

from harness import native
from harness.traces.source import read_whole
from harness.vortex.logs import scanned
from tests.bench.growth import calls, repeated_log
from tests.bench.measure import MB, against, cost, grow, shared
from tests.support import DATA, HARNESS, ROOT

RELEASE = "568a8c9"
SCALE = float(os.environ.get("HARNESS_BENCH_SCALE", "1"))


def scaled(size):
    return int(size * SCALE)


def compat(name):
    return [sys.executable, "-P", "-m", f"harness.compat.{name}"]


def released(project):
    """The command of the first release, which git unpacks."""
    archive = subprocess.run(["git", "archive", RELEASE, "harness"], cwd=ROOT, capture_output=True, check=True).stdout
    (project.folder / RELEASE).mkdir()
    subprocess.run(["tar", "-x"], cwd=project.folder / RELEASE, input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", project.folder / RELEASE], check=True)
    return ["env", f"PYTHONPATH={project.folder / RELEASE}", sys.executable, "-P", "-m", "harness"]


def side_by_side(what, ours, theirs, factor, project, inputs, code=0):
    """The figure for two commands, with the time that it takes merely to read their inputs."""
    for folder in (native.FOLDER, scanned.FOLDER):
        native.require_library(folder)
    baseline, own = cost(theirs, project.folder, code, runs=1, pause=2), cost(ours, project.folder, code)
    began = time.process_time()
    for path in inputs:
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 18):
                pass
    figure, is_on_target = against(what, own, baseline, factor)
    return f"{figure}; reading takes {time.process_time() - began:.3f} s", is_on_target


def count(project, _):
    """Upstream's script has /tmp/test/out written into it, so a copy of it is pointed at our own folder."""
    script = project.write("upstream.py", shared("reference/check_trace.py").read_text().replace("/tmp/test/out/", ""))
    project.write("../test/golden_traces/tests_trace_cmp_levels.txt", "t --check-count .*\n")
    sources = {
        "HSA and roctx": DATA / "roctracer/roctx_two_threads.txt",
        "HIP, HSA and kernels": shared("corpus/roctracer-goldens/MatrixTranspose_sys_trace.txt"),
    }
    for what, source in sources.items():
        body = b"".join(line for line in source.read_bytes().splitlines(True) if re.match(rb"\d+[: ]\d", line))
        traces = [grow(project.folder / name, body, scaled(200 * MB)) for name in ("test/golden_traces/t.txt", "t.out")]
        ours = [*compat("check_trace"), "-in", "t", "--out-dir", "."]
        yield side_by_side(what, ours, [sys.executable, script, "-in", "t", "-ck", 1], 20, project, traces)


def to_csv(project, _):
    for driver, size, factor in (("rtlsim", 180, 15), ("simx", 110, 6)):
        log = read_whole(DATA / f"vortex/v2.x-2025-10/mix.{driver}.log.xz")
        head, start, body = log.partition(b"[VXDRV] START")
        path = grow(project.folder / "run.log", start + body, scaled(size * MB), head)
        ours = [*compat("trace_csv"), "-t", driver, path, "-o", "ours.csv"]
        theirs = [sys.executable, shared("reference/trace_csv.py"), "-t", driver, path, "-o", "theirs.csv"]
        figure = side_by_side(f"{size} MB of {driver}", ours, theirs, factor, project, [path])
        assert (project.folder / "ours.csv").read_bytes() == (project.folder / "theirs.csv").read_bytes()
        yield figure


def order(project, _):
    """A case's check does the comparing, since only that draws a timeline of a failure."""
    old = released(project)
    golden = calls(project.suite_folder / "a", scaled(10**6), 1)
    for verdict, code in (("passing", 0), ("failing", 1)):
        actual = calls(project.suite_folder / "b", scaled(10**6), 1, is_changed=bool(code))
        check = f'{{ kind = "golden", file = "{actual}", golden = "{golden}" }}'
        project.suite(f'[[case]]\nname = "c"\nrun = ["true"]\ncheck = [{check}]')
        words = ["regress", "--suite", "s"]
        yield side_by_side(verdict, [*HARNESS, *words], [*old, *words], 10, project, [golden, actual], code)


def lockstep(project, _):
    logs = [repeated_log(project.folder / driver, driver, scaled(170)) for driver in ("simx", "rtlsim")]
    words = ["compare", *logs]
    yield side_by_side("170 launches", [*HARNESS, *words], [*released(project), *words], 5, project, logs)


def inspect_json(project, _):
    document = json.loads(read_whole(shared("corpus/rocprofv3-json/tracelens/908_results.json.gz")))
    records = document["rocprofiler-sdk-tool"][0]["buffer_records"]
    dispatches = json.dumps(records["kernel_dispatch"], separators=(",", ":"))[1:-1].encode()
    records["kernel_dispatch"] = ["DISPATCHES"]
    head, _, tail = json.dumps(document, separators=(",", ":")).encode().partition(b'"DISPATCHES"')
    path = grow(project.folder / "big.json", b"," + dispatches, scaled(500 * MB) - len(head), head + dispatches)
    with path.open("ab") as file:
        file.write(tail)
    theirs = [sys.executable, "-c", "import json; json.load(open('big.json'))"]
    yield side_by_side("500 MB", [*HARNESS, "inspect", path], theirs, 4, project, [path])


def inspect_perfetto(project, _):
    recording = read_whole(DATA / "rocprof-sys/run/perfetto-trace.proto.xz")
    words = ["inspect", grow(project.folder / "big.proto", recording, scaled(200 * MB))]
    yield side_by_side("200 MB", [*HARNESS, *words], [*released(project), *words], 8, project, words[1:])


BENCHMARKS = [count, to_csv, order, lockstep, inspect_json, inspect_perfetto]
