"""A process that outlives SIGKILL."""

import subprocess
from pathlib import Path

from tests.support import cause, finish, wait_until


def has_its_verdict(project):
    if not (project.out / "results.json").exists():
        return False
    return all(finding["kind"] != "unfinished" for finding in project.results["a"]["findings"])


def test_a_process_that_survives_sigkill_makes_its_case_an_error(project, tmp_path):
    library = tmp_path / "no_sigkill.so"
    subprocess.run(["cc", "-shared", "-fPIC", Path(__file__).with_name("no_sigkill.c"), "-o", library], check=True)
    # The app ends well, and leaves a child that ignores SIGTERM and lives for as long as the file `stuck` exists.
    stuck = project.write("stuck", "")
    project.write("app.sh", "trap '' TERM; while test -e stuck; do sleep 0.2; done & echo $!")
    project.suite('case = [{ name = "a", run = ["sh", "app.sh"], cwd = ".", grace = 0 }]')

    harness = project.start("regress", "--suite", "s", env={"LD_PRELOAD": str(library)})
    try:
        wait_until(lambda: has_its_verdict(project), seconds=60)
    finally:
        stuck.unlink()
        done = finish(harness)
    assert (done.code, project.verdicts) == (1, {"a": "error"})
    assert "survived SIGKILL" in cause(project.results["a"])
    assert f"pid {project.log('a').strip()} sh app.sh" in cause(project.results["a"])
    wait_until(lambda: not project.survivors())
