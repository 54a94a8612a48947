"""Searches and removes trees of folders, which may be very deep or hold loops of links."""

import contextlib
import glob
import os
import shutil
import subprocess
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.core.errors import HarnessError


def walk(top: Path, *, follow_links: bool = False, hidden: bool = True) -> Iterator[Path]:
    """Everything under `top`. A folder is entered once, and by its own name if it has one there."""
    seen = set()
    folders = deque([top])
    while folders:
        folder = folders.popleft()
        try:
            if (identity := _identity(folder)) in seen:
                continue
            seen.add(identity)
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
        for entry in entries:
            if entry.name.startswith(".") and not hidden:
                continue
            path = folder / entry.name
            yield path
            if entry.is_dir(follow_symlinks=False):
                folders.appendleft(path)
            elif follow_links and entry.is_symlink() and path.is_dir():
                folders.append(path)


def find(folder: Path, pattern: str) -> list[Path]:
    """All that matches a glob, even a broken link, in sorted order. `**` follows links, and enters a folder once."""
    found = [Path("/") if pattern.startswith("/") else folder]
    for part in filter(None, pattern.split("/")):
        folders = distinct(path for path in found if path.is_dir())
        if part == "**":
            found = folders + [path for top in folders for path in walk(top, follow_links=True, hidden=False)]
        else:
            found = [top / name for top in folders for name in glob.glob(part, root_dir=top)]  # noqa: PTH207
    if pattern.endswith("/"):
        found = [path for path in found if path.is_dir()]
    return sorted(set(found) - {folder})


def find_files(folder: Path, pattern: str) -> list[Path]:
    """The regular files that match a glob, each once, however many links lead to it."""
    return distinct(path for path in find(folder, pattern) if path.is_file())


def distinct(paths: Iterable[Path]) -> list[Path]:
    """The paths in their order, with one for each file or folder. One that is no symbolic link is preferred."""
    paths = list(dict.fromkeys(paths))
    chosen: dict[tuple[int, int], Path] = {}
    for path in sorted(paths, key=Path.is_symlink):
        chosen.setdefault(_identity(path), path)
    kept = set(chosen.values())
    return [path for path in paths if path in kept]


def remove_tree(folder: Path) -> None:
    """Removes a folder of any depth, even if it holds read-only folders. Raises HarnessError."""
    with contextlib.suppress(OSError, RecursionError):
        shutil.rmtree(folder)
    if not folder.exists():
        return
    top = str(folder.absolute())
    make_writable = ["find", top, "-type", "d", "!", "-perm", "-u=rwx", "-exec", "chmod", "u+rwx", "{}", ";"]
    subprocess.run(make_writable, capture_output=True)
    removal = subprocess.run(["rm", "-rf", top], capture_output=True, text=True, errors="replace")
    if removal.returncode:
        raise HarnessError(f"cannot remove {folder}: {removal.stderr.strip().rpartition(': ')[2]}")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
