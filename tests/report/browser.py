"""Real Chromium, and a run with each kind of failure to show in it."""

import contextlib
import lzma
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support import DATA, ROOT

MARKUP = "<img src=x onerror=alert(1)></details></script>"
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


def red_run(project):
    """The mismatch is between two real recordings. The divergence is a real log with one lane changed."""
    recordings = ROOT / "suites/vortex/recordings"
    simx = lzma.decompress((recordings / "integer.simx.log.xz").read_bytes()).decode().splitlines(keepends=True)
    at = [at for at, line in enumerate(simx) if "Dest Reg" in line and "-" not in line][-9]
    simx[at] = simx[at].replace("}", "1}", 1)
    project.write("simx.log", "".join(simx))
    project.write("golden/bandwidth.rate.baseline", "gpu-harness baseline 1\nrate 120\n")
    project.suite(f"""
        [[case]]
        name = "copy"
        run = ["cat", "{DATA}/roctracer/dropped_call.txt"]
        check = [{{ kind = "golden", file = "stdout", golden = "{DATA}/roctracer/good_1.txt" }}]
        [[case]]
        name = "hang"
        run = ["sh", "-c", "echo waiting for the kernel; sleep 60"]
        timeout = 0.3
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
        check = [{{ kind = "metric", name = "rate", regex = 'rate (\\d+)', tolerance = 0.1 }}]
        [[case]]
        name = "fine"
        run = ["true"]
        matrix.n = ["1", "{MARKUP}"]
    """)
    assert project.regress().code == 1
    return project.out / "report.html"
