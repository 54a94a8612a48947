import json
import os
import shutil
import subprocess
import sys

import pytest

from harness.cli.invoke_front import namespace
from tests.support import DATA, HARNESS, ROOT, finish

FRONTS = {
    "gpu-harness": HARNESS,
    "invoke": [sys.executable, "-m", "invoke", "--search-root", str(ROOT)],
}
GOOD, DROPPED, EMPTY = (DATA / f"roctracer/{name}.txt" for name in ("good_1", "dropped_call", "crash"))


def test_every_task_and_flag_has_help():
    for task in namespace.tasks.values():
        assert task.__doc__
        assert all(argument.help for argument in task.get_arguments())


@pytest.mark.parametrize("front", FRONTS)
@pytest.mark.parametrize(("task", "words"), [("init", "Where to write"), ("regress", "The Slurm account")])
def test_help_describes_the_flags_and_does_nothing(project, front, task, words):
    done = project.run(task, "--help", command=FRONTS[front])
    assert (done.code, words in done.stdout, [path.name for path in project.folder.iterdir()]) == (0, True, ["s"]), done


def test_a_glob_or_suite_that_selects_nothing_cannot_hide(project):
    project.suite('case = [{ name = "a", run = ["true"] }]').write("../empty/suite.toml", "")
    project.regress("--match", "a", "--match", "typo").assert_refused("'typo' matches no case")
    project.regress("--suite", "empty").assert_refused("empty/suite.toml has no case")


def test_a_name_that_is_not_utf_8_costs_no_report(project):
    project.suite("""
        vars.name = ""
        case = [{ name = "a", run = ["touch", "{name}"], check = [{ kind = "files", file = "caf*" }] }]
    """)
    assert project.regress("--var", "name=caf\udce9").code == 1
    assert "is empty" in project.results["a"]["findings"][0]["message"]


@pytest.mark.parametrize(
    ("front", "words", "fix"),
    [
        ("invoke", ["regress", "--suite", ""], "--suite needs a value"),
        ("invoke", ["regress", "--suite", "hsa_trace", "--job", "2"], "did you mean '--jobs'?"),
        ("invoke", ["regress", "--suite", "hsa-trace"], "did you mean 'hsa_trace'?"),
        ("gpu-harness", ["regress", "--suite", "--live"], "--suite needs a value"),
        ("gpu-harness", ["regress", "--suite", "hsa_trace", "--out", "a", "--out", "b"], "--out is given twice"),
        ("gpu-harness", ["regress"], "--suite is required"),
        ("gpu-harness", ["regres"], "did you mean 'regress'?"),
        ("gpu-harness", ["regress", "--suite", "hsa_trace", "--jobs", "0"], "at least 1"),
        ("gpu-harness", ["regress", "--suite", "hsa_trace", "--tool", "rocktracer"], "did you mean 'roctracer'?"),
        ("gpu-harness", ["compare", GOOD, "absent.txt"], "absent.txt: No such file"),
    ],
)
def test_bad_usage_is_one_line_and_exit_2(project, front, words, fix):
    project.run(*words, command=FRONTS[front]).assert_refused(fix)


def test_compare(project):
    pairs = [(GOOD, GOOD), (GOOD, DROPPED), (GOOD, DROPPED, "--mode", "events"), (EMPTY, EMPTY)]
    assert [project.run("compare", *pair).code for pair in pairs] == [0, 1, 0, 1]


def test_inspect(project):
    facts = json.loads(project.run("inspect", GOOD, "--json").stdout)
    assert (facts["format"], facts["records"], facts["names"]["hsa_amd_memory_pool_free"]) == ("roctracer", 22, 4)
    assert facts["total_ns"]["hsa_amd_memory_pool_free"] == 615775


def test_doctor_says_how_to_get_what_is_missing(project):
    done = project.run("doctor", env={"CXX": "no-such-compiler"})
    assert done.code == 2
    assert "install g++" in done.stdout and "cpu-agent" in done.stdout


def test_a_nox_session_passes_flags_and_the_exit_code_on(project):
    nox = [sys.executable, "-m", "nox", "--noxfile", str(ROOT / "noxfile.py")]
    done = project.run("-s", "hsa_trace", "--", "--match", "nothing", command=nox)
    assert done.code == 3
    assert "invoke >" not in done.stderr


def test_a_nox_without_the_harness_starts_again_through_bootstrap(tmp_path):
    (tmp_path / "ci").mkdir()
    (tmp_path / "ci/bootstrap").write_text('#!/bin/sh\necho "bootstrap $*"\n')
    (tmp_path / "ci/bootstrap").chmod(0o755)
    shutil.copy(ROOT / "noxfile.py", tmp_path)
    hide_the_harness = (
        "import importlib.metadata as m, nox.__main__; m.distributions = lambda **_: []; nox.__main__.main()"
    )
    command = [sys.executable, "-c", hide_the_harness, "-s", "lint", "--", "word"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "bootstrap nox -s lint -- word\n"


def test_a_terminal_gets_live_progress(project):
    project.suite('case = [{ name = "slow", run = ["sleep", "0.2"] }]')
    ours, theirs = os.openpty()
    assert finish(project.start("regress", "--suite", "s", stdout=theirs, env={"TERM": "xterm"})).code == 0
    assert b"[0/1] slow" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
