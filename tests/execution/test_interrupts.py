"""The harness itself is signalled, runs out of time or cannot write."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from harness.runner.results_folder import lost_gpu_file_on
from tests.support import HARNESS, cause, finish, story, wait_until


@pytest.fixture
def stuck(project, fault):
    return project.suite(f"""
        defaults.grace = 0.3
        case = [
            {{ name = "good", run = ["true"] }},
            {{ name = "bad", run = ["false"] }},
            {{ name = "stuck", run = ["{fault}", "daemon-and-hang"] }},
            {{ name = "later", run = ["true"] }},
        ]
    """)


def start_until_stuck(project, **options):
    process = project.start("regress", "--suite", "s", "--jobs", 1, **options)
    wait_until(lambda: sum("daemon-and-hang" in command for command in project.survivors()) >= 2)
    wait_until(lambda: project.verdicts["bad"] == "failed")
    return process


@pytest.mark.parametrize("to_group", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_leaves_true_reports_and_no_process(stuck, number, to_group):
    process = start_until_stuck(stuck, start_new_session=True)
    (os.killpg if to_group else os.kill)(process.pid, number)
    assert finish(process).code == (-number if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: not stuck.survivors())
    assert stuck.verdicts == {"good": "passed", "bad": "failed", "stuck": "error", "later": "error"}
    assert [case.get("name") for case in stuck.junit.iterfind(".//testcase[error]")] == ["stuck", "later"]


def test_a_second_run_is_refused_and_strangers_are_left_alone(stuck):
    with subprocess.Popen(["sleep", "100"]) as stranger:
        first = start_until_stuck(stuck)
        stuck.regress().assert_refused("another run is writing to", "--out")
        first.terminate()
        finish(first)
        assert stranger.poll() is None
        stranger.kill()
    assert stuck.verdicts["good"] == "passed"


def test_max_time(stuck):
    assert stuck.regress("--max-time", 2, "--jobs", 1, "--match", "stuck", "--match", "later").code == 1
    assert cause(stuck.results["stuck"]) == "the run reached --max-time 2 before this case had finished"
    assert cause(stuck.results["later"]) == "the run reached --max-time 2 before this case started"
    assert stuck.survivors() == []


def test_an_old_report_never_stands_in(stuck):
    assert stuck.regress("--match", "good", "--junit", "copy.xml").code == 0
    stuck.suite("broken =").regress("--junit", "copy.xml").assert_refused("not valid TOML")
    assert not [*stuck.out.glob("junit.xml"), *stuck.out.glob("results.json"), *stuck.folder.glob("copy.xml")]


def test_only_what_a_run_wrote_is_deleted(stuck):
    stuck.regress("--match", "good")
    (stuck.out / "s/notes.txt").write_text("mine")
    (stuck.out / "s/later").mkdir()
    stuck.regress("--match", "bad")
    assert sorted(path.name for path in (stuck.out / "s").iterdir()) == ["bad", "later", "notes.txt"]
    stuck.regress("--match", "later").assert_refused("s/later was not written by a run")


def test_notes_of_a_lost_gpu_are_cleared_but_not_files_with_similar_names(stuck):
    stuck.regress("--match", "good")
    mine = ["gpu-lost-notes.txt", "gpu-lost.old.txt"]
    for name in (*mine, "gpu-lost.txt", lost_gpu_file_on("node1.cluster", Path("gpu-lost.txt"))):
        (stuck.out / name).write_text("lost")
    stuck.regress("--match", "good")
    assert sorted(path.name for path in stuck.out.glob("gpu-lost*")) == mine


def test_an_unwritable_out(stuck):
    stuck.regress("--out", "s/suite.toml/out").assert_refused("cannot write to", "suite.toml/out", "--out")


def limit_files_to(size):
    """Writes fail part of the way through, as on a full disk, and it needs no root."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_no_room_for_a_report(stuck):
    stuck.regress(preexec_fn=limit_files_to(100)).assert_refused("cannot write", "junit.xml")
    assert [path.name for path in stuck.out.iterdir()] == [".gpu-harness"]


def test_no_room_for_a_log(project, fault):
    project.suite(f'case = [{{ name = "loud", run = ["{fault}", "flood", "2", "lines"] }}]')
    assert project.regress(preexec_fn=limit_files_to(1 << 20)).code == 1
    assert project.verdicts == {"loud": "error"}
    assert "stdout.log: File too large" in cause(project.results["loud"])


def test_a_closed_console_costs_no_report(stuck):
    stuck.run("regress", "--suite", "s", "--match", "good", command=["sh", "-c", '"$@" | true', "sh", *HARNESS])
    assert stuck.verdicts == {"good": "passed"}


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_a_hung_mpi_job_leaves_nothing(project):
    project.suite("""
        [[case]]
        name = "ranks"
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
        run = ["sh", "-c", "trap '' TERM; echo rank $OMPI_COMM_WORLD_RANK; sleep 100"]
        idle_timeout = 5
        grace = 0.5
    """)
    assert project.regress().code == 1
    assert sorted(project.log("ranks").splitlines()[:2]) == ["rank 0", "rank 1"]
    assert "idle timeout" in cause(project.results["ranks"])
    assert project.survivors() == []


def test_nothing_survives_a_kill_of_both_keeper_and_worker(stuck):
    process = start_until_stuck(stuck)
    (keeper,) = psutil.Process(process.pid).children()
    (worker,) = keeper.children()
    keeper.suspend()  # or it would clean up after the worker
    worker.kill()
    keeper.kill()
    assert finish(process).code == 1
    assert stuck.survivors() == []
    assert cause(stuck.results["stuck"]).count("daemon-and-hang") >= 2
    assert stuck.verdicts["later"] == "passed"


def test_time_in_suspension_counts_towards_no_limit(project):
    project.write("app.sh", "touch started; until [ -e go ]; do sleep 0.05; done; sleep 0.2")
    project.suite('case = [{ name = "a", run = ["sh", "{suite}/app.sh"], timeout = 3, idle_timeout = 3 }]')
    process = project.start("regress", "--suite", "s")
    wait_until((project.out / "s/a/work/started").exists)
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    signal_each(family, signal.SIGSTOP)
    time.sleep(3.5)
    (project.out / "s/a/work/go").touch()
    signal_each(family, signal.SIGCONT)
    assert finish(process).code == 0
    assert "suspended for" in story(project.results["a"])


def signal_each(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def test_ctrl_c_during_start_up_gives_no_traceback(project):
    project.write("slow/msgspec.py", "import pathlib, time; pathlib.Path('importing').touch(); time.sleep(100)")
    process = project.start(
        "regress",
        env={"PYTHONPATH": f"{project.suite_folder}/slow:{project.env['PYTHONPATH']}"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    )
    wait_until((project.folder / "importing").exists)
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 128 + signal.SIGINT
