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
_BUDGET = 20 << 20  # GitLab takes 30 MB


def render(report: Report) -> bytes:
    """The texts of a large run share the budget, in which escapes count too."""
    limit = min(_MOST_TEXT, _BUDGET // max(1, sum(result.verdict.is_red for result in report.results)) // 3)
    while len(xml := _render(report, limit)) > _BUDGET and limit > 100:
        limit //= 3
    return xml


def _render(report: Report, limit: int) -> bytes:
    by_suite: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in report.results:
        by_suite[result.suite, result.label].append(result)
    suites = [_suite(members, report, limit) for members in by_suite.values()]
    counts = {key: str(sum(int(suite.attrib[key]) for suite in suites)) for key in ("tests", "failures", "errors")}
    root = ElementTree.Element("testsuites", counts, name="gpu-harness", time=_seconds(report.results))
    root.extend(suites)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _suite(results: Sequence[Result], report: Report, limit: int) -> ElementTree.Element:
    first, ran = results[0], {result.platform for result in results if result.folder}
    properties = {
        "gpu-harness": __version__,
        "ran-on": "; ".join(sorted(map(str, ran))),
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
    # The library's own serialisers are slow on large texts, and its element breaks the schema in these ways.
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
    tag = "flakyFailure" if final.verdict is Verdict.FLAKY else "rerunFailure"
    element = ElementTree.Element(tag, message=_message(attempt, limit), type=attempt.findings[0].kind)
    element.text = _text(attempt, limit)
    return element


def _labelled(name: str, result: Result) -> str:
    return printable(name + f" @ {result.label}" * bool(result.label))


def _message(result: Result, limit: int) -> str:
    return shorten(cause(result), min(limit, _MOST_MESSAGE))


def _text(result: Result, limit: int) -> str:
    pointers = [f"{label}: {value}" for label, value in (("logs", result.folder), ("rerun", result.rerun)) if value]
    return _inert("\n".join([shorten(explanation(result), limit), *pointers]))


def _output(result: Result, limit: int) -> str:
    if not result.folder:
        return ""
    remarks = explanation(result) if result.verdict in (Verdict.PASSED, Verdict.FLAKY) else ""
    said = shorten("\n".join(filter(None, [remarks, result.last_output])), limit)
    return _inert(f"ran on: {what_ran(result)}\nfull log: {result.folder}\n{said}")


def _inert(text: str) -> str:
    """Jenkins and GitLab would attach any file that a case's output names in this way."""
    return printable(text).replace("[[ATTACHMENT|", "[[ATTACHMENT |")


def _seconds(results: Sequence[Result]) -> str:
    return f"{sum(result.wall_seconds for result in results):.3f}"
