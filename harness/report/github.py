"""A step summary and annotations for GitHub Actions, within its limits."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.core.model import Result, Verdict
from harness.core.text import printable, shorten
from harness.report.words import cause, explanation, ran_on, totals

SUMMARY_BYTES = 1 << 20  # a larger one is dropped whole

_MOST_ANNOTATIONS = 10  # of each level, for a step
_MOST_IN_DETAIL = 30
_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>()#!|~&$@:.]")


def annotations(results: Sequence[Result], workspace: Path) -> Iterator[str]:
    levels = {
        "error": [result for result in results if result.verdict.is_red],
        "warning": [result for result in results if result.verdict is Verdict.FLAKY],
    }
    for level, members in levels.items():
        for result in sorted(members, key=lambda result: result.is_unfinished)[:_MOST_ANNOTATIONS]:
            file = Path(result.file).absolute()
            place = {"file": os.path.relpath(file, workspace), "line": str(result.line)} if result.file else {}
            properties = (place if file.is_relative_to(workspace) else {}) | {"title": shorten(result.title, 200)}
            escaped = (
                f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
                for name, value in properties.items()
            )
            yield f"::{level} {','.join(escaped)}::{_escaped(shorten(explanation(result), 3000))}"


def summary(results: Sequence[Result], room: int) -> bytes:
    notable = [result for result in results if result.verdict is not Verdict.PASSED]
    notable.sort(key=lambda result: (not result.verdict.is_red, result.is_unfinished))
    red = [result for result in notable if result.verdict.is_red]
    head = [
        f"## gpu-harness: {totals(results) or 'nothing ran'}\n",
        f"Ran on: {_text('; '.join(ran_on(results)) or 'nothing')}\n",
    ]
    rows = [f"| {_text(result.title)} | {result.verdict} | {_text(cause(result))} |" for result in notable]
    table = ["| Case | Verdict | Cause |\n|---|---|---|", *rows] if rows else []
    more = b"\nThe rest is in report.html.\n"
    pieces: list[bytes] = []
    for piece in (f"{piece}\n".encode() for piece in (*head, *map(_details, red[:_MOST_IN_DETAIL]), *table)):
        if (room := room - len(piece)) < len(more):
            return b"".join([*pieces, more]) if pieces else b""
        pieces.append(piece)
    return b"".join(pieces)


def _details(result: Result) -> str:
    body = "\n".join(filter(None, [shorten(explanation(result), 4000), printable(result.rerun)]))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"### {_text(result.title)}\n\n{fence}text\n{body}\n{fence}\n"


def _text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", shorten(printable(text), 300).replace("\n", " "))


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")
