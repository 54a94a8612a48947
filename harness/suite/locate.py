"""Finds a suite by its name or its folder."""

import os
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import PACKAGE
from harness.core.text import suggest

SUITE_FILE = "suite.toml"
INSTALLED = PACKAGE / "_bundled"  # where a wheel has the bundled suites and their goldens
BUNDLED = INSTALLED if INSTALLED.is_dir() else PACKAGE.parent  # a checkout has them at its top


def named_suites() -> dict[str, Path]:
    """The folders of the suites that have a name. One under ./suites hides a bundled one of the same name."""
    files = [*BUNDLED.glob(f"suites/*/{SUITE_FILE}"), *Path.cwd().glob(f"suites/*/{SUITE_FILE}")]
    return dict(sorted({file.parent.name: file.parent for file in files}.items()))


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
    """Where the suite in this folder keeps its goldens, unless it sets `golden_dir`."""
    is_bundled = folder.resolve().parent == BUNDLED / "suites"
    if is_bundled:
        return BUNDLED / "golden" / folder.name
    return folder / "golden"
