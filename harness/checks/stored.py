"""What all goldens have in common: a header with the format's version, one entry to a line, and comments."""

import re
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import read_text, short_path
from harness.core.text import shorten

_VERSION = 1


def header(kind: str, tool: str) -> list[str]:
    return [f"gpu-harness {kind} {_VERSION}", f"tool {tool}"]


def holds(path: Path, kind: str = "") -> bool:
    """Whether the harness wrote the file, in the format of this kind or of any."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(re.match(rf"\s*(?:#.*\n\s*)*gpu-harness {kind or '[a-z]+'} \d", file.read(4096)))


def substance(text: str) -> list[tuple[int, str]]:
    """The lines that a check depends on, with their numbers: all but comments, blank lines and the line `tool`."""
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(number, line) for number, line in numbered if line and not line.startswith("#")]
    if len(lines) > 1 and lines[1][1].startswith("tool "):
        del lines[1]
    return lines


def entries(path: Path, kind: str, shape: re.Pattern[str]) -> list[tuple[int, re.Match[str]]]:
    """Reads a golden of this kind whose entries all match `shape`, each with its line number. Raises HarnessError."""
    lines = substance(read_text(path))
    file, title = short_path(path), header(kind, "")[0]
    if not lines or lines[0][1] != title:
        fix = "upgrade gpu-harness" if holds(path, kind) else "bless the case again"
        raise HarnessError(f"{file}: bad golden, it does not start with '{title}'; {fix}")
    found = []
    for number, line in lines[1:]:
        if not (entry := shape.fullmatch(line)):
            fix = "correct it or bless the case again"
            raise HarnessError(f"{file}:{number}: bad golden, cannot read '{shorten(line, 120)}'; {fix}")
        found.append((number, entry))
    if not found:
        raise HarnessError(f"{file}: bad golden, it is empty; bless the case again")
    return found
