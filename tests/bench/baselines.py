"""The harness side by side with what it replaces, on inputs grown from real recordings."""

import lzma
import re
import sys
from pathlib import Path

from tests.bench.measure import MB, against, cost, grow, shared
from tests.support import DATA, HARNESS


def compat(name):
    return [sys.executable, "-P", "-m", f"harness.compat.{name}"]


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
        traces = [grow(project.folder / name, body, 200 * MB) for name in ("test/golden_traces/t.txt", "t.out")]
        baseline = cost([sys.executable, script, "-in", "t", "-ck", 1], project.folder)
        drop_in = cost([*compat("check_trace"), "-in", "t", "--out-dir", "."], project.folder)
        yield against(f"{what}, check_trace", drop_in, baseline, 4)
        yield against(
            f"{what}, compare", cost([*HARNESS, "compare", *traces, "--mode", "count"], project.folder), baseline, 4
        )


def to_csv(project, _):
    for driver, size, factor in (("rtlsim", 180, 4), ("simx", 110, 1.3)):
        head, start, body = lzma.decompress((DATA / f"vortex/v2.x-2025-10/mix.{driver}.log.xz").read_bytes()).partition(
            b"[VXDRV] START"
        )
        words = ["-t", driver, grow(project.folder / "run.log", start + body, size * MB, head), "-o"]
        baseline = cost([sys.executable, shared("reference/trace_csv.py"), *words, "theirs.csv"], project.folder)
        ours = cost([*compat("trace_csv"), *words, "ours.csv"], project.folder)
        assert (project.folder / "ours.csv").read_bytes() == (project.folder / "theirs.csv").read_bytes()
        yield against(f"{size} MB of {driver}", ours, baseline, factor)


def scan(project, _):
    log = lzma.decompress((DATA / "vortex/v2.x-2025-10/mix.simx.log.xz").read_bytes())
    path = grow(project.folder / "console.log", log + (DATA / "roctracer/good_1.txt").read_bytes() * 50, 200 * MB)
    listed = (
        shared("reference/validators.txt")
        .read_text()
        .partition("ROCPROFSYS_ABORT_FAIL_REGEX = [")[2]
        .partition("\n]")[0]
    )
    seven = re.findall(r'r"(.*)",', listed)
    assert len(seven) == 7
    alternation = "|".join(f"(?P<f{number}>{pattern})" for number, pattern in enumerate(seven))
    theirs = f"import re; assert not re.search({alternation!r}, open({str(path)!r}).read())"
    ours = f"from harness.execution.scanner import *; assert not scan_files(Supervision(), [Path({str(path)!r})]).fault"
    baseline, own = (cost([sys.executable, "-c", code], project.folder) for code in (theirs, ours))
    yield against("200 MB, start-up included", own, baseline, 25)


def cases(project, _):
    project.suite(f'case = [{{ name = "a", run = ["/bin/true"], matrix.n = {list(range(500))} }}]')
    project.write("../ctest/CTestTestfile.cmake", "".join(f"add_test(a{n} /bin/true)\n" for n in range(500)))
    project.write(
        "../lit/lit.cfg",
        "import lit.formats\nconfig.name = 'a'\nconfig.suffixes = ['.test']\nconfig.test_format = lit.formats.ShTest()",
    )
    for n in range(500):
        project.write(f"../lit/a{n}.test", "RUN: /bin/true\n")
    ours = cost([*HARNESS, "regress", "--suite", "s", "--jobs", 2], project.folder, runs=5)
    lit = cost(
        [Path(sys.executable).with_name("lit"), "-j2", "lit", "--xunit-xml-output", "lit.xml"], project.folder, runs=5
    )
    ctest = cost(["ctest", "-j2", "--output-junit", "ctest.xml"], project.folder / "ctest", runs=5)
    yield against("500 trivial cases, lit", ours, lit, 1)
    yield against("500 trivial cases, ctest", ours, ctest, 0.5)


BENCHMARKS = [count, to_csv, scan, cases]
