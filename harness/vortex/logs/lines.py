"""Reads a log's lines. A line is split if the host's thread printed into the middle of it, and is joined again here."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from harness.traces.source import damage, text_lines

_RUNTIME = "[VXDRV] "
_MOST_APP_LINES = 4  # inside one line of the trace
_LONGEST_APP_TEXT = 500


class Lines:
    """Yields each line with its number. A last line that a kill cut short is left out."""

    def __init__(self, path: Path, numbered: Iterator[tuple[int, str]] | None = None) -> None:
        """`numbered` gives the file's lines as they are, if a scanner takes some of them."""
        self._path = path
        self._lines = _without_runtime_inside(numbered or enumerate(text_lines(path), 1))

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return self._lines

    def rejoin(self, pattern: re.Pattern[str], number: int, head: str) -> re.Match[str] | None:
        """Matches a line that the app's output has split, by joining its start `head` to one of the next lines.

        Those lines are consumed. Returns None if the log ends here, and raises BadTrace if none of them fits.
        """
        following = next(self._lines, None)
        if not following:
            return None
        for _, tail in itertools.chain([following], itertools.islice(self._lines, _MOST_APP_LINES)):
            starts_a_trace_line = tail.startswith(("DEBUG ", "TRACE ")) or re.match(r"\s*\d+: ", tail)
            if starts_a_trace_line:
                break
            # The head ends with the app's text, whose length is unknown.
            for end in range(len(head) - 1, max(0, len(head) - _LONGEST_APP_TEXT), -1):
                if whole := pattern.search(head[:end] + tail):
                    return whole
        raise self.damage(number, "not a whole line of the trace", head)

    def damage(self, number: int, flaw: str, line: str) -> Exception:
        """The error to raise for a line of this log."""
        return damage(self._path, number, flaw, line)


def _without_runtime_inside(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yields the lines. Where a message of the runtime splits one, yields the message and then the joined line."""
    for number, line in lines:
        if _RUNTIME in line and not line.startswith(_RUNTIME):
            line, _, message = line.partition(_RUNTIME)
            for _, rest in lines:
                line += rest.partition(_RUNTIME)[0]
                if _RUNTIME not in rest:
                    break
            yield number, _RUNTIME + message
        if line[-1] == "\n":
            yield number, line
