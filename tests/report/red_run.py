"""A run with each kind of failure, for the tests of the page."""

import lzma
import re
import shutil

from tests.report.browser import MARKUP
from tests.support import DATA, ROOT

LONG_METRIC = "bandwidth_from_host_to_device_in_gigabytes_per_second"


def red_run(project, fault):
    """The traces and logs are real recordings. `kernels` has one call taken out, and `lockstep` one lane changed."""
    recordings = ROOT / "suites/vortex/recordings"
    simx = lzma.decompress((recordings / "integer.simx.log.xz").read_bytes()).decode().splitlines(keepends=True)
    at = [at for at, line in enumerate(simx) if "Dest Reg" in line and "-" not in line][-9]
    simx[at] = simx[at].replace("}", "1}", 1)
    project.write("simx.log", "".join(simx))
    project.write(f"golden/bandwidth.{LONG_METRIC}.baseline", f"gpu-harness baseline 1\n{LONG_METRIC} 120\n")
    project.write("sum.c", f"int sum = 1 + 1;\nassert(sum == 3); // {MARKUP}\n")
    with_kernels = DATA / "roctracer/hip_ranges"
    calls = shutil.copytree(with_kernels, project.suite_folder / "hip") / "5682_hip_api_trace.txt"
    calls.write_text(re.sub(r".* hipDeviceSynchronize\(\) :7\n", "", calls.read_text()))
    project.suite(f"""
        [build.broken]
        command = ["sh", "-c", "echo app.c:3: error: no such type; exit 1"]
        output = "{{work}}/app"
        [[case]]
        name = "copy"
        run = ["cat", "{DATA}/roctracer/dropped_call.txt"]
        check = [{{ kind = "golden", file = "stdout", golden = "{DATA}/roctracer/good_1.txt" }}]
        [[case]]
        name = "hang"
        run = ["sh", "-c", "echo waiting for the kernel; sleep 60"]
        timeout = 1
        [[case]]
        name = "fault"
        run = ["sh", "-c", "seq 30; echo 'Memory access fault by GPU node-2 on address 0x7f00'; echo '{MARKUP}'"]
        [[case]]
        name = "lockstep"
        tool = "vortex"
        replay = [{{ log = "simx.log" }}, {{ log = "{recordings}/integer.rtlsim.log.xz" }}]
        check = [{{ kind = "lockstep" }}]
        [[case]]
        name = "bandwidth"
        run = ["echo", "rate 90"]
        check = [{{ kind = "metric", name = "{LONG_METRIC}", regex = 'rate (\\d+)', tolerance = 0.1 }}]
        [[case]]
        name = "kernels"
        run = ["cp", "-r", "{{suite}}/hip", "."]
        check = [{{ kind = "golden", file = "hip/*_trace.txt", golden = "{with_kernels}" }}]
        [[case]]
        name = "crash"
        run = ["{fault}", "segv"]
        [[case]]
        name = "asserts"
        run = ["echo", "app: sum.c:2: main: Assertion `sum == 3' failed."]
        [[case]]
        name = "wordy"
        run = ["sh", "-c", "seq 200; echo the end; exit 3"]
        [[case]]
        name = "unbuilt"
        run = ["{{build.broken}}"]
        matrix.n = [1, 2, 3]
        [[case]]
        name = "unsteady"
        run = ["sh", "-c", "if mkdir '{{suite}}/tried'; then echo port is taken; exit 4; fi"]
        retries = 1
        [[case]]
        name = "fine"
        run = ["true"]
        matrix.n = ["1", "{MARKUP}"]
        [[case]]
        name = "watchful_of_a_file_that_the_app_under_test_never_gets_round_to_writing"
        run = ["true"]
        watch = ["absent.log"]
    """)
    done = project.regress("--jobs", "2", env={"GPU_HARNESS_BACKTRACES": "1"})
    assert done.code == 1, done
