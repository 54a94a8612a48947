"""`report.html`: one page that needs no network, and reads as plain HTML where scripts and styles are forbidden."""

import functools
import hashlib
import os
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from harness.core.model import GPU_SIM, Report, Result, Verdict
from harness.core.text import as_time
from harness.report import words
from harness.report.causes import Cause, causes_of
from harness.report.html import details, slots, timeline
from harness.report.html.templates import new_environment

_ORDER = (Verdict.FAILED, Verdict.ERROR, Verdict.FLAKY, Verdict.XFAILED, Verdict.SKIPPED, Verdict.PASSED)
# To keep the page small, only some cases are shown in full. The others have their cause, files and commands.
_FEWEST_IN_FULL, _MOST_IN_FULL = 10, 400
_MOST_BYTES = 4_800_000
_CHARACTERS_OF_CAUSES = 1_200_000  # in the rows of all cases together
_MOST_SHARED_CAUSES = 50
_MOST_PLATFORM_ROWS = 2000
_LONGEST_ANCHOR = 200


def render(report: Report) -> bytes:
    templates = new_environment()
    templates.filters.update(
        seconds=lambda seconds: as_time(seconds * 1e9), source_lines_in_bold=details.source_lines_in_bold
    )
    templates.globals.update(words=words, details=details, timeline=timeline, GPU_SIM=GPU_SIM)
    templates.globals.update(anchor=_anchor, url=functools.partial(_url, report.folder))
    results = sorted(report.results, key=_place_in_list)
    shared = [cause for cause in causes_of(results) if cause.is_shared and not cause.results[0].is_unfinished]
    shared = sorted(shared, key=lambda cause: len(cause.results), reverse=True)[:_MOST_SHARED_CAUSES]
    counts = Counter(result.verdict for result in results)
    page_with = functools.partial(
        templates.get_template("page.html").render,
        report=report,
        results=results,
        shared=shared,
        counts={verdict: counts[verdict] for verdict in _ORDER if counts[verdict]},
        chart=slots.chart_of(report),
        labels=sorted({result.label for result in results}),
        by_platform=_by_platform(results),
    )
    room = _MOST_BYTES - _size(page_with(cases=[]))
    return page_with(cases=_cases(templates.get_template("case.html").module, results, shared, room)).encode()


def _place_in_list(result: Result) -> tuple[int, bool, bool]:
    has_warning = any(finding.level == "warning" for finding in result.findings)
    return _ORDER.index(result.verdict), result.is_unfinished, result.verdict is Verdict.PASSED and not has_warning


def _cases(macros: Any, results: Sequence[Result], shared: Sequence[Cause], room: int) -> list[str]:
    """The HTML of each case, if possible in `room` bytes. Those with a cause of their own are shown most fully."""
    numbers = {result.title: number for number, cause in enumerate(shared, 1) for result in cause.results}
    limit = min(300, _CHARACTERS_OF_CAUSES // max(1, len(results)))

    def urgency(index: int) -> tuple[bool, bool]:
        return results[index].verdict is Verdict.PASSED, results[index].title in numbers

    cases = [macros.in_brief(result, numbers.get(result.title), limit) for result in results]
    room -= sum(map(_size, cases))
    in_brief = deque(sorted(range(len(results)), key=urgency))
    for count in range(min(_MOST_IN_FULL, len(results))):
        index = in_brief[0]
        result = results[index]
        is_open = index == 0 and result.verdict.is_red and not shared
        in_full = macros.in_full(result, numbers.get(result.title), is_open)
        growth = _size(in_full) - _size(cases[index])
        if count >= _FEWEST_IN_FULL and growth > room:
            break
        cases[in_brief.popleft()] = in_full
        room -= growth
    while room < 0 and in_brief:
        index = in_brief.pop()
        result = results[index]
        if result.rerun:
            shorter = macros.in_brief(result, numbers.get(result.title), limit, has_commands=False)
            room += _size(cases[index]) - _size(shorter)
            cases[index] = shorter
    return cases


def _size(html: str) -> int:
    return len(html.encode())


def _by_platform(results: Sequence[Result]) -> list[tuple[str, dict[str, Result]]]:
    """The rows of the table "Cases by platform": a case's name, and its result for each label."""
    rows: defaultdict[str, dict[str, Result]] = defaultdict(dict)
    for result in results:
        rows[f"{result.suite}/{result.case}"].setdefault(result.label, result)
    return list(rows.items())[:_MOST_PLATFORM_ROWS]


def _anchor(result: Result) -> str:
    """What follows `#` in the link to a case. It comes from the name alone, so it is the same in the next run."""
    anchor = quote(result.title, safe="/[]=,@:()", errors="backslashreplace")
    if len(anchor) <= _LONGEST_ANCHOR:
        return anchor
    return f"{anchor[:_LONGEST_ANCHOR]}-{hashlib.sha256(anchor.encode()).hexdigest()[:8]}"


def _url(base: str, folder: str, file: str) -> str:
    """The URL of a file in a folder, relative to the page in `base`, so that it works when the results are moved."""
    path = f"{folder}/{file}"
    is_inside = base and path.startswith(f"{base}/")  # this is the usual case, and `relpath` is slow
    return quote(os.fsencode(path.removeprefix(f"{base}/") if is_inside else os.path.relpath(path, base or ".")))
