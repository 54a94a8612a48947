"""What can be tested of the page without a browser. The results here are synthetic."""

from urllib.parse import unquote

import pytest
from lxml import html as parser
from msgspec.structs import replace

from harness.core.model import BuildTime, Finding, Report, Result, SlotUse, Verdict
from harness.report import html
from harness.report.html import details, slots


def page(results):
    return html.render(Report(started="", folder="/out", results=tuple(results)))


def test_ten_thousand_wordy_failures_fit():
    findings = (Finding("exit", '"' * 1000, "&" * 50_000),)
    results = (
        Result("s", f"c{n}", "c", Verdict.FAILED, findings, folder=f"/{n}", rerun="x" * 100) for n in range(10_000)
    )
    assert len(html.render(Report(started="", results=tuple(results)))) < 20_000_000


def test_a_red_case_in_brief_still_has_its_files_and_whole_commands():
    files, bless = ("repro.sh", "trace/a b#.txt"), "bless " + "x" * 1000
    results = [
        Result(
            "s",
            f"c{n}",
            "c",
            Verdict.FAILED,
            (Finding("golden", f"{n}"),),
            folder=f"/out/{n}",
            files=files,
            bless=bless,
        )
        for n in range(401)
    ]
    last = parser.fromstring(page(results)).xpath("//div[@class='batch']/*")[-1]
    assert not last.xpath(".//dl")
    assert last.xpath(".//a/@href") == ["#s/c400", "400/repro.sh", "400/trace/a%20b%23.txt"]
    assert last.xpath(".//kbd/text()") == [bless]


def test_commands_give_way_before_the_page_passes_five_megabytes():
    failure = Result("s", "c", "c", Verdict.FAILED, folder="/out/c", files=("repro.sh",), rerun="é" * 2000)
    made = page(replace(failure, name=f"c{n}", findings=(Finding("golden", f"{n}"),)) for n in range(1500))
    assert 4_500_000 < len(made) < 5_000_000
    cases = parser.fromstring(made).xpath("//div[@class='batch']/*")
    assert [bool(case.xpath(".//kbd")) for case in (cases[500], cases[-1])] == [True, False]
    assert cases[-1].xpath("p[position() > 1]//text()")[:3] == ["Commands: in junit.xml", "Files: ", "repro.sh"]


def test_each_name_has_a_link_of_its_own():
    names = ["a b", "a%20b", "a#b", "ä", 'a"b', "x" * 500 + "1", "x" * 500 + "2"]
    ids = parser.fromstring(page(Result("s", name, name, Verdict.PASSED) for name in names)).xpath("//details/p/@id")
    assert len(set(ids)) == len(names)
    assert [unquote(one) for one in ids[:5]] == [f"s/{name}" for name in names[:5]]


def test_the_row_of_a_case_has_its_history():
    result = Result("s", "a", "a", Verdict.FAILED, (Finding("exit", "1"),), history="flaky, 4 of 50")
    assert parser.fromstring(page([result])).xpath("//summary/em/text()") == ["flaky, 4 of 50"]


def test_the_chart_leaves_no_busy_slot_empty_and_hides_no_failure():
    results = [
        Result("s", f"c{n}", "c", Verdict.FAILED if n == 77 else Verdict.PASSED, slot=SlotUse(2, 1001 + n, 1002 + n))
        for n in range(9000)
    ]
    chart = slots.chart_of(Report(started="", results=tuple(results), builds=(BuildTime("app", SlotUse(1, 1, 1001)),)))
    (first, [build]), (second, bars) = chart.rows
    assert (first, second, build.name, build.width) == ("slot 1", "slot 2", "app", 10)
    assert len(bars) < 400
    assert sum(bar.seconds for bar in bars) == 9000
    assert [bar.work.name for bar in bars if bar.work.kind == "failed"] == ["c77"]


def test_only_long_runs_of_frames_in_libraries_are_folded():
    frames = [
        "raise at ../raise.c:26",
        *["0x7f in ?? from /lib/libhsa.so.1"] * 4,
        "main at /app.c:5",
        "f at ./libc.c:1",
    ]
    text = "\n".join(f"    #{number} {frame}" for number, frame in enumerate(frames))
    assert [lines for is_folded, lines in details.folded(text) if is_folded] == [text.splitlines()[1:5]]


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (
            details.source_lines_in_bold("f<a> at /b/k.cpp:12, run.log:3"),
            'f&lt;a&gt; at <b class="source">/b/k.cpp:12</b>, run.log:3',
        ),
        (details.with_change("k<a> grid=1x2", "k<a> grid=1x1"), "k&lt;a&gt; grid=<b>1x2</b>"),
        (details.with_change("<free>", None), "&lt;free&gt;"),
    ],
)
def test_what_stands_out_in_a_text_stays_text(made, expected):
    assert made == expected
