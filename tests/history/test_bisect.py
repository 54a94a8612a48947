"""`bisect`, in real repositories."""

import signal

import pytest

from tests.history.support import Repository
from tests.support import finish, wait_until

pytestmark = pytest.mark.slow

BUILT_SUITE = """
    build.app.sources = ["app.c"]
    [[case]]
    name = "c"
    run = ["{build.app}"]
    check = [{ kind = "metric", name = "n", regex = 'n=(\\d+)', max = 5 }]
"""


SCRIPT_SUITE = '[[case]]\nname = "c"\nrun = ["sh", "{suite}/script"]\n'


def with_scripts(project, scripts):
    """A commit for each shell script, which the case runs. Returns the repository and the commits."""
    project.suite(SCRIPT_SUITE)
    repository = Repository(project.folder)
    commits = []
    for number, script in enumerate(scripts):
        project.write("script", script)
        commits.append(repository.commit(f"Commit {number}"))
    return repository, commits


def start(project, good, *flags):
    words = ["--good", good, "--bad", "HEAD", "--suite", "s", "--match", "c", "--out", project.folder.parent / "out"]
    return project.start("bisect", *words, *flags)


def with_work_in_progress(project, repository):
    """Stages one edit and leaves another unstaged. Returns a function that lists all that must not change."""
    project.write("staged", "1")
    repository.git("add", "s/staged")
    project.write("suite.toml", "half written")

    def state():
        files = [*project.suite_folder.iterdir(), project.folder / ".git/index", project.folder / ".git/HEAD"]
        listings = [repository.git(*words) for words in (["worktree", "list"], ["for-each-ref"])]
        return {file: file.read_bytes() for file in files}, sorted(project.folder.iterdir()), listings

    return state


def test_it_finds_a_commit_among_30_of_which_two_do_not_build(project):
    repository = Repository(project.suite(BUILT_SUITE).folder)
    commits = []
    for number in range(30):
        source = f'#include <stdio.h>\nint main(void) {{ puts("n={9 if number >= 19 else 1}"); }}'
        project.write("app.c", "no C" if number in (14, 15) else source)
        commits.append(repository.commit(f"Commit {number}"))
    state = with_work_in_progress(project, repository)
    before = state()
    done = finish(start(project, commits[0]))
    assert (done.code, f"The first red commit is {commits[19]}" in done.stdout) == (0, True), done
    assert "n is 9, above its maximum of 5" in done.stdout
    assert f"skip   {commits[14][:12]}" in done.stdout
    assert state() == before


def test_it_finds_a_hang_and_names_a_neighbour_that_did_not_build(project):
    repository, commits = with_scripts(project, ["true", "true # broken"])
    project.suite(SCRIPT_SUITE + "timeout = 0.2").write("script", "sleep 60")  # no green run has to beat this timeout
    commits.append(repository.commit("Hang"))
    done = finish(start(project, commits[0], "--build", "! grep broken s/script"))
    assert (done.code, f"known to be red is {commits[2]}" in done.stdout) == (1, True), done
    assert "timeout: still running" in done.stdout
    assert done.stdout.endswith(f"{commits[1][:12]} Commit 1\n")


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("true", "test $((n % 3)) != 0"),  # the bug is a flake
        ("test $((n % 4)) != 0", "false"),  # the case was flaky before it broke
        ("true", "test $n -gt 11 -a $((n % 2)) = 0"),  # it looks steady at the ends
    ],
)
def test_a_flaky_case_is_repeated(project, tmp_path, good, bad):
    counting = f"echo >> {tmp_path}/runs; n=$(wc -l < {tmp_path}/runs); "
    _, commits = with_scripts(project, [counting + script for script in [good] * 2 + [bad] * 3])
    done = finish(start(project, commits[0]))
    assert (done.code, f"The first red commit is {commits[2]}" in done.stdout) == (0, True), done


@pytest.mark.parametrize(("script", "message"), [("true", "not red at --bad"), ("false", "red at --good too")])
def test_both_ends_are_checked(project, script, message):
    _, commits = with_scripts(project, [script] * 3)
    finish(start(project, commits[0])).assert_refused(message)


def test_ends_in_the_wrong_order_are_refused(project):
    _, commits = with_scripts(project, ["true", "false"])
    words = ["--good", commits[1], "--bad", commits[0], "--suite", "s", "--match", "c"]
    project.run("bisect", *words).assert_refused("--bad is older than --good")


def test_it_finds_a_commit_of_a_branch_that_was_merged(project):
    repository, _ = with_scripts(project, ["true"])
    repository.git("switch", "--create", "side")
    project.write("script", "false")
    planted = repository.commit("Break it")
    repository.commit("Go on")
    repository.git("switch", "main")
    repository.commit("Meanwhile")
    good = repository.commit("Later than the branch began")
    repository.git("merge", "--no-edit", "side")
    done = finish(start(project, good))
    assert (done.code, f"The first red commit is {planted}" in done.stdout) == (0, True), done


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_leaves_the_checkout_as_it_was(project, tmp_path, number):
    repository, commits = with_scripts(project, ["true", f"touch {tmp_path}/running; sleep 60", "false"])
    state = with_work_in_progress(project, repository)
    before = state()
    bisect = start(project, commits[0])
    wait_until((tmp_path / "running").exists, seconds=120)
    bisect.send_signal(number)
    code = finish(bisect).code
    if number == signal.SIGKILL:  # the next bisect removes the worktree
        assert state()[:2] == before[:2]
        finish(start(project, commits[0], "--build", "false")).assert_refused("cannot be tried at --bad")
    else:
        assert code == 128 + number
    assert state() == before
    wait_until(lambda: not project.survivors())
