"""A step summary and annotations for GitHub Actions, within its limits."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.model import Result, Verdict
from harness.core.text import printable, shorten
from harness.report.causes import Cause, causes_of
from harness.report.words import cause, explanation, ran_on, totals, with_history

SUMMARY_BYTES = 1 << 20  # GitHub drops a larger summary altogether

_MOST_ANNOTATIONS = 10  # GitHub's limit for each level, in one step of a job
_MOST_IN_DETAIL = 30
_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>()#!|~&$@:.]")
_CUT_NOTICE = b"\nThe rest is in report.html.\n"


def annotations(results: Sequence[Result], workspace: Path) -> Iterator[str]:
    """Yields the workflow commands that mark red cases as errors and flaky ones as warnings."""
    causes = causes_of(results)
    # Each cause comes once before any comes twice, or one with many cases would use up the limit.
    red = [one.results[0] for one in causes] + [result for one in causes for result in one.results[1:]]
    results_by_level = {
        "error": red,
        "warning": [result for result in results if result.verdict is Verdict.FLAKY],
    }
    for level, of_level in results_by_level.items():
        finished_first = sorted(of_level, key=lambda result: result.is_unfinished)
        for result in finished_first[:_MOST_ANNOTATIONS]:
            yield _annotation(level, result, workspace)


def _annotation(level: str, result: Result, workspace: Path) -> str:
    properties = {}
    file = Path(result.file).absolute()
    if result.file and file.is_relative_to(workspace):
        properties["file"] = os.path.relpath(file, workspace)
        properties["line"] = str(result.line)
    properties["title"] = shorten(with_history(result.title, result), 200)
    listed = ",".join(f"{name}={_escape_property(value)}" for name, value in properties.items())
    message = _escape_message(shorten(explanation(result), 3000))
    return f"::{level} {listed}::{message}"


def summary(results: Sequence[Result], room: int) -> bytes:
    """Markdown of at most `room` bytes: the totals, each cause in detail, and a table of all that did not pass."""
    not_passed = [result for result in results if result.verdict is not Verdict.PASSED]
    not_passed.sort(key=lambda result: (not result.verdict.is_red, result.is_unfinished))

    blocks = [
        f"## gpu-harness: {totals(results) or 'nothing ran'}\n",
        f"Ran on: {_escape_markdown('; '.join(ran_on(results)) or 'nothing')}\n",
    ]
    blocks += [_details(one) for one in causes_of(not_passed)[:_MOST_IN_DETAIL]]
    if not_passed:
        blocks.append("| Case | Verdict | Cause |\n|---|---|---|")
    for result in not_passed:
        cells = result.title, with_history(result.verdict, result), cause(result)
        blocks.append(f"| {' | '.join(map(_escape_markdown, cells))} |")
    return _join_within(blocks, room)


def _join_within(blocks: Sequence[str], room: int) -> bytes:
    """Joins as many whole blocks as fit in `room` bytes. If only some fit, a notice follows them."""
    joined = bytearray()
    for block in blocks:
        encoded = f"{block}\n".encode()
        if len(joined) + len(encoded) + len(_CUT_NOTICE) > room:
            if joined:
                joined += _CUT_NOTICE
            break
        joined += encoded
    return bytes(joined)


def _details(cause: Cause) -> str:
    """A heading, and a code block with the findings of the cause's first case and the next commands."""
    first = cause.results[0]
    title = f"{first.title} and {len(cause.results) - 1} more, for one cause" if cause.is_shared else first.title
    parts = [shorten(explanation(first), 4000), first.rerun, *cause.bless_commands]
    body = printable("\n".join(part for part in parts if part))
    # The fence must be longer than any row of backticks in the body, or that row would end the block.
    most_backticks = max(map(len, re.findall("`+", body)), default=0)
    fence = "`" * max(3, most_backticks + 1)
    return f"### {_escape_markdown(title)}\n\n{fence}text\n{body}\n{fence}\n"


def _escape_markdown(text: str) -> str:
    """The text as one short line in which no character is markup."""
    line = shorten(printable(text), 300).replace("\n", " ")
    return _MARKDOWN.sub(r"\\\g<0>", line)


def _escape_message(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


def _escape_property(text: str) -> str:
    return _escape_message(text).replace(":", "%3A").replace(",", "%2C")
