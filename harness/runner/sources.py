"""Finds the line of the user's source that a failure names, so that the page can show it."""

import contextlib
import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.core.figures import Excerpt
from harness.core.files import short_path
from harness.core.model import Finding
from harness.core.text import SOURCE_LINE, printable, shorten

_LINES_AROUND = 3
_MOST_PLACES = 20
_LARGEST_FILE = 1 << 20
_CRASHED_THREAD = re.compile(r"which crashed:(?:\n *#.*)*")


def with_sources(findings: Sequence[Finding], suite_folder: Path) -> tuple[Finding, ...]:
    """The findings, of which each red one has the source around the first `FILE:LINE` that it names.

    Only files below the current folder or the suite's are read, since a report may be published.
    """
    with_source = []
    for finding in findings:
        if finding.is_red:
            folders = (Path.cwd(), suite_folder)
            # Another thread's line would be taken for the place of the crash.
            crashed = _CRASHED_THREAD.search(finding.detail)
            detail = crashed[0] if crashed else finding.detail
            source = _first_source(finding.message, folders) or _first_source(detail, folders)
            finding = replace(finding, source=source)
        with_source.append(finding)
    return tuple(with_source)


def _first_source(text: str, folders: Sequence[Path]) -> Excerpt | None:
    for folder in folders:
        for place in _places_in(text, folder):
            name, _, number = place.rpartition(":")
            file = Path(os.path.realpath(folder / name))
            with contextlib.suppress(OSError):
                if file.is_relative_to(folder.resolve()) and (excerpt := _excerpt(file, int(number))):
                    return excerpt
    return None


@functools.lru_cache(maxsize=16)  # thousands of cases may have the same long log of a build
def _places_in(text: str, folder: Path) -> list[str]:
    """The first few `FILE:LINE`, each once. The folder is taken off first, since its name may hold spaces."""
    return list(dict.fromkeys(SOURCE_LINE.findall(text.replace(f"{folder}/", ""))))[:_MOST_PLACES]


def _excerpt(file: Path, number: int) -> Excerpt | None:
    if not file.is_file() or file.stat().st_size > _LARGEST_FILE:
        return None
    lines = file.read_text("utf-8", "replace").removesuffix("\n").split("\n")  # to a compiler, a form feed ends no line
    if not 1 <= number <= len(lines):
        return None
    first = max(1, number - _LINES_AROUND)
    around = lines[first - 1 : number + _LINES_AROUND]
    return Excerpt(printable(short_path(file)), first, number, tuple(shorten(printable(line), 400) for line in around))
