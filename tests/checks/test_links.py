"""Checks on folders that hold links, and other things that are no regular files."""

import os

from harness.core.trees import find, find_files
from tests.support import cause


def test_a_file_is_read_once_by_whatever_links_it_is_reached(project):
    project.write("good.txt", "1:2 3:3 hsa_agent_get_info() = 0\n")
    project.suite("""
        vars.copy = 'mkdir run1; cp "$0/good.txt" run1/t.txt'
        [[case]]
        name = "once"
        matrix.link = ["ln -s run1 latest", "ln -s . a; ln -s . b", "ln run1/t.txt run1/u.txt", "ln -s run1/t.txt ."]
        run = ["sh", "-c", "{copy}; {link}", "{suite}"]
        check = [
            { kind = "expect", file = ["*/t.txt", "**/*.txt"], name = "hsa_agent_get_info", count = 1 },
            { kind = "files", file = "**/*.txt" },
        ]
    """)
    assert project.regress().code == 0, project.results


def test_anything_that_exists_is_not_absent(project):
    project.suite("""
        [[case]]
        name = "there"
        matrix.make = ["mkfifo", "ln -s nowhere", "ln -s a.txt", "mkdir", "touch"]
        run = ["sh", "-c", "{make} a.txt"]
        check = [{ kind = "files", file = "*.txt", absent = true }]
    """).regress()
    assert [cause(result).endswith("a.txt should not exist") for result in project.results.values()] == [True] * 5


def test_globs_follow_a_link_out_of_the_folder_and_skip_hidden_names(tmp_path):
    for name in ("elsewhere/b.txt", "top/z/a.txt", "top/.git/c.txt"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    top = tmp_path / "top"
    (top / "out").symlink_to("../elsewhere")
    (top / "alias").symlink_to("z")
    os.mkfifo(top / "f.txt")
    assert find_files(top, "**/*.txt") == [top / "out/b.txt", top / "z/a.txt"]
    assert find(top, "**/*.txt") == [top / "f.txt", top / "out/b.txt", top / "z/a.txt"]
    assert find_files(top, "alias/*") == [top / "alias/a.txt"]
    assert find_files(top, f"{top}/.git/*") == [top / ".git/c.txt"]
