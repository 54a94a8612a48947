"""Runs git, and finds the commit that a run is of."""

import contextlib
import os
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import HarnessError

# A hook sets these, and they would turn a command that is meant for one worktree on another.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# Of GitHub Actions, GitLab, Buildkite and Jenkins.
_COMMIT_VARIABLES = ("GITHUB_SHA", "CI_COMMIT_SHA", "BUILDKITE_COMMIT", "GIT_COMMIT")
_BRANCH_VARIABLES = (
    *("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"),
    *("BUILDKITE_BRANCH", "BRANCH_NAME", "GIT_BRANCH"),
)


class Revision(NamedTuple):
    commit: str = ""
    branch: str = ""
    dirty: bool = False  # tracked files differ from the commit


def git(folder: Path, *words: str, exit_codes: Collection[int] = (0,)) -> str:
    """Runs git in the folder, without hooks, and returns its output. Raises HarnessError with git's message."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.hooksPath=/dev/null", "-C", folder, *words],
            env=environment_without_repository(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Ctrl-C must not stop it halfway
        )
    except FileNotFoundError as error:
        raise HarnessError("git is not on PATH; install it") from error
    if done.returncode not in exit_codes:
        raise HarnessError(f"git {words[0]}: {' '.join((done.stderr or done.stdout).split())}")
    return done.stdout.removesuffix("\n")


def changed_files(folder: Path, revision: str) -> list[str]:
    """The files, from the top of the folder's repository, that have changed since HEAD branched off the revision.

    Uncommitted and untracked files count, and so do both names of a file that was moved. Raises HarnessError.
    """
    commit = git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    base = git(folder, "merge-base", commit, "HEAD", exit_codes=(0, 1)) or commit  # a shallow clone may know none
    tracked = git(folder, "diff", "--name-only", "--no-renames", "--no-relative", "-z", base, "--")
    untracked = git(folder, "ls-files", "--others", "--exclude-standard", "--full-name", "-z", ":/")
    return [name for name in f"{tracked}\0{untracked}".split("\0") if name]


def environment_without_repository() -> dict[str, str]:
    """Our environment, less the variables that would tell git which repository to use."""
    return {name: value for name, value in os.environ.items() if name not in _LOCATIONS}


def current_revision(given_commit: str = "") -> Revision:
    """What is checked out in the current folder. What git cannot tell is taken from the CI service's variables."""
    checkout = Revision()
    with contextlib.suppress(HarnessError):  # no git, or no repository
        checkout = _checked_out()
    branch = checkout.branch or _first_set(_BRANCH_VARIABLES)
    if given_commit:
        return Revision(given_commit, branch)
    return Revision(checkout.commit or _first_set(_COMMIT_VARIABLES), branch, checkout.dirty)


def _checked_out() -> Revision:
    status = git(Path(), "status", "--porcelain=v2", "--branch", "--untracked-files=no", "--no-ahead-behind")
    headers = {}
    is_dirty = False
    for line in status.split("\n"):
        if line.startswith("# "):
            name, _, value = line.removeprefix("# ").partition(" ")
            headers[name] = "" if value in ("(initial)", "(detached)") else value
        else:
            is_dirty = True
    return Revision(headers.get("branch.oid", ""), headers.get("branch.head", ""), is_dirty)


def _first_set(variables: Collection[str]) -> str:
    return next((os.environ[name] for name in variables if os.environ.get(name)), "")
