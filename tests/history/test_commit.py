"""A run records the commit that it is of."""

import json

import pytest

from tests.history.support import Repository


def revision(project, *flags, **env):
    project.regress(*flags, env=env)
    report = json.loads((project.out / "results.json").read_bytes())
    return report["commit"], report["branch"], report["dirty"]


@pytest.mark.slow
def test_the_commit_comes_from_the_flag_or_git_or_the_ci_service(project):
    project.suite('case = [{ name = "c", run = ["true"] }]')
    assert revision(project, GITHUB_SHA="abc", GITHUB_REF_NAME="nightly") == ("abc", "nightly", False)
    commit = Repository(project.folder).commit("Add the suite")
    assert revision(project, GITHUB_SHA="abc") == (commit, "main", False)
    project.suite('case = [{ name = "edited", run = ["true"] }]')
    assert revision(project) == (commit, "main", True)
    assert revision(project, "--commit", "v1.2") == ("v1.2", "main", False)

    project.run("report", project.out)
    assert json.loads((project.folder / "build/report/results.json").read_bytes())["commit"] == "v1.2"
