"""A user's own Invoke tasks behave the same with ours beside them as without."""

import sys

import pytest

from tests.support import ROOT

OWN_TASK = """
import invoke

@invoke.task(iterable=["tag"], optional=["level"], incrementable=["verbose"])
def mine(context, name, text="default", level=None, tag=None, verbose=0, count=1):
    print(repr((name, text, level, tag, verbose, count, context.config.run.dry)))
"""


def invoke(project, with_ours, *words):
    ours = (ROOT / "tasks.py").read_text()
    (project.folder / "tasks.py").write_text(f"{ours}{OWN_TASK}namespace.add_task(mine)\n" if with_ours else OWN_TASK)
    return project.run(*words, command=[sys.executable, "-m", "invoke"])


@pytest.mark.parametrize(
    "words",
    [
        ["mine", "regress"],
        ["mine", "x", "--text", ""],
        ["mine", "x", "--text", "doctor", "--text", "twice"],
        ["mine", "x", "--level", "--tag", "a", "--tag=b", "-vv", "--count", "3"],
        ["--dry", "mine", "x"],
        ["mine", "x", "--", "more", "words"],
        ["mine", "x", "--unknown"],
        ["mine"],
    ],
)
def test_the_same_words_mean_the_same(project, words):
    assert invoke(project, True, *words) == invoke(project, False, *words)


def test_theirs_and_ours_share_a_command_line(project):
    done = invoke(project, True, "mine", "x", "--text", "", "init", "new", "mine", "y")
    assert [line[:10] for line in done.stdout.splitlines() if line.startswith("(")] == ["('x', '', ", "('y', 'def"]
    assert (project.folder / "new/suite.toml").exists()
