"""The harness in a user's repository: its layout, its Nox, its Invoke and its Python."""

import json
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import api
from harness.cli.tasks import TASKS
from harness.suite.locate import BUNDLED, default_golden_dir, named_suites
from tests.support import ROOT, Project

NOXFILE, TASKS_FILE, SCRIPT = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/your-project.md").read_text())
NOX = [sys.executable, "-m", "nox"]
INVOKE = [sys.executable, "-m", "invoke"]
SUITE = """
    vars = { word = "one" }
    [[case]]
    name = "says"
    tags = ["a"]
    run = ["echo", "{word}"]
    pass_regex = ["one"]
    [[case]]
    name = "other"
    tags = ["b"]
    run = ["true"]
"""
WITH_GOLDEN = """
    vars = { word = "111" }
    [[case]]
    name = "says"
    run = ["echo", "{word}"]
    check = [{ kind = "metric", name = "n", regex = "([0-9]+)", tolerance = 0.1 }]
"""


@pytest.fixture
def top(project):
    """The top of a repository with the suite `smoke`. Commands start in a folder deep inside it."""
    top = project.folder
    project.suite_folder = top / "suites/smoke"
    project.suite(SUITE)
    (top / ".git").mkdir()
    project.folder = top / "src/deep"
    project.folder.mkdir(parents=True)
    project.out = project.folder / "build/results"
    return top


def test_goldens_go_beside_the_suites_from_any_folder(project, top):
    project.suite(WITH_GOLDEN)
    assert project.run("bless", "--suite", "smoke").code == 0
    assert len(list((top / "golden/smoke").iterdir())) == 1
    assert not (project.suite_folder / "golden").exists()
    assert project.run("regress", "--suite", "smoke").code == 0
    assert project.run("regress", "--suite", "smoke", "--var", "word=222").code == 1


def test_a_suites_own_goldens_win(project, top):
    (top / "golden/smoke").mkdir(parents=True)
    assert default_golden_dir(project.suite_folder) == top / "golden/smoke"
    (project.suite_folder / "golden").mkdir()
    assert default_golden_dir(project.suite_folder) == project.suite_folder / "golden"
    assert default_golden_dir(top / "s") == top / "s/golden"


def test_the_nearest_suite_wins_and_the_search_stays_in_the_repository(project, top, monkeypatch):
    for folder in ("suites/hsa_trace", "src/suites/smoke", "../suites/outside"):
        (top / folder).mkdir(parents=True)
        (top / folder / "suite.toml").touch()
    monkeypatch.chdir(project.folder)
    found = named_suites()
    assert (found["hsa_trace"], found["smoke"]) == (top / "suites/hsa_trace", top / "src/suites/smoke")
    assert found["hip_trace"] == BUNDLED / "suites/hip_trace"
    assert "outside" not in found
    (top / ".git").rmdir()
    assert "outside" in named_suites()
    top.parent.chmod(0o1777)
    assert "outside" not in named_suites()


def test_a_dry_run_shows_what_bless_would_write(project):
    goldens = project.suite(WITH_GOLDEN).suite_folder / "golden"
    done = project.run("bless", "--suite", "s", "--dry-run")
    assert (done.code, goldens.exists()) == (1, False)
    assert "1 golden would be written" in done.stdout
    assert project.run("bless", "--suite", "s").code == 0
    assert project.run("bless", "--suite", "s", "--dry-run").code == 0

    (golden,) = goldens.iterdir()
    before = golden.read_bytes()
    (project.folder / "tasks.py").write_text(TASKS_FILE)
    done = project.run("bless", "--suite", "s", "--var", "word=222", "--dry-run", command=INVOKE)
    assert (done.code, golden.read_bytes()) == (1, before)
    assert re.search(r"-n 111\n +\+n 222", done.stdout)


def test_nox_has_their_suites_beside_their_sessions(project, top):
    (top / "noxfile.py").write_text(f"{NOXFILE}import nox\n@nox.session\ndef mine(session): pass\n")
    nox = [*NOX, "--noxfile", str(top / "noxfile.py")]
    listed = json.loads(project.run("--list", "--json", command=nox).stdout)
    assert [session["name"] for session in listed] == ["smoke", "mine"]
    assert project.run("-s", "smoke", "--", "--var", "word=two", command=nox).code == 1
    assert project.verdicts == {"says": "failed", "other": "passed"}
    assert "--suite smoke " in project.results["says"]["rerun"]
    assert not (top / ".nox/smoke").exists()


def test_nox_takes_a_suite_in_any_folder_and_says_when_it_has_none(tmp_path):
    project = Project(tmp_path).suite(SUITE)
    (project.folder / "noxfile.py").write_text(NOXFILE)
    project.run(command=NOX).assert_refused("has no suites/NAME/suite.toml")
    (project.folder / "noxfile.py").write_text(NOXFILE.replace("()", '("s")'))
    assert project.run("-s", "s", command=NOX).code == 0
    assert project.verdicts == {"says": "passed", "other": "passed"}


def test_invoke_takes_the_tasks_as_a_part_of_their_collection(project, top):
    (top / "tasks.py").write_text(
        "import invoke, harness.api\nnamespace = invoke.Collection(gpu=harness.api.invoke_tasks())\n"
    )
    assert project.run("gpu.regress", "--suite", "smoke", "--tag", "b", command=INVOKE).code == 0
    assert project.verdicts == {"other": "passed"}
    assert api.invoke_tasks() is not api.invoke_tasks()


def test_the_manuals_script_prints_only_its_own_lines(project, top):
    done = project.run("-c", SCRIPT, command=[sys.executable])
    assert (done.code, done.stdout, done.stderr) == (0, "says passed []\nother passed []\n", "")


def test_regress_returns_what_it_wrote_in_any_thread(project):
    project.suite(SUITE)
    handler = signal.getsignal(signal.SIGINT)
    with ThreadPoolExecutor() as threads:
        red = threads.submit(api.regress, project.suite_folder, out=project.out, var={"word": 2}, tag=["a", "b"])
        green = threads.submit(api.regress, [project.suite_folder], out=project.folder / "b", match="says", live=False)
    assert (red.result().exit_code, green.result().exit_code) == (1, 0)
    assert {result.name: result.verdict for result in red.result().results} == project.verdicts
    assert [result.name for result in green.result().results] == ["says"]
    assert signal.getsignal(signal.SIGINT) is handler


def test_every_flag_is_a_keyword(project):
    keywords = {flag.name: None for flag in TASKS["regress"].flags}
    keywords |= {"suite": project.suite(SUITE).suite_folder, "out": project.out, "tag": "none"}
    assert api.regress(**keywords).exit_code == 3


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"failfast": True}, TypeError, "fail_fast"),
        ({"live": "no"}, TypeError, "True or False"),
        ({"label": True}, TypeError, "needs a value"),
        ({"shard": (1, 2)}, TypeError, "needs one"),
        ({"jobs": 0}, api.HarnessError, "at least 1"),
        ({"match": ""}, api.HarnessError, "needs a value"),
        ({}, api.HarnessError, "unknown suite"),
    ],
)
def test_bad_keywords_are_refused(project, keywords, error, words):
    with pytest.raises(error, match=words):
        api.regress("nowhere", out=project.out, **keywords)


def test_importing_the_api_loads_no_front(project):
    loaded = project.run("-c", "import sys, harness.api; print(*sys.modules)", command=[sys.executable]).stdout.split()
    assert not {"nox", "invoke", "rich", "psutil", "harness.cli", "harness.runner"} & set(loaded)
