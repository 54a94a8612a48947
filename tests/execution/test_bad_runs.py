"""A full disk, a deep tree, a bad stdout or a lack of memory gives one line, and does not spoil the next run."""

import fcntl
import os
import resource
import signal
import subprocess
import sys

import pytest
from lxml import etree

from tests.support import HARNESS, cause, fill, finish, small_disk, wait_until

GREEN = 'case = [{ name = "a", run = ["true"] }]'
RED = 'case = [{ name = "a", run = ["false"] }]'


def redirected(redirection):
    return ["sh", "-c", f'exec "$@" {redirection}', "sh", *HARNESS]


@pytest.fixture(autouse=True)
def _buffered_as_usual(project):
    project.env["PYTHONUNBUFFERED"] = ""


@pytest.fixture
def disk(project):
    with small_disk(project.folder / "disk", 1 << 20) as is_mounted:
        if not is_mounted:
            pytest.skip("needs the right to mount a tmpfs")
        project.out = project.folder / "disk/out"
        yield project.folder / "disk"


def test_a_disk_that_a_run_has_filled(project, disk):
    project.suite('case = [{ name = "small", run = ["true"] }, { name = "large", run = ["seq", "400000"] }]')
    flags = ("--out", "disk/out", "--junit", "copy.xml", "--jobs", 1)
    project.regress(*flags).assert_refused("cannot write", "junit.xml", "No space left")
    small, large = etree.parse(project.folder / "copy.xml").iterfind(".//testcase")
    assert small.find("error") is None
    assert "No space left" in large.find("error").get("message")
    assert project.regress(*flags, "--match", "small").code == 0


def test_on_a_full_disk_no_earlier_report_stands(project, disk):
    project.suite(GREEN).regress("--out", "disk/out", "--junit", "disk/copy.xml")
    filler = fill(disk)
    assert project.suite(RED).regress("--out", "disk/other", "--junit", "disk/copy.xml").code == 2
    assert not (disk / "copy.xml").exists()
    filler.unlink()
    assert project.regress("--out", "disk/other").code == 1


def test_a_full_cache_recovers(project, disk):
    project.write("app.c", "int main() { return 0; }")
    project.suite('build.app.sources = ["app.c"]\ncase = [{ name = "a", run = ["{build.app}"] }]')
    env = {"GPU_HARNESS_CACHE": str(disk / "cache"), "TMPDIR": str(disk)}
    filler = fill(disk)
    done = project.regress(env=env)
    assert done.code == 1
    assert "No space left" in done.stdout
    filler.unlink()
    assert project.regress(env=env).code == 0


def test_an_out_that_cannot_be_made_leaves_no_earlier_copy(project):
    project.suite(GREEN).regress("--junit", "copy.xml")
    project.regress("--out", "s/suite.toml/out", "--junit", "copy.xml").assert_refused("cannot write to")
    assert not (project.folder / "copy.xml").exists()


def test_a_deep_tree_is_searched_and_cleared(project):
    deep = "d/" * 1100
    project.suite(f"""
        [[case]]
        name = "deep"
        run = ["sh", "-c", "mkdir -p {deep}; echo here > {deep}a.txt; chmod 500 d"]
        check = [{{ kind = "files", file = "**/a.txt", holds_regex = ["here"] }}]
    """)
    assert project.regress().code == 0
    assert project.suite(GREEN).regress().code == 0
    assert not (project.out / "s/deep").exists()


@pytest.mark.parametrize(("redirection", "words"), [(">&-", "stdout is closed"), (">/dev/full", "No space left")])
def test_a_run_goes_on_without_stdout(project, redirection, words):
    project.suite(GREEN).regress()
    done = project.suite(RED).regress(command=redirected(redirection))
    assert (done.code, done.stderr.count("\n"), project.verdicts) == (1, 1, {"a": "failed"})
    assert words in done.stderr
    assert project.junit.find(".//failure") is not None


@pytest.mark.parametrize("words", [["--help"], ["regress", "--help"], ["cases", "--suite", "s"]], ids=" ".join)
def test_other_output_that_cannot_be_written(project, words):
    reader, writer = os.pipe()
    os.close(reader)
    done = project.suite(GREEN).run(*words, stdout=writer)
    os.close(writer)
    assert (done.code, done.stderr) == (128 + signal.SIGPIPE, "")
    project.run(*words, command=redirected(">/dev/full")).assert_refused("No space left")


def test_a_drop_in_whose_output_cannot_be_written(project):
    command = ["sh", "-c", 'exec "$@" >/dev/full', "sh", sys.executable, "-m", "harness.compat.check_trace"]
    project.run("-in", "a", "-ck", 0, command=command).assert_refused("stdout: No space left")


@pytest.fixture
def stalled(project):
    """The two ends of a full pipe, and a suite whose first case ends at once."""
    project.suite('case = [{ name = "quick", run = ["false"] }, { name = "slow", run = ["sleep", "100"] }]')
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with os.fdopen(reader, "rb") as reading, os.fdopen(writer, "wb") as writing:
        yield reading, writing


def wait_for_the_quick_case(project):
    wait_until(lambda: (project.out / "results.json").exists() and project.verdicts["quick"] == "failed")


def test_max_time_works_when_stdout_is_not_read(project, stalled):
    done = project.regress("--max-time", 2, stdout=stalled[1])
    assert (done.code, done.stderr.count("\n")) == (1, 1)
    assert "stdout is not being read" in done.stderr
    assert "--max-time 2" in cause(project.results["slow"])


def test_a_signal_works_when_neither_stdout_nor_stderr_is_read(project, stalled):
    with project.start("regress", "--suite", "s", stdout=stalled[1], stderr=subprocess.STDOUT) as process:
        try:
            wait_for_the_quick_case(project)
            process.terminate()
            assert process.wait(30) == 128 + signal.SIGTERM
        finally:
            process.kill()
    assert "SIGTERM" in cause(project.results["slow"])


@pytest.mark.parametrize("is_blocking", [True, False])
def test_a_late_reader_gets_everything(project, stalled, is_blocking):
    reading, writing = stalled
    os.set_blocking(writing.fileno(), is_blocking)
    process = project.start("regress", "--suite", "s", "--match", "quick", stdout=writing)
    writing.close()
    wait_until((project.out / "report.html").exists)
    assert b"FAIL  s/quick" in (output := reading.read())
    assert b"1 failed" in output
    assert finish(process).code == 1


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def test_a_failed_allocation_is_one_line(project):
    with project.write("suite.toml", "").open("wb") as file:
        file.truncate(2 << 30)  # a hole, which takes no room on the disk
    project.regress(preexec_fn=limit_memory).assert_refused("out of memory")


def test_a_failed_allocation_costs_one_case(project):
    project.suite("""
        [[case]]
        name = "large"
        run = ["truncate", "--size=1G", "a.txt"]
        check = [{ kind = "files", file = "a.txt", holds_regex = ["x"] }]
        [[case]]
        name = "next"
        run = ["true"]
    """)
    assert project.regress("--jobs", 1, preexec_fn=limit_memory).code == 1
    assert "memory" in cause(project.results["large"])
    assert "bug" not in cause(project.results["large"])
    assert project.verdicts["next"] == "passed"
