"""JUnit XML that is valid against the strictest reader's schema, junit-10.xsd."""

from collections.abc import Sequence
from xml.etree import ElementTree

from junit_xml import TestCase, TestSuite

from harness import __version__
from harness.model import Result, Verdict
from harness.report.words import cause, explanation, what_ran
from harness.text import printable, shorten

_MOST_TEXT = 32 << 10
_MOST_MESSAGE = 1000


def render(results: Sequence[Result], started: str) -> bytes:
    by_suite: dict[str, list[Result]] = {}
    for result in results:
        by_suite.setdefault(result.suite, []).append(result)
    suites = [_suite(name, members, started) for name, members in by_suite.items()]
    counts = {key: str(sum(int(suite.attrib[key]) for suite in suites)) for key in ("tests", "failures", "errors")}
    root = ElementTree.Element("testsuites", counts, name="gpu-harness", time=_seconds(results))
    root.extend(suites)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _suite(name: str, results: Sequence[Result], started: str) -> ElementTree.Element:
    platforms = sorted({printable(str(result.platform)) for result in results if result.folder})
    properties = {"gpu-harness": __version__} | ({"ran-on": "; ".join(platforms)} if platforms else {})
    suite = TestSuite(printable(name), list(map(_case, results)), timestamp=started, properties=properties)
    # The library's own serialisers are slow on large texts, and its element breaks the schema in these ways.
    element: ElementTree.Element = suite.build_xml_doc()
    del element.attrib["disabled"]
    element.set("time", _seconds(results))
    for case, result in zip(element.iter("testcase"), results, strict=True):
        case.set("time", _seconds([result]))
        position = len(case) - len(case.findall("system-out"))
        case[position:position] = [_attempt(attempt, result) for attempt in result.earlier_attempts]
    return element


def _case(result: Result) -> TestCase:
    case = TestCase(printable(result.name), printable(result.suite), stdout=_output(result))
    message = shorten(cause(result), _MOST_MESSAGE)
    if result.verdict is Verdict.FAILED:
        case.add_failure_info(message, _text(result), result.findings[0].kind)
    elif result.verdict is Verdict.ERROR:
        case.add_error_info(message, _text(result), result.findings[0].kind)
    elif result.verdict in (Verdict.SKIPPED, Verdict.XFAILED):
        case.add_skipped_info(message, _text(result))
    return case


def _attempt(attempt: Result, final: Result) -> ElementTree.Element:
    tag = "flakyFailure" if final.verdict is Verdict.FLAKY else "rerunFailure"
    element = ElementTree.Element(tag, message=shorten(cause(attempt), _MOST_MESSAGE), type=attempt.findings[0].kind)
    element.text = _text(attempt)
    return element


def _text(result: Result) -> str:
    pointers = [f"{label}: {value}" for label, value in (("logs", result.folder), ("rerun", result.rerun)) if value]
    return printable("\n".join([shorten(explanation(result), _MOST_TEXT), *pointers]))


def _output(result: Result) -> str:
    if not result.folder:
        return ""
    remarks = explanation(result) if result.verdict in (Verdict.PASSED, Verdict.FLAKY) else ""
    return printable("\n".join(filter(None, [f"ran on: {what_ran(result)}", remarks, result.last_output])))


def _seconds(results: Sequence[Result]) -> str:
    return f"{sum(result.wall_seconds for result in results):.3f}"
