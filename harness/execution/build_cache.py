"""The folders in which builds are kept, and the locks by which runs share them.

A recipe's folder holds one entry for each time that it was built. Whoever looks for, adds or removes an entry holds
the recipe's lock. A run holds a shared lock on each entry that it uses, and an entry with such a lock never changes.
"""

import contextlib
import fcntl
import json
import os
import re
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec

from harness.core.errors import HarnessError
from harness.core.files import cache_dir, write_atomically
from harness.core.model import Data
from harness.core.trees import remove_tree, walk

LOCK = ".lock"
_LIMIT_VARIABLE = "GPU_HARNESS_CACHE_SIZE"
_DEFAULT_LIMIT = "5G"
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


class Stamp(Data, frozen=True):
    """What went into a finished build, and what came out."""

    headers: list[str]
    inputs: str  # a hash of them and the headers; empty if the build must not be used again
    output: str  # its hash
    sizes: dict[str, int]  # of the files in the work folder


@dataclass(frozen=True)
class Entry:
    """One build of a recipe: its work folder, the log of its last command, its lock and its stamp."""

    folder: Path

    @classmethod
    def new(cls, recipe: Path) -> "Entry":
        entry = cls(recipe / uuid.uuid4().hex[:8])
        entry.work.mkdir(parents=True)
        return entry

    @property
    def work(self) -> Path:
        return self.folder / "work"

    @property
    def stamp_file(self) -> Path:
        return self.folder / ".stamp"

    def read_stamp(self) -> Stamp | None:
        """Its stamp, or None if the build did not finish or the stamp is damaged."""
        try:
            return msgspec.convert(json.loads(self.stamp_file.read_bytes()), Stamp)
        except (OSError, ValueError, msgspec.ValidationError):
            return None

    def write_stamp(self, stamp: Stamp) -> None:
        # Unlike msgspec, json keeps a file name that is not UTF-8.
        write_atomically(self.stamp_file, json.dumps(msgspec.structs.asdict(stamp)).encode())

    def sizes(self) -> dict[str, int]:
        return {str(path.relative_to(self.work)): path.lstat().st_size for path in walk(self.work) if path.is_file()}

    def use(self, held: contextlib.ExitStack) -> None:
        """Keeps the entry as it is until `held` is closed, and makes it the most recently used."""
        if not try_lock(held, self.folder / LOCK, exclusive=False):
            raise HarnessError(f"another run has taken {self.folder}; run again")
        with contextlib.suppress(OSError):  # a read-only cache can still be used
            os.utime(self.folder)

    def is_in_use(self) -> bool:
        with contextlib.ExitStack() as held:
            return not try_lock(held, self.folder / LOCK, exclusive=True)

    def remove_if_unused(self) -> bool:
        """Returns whether it was removed. The caller holds the recipe's lock."""
        if self.is_in_use():
            return False
        self.stamp_file.unlink(missing_ok=True)  # first, so that a half-removed entry cannot pass for a whole one
        remove_tree(self.folder)
        return True


def entries_of(recipe: Path) -> list[Entry]:
    """The recipe's entries, the most recently used first. The caller holds the recipe's lock."""
    folders = [path for path in recipe.iterdir() if path.is_dir()]
    return [Entry(folder) for folder in sorted(folders, key=lambda folder: folder.stat().st_mtime_ns, reverse=True)]


def try_lock(held: contextlib.ExitStack, file: Path, exclusive: bool) -> IO[bytes] | None:
    """Locks the file, which it makes if need be, until `held` is closed.

    Returns the open file, or None if another process has a lock that conflicts or has just removed the file.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    is_read_only = file.exists() and not os.access(file, os.W_OK)
    with contextlib.ExitStack() as attempt:
        try:
            # NFS grants an exclusive lock only on a file that is open for writing.
            opened = attempt.enter_context(file.open("rb" if is_read_only else "a+b"))
            fcntl.flock(opened, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(opened.fileno()), file.stat()):
                return None
        except (BlockingIOError, FileNotFoundError):
            return None
        held.enter_context(attempt.pop_all())
    return opened


def size_limit() -> int:
    """The most bytes that the builds in the cache may take together."""
    text = os.environ.get(_LIMIT_VARIABLE) or _DEFAULT_LIMIT
    if not (size := re.fullmatch(r"([0-9]{1,15})([KMGT]?)", text.upper())):
        raise HarnessError(f"{_LIMIT_VARIABLE} is '{text}', which is no size; write one such as 500M or 20G")
    return int(size[1]) * _UNITS[size[2]]


def trim(limit: int) -> None:
    """Removes the least recently used entries until the rest take at most `limit` bytes. One that is in use stays."""
    recipes = [lock.parent for lock in (cache_dir() / "builds").glob(f"*/{LOCK}")]
    found = []
    for recipe in recipes:
        with contextlib.suppress(OSError):  # another run is trimming too
            found += [(entry.folder.stat().st_mtime_ns, _size_of(entry), entry) for entry in entries_of(recipe)]
    excess = sum(size for _, size, _ in found) - limit
    for _, size, entry in sorted(found, key=lambda item: item[0]):
        if excess <= 0:
            return
        # An entry may be another user's, and it is no fault of this run's that it cannot be removed.
        with contextlib.suppress(OSError, HarnessError):
            if _evict(entry):
                excess -= size


def _size_of(entry: Entry) -> int:
    stamp = entry.read_stamp()
    sizes = stamp.sizes if stamp else entry.sizes()
    return sum(sizes.values()) + sum(path.lstat().st_size for path in entry.folder.iterdir())


def _evict(entry: Entry) -> bool:
    """Removes the entry unless it is in use, and its recipe's folder if that is then empty."""
    recipe = entry.folder.parent
    with contextlib.ExitStack() as held:
        if not try_lock(held, recipe / LOCK, exclusive=True) or not entry.remove_if_unused():
            return False
        if not entries_of(recipe) and not recipe.is_symlink():
            (recipe / LOCK).unlink()
            with contextlib.suppress(OSError):  # another run has just made a new lock
                recipe.rmdir()
    return True
