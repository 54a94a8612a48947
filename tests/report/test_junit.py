import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from harness.core.model import Finding, Report, Result, Verdict
from harness.report import junit, results_json
from tests.support import shared

STARTED = "2026-01-01T00:00:00+00:00"
OUTPUT = st.binary().map(lambda data: data.decode(errors="replace")) | st.text(st.characters(codec="utf-8"))


def report(results):
    return Report(started=STARTED, results=tuple(results))


def every_verdict(text):
    def result(verdict, **more):
        findings = (Finding("exit", text, text),)
        return Result("s", f"{verdict}{text}", "c", verdict, findings, folder=f"/{text}", last_output=text, **more)

    retried = {"earlier_attempts": (result(Verdict.FAILED),)}
    return [*map(result, Verdict), result(Verdict.FLAKY, **retried), result(Verdict.FAILED, **retried)]


@pytest.fixture(scope="module")
def schema():
    return etree.XMLSchema(file=shared("corpus/junit/junit-10.xsd"))


@given(OUTPUT)
def test_any_output_gives_well_formed_xml_with_true_totals(text):
    root = etree.fromstring(junit.render(report(every_verdict(text))))
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["8", "2", "1"]
    assert [len(root.findall(f".//{tag}")) for tag in ("testcase", "failure", "error", "skipped")] == [8, 2, 1, 2]


@given(OUTPUT)
def test_any_output_is_valid_by_the_schema(schema, text):
    schema.assertValid(etree.fromstring(junit.render(report(every_verdict(text)))))


def test_markup_stays_text():
    text = '<a href="x">&amp;]]></failure>'
    root = etree.fromstring(junit.render(report(every_verdict(text))))
    assert root.find(".//failure").get("message") == text


def test_results_json_reads_back(tmp_path):
    results = every_verdict("text")
    (tmp_path / "results.json").write_bytes(results_json.render(report(results)))
    assert results_json.load(tmp_path / "results.json") == report(results)


def test_a_large_red_run_keeps_to_its_budget():
    findings = (Finding("exit", "the cause", "&" * 50_000),)
    results = [
        Result("s", f"c{n}", "c", Verdict.FAILED, findings, folder="/f", last_output="<" * 16_000) for n in range(600)
    ]
    xml = junit.render(report(results))
    assert len(xml) < 21 << 20
    assert etree.fromstring(xml).find(".//failure").text.startswith("the cause\n")
