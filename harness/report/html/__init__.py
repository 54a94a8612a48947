"""`report.html`: one page that needs no network, and reads as plain HTML where scripts and styles are forbidden."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from urllib.parse import quote

from harness.core.model import Report, Result, Verdict
from harness.report import words
from harness.report.html import pictures
from harness.report.html.templates import new_environment

_ORDER = (Verdict.FAILED, Verdict.ERROR, Verdict.FLAKY, Verdict.XFAILED, Verdict.SKIPPED, Verdict.PASSED)
# To keep the page small, the first cases are shown in full, and the others in brief: by their cause and rerun command.
_MOST_IN_FULL = 400
_BYTES_IN_FULL = 5 << 20
_CHARACTERS_IN_BRIEF = 1_200_000  # for all causes together
_MOST_PLATFORM_ROWS = 2000


def render(report: Report) -> bytes:
    environment = new_environment()
    environment.globals.update(words=words, pictures=pictures, link=lambda folder: _link(folder, report.folder))
    results = sorted(report.results, key=lambda result: (_ORDER.index(result.verdict), result.is_unfinished))

    cases = []
    size = 0
    render_case = environment.get_template("case.html").module.case  # type: ignore[attr-defined]
    limit = min(300, _CHARACTERS_IN_BRIEF // max(1, len(results)))
    for number, result in enumerate(results):
        in_full = number < _MOST_IN_FULL and size < _BYTES_IN_FULL
        is_open = number == 0 and result.verdict.is_red
        cases.append(render_case(result, number, in_full, limit, is_open))
        size += len(cases[-1])

    counts = Counter(result.verdict for result in results)
    page = environment.get_template("page.html").render(
        report=report,
        results=results,
        cases=cases,
        counts={verdict: counts[verdict] for verdict in _ORDER if counts[verdict]},
        is_red=any(verdict.is_red for verdict in counts),
        platforms=words.ran_on(results),
        labels=sorted({result.label for result in results}),
        by_platform=_by_platform(results),
    )
    return page.encode()


def _by_platform(results: Sequence[Result]) -> list[tuple[str, dict[str, tuple[int, Verdict]]]]:
    """The rows of the table "Cases by platform": a case's name, and its number on the page and verdict by label."""
    rows: defaultdict[str, dict[str, tuple[int, Verdict]]] = defaultdict(dict)
    for number, result in enumerate(results):
        rows[f"{result.suite}/{result.case}"].setdefault(result.label, (number, result.verdict))
    return list(rows.items())[:_MOST_PLATFORM_ROWS]


def _link(folder: str, base: str) -> str:
    """The URL of a folder, relative to the page in `base`, so that it still works when the results are moved."""
    return "./" + quote(os.fsencode(os.path.relpath(folder, base or ".")))
