"""Flaky cases, known failures and skips."""

import shlex

import pytest

from tests.support import cause

FAILS_ONCE = """["sh", "-c", "test -e ~/tried || ! touch ~/tried"]"""


def test_what_a_case_expects(project):
    project.suite("""
        template.crash.run = ["sh", "-c", "echo 'Fatal Python error: x'; exit 1"]
        template.skips.skip_regex = ["no device"]
        case = [
            { name = "exit 3", run = ["sh", "-c", "exit 3"], exit_code = 3 },
            { name = "exit 0", run = ["true"], exit_code = 3 },
            { name = "one of two lines", run = ["echo", "a"], pass_regex = ["a", "b"] },
            { name = "fault and pass line", run = ["echo", "PASSED Exit code: 1"], pass_regex = ["PASSED"] },
            { name = "known bug", run = ["false"], xfail = "lane 3" },
            { name = "fixed bug", run = ["true"], xfail = "lane 3" },
            { name = "bug never tried", run = ["./absent"], xfail = "lane 3" },
            { name = "right cause", extends = "crash", expect_failure = { kind = "abort", regex = "Python" } },
            { name = "wrong kind", extends = "crash", expect_failure = { kind = "exit" } },
            { name = "wrong text", extends = "crash", expect_failure = { kind = "abort", regex = "misaligned" } },
            { name = "no failure", run = ["true"], expect_failure = { kind = "exit" } },
            { name = "skips", extends = "skips", run = ["sh", "-c", "echo no device; exit 1"] },
            { name = "skips, then crashes", extends = "skips", run = ["sh", "-c", "echo no device; kill -11 $$"] },
            { name = "needs a program", run = ["true"], requires.programs = ["no-such-program"] },
        ]
    """).regress()
    assert {name: verdict for name, verdict in project.verdicts.items() if verdict != "failed"} == {
        "exit 3": "passed",
        "known bug": "xfailed",
        "bug never tried": "error",
        "right cause": "passed",
        "skips": "skipped",
        "needs a program": "skipped",
    }
    assert cause(project.results["one of two lines"]) == "pass_regex 'b' matches no line of the output"


@pytest.mark.parametrize(("key", "flags"), [("retries = 2", []), ("retries = 0", ["--retries", 2])])
def test_a_pass_on_retry_is_flaky_and_attempts_are_kept(project, key, flags):
    project.suite(f'defaults.{key}\ncase = [{{ name = "a", run = {FAILS_ONCE} }}, {{ name = "b", run = ["false"] }}]')
    project.regress(*flags)
    assert project.verdicts == {"a": "flaky", "b": "failed"}
    assert sorted(path.name for path in (project.out / "s").iterdir()) == ["a", "a~2", "b", "b~2", "b~3"]
    assert [len(project.junit.findall(f".//{tag}")) for tag in ("flakyFailure", "rerunFailure")] == [1, 2]


def test_repeat_failed_and_fail_fast(project):
    project.suite(f'case = [{{ name = "a", run = {FAILS_ONCE} }}, {{ name = "b", run = ["true"] }}]')
    assert project.regress("--repeat", 2, "--jobs", 1).code == 1
    assert project.verdicts == {"a #1": "failed", "b #1": "passed", "a #2": "passed", "b #2": "passed"}
    assert project.regress("--failed").code == 0
    assert project.verdicts == {"a": "passed"}
    assert project.regress("--failed").code == 3
    (project.folder / "tried").unlink()
    assert project.regress("--fail-fast", "--jobs", 1).code == 1
    assert project.verdicts == {"a": "failed", "b": "skipped"}


def test_nothing_ran_is_not_green(project):
    project.suite('case = [{ name = "a", run = ["true"], requires.gpu = true }]')
    assert [project.regress(*flags).code for flags in ([], ["--match", "b"], ["--live"])] == [3, 3, 1]
    assert "needs 1 AMD GPU; found none" in project.run("cases", "--suite", "s").stdout


def test_the_printed_command_reruns_just_that_case(project):
    project.suite("""
        vars.v = "true"
        case = [{ name = "it's", run = ["{v}"], matrix.n = ["a b", "*"] }]
    """)
    commands = [line for line in project.regress("--var", "v=false").stdout.splitlines() if "rerun: " in line]
    assert len(commands) == 2
    for command in commands:
        assert project.run(command=shlex.split(command)[1:]).code == 1
        assert len(project.verdicts) == 1
