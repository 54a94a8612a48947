"""`report.html`: one page that needs no network, and reads as plain HTML where scripts and styles are forbidden."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from harness import __version__
from harness.core.model import Report, Result, Verdict
from harness.core.text import printable, shorten
from harness.report import words
from harness.report.html import pictures

_HERE = Path(__file__).parent
_ORDER = (Verdict.FAILED, Verdict.ERROR, Verdict.FLAKY, Verdict.XFAILED, Verdict.SKIPPED, Verdict.PASSED)
_MOST_IN_FULL = 400
_BYTES_IN_FULL = 5 << 20
_CHARACTERS_IN_BRIEF = 1_200_000  # for all causes together
_MOST_PLATFORM_ROWS = 2000


def render(report: Report) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["shorten"] = shorten
    environment.globals.update(words=words, pictures=pictures, link=lambda folder: _link(folder, report.folder))
    results = sorted(report.results, key=lambda result: (_ORDER.index(result.verdict), result.is_unfinished))

    cases, spent = [], 0
    case = environment.get_template("case.html").module.case  # type: ignore[attr-defined]
    limit = min(300, _CHARACTERS_IN_BRIEF // max(1, len(results)))
    for number, result in enumerate(results):
        in_full = number < _MOST_IN_FULL and spent < _BYTES_IN_FULL
        cases.append(case(result, number, in_full, limit, is_open=number == 0 and result.verdict.is_red))
        spent += len(cases[-1])

    counts = Counter(result.verdict for result in results)
    page = environment.get_template("page.html").render(
        report=report,
        version=__version__,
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
    """For each case, its number and verdict under each label. Those with a failure come first, as they do here."""
    rows: defaultdict[str, dict[str, tuple[int, Verdict]]] = defaultdict(dict)
    for number, result in enumerate(results):
        rows[f"{result.suite}/{result.case}"].setdefault(result.label, (number, result.verdict))
    return list(rows.items())[:_MOST_PLATFORM_ROWS]


def _link(folder: str, base: str) -> str:
    """Relative, so that it holds in an archive of the results."""
    return "./" + quote(os.fsencode(os.path.relpath(folder, base or ".")))
