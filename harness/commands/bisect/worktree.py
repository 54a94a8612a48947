"""A worktree of our own, in which `git bisect` runs while the user's checkout stays as it is."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from harness.core.errors import HarnessError
from harness.core.files import cache_dir
from harness.core.trees import remove_tree
from harness.execution.build_cache import try_lock
from harness.execution.git import git

Mark = Literal["good", "bad", "skip"]

_ONLY_SKIPPED_ARE_LEFT = 2  # an exit code of `git bisect`


def top_of_checkout(folder: Path) -> Path:
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel"))
    except HarnessError as error:
        raise HarnessError(f"{folder} is in no git checkout, so there is nothing to bisect ({error})") from error


def commit_named(revision: str, flag: str, checkout: Path) -> str:
    words = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
    if commit := git(checkout, *words, exit_codes=(0, 1)):
        return commit
    raise HarnessError(f"{flag} '{revision}' is no commit of {checkout}; a shallow clone needs `git fetch --unshallow`")


def is_ancestor(commit: str, later: str, checkout: Path) -> bool:
    return git(checkout, "merge-base", commit, later, exit_codes=(0, 1)) == commit


class Worktree:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def check_out(self, commit: str) -> None:
        """Leaves exactly the commit's files, and nothing that was built from another."""
        git(self.folder, "checkout", "--force", "--detach", "--no-recurse-submodules", commit)
        git(self.folder, "clean", "-ffdx")

    def describe(self, commit: str, format_: str = "%h %s") -> str:
        return git(
            self.folder, "show", "--no-patch", "--no-show-signature", "--abbrev=12", f"--format={format_}", commit
        )

    def start_bisecting(self, good: str, bad: str) -> str:
        """Forgets all earlier marks, and returns the first commit to try."""
        git(self.folder, "bisect", "start", "--no-checkout", bad, good, "--")
        return self._next_commit()

    def mark(self, commit: str, mark: Mark) -> str:
        """Returns the next commit to try. When there is none, git names the last one again."""
        git(self.folder, "bisect", mark, commit, exit_codes=(0, _ONLY_SKIPPED_ARE_LEFT))
        return self._next_commit()

    def suspects(self) -> list[str]:
        """The earliest commit that is known to be bad, followed by the skipped ones just before it."""
        return git(
            self.folder, "rev-list", "--topo-order", "refs/bisect/bad", "--not", "--glob=refs/bisect/good-*"
        ).split()

    def parents_of(self, commit: str) -> list[str]:
        return self.describe(commit, "%P").split()

    def _next_commit(self) -> str:
        return git(self.folder, "rev-parse", "BISECT_HEAD")


@contextlib.contextmanager
def own_worktree(checkout: Path, commit: str) -> Iterator[Worktree]:
    """Yields a new worktree of the checkout's repository, and removes it afterwards."""
    # With the same folder each time, builds stay in the cache, and what SIGKILL has left can be found.
    home = cache_dir() / "bisect" / hashlib.sha256(os.fsencode(checkout)).hexdigest()[:12]
    folder = home / "worktree"
    with contextlib.ExitStack() as held:
        if not try_lock(held, home / "lock", exclusive=True):
            raise HarnessError(f"another bisect is running for {checkout}; wait for it")
        _remove(folder, checkout)
        held.callback(_remove, folder, checkout)
        git(checkout, "worktree", "add", "--detach", str(folder), commit)
        yield Worktree(folder)


def _remove(folder: Path, checkout: Path) -> None:
    if folder.exists():
        remove_tree(folder)
    git(checkout, "worktree", "remove", "--force", "--force", str(folder), exit_codes=(0, 128))  # 128: there is none
