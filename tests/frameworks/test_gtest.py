"""GoogleTest's tests as cases, each in its own process and in batches."""

import subprocess
from pathlib import Path

import pytest

from tests.support import cause, story

SOURCE = Path(__file__).with_name("gtest_program") / "tests.cpp"

# For each test: its verdict, and words of its cause.
EXPECTED = {
    "Plain.Passes": ("passed", ""),
    "Plain.Fails": ("failed", "tests.cpp:11: Expected equality of these values: 1 + 1 Which is: 2 3 arithmetic"),
    "Plain.Skips": ("skipped", "tests.cpp:12: no device here"),
    "Plain.Throws": ("failed", "out of memory"),
    "Plain.DISABLED_Later": ("skipped", "DISABLED_"),
    "Plain.PrintsAReport": ("passed", ""),
    "Fatal.Before": ("passed", ""),
    "Fatal.Crashes": ("failed", "SIGSEGV"),
    "Fatal.Exits": ("failed", "exited in the middle of Fatal.Exits"),
    "Fatal.Hangs": ("failed", "timeout"),
    "Fatal.PrintsAFault": ("failed", "node-1"),
    "Fatal.PrintsAFaultToo": ("failed", "node-2"),
    "Fatal.After": ("passed", ""),
    "Small/Even.Is/0": ("passed", ""),
    "Small/Even.Is/1": ("failed", "Which is: 1"),
    "Wide/0.Is": ("passed", ""),
    "Wide/1.Is": ("failed", "sizeof(TypeParam)"),
    "BadSetUp.Test": ("failed", "no set-up"),
    "BadSetUp.Second": ("failed", "no set-up"),
    "Odd.Größe": ("passed", ""),
    "OddDeathTest.Dies": ("passed", ""),
    "CrashingSetUp.Test": ("failed", "SIGSEGV"),
    "BadTearDown.Test": ("failed", "no tear-down"),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("gtest") / "tests"
    built = subprocess.run(["c++", SOURCE, "-lgtest", "-pthread", "-o", path], capture_output=True, text=True)
    if "gtest/gtest.h: No such file" in built.stderr:
        pytest.skip("GoogleTest is not installed")
    assert built.returncode == 0, built.stderr
    return path


@pytest.fixture
def discover(project, program):
    return lambda keys: project.suite(f'[[discover]]\ngtest = "{program}"\n' + keys.replace("; ", "\n"))


@pytest.mark.parametrize("batch", [0, 100])
def test_each_test_gets_its_own_verdict(project, discover, batch):
    done = discover(f'filter = "-Many/*"; timeout = 2; grace = 0; batch = {batch}').regress("--jobs", 1 if batch else 3)
    assert (done.code, project.verdicts) == (1, {name: verdict for name, (verdict, _) in EXPECTED.items()})
    for name, (_, words) in EXPECTED.items():
        assert not words or words in cause(project.results[name]), name
    assert (project.results["Plain.Passes"]["folder"] == project.results["Fatal.Crashes"]["folder"]) == bool(batch)
    assert "Plain.Fails" not in project.results["Fatal.Crashes"]["last_output"]


def test_the_timeout_is_for_each_test_of_a_batch(project, discover):
    assert discover('filter = "Many/Slow.*"; timeout = 2; batch = 100').regress("--jobs", 1).code == 0
    assert len({result["folder"] for result in project.results.values()}) == 1
    assert all(result["wall_seconds"] >= 0.4 for result in project.results.values())


def test_a_batch_whose_output_is_cut_loses_no_verdict(project, discover):
    discover('filter = "Many/Loud.*"; output_limit = 4096; batch = 100').regress("--jobs", 1)
    assert project.verdicts == {f"Many/Loud.Is/{n}": "failed" if n == 5 else "passed" for n in range(8)}


def test_a_failure_in_a_batch_says_what_was_withheld(project, discover):
    discover('filter = "Plain.Fails:Plain.Passes"; batch = 9').regress("--jobs", 1, env={"AMD_API_TOKEN": "x"})
    assert "withheld from the case's environment: AMD_API_TOKEN" in story(project.results["Plain.Fails"])
    assert project.results["Plain.Passes"]["findings"] == []


def test_a_crash_after_the_last_test_of_a_batch_is_red(project, discover):
    discover('filter = "Fatal.Before:Fatal.After"; batch = 9; env.CRASH_AT_EXIT = "1"').regress("--jobs", 1)
    assert project.verdicts == {"Fatal.Before": "passed", "Fatal.After": "failed"}


@pytest.mark.parametrize("batch", [0, 9])
def test_a_skip_of_the_whole_program_is_no_pass(project, discover, batch):
    discover(f'filter = "Fatal.Before:Fatal.After"; batch = {batch}; env.NO_DEVICE = "1"')
    assert project.regress("--jobs", 1).code == 3
    assert "there is no device" in cause(project.results["Fatal.Before"])
    assert project.regress("--jobs", 1, "--live").code == 1


def test_a_test_that_is_gone_is_an_error(project, discover, program):
    project.write("tests", f'#!/bin/sh\ncase "$*" in *list*) exec "{program}" "$@";; esac\n').chmod(0o755)
    project.suite('discover = [{ gtest = "tests", filter = "Plain.Passes" }]').regress()
    assert project.verdicts == {"Plain.Passes": "error"}
    assert "ran no test" in cause(project.results["Plain.Passes"])


def test_an_override_takes_a_test_out_of_its_batch(project, discover):
    discover("""
        filter = "Plain.*"
        batch = 100
        retries = 1
        override."Plain.Fails" = { xfail = "a known bug" }
        override."*.Throws" = { expect_failure = { kind = "gtest", regex = "out of memory" } }
        override."*.Passes" = { check = [{ kind = "files", file = "stdout", holds_regex = ["a word"] }] }
    """).regress()
    verdicts = project.verdicts
    assert [verdicts[f"Plain.{name}"] for name in ("Fails", "Throws", "Passes")] == ["xfailed", "passed", "failed"]
    assert "does not hold 'a word'" in story(project.results["Plain.Passes"])


def test_a_failure_in_a_batch_is_retried_alone(project, discover):
    discover('filter = "Small/*"; batch = 9').regress("--jobs", 1, "--retries", 1)
    result = project.results["Small/Even.Is/1"]
    assert ["batch" in attempt["folder"].split("/")[-1] for attempt in (*result["earlier_attempts"], result)] == [
        True,
        False,
    ]


def test_the_program_may_be_a_build_and_have_a_matrix(project, program):
    project.suite(f"""
        build.tests = {{ command = ["cp", "{program}", "{{work}}"], output = "{{work}}/tests" }}
        discover = [{{ name = "unit", gtest = "{{build.tests}}", filter = "*.Passes", matrix.n = [1, 2] }}]
        case = [{{ name = "last", run = ["true"], needs = ["unit/Plain.Passes"] }}]
    """)
    assert project.regress("--match", "last").code == 0
    assert set(project.verdicts) == {"last", "unit/Plain.Passes[n=1]", "unit/Plain.Passes[n=2]"}


def test_the_filter_may_have_a_placeholder(project, discover):
    discover('filter = "Wide/{n}.*"; matrix.n = [0, 1]').regress()
    assert project.verdicts == {"Wide/0.Is[n=0]": "passed", "Wide/1.Is[n=1]": "failed"}


def test_tests_that_cannot_run_here_are_skipped_by_name(project, discover):
    discover('filter = "Wide*"; requires.programs = ["absent"]').regress()
    assert project.verdicts == {"Wide/0.Is": "skipped", "Wide/1.Is": "skipped"}
    discover('requires.programs = ["absent"]; env.CRASH_AT_START = "1"').regress()
    assert project.verdicts == {"tests": "skipped"}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('filter = "Plian.*"', "`filter` 'Plian.*' matches no test"),
        ('override."Plain.Fials" = { xfail = "a bug" }', "did you mean 'Plain.Fails'"),
        ('override."*" = { xfial = "a bug" }', "did you mean 'xfail'"),
        ('batch = 9; tool = "hsa-trace"', "`tool` needs a process for each test"),
        ('batch = 9; args = ["--gtest_repeat=2"]', "or use --repeat"),
        ('batch = 9; args = ["--gtest_fail_fast"]', "or use --fail-fast"),
        ('args = ["--gtest_brief=1"]', "cannot hold --gtest_brief"),
        ('ctest = "build"', "either"),
        ('run = ["true"]', "`run` has no effect"),
        ('env.CRASH_AT_START = "1"', "cannot list its tests: crashed with SIGSEGV"),
    ],
)
def test_a_mistake_is_refused(discover, keys, words):
    discover(keys).regress().assert_refused("suite.toml: discover 1", words)


def test_another_kind_of_program_is_refused(project):
    project.suite('discover = [{ gtest = "true" }]').regress().assert_refused("wrote no list")
