import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import Project, cause, story

pytestmark = pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")

SOURCE = Path(__file__).with_name("threads.c")
CRASH_LINE = next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if "the crash" in line)
CRASH_FRAME = f"#0 write_to_null at {SOURCE}:{CRASH_LINE}"
ON = {"GPU_HARNESS_BACKTRACES": "1"}


def compiled(folder, *flags):
    program = folder / "threads"
    subprocess.run(["cc", "-g", "-pthread", *flags, SOURCE, "-o", program], check=True)
    return program


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("threads"))


@pytest.fixture(scope="module")
def run(tmp_path_factory, app):
    project = Project(tmp_path_factory.mktemp("run")).suite(f"""
        defaults = {{ env = {{ WORD = "swordfish" }} }}
        case = [
            {{ name = "crash", run = ["{app}", "crash"] }},
            {{ name = "overflow", run = ["{app}", "overflow"] }},
            {{ name = "flush", run = ["{app}", "flush"] }},
            {{ name = "script", run = ["sh", "-c", "{app} crash 2>&1; echo status $?"], launcher = ["nice"] }},
            {{ name = "hang", run = ["sh", "-c", "{app} hang; true"], timeout = 2 }},
            {{ name = "late", run = ["sh", "-c", "sleep 1; touch late"], timeout = 0.1 }},
            {{ name = "death-test", run = ["{app}", "death-test"] }},
            {{ name = "known", run = ["{app}", "crash"], xfail = "a known bug" }},
        ]
    """)
    project.console = project.regress(env=ON).stdout
    assert project.survivors() == []
    return project


def test_a_crash_shows_every_thread_and_its_own_first(run):
    result = run.results["crash"]
    assert cause(result) == "crashed with SIGSEGV (Segmentation fault)"
    lines = [line.strip() for line in result["findings"][0]["detail"].splitlines()]
    assert lines[1].endswith("which crashed:")
    assert lines[2] == CRASH_FRAME
    assert all(words in story(result) for words in ("3 threads", "wait_for_work at", "main at"))
    assert CRASH_FRAME in run.console
    assert CRASH_FRAME in run.junit.find(".//testcase[@name='crash']/failure").text
    assert "write_to_null" in (run.out / "report.html").read_text()


def test_no_value_of_the_app_is_saved(run):
    files = [file for file in run.out.rglob("*") if file.is_file() and file.name != "repro.sh"]
    assert [file for file in files if b"swordfish" in file.read_bytes()] == []
    assert "LD_PRELOAD" not in run.log("crash", "repro.sh")


def test_a_stack_overflow_is_cut_short(run):
    assert 50 < story(run.results["overflow"]).count("recurse at") < 70


def test_a_handler_that_flushes_runs_first(run):
    assert run.log("flush") == "flushed\n"
    assert CRASH_FRAME in story(run.results["flush"])


def test_a_script_sees_its_program_die_as_usual(run):
    assert "status 139" in run.log("script")
    assert CRASH_FRAME in story(run.results["script"])


def test_a_timeout_shows_every_process_and_lets_none_run_on(run):
    text = story(run.results["hang"])
    assert text.index(" threads:\n") < text.index("wait_for_work at") < text.index(" sh:\n")
    assert "no backtrace" not in text
    assert not Path(run.results["late"]["folder"], "work/late").exists()


def test_a_crash_that_is_expected_is_left_alone(run):
    assert (run.verdicts["death-test"], run.verdicts["known"]) == ("passed", "xfailed")
    assert "Backtrace" not in run.log("death-test", "run.json") + run.log("known", "run.json")


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_program_with_a_sanitizer_still_passes(project, sanitizer):
    program = compiled(project.folder, f"-fsanitize={sanitizer}")
    if subprocess.run([program], capture_output=True).returncode:
        pytest.skip("the sanitizer does not work on this machine")
    assert project.suite(f'case = [{{ name = "a", run = ["{program}"] }}]').regress(env=ON).code == 0


def test_a_cache_with_a_space_serves_too(project, app):
    project.suite(f'case = [{{ name = "a", run = ["{app}", "crash"] }}]')
    project.regress(env=ON | {"GPU_HARNESS_CACHE": str(project.folder / "cache")})
    assert CRASH_FRAME in story(project.results["a"])


def test_a_process_that_cannot_load_the_handler_passes(project):
    project.write("app.sh", "LD_PRELOAD=/nowhere$LD_PRELOAD /bin/true")
    assert project.suite('case = [{ name = "a", run = ["sh", "{suite}/app.sh"] }]').regress(env=ON).code == 0
    assert "cannot be preloaded" in project.log("a", "stderr.log")


def test_a_gdb_that_may_not_attach_changes_no_verdict(project, app):
    project.write("bin/gdb", "#!/bin/sh\necho 'ptrace: Operation not permitted.' >&2").chmod(0o755)
    project.suite(f'case = [{{ name = "a", run = ["{app}", "crash"] }}]')
    project.regress(env=ON | {"PATH": f"{project.suite_folder}/bin:{os.environ['PATH']}"})
    assert cause(project.results["a"]) == "crashed with SIGSEGV (Segmentation fault)"
    assert "no backtrace: gdb said: ptrace: Operation not permitted." in story(project.results["a"])


def test_turned_off_it_leaves_no_mark(project):
    project.suite('case = [{ name = "a", run = ["sh", "-c", "env; kill -SEGV $$"] }]')
    project.regress(env={"GPU_HARNESS_BACKTRACES": "0"})
    assert "LD_PRELOAD" not in project.log("a")
    assert "Backtrace" not in story(project.results["a"])
