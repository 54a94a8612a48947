"""A log's lines, made whole where the host's thread printed into the middle of the simulator's."""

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
_MOST_FOREIGN_LINES = 4
_LONGEST_FOREIGN_TEXT = 500


class Lines:
    """Yields each line with its number. A last line that a kill cut short is left out.

    Most of a log is about caches and stages that no reader looks at. Lines that start like `dull` may be passed over.
    """

    def __init__(self, path: Path, dull: str = "(?!)") -> None:
        self._path = path
        self._lines = itertools.chain.from_iterable(_by_block(path, re.compile(rf"((?:{dull}.*+\n)*+)(.*+\n|\Z)")))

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


def _by_block(path: Path, after_dull_ones: re.Pattern[str]) -> Iterator[Iterator[tuple[int, str]]]:
    """The first block and the last are given in full, since they show how the log begins and how it ends."""
    number, held = 1, ""
    for block, following in itertools.pairwise(itertools.chain(text_blocks(path), [""])):
        block = held + block
        if following and _RUNTIME in block[block.rfind("\n", 0, -1) + 1 :] and len(block) < _LONGEST_HELD:
            held = block  # the line that was torn goes on in the next block
            continue
        if number == 1 or not following or _RUNTIME_INSIDE.search(block):
            yield _without_runtime_inside(enumerate(io.StringIO(block, newline="\n"), number))
            number += block.count("\n")
        else:
            parts = after_dull_ones.split(block)
            lines = list(filter(None, parts[2::3]))
            passed = list(itertools.accumulate(map(str.count, parts[1::3], itertools.repeat("\n"))))
            yield zip(map(operator.add, passed, itertools.count(number)), lines, strict=False)
            number += passed[-1] + len(lines)
        held = ""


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
