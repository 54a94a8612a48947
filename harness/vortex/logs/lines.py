"""Reads a log's lines. A line is split if the host's thread printed into the middle of it, and is joined again here."""

import io
import itertools
import operator
import re
from collections.abc import Iterator
from pathlib import Path

from harness.traces.source import damage, text_blocks

_RUNTIME = "[VXDRV] "
_RUNTIME_INSIDE = re.compile(r"\[VXDRV\] (?<=.\[VXDRV\] )")
_LONGEST_HELD = 1 << 22
_MOST_APP_LINES = 4  # inside one line of the trace
_LONGEST_APP_TEXT = 500
_NO_LINE = "(?!)"


class Lines:
    """Yields each line with its number. A last line that a kill cut short is left out.

    Most of a log is about caches and stages that no reader looks at. For speed, lines that start with the regex
    `skippable` may be left out.
    """

    def __init__(self, path: Path, skippable: str = _NO_LINE) -> None:
        self._path = path
        # Its first group is any number of skippable lines, and its second the one line after them.
        splitter = re.compile(rf"((?:{skippable}.*+\n)*+)(.*+\n|\Z)")
        self._lines = itertools.chain.from_iterable(_by_block(path, splitter))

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


def _by_block(path: Path, splitter: re.Pattern[str]) -> Iterator[Iterator[tuple[int, str]]]:
    """Yields the numbered lines of each block of the file.

    No line is left out of the first block and the last, since they show how the log begins and how it ends.
    """
    number = 1
    held = ""
    for block, following in itertools.pairwise(itertools.chain(text_blocks(path), [""])):
        block = held + block
        last_line = block[block.rfind("\n", 0, -1) + 1 :]
        if following and _RUNTIME in last_line and len(block) < _LONGEST_HELD:
            held = block  # a line that the runtime has split may go on in the next block
            continue
        held = ""
        if number == 1 or not following or _RUNTIME_INSIDE.search(block):
            yield _without_runtime_inside(enumerate(io.StringIO(block, newline="\n"), number))
            number += block.count("\n")
        else:
            # `map` and `filter` keep this loop over every line out of Python. Each match gives three parts.
            parts = splitter.split(block)
            skipped_texts = parts[1::3]
            lines = list(filter(None, parts[2::3]))
            skipped_so_far = list(itertools.accumulate(map(str.count, skipped_texts, itertools.repeat("\n"))))
            numbers = map(operator.add, skipped_so_far, itertools.count(number))
            yield zip(numbers, lines, strict=False)
            number += skipped_so_far[-1] + len(lines)


def _without_runtime_inside(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yields the lines. Where a message of the runtime splits one, yields the message and then the joined line."""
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
