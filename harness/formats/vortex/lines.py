"""A log's lines, made whole where the host's thread printed into the middle of the simulator's."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from harness.formats.source import damage

_RUNTIME = "[VXDRV] "
_MOST_FOREIGN_LINES = 4
_LONGEST_FOREIGN_TEXT = 500


class Lines:
    """Yields each line with its number. A last line that a kill cut short is left out."""

    def __init__(self, path: Path, file: Iterator[str]) -> None:
        self._path = path
        self._lines = _without_runtime_inside(enumerate(file, 1))

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return self._lines

    def mend(self, shape: re.Pattern[str], number: int, head: str) -> re.Match[str] | None:
        """For a line that the app's own text has torn: its start, joined to the line that completes the shape."""
        following = list(itertools.islice(self._lines, 1))
        if not following:
            return None
        tails = itertools.chain(following, itertools.islice(self._lines, _MOST_FOREIGN_LINES))
        for _, tail in tails:
            if tail.startswith(("DEBUG ", "TRACE ")) or re.match(r"\s*\d+: ", tail):
                break
            for end in range(len(head) - 1, max(0, len(head) - _LONGEST_FOREIGN_TEXT), -1):
                if whole := shape.search(head[:end] + tail):
                    return whole
        raise self.damage(number, "not a whole line of the trace", head)

    def damage(self, number: int, flaw: str, line: str) -> Exception:
        return damage(self._path, number, flaw, line)


def _without_runtime_inside(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        if _RUNTIME in line and not line.startswith(_RUNTIME):
            line, _, message = line.partition(_RUNTIME)
            yield number, _RUNTIME + message
            for _, rest in lines:
                line += rest.partition(_RUNTIME)[0]
                if _RUNTIME not in rest:
                    break
        if line[-1] == "\n":
            yield number, line
