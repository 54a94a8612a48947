"""The harness side by side with what it replaces, on inputs grown from real recordings."""

import lzma
import re
import sys
from pathlib import Path

from tests.bench.measure import MB, against, cost, grow, shared
from tests.support import DATA, HARNESS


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
    ours = (
        f"from harness.execution.search import *; assert not search_files(Supervision(), [Path({str(path)!r})]).fault"
    )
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


BENCHMARKS = [scan, cases]
