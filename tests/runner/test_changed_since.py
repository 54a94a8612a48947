import pytest

from harness.execution.git import git

SUITE = """
defaults.run = ["true"]
case = [
    { name = "always" },
    { name = "sim", touches = ["docs/", "sim/"] },
    { name = "hw", touches = ["hw/rtl"] },
]
"""


@pytest.fixture
def repository(project, tmp_path):
    project.suite(SUITE)
    for name in ("sim/a.cpp", "hw/rtl/a.sv"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(name)
    git(tmp_path, "init", "-b", "main")
    commit(tmp_path)
    return tmp_path


def commit(folder):
    git(folder, "add", "sim", "hw")
    git(folder, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "A change")


def listed(project, revision):
    listing = project.run("cases", "--suite", "s", f"--changed-since={revision}")
    return [line.split()[0] for line in listing.stdout.splitlines()[:-1]], listing.stderr


def test_only_the_changes_of_this_branch_count(project, repository):
    git(repository, "branch", "work")
    (repository / "hw/rtl/a.sv").write_text("changed on main")
    commit(repository)
    git(repository, "switch", "work")
    assert listed(project, "main") == (["s/always"], "Left out 2 cases that no change since main touches.\n")
    (repository / "sim/né.cpp").write_text("not yet added")
    assert listed(project, "main")[0] == ["s/always", "s/sim"]


def test_a_moved_file_touches_both_its_folders(project, repository):
    git(repository, "mv", "sim/a.cpp", "hw/rtl/a.cpp")
    commit(repository)
    assert listed(project, "HEAD~")[0] == ["s/always", "s/sim", "s/hw"]


def test_an_unknown_revision_leaves_nothing_out(project, repository):
    names, warning = listed(project, "0" * 40)
    assert names == ["s/always", "s/sim", "s/hw"]
    assert warning.startswith("warning: --changed-since leaves out no case of s")
