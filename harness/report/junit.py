"""JUnit XML that is valid against the strictest reader's schema, junit-10.xsd."""

from collections import defaultdict
from collections.abc import Sequence
from xml.etree import ElementTree

from junit_xml import TestCase, TestSuite

from harness import __version__
from harness.core.model import Report, Result, Verdict
from harness.core.text import printable, shorten
from harness.report.words import cause, explanation, what_ran

_MOST_TEXT = 32 << 10
_MOST_MESSAGE = 1000
_MOST_FILE_BYTES = 20 << 20  # GitLab takes 30 MB
_TEXTS_PER_RED_CASE = 3  # its message, its failure text and its output


def render(report: Report) -> bytes:
    """The report as XML. In a large run each text is shortened, so that the file stays under 20 MiB."""
    red_cases = sum(result.verdict.is_red for result in report.results)
    limit = min(_MOST_TEXT, _MOST_FILE_BYTES // max(1, red_cases) // _TEXTS_PER_RED_CASE)
    xml = _render(report, limit)
    # XML escapes make a text longer, so the first limit may still be too high.
    while len(xml) > _MOST_FILE_BYTES and limit > 100:
        limit //= 3
        xml = _render(report, limit)
    return xml


def _render(report: Report, limit: int) -> bytes:
    """The report as XML, with each text shortened to `limit` characters."""
    by_suite: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in report.results:
        by_suite[result.suite, result.label].append(result)
    suites = [_suite(members, report, limit) for members in by_suite.values()]
    counts = {}
    for key in ("tests", "failures", "errors"):
        counts[key] = str(sum(int(suite.attrib[key]) for suite in suites))
    root = ElementTree.Element("testsuites", counts, name="gpu-harness", time=_seconds(report.results))
    root.extend(suites)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _suite(results: Sequence[Result], report: Report, limit: int) -> ElementTree.Element:
    first = results[0]
    platforms = {result.platform for result in results if result.folder}
    properties = {
        "gpu-harness": __version__,
        "ran-on": "; ".join(sorted(map(str, platforms))),
        "label": first.label,
        "shard": str(report.shard or ""),
        "nodes": " ".join(sorted({result.node for result in results} - {""})),
    }
    suite = TestSuite(
        _labelled(first.suite, first),
        [_case(result, limit) for result in results],
        timestamp=report.started,
        properties={name: printable(value) for name, value in properties.items() if value},
        file=printable(first.file) or None,
    )
    # The library's serialisers are slow on large texts, so only its element is used. The schema allows no `disabled`
    # and only three decimals in a time, and wants the earlier attempts before the output.
    element: ElementTree.Element = suite.build_xml_doc()
    del element.attrib["disabled"]
    element.set("time", _seconds(results))
    for case, result in zip(element.iter("testcase"), results, strict=True):
        case.set("time", _seconds([result]))
        position = len(case) - len(case.findall("system-out"))
        case[position:position] = [_attempt(attempt, result, limit) for attempt in result.earlier_attempts]
    return element


def _case(result: Result, limit: int) -> TestCase:
    # Jenkins makes a package of what comes before the last dot, so the cells of a matrix become one class.
    group = result.case.partition("[")[0].replace(".", "_") or "case"
    case = TestCase(_labelled(result.name, result), printable(f"{result.suite}.{group}"), stdout=_output(result, limit))
    if result.verdict is Verdict.FAILED:
        case.add_failure_info(_message(result, limit), _text(result, limit), result.findings[0].kind)
    elif result.verdict is Verdict.ERROR:
        case.add_error_info(_message(result, limit), _text(result, limit), result.findings[0].kind)
    elif result.verdict in (Verdict.SKIPPED, Verdict.XFAILED):
        case.add_skipped_info(_message(result, limit), _text(result, limit))
    return case


def _attempt(attempt: Result, final: Result, limit: int) -> ElementTree.Element:
    """The element for an earlier attempt, which failed and was retried."""
    tag = "flakyFailure" if final.verdict is Verdict.FLAKY else "rerunFailure"
    element = ElementTree.Element(tag, message=_message(attempt, limit), type=attempt.findings[0].kind)
    element.text = _text(attempt, limit)
    return element


def _labelled(name: str, result: Result) -> str:
    if result.label:
        return printable(f"{name} @ {result.label}")
    return printable(name)


def _message(result: Result, limit: int) -> str:
    return shorten(cause(result), min(limit, _MOST_MESSAGE))


def _text(result: Result, limit: int) -> str:
    """The text of a failure, error or skip: the findings, where the logs are, and the next commands."""
    lines = [shorten(explanation(result), limit)]
    if result.folder:
        lines.append(f"logs: {result.folder}")
    if result.rerun:
        lines.append(f"rerun: {result.rerun}")
    if result.bless:
        lines.append(f"bless: {result.bless}")
    return _without_attachments("\n".join(lines))


def _output(result: Result, limit: int) -> str:
    """The text of `system-out`. It is empty for a case that never started."""
    if not result.folder:
        return ""
    parts = []
    if result.verdict in (Verdict.PASSED, Verdict.FLAKY):
        parts.append(explanation(result))  # a case that passed has no other element for its warnings and notes
    parts.append(result.last_output)
    text = shorten("\n".join(part for part in parts if part), limit)
    return _without_attachments(f"ran on: {what_ran(result)}\nfull log: {result.folder}\n{text}")


def _without_attachments(text: str) -> str:
    """Printable text with `[[ATTACHMENT|FILE]]` broken up. Jenkins and GitLab would publish any file named so."""
    return printable(text).replace("[[ATTACHMENT|", "[[ATTACHMENT |")


def _seconds(results: Sequence[Result]) -> str:
    return f"{sum(result.wall_seconds for result in results):.3f}"
