"""Finds a suite by its name or its folder."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import PACKAGE
from harness.core.text import suggest

SUITE_FILE = "suite.toml"
INSTALLED = PACKAGE / "_bundled"  # where a wheel has the bundled suites and their goldens
BUNDLED = INSTALLED if INSTALLED.is_dir() else PACKAGE.parent  # a checkout has them at its top


def named_suites() -> dict[str, Path]:
    """The folders of the suites that have a name. One of the project's hides a bundled one of the same name."""
    return dict(sorted((_suites_under(BUNDLED) | project_suites()).items()))


def project_suites() -> dict[str, Path]:
    """The folders `suites/NAME`, by name, in the current folder and those above it. The nearest of a name wins."""
    suites: dict[str, Path] = {}
    for folder in project_folders(Path.cwd()):
        suites = _suites_under(folder) | suites
    return suites


def project_folders(folder: Path) -> Iterator[Path]:
    """The folder, which need not exist yet, and those above it up to the top of its repository."""
    yield folder
    for parent in folder.parents:
        # A sticky folder, such as /tmp, is shared, so a suite there may be a stranger's.
        if (folder / ".git").exists() or (parent.is_dir() and parent.stat().st_mode & stat.S_ISVTX):
            return
        folder = parent
        yield folder


def _suites_under(top: Path) -> dict[str, Path]:
    return {file.parent.name: file.parent for file in sorted(top.glob(f"suites/*/{SUITE_FILE}"))}


def locate(name_or_path: str) -> Path:
    """The folder of a suite, given that folder, its `suite.toml` or its name. Raises HarnessError if there is none."""
    path = Path(os.path.normpath(Path(name_or_path).absolute()))
    if (path / SUITE_FILE).is_file():
        return path
    if path.name == SUITE_FILE and path.is_file():
        return path.parent
    known = named_suites()
    if name_or_path in known:
        return known[name_or_path]
    if path.exists() or "/" in name_or_path:
        raise HarnessError(f"{name_or_path}: no {SUITE_FILE} there; give --suite the folder that holds one")
    raise HarnessError(f"unknown suite '{name_or_path}'; {suggest(name_or_path, known)} (or give a suite's folder)")


def default_golden_dir(folder: Path) -> Path:
    """Where the suite in this folder keeps its goldens, unless it sets `golden_dir`.

    That is its own `golden/`, but a suite in `suites/NAME` that has none uses `golden/NAME` beside `suites`.
    """
    own, real = folder / "golden", folder.resolve()
    if real.parent.name == "suites" and not own.exists():
        return real.parent.parent / "golden" / real.name
    return own
