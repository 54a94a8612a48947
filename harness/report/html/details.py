"""Finds the parts of a finding's text that the page sets apart: a diff, backtraces and lines of source."""

import difflib
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup, escape

from harness.core.text import SOURCE_LINE, printable

_BACKTRACES = re.compile(r"^(?=Backtrace of pid )", re.M)
# A frame in a shared library without debug information, or in one whose source has no full path, as libc's has not.
_LIBRARY_FRAME = re.compile(r"\s*#[1-9]\d* .* (?:from \S+\.so[.\d]*|at \.\.?/\S+)$")
_FEWEST_FOLDED = 4
_WORDS = re.compile(r"\w+|\W+")


class DiffRow(NamedTuple):
    golden: str | None
    actual: str | None


class Diff(NamedTuple):
    titles: tuple[str, str]
    rows: list[DiffRow]


class Parts(NamedTuple):
    diff: Diff | None
    text: str
    backtraces: str


def parts_of(detail: str) -> Parts:
    """A detail may start with a diff, and may end with backtraces."""
    before, *backtraces = _BACKTRACES.split(detail, maxsplit=1)
    diff, text = _side_by_side(before)
    return Parts(diff, text.rstrip("\n"), "".join(backtraces))


def folded(backtraces: str) -> Iterator[tuple[bool, list[str]]]:
    """Yields the lines in groups, and whether each is a long run of frames in libraries, which would bury the app's."""
    for is_library, group in itertools.groupby(backtraces.splitlines(), lambda line: bool(_LIBRARY_FRAME.match(line))):
        lines = list(group)
        yield is_library and len(lines) >= _FEWEST_FOLDED, lines


def with_change(line: str, other: str | None) -> Markup:
    """A line of a diff as HTML. If it starts like the other side's line, the words that differ stand out."""
    ours, theirs = _WORDS.findall(printable(line)), _WORDS.findall(printable(other or ""))
    if ours[:1] != theirs[:1]:
        return escape(printable(line))
    html = Markup()
    for change, start, end, _, _ in difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        text = "".join(ours[start:end])
        html += text if change == "equal" else Markup("<b>{}</b>").format(text)
    return html


def source_lines_in_bold(text: str) -> Markup:
    """The text as HTML, in which each `FILE:LINE` of a source file stands out."""
    html = Markup()
    for position, piece in enumerate(SOURCE_LINE.split(printable(text))):
        html += Markup('<b class="source">{}</b>').format(piece) if position % 2 else piece
    return html


def _side_by_side(detail: str) -> tuple[Diff | None, str]:
    """The diff that the detail starts with, if any, in two columns, and the text after it."""
    lines = detail.split("\n")
    if len(lines) < 3 or not (lines[0].startswith("--- ") and lines[1].startswith("+++ ")):
        return None, detail
    titles = lines[0].removeprefix("--- "), lines[1].removeprefix("+++ ")
    body = list(itertools.takewhile(lambda line: line.startswith(("- ", "+ ", "  ")), lines[2:]))
    rest = lines[2 + len(body) :]

    rows = []
    for is_unchanged, group in itertools.groupby(body, key=lambda line: line.startswith(" ")):
        block = list(group)
        if is_unchanged:
            rows += [DiffRow(line[2:], line[2:]) for line in block]
        else:
            removed = [line[2:] for line in block if line.startswith("-")]
            added = [line[2:] for line in block if line.startswith("+")]
            rows += [DiffRow(golden, actual) for golden, actual in itertools.zip_longest(removed, added)]
    return Diff(titles, rows), "\n".join(rest)
