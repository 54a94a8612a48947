"""10,000 GoogleTest tests in batches, against the program by itself."""

import subprocess
import time
from collections import Counter

TESTS = 10_000
SOURCE = """
    #include <gtest/gtest.h>
    #include <csignal>
    #include <cstdlib>
    struct Many : testing::TestWithParam<int> {};
    TEST_P(Many, Test) { if (GetParam() == 5000 && std::getenv("CRASH")) std::raise(SIGSEGV); }
    INSTANTIATE_TEST_SUITE_P(All, Many, testing::Range(0, 10000));
"""


def _least_seconds(run):
    times = []
    for _ in range(3):
        began = time.monotonic()
        run()
        times.append(time.monotonic() - began)
    return min(times)


def batches(project, _):
    program = project.suite_folder / "tests"
    source = project.write("tests.cpp", SOURCE)
    subprocess.run(["c++", source, "-lgtest_main", "-lgtest", "-pthread", "-o", program], check=True)
    own = _least_seconds(lambda: subprocess.run([program], stdout=subprocess.DEVNULL, check=True))

    project.suite('discover = [{ gtest = "tests", batch = 10000, pass_env = ["CRASH"] }]')
    ours = _least_seconds(project.regress)
    limit = 2 * own + 5
    has_passed = Counter(project.verdicts.values()) == {"passed": TESTS}
    yield f"{ours:.2f} s, where the program takes {own:.2f} s (target {limit:.2f} s)", has_passed and ours <= limit

    project.regress(env={"CRASH": "1"})
    verdicts = project.verdicts
    is_right = verdicts.pop("All/Many.Test/5000") == "failed" and Counter(verdicts.values()) == {"passed": TESTS - 1}
    yield f"with a crash in the middle: {dict(Counter(project.verdicts.values()))}", is_right


BENCHMARKS = (batches,)
