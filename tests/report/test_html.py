import pytest

from harness.core.model import Finding, Report, Result, Verdict
from harness.report import html
from tests.report.browser import MARKUP, chromium, red_run
from tests.support import Project

JENKINS_POLICY = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return red_run(Project(tmp_path_factory.mktemp("page")))


@pytest.fixture
def page(browser, report):
    page, complaints, requests = browser.new_page(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    yield page
    assert (complaints, requests) == ([], [report.as_uri()])


def shown(page):
    return [text.split()[1] for text in page.locator("details:visible > summary").all_inner_texts()]


def opened(page, name):
    case = page.locator("details", has=page.locator("summary", has_text=name))
    if case.get_attribute("open") is None:
        case.locator("summary").click()
    return case


def test_failures_come_first_and_filters_narrow(page):
    assert page.inner_text("h1") == "2 passed, 5 failed"
    assert shown(page)[:5] == ["s/copy", "s/hang", "s/fault", "s/lockstep", "s/bandwidth"]
    page.uncheck("input[value=failed]")
    assert len(shown(page)) == 2
    page.check("input[value=failed]")
    page.fill("#search", "TIMEOUT still")
    assert shown(page) == ["s/hang"]


def test_it_works_by_keyboard(page):
    page.keyboard.type("/hang")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    text = page.inner_text("details[open]:visible")
    assert all(words in text for words in ("still running after 0.3 s", "waiting for the kernel", "--match hang"))


def test_each_failure_shows_its_evidence(page, report):
    mismatch = opened(page, "s/copy")
    assert "hsa_amd_memory_pool_free" in mismatch.locator(".diff td:first-child del").inner_text()
    assert mismatch.locator("rect.marked").is_visible()
    assert "golden order: 21 records" in mismatch.inner_text()
    assert (report.parent / mismatch.get_by_role("link", name="stdout.log").get_attribute("href")).is_file()

    fault = opened(page, "s/fault")
    assert fault.locator("mark").inner_text().strip().startswith("31 > Memory access fault")
    assert MARKUP in fault.inner_text()
    ours, theirs = opened(page, "s/lockstep").locator(".lanes mark").all_inner_texts()
    assert ours == f"{theirs}1"
    assert opened(page, "s/bandwidth").locator(".metrics td").all_inner_texts()[:2] == ["90", "120"]
    assert page.locator("img").count() == 0


def test_it_reads_under_the_policy_of_jenkins(browser, report):
    page = browser.new_page()
    page.route("**/*", lambda route: route.fulfill(path=report, headers={"Content-Security-Policy": JENKINS_POLICY}))
    page.goto("http://localhost/report.html")
    assert not page.is_visible("#search")
    assert len(shown(page)) == 7
    assert "Memory access fault" in opened(page, "s/fault").locator("mark").inner_text()


def test_ten_thousand_wordy_failures_fit():
    findings = (Finding("exit", '"' * 1000, "&" * 50_000),)
    results = (
        Result("s", f"c{n}", "c", Verdict.FAILED, findings, folder=f"/{n}", rerun="x" * 100) for n in range(10_000)
    )
    assert len(html.render(Report(started="", results=tuple(results)))) < 20_000_000
