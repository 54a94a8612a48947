"""The page as its readers meet it, in Chromium and in Firefox."""

import importlib.resources
import json
import shutil
from urllib.parse import quote

import pytest
from msgspec.structs import replace

from harness.core.model import Finding, Report, Result, Verdict
from harness.report import html
from tests.report.browser import MARKUP, ChromiumTab, chromium, firefox, serving
from tests.report.red_run import LONG_METRIC, red_run
from tests.support import Project, wait_until

pytestmark = pytest.mark.slow

CASES = 16
ODD_NAME = f"fine[n={MARKUP}]"
IS_IN_VIEW = """((box) => box.top >= 0 && box.top < innerHeight
    && one.contains(document.elementFromPoint(box.left + 3, Math.min(box.top + 3, innerHeight - 1))))
    (one.getClientRects()[0])"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, fault):
    """Has the red run in `build/results`, and in `merged` two shards of a later run of some of its cases."""
    project = Project(tmp_path_factory.mktemp("page"))
    red_run(project, fault)
    for shard in (1, 2):
        project.regress("--match", "fine*", "--match", "wordy", "--shard", f"{shard}/2", "--out", f"shard{shard}")
    assert project.run("report", "shard1", "shard2", "--out", "merged").code == 1
    return project


@pytest.fixture(scope="module")
def server(project):
    with serving(project.folder) as url:
        yield url


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request):
    with request.param() as tab:
        yield tab


@pytest.fixture
def tab(browser, server, request):
    """Shows the red run. The query differs for each test, since a browser would reload the same address instead."""
    browser.errors.clear()
    browser.resize(1100)
    browser.go_to(f"{server}/build/results/report.html?{quote(request.node.name)}")
    yield browser
    assert browser.errors == []


def case(name):
    return f".batch > :has(> p > a[href={json.dumps('#s/' + quote(name, safe='/[]=,@:()'))}])"


def opened(tab, name):
    """Opens the case with the mouse, and returns its selector."""
    if tab.of(case(name), "one.open") == [False]:
        tab.click(f"{case(name)} > summary")
    wait_until(lambda: tab.of(case(name), "one.open") == [True])
    return case(name)


def ready(tab, name):
    """Opens a red case, and waits for the script to add its buttons."""
    selector = opened(tab, name)
    wait_until(lambda: tab.texts(f"{selector} kbd + button"))
    return selector


def shown(tab):
    return tab.of(".batch > :not([hidden]) > summary strong", "one.textContent")


def search(tab, text):
    tab.click("#search")
    tab.press("Control+a")
    tab.type(text)


def box(tab, selector):
    return tab.of(selector, "one.getBoundingClientRect().toJSON()")[0]


def test_it_is_one_file(tab, project):
    tab.requests.clear()
    tab.go_to((project.out / "report.html").as_uri())
    search(tab, "hang")
    assert shown(tab) == ["s/hang"]
    assert {url for url in tab.requests if not url.startswith("data:")} <= {(project.out / "report.html").as_uri()}


def test_failures_come_first_and_filters_narrow(tab):
    assert tab.texts("h1") == ["3 passed, 1 flaky, 9 failed, 3 errors"]
    assert shown(tab)[:5] == ["s/copy", "s/hang", "s/fault", "s/lockstep [replay]", "s/bandwidth"]
    tab.click("input[value=failed]")
    assert len(shown(tab)) == CASES - 9
    tab.click("input[value=failed]")
    search(tab, "TIMEOUT still")
    assert shown(tab) == ["s/hang"]


def test_it_works_by_keyboard(tab):
    tab.type("/hang")
    for key in [*["Tab"] * 6, "Enter"]:  # past four verdicts and the order
        tab.press(key)
    (text,) = tab.texts(".batch > [open]")
    assert all(words in text for words in ("still running after 1 s", "waiting for the kernel", "--match hang"))


def test_each_failure_shows_its_evidence(tab):
    mismatch = opened(tab, "copy")
    assert "hsa_amd_memory_pool_free" in tab.texts(f"{mismatch} .diff td:first-child del")[0]
    assert "golden order: 21 records" in tab.texts(mismatch)[0]

    fault = opened(tab, "fault")
    assert tab.texts(f"{fault} mark")[0].strip().startswith("31 > Memory access fault")
    assert MARKUP in tab.texts(fault)[0]
    ours, theirs = tab.texts(f"{opened(tab, 'lockstep [replay]')} .lanes mark")
    assert ours == f"{theirs}1"
    assert tab.texts(f"{opened(tab, 'bandwidth')} .metrics td")[:2] == ["90", "120"]
    assert tab.texts(f"{opened(tab, 'asserts')} .excerpt mark")[0].strip() == f"2 > assert(sum == 3); // {MARKUP}"
    assert tab.of("img", "1") == []


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_a_crash_shows_its_backtrace(tab):
    crash = opened(tab, "crash")
    assert tab.texts(f"{crash} .backtraces mark")[0].endswith("which crashed:")
    assert any("main" in frame.split() for frame in tab.texts(f"{crash} .frame"))


def test_the_bless_command_can_be_copied(tab, project):
    bless = f"{ready(tab, 'copy')} h3 + p + h3 + p"
    tab.click(f"{bless} button")
    assert tab.texts(f"{bless} button") == ["Copied"]
    tab.click("#search")
    tab.press("Control+v")
    wait_until(lambda: tab.of("#search", "one.value") == [project.results["copy"]["bless"]])


def test_a_shared_cause_is_shown_once(tab):
    assert tab.texts(".shared .members a") == [f"s/unbuilt[n={n}]" for n in (1, 2, 3)]
    tab.click(".members a:last-child")
    wait_until(lambda: tab.of(case("unbuilt[n=3]"), "one.open") == [True])
    assert tab.texts("main")[0].count("build 'broken' failed") == 1
    search(tab, "broken")
    assert len(shown(tab)) == 3


def test_a_missing_call_is_a_named_gap(tab):
    copy = ready(tab, "copy")
    assert tab.of(f"{copy} .mark", "one.textContent") == ["missing: hsa_amd_memory_pool_free"]
    assert tab.of(f"{copy} .marked", "1") == []
    view, gap, label = (box(tab, f"{copy} {part}") for part in (".view", ".gap", ".mark"))
    assert gap["width"] >= 10
    assert all(view["left"] <= part["left"] and part["right"] <= view["right"] for part in (gap, label))


def test_the_timeline_joins_launches_to_kernels_and_zooms(tab):
    kernels = ready(tab, "kernels")
    assert tab.of(f"{kernels} .lane", "one.textContent") == ["thread 5682:5682", "queue 0 of agent 1"]
    starts = dict(tab.of(f"{kernels} g rect", "[one.getAttribute('x'), one.previousSibling.textContent.split(',')[0]]"))
    joins = tab.of(f"{kernels} .join", "[one.getAttribute('x1'), one.getAttribute('x2')]")
    assert [(starts[call], starts[work]) for call, work in joins].count(("hipLaunchKernel", "count_up")) == 2

    def zoom_after(button):
        tab.click(f"{kernels} [data-zoom={button}]")
        return round(box(tab, f"{kernels} .view > svg")["width"] / box(tab, f"{kernels} .view")["width"])

    assert [zoom_after(button) for button in ("all", "in", "in", "out")] == [1, 2, 4, 2]
    assert zoom_after("mark") > 100
    view, gap = box(tab, f"{kernels} .view"), box(tab, f"{kernels} .gap")
    assert view["left"] < gap["left"] < view["right"]


def test_the_list_sorts_by_time_and_the_chart_shows_the_slots(tab, project):
    tab.of("#order", "one.focus()")
    tab.press("s")
    slowest_first = sorted((result["wall_seconds"] for result in project.results.values()), reverse=True)
    seconds = {f"s/{name}": result["wall_seconds"] for name, result in project.results.items()}
    # The page has three digits of each time.
    wait_until(lambda: [seconds[name] for name in shown(tab)] == pytest.approx(slowest_first, rel=0.011))
    assert tab.texts(f"{case('hang')} > summary i")[0].endswith(" s")

    assert tab.texts("#slots td:first-child") == ["slot 1", "slot 2"]
    tab.click(f"#slots tr:nth-child({project.results['hang']['slot']['number']}) [href='#s/hang']")
    wait_until(lambda: tab.of(case("hang"), "one.open") == [True])


@pytest.mark.parametrize("page", ["merged", "jenkins/merged"])
def test_a_link_opens_its_case_in_the_next_run(tab, server, page):
    tab.click(f"{opened(tab, ODD_NAME)} > p > a")
    tab.wait_for("location.hash")
    tab.go_to(f"{server}/{page}/report.html{tab.evaluate('location.hash')}")
    wait_until(lambda: tab.texts(".batch > [open]:has(:target) strong") == [f"s/{ODD_NAME}"])
    wait_until(lambda: tab.of(":target", IS_IN_VIEW) == [True])


def test_back_from_a_log_shows_the_list_as_it_was(tab):
    tab.click("input[value=passed]")
    search(tab, "fault")
    before = shown(tab)
    tab.follow(f"{opened(tab, 'fault')} a[href$='stdout.log']")
    assert "Memory access fault" in tab.texts("body")[0]
    tab.go_back()
    wait_until(lambda: tab.texts("#shown") == [f"{len(before)} of {CASES} shown"])
    assert shown(tab) == before == ["s/fault", "s/crash"]
    assert tab.of("#search, [value=passed]", "[one.value, one.checked]") == [["fault", False], ["passed", False]]
    assert tab.texts(".batch > [open] strong") == ["s/fault"]


def test_a_link_to_a_hidden_case_clears_the_filters(tab):
    search(tab, "hang")
    tab.click(".members a")
    wait_until(lambda: len(shown(tab)) == CASES)
    assert tab.of("#search", "one.value") == [""]


@pytest.mark.parametrize("width", [1100, 390])
def test_nothing_covers_a_case_that_is_jumped_to_or_tabbed_to(tab, width):
    tab.resize(width, 400)
    tab.click(".members a")
    wait_until(lambda: tab.of(f"{case('unbuilt[n=1]')} > summary:focus", IS_IN_VIEW) == [True])
    for _ in range(8):
        tab.press("Shift+Tab")
        # A row that is partly in view is not scrolled to, so it is its middle that must be seen.
        wait_until(lambda: tab.of(":focus", IS_IN_VIEW.replace("box.top", "(box.bottom - 8)")) == [True])


def test_nothing_is_cut_off_on_a_phone(tab):
    tab.resize(390)
    is_whole = "one.scrollWidth <= one.clientWidth + 1 && one.getBoundingClientRect().right <= 390"
    texts = "summary :is(strong, span), .cause, .metrics :is(th, td), .diff :is(th, td), kbd"
    for is_open in ("false", "true"):
        tab.of(".batch > *", f"one.open = {is_open}")
        assert tab.of(texts, f"{is_whole} ? [] : one.textContent") == tab.of(texts, "[]")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    assert tab.of(".metrics [scope=row]", "one.textContent") == [LONG_METRIC]


def test_the_verdicts_by_platform_fit_on_a_phone(tab, server, project):
    results = tuple(Result("s", LONG_METRIC, LONG_METRIC, Verdict.PASSED, label=label) for label in ("mi250", "mi300"))
    (project.folder / "labels.html").write_bytes(html.render(Report(started="", results=results)))
    tab.resize(390)
    tab.go_to(f"{server}/labels.html")
    assert tab.texts("#platforms td") == ["passed", "passed"]
    assert box(tab, "#platforms")["right"] <= 390


def test_the_lane_that_differs_is_in_view_with_its_name_on_a_phone(tab):
    tab.resize(390)
    lockstep = ready(tab, "lockstep [replay]")
    view, name, value = (box(tab, f"{lockstep} {part}") for part in (".scrolls", "tr:has(mark) th", ".lanes mark"))
    assert view["left"] - 1 <= name["left"] < name["right"] <= value["left"] < value["right"] <= view["right"]


def test_last_output_shows_its_end(tab):
    wordy = opened(tab, "wordy")
    view, text = box(tab, f"{wordy} .ending"), box(tab, f"{wordy} .ending pre")
    assert text["top"] < view["top"] - 1000
    assert text["bottom"] == pytest.approx(view["bottom"], abs=2)


def test_a_flaky_case_and_a_warning_say_why(tab):
    assert "after: exit code 4" in tab.texts(f"{case('unsteady')} > summary")[0]
    assert "port is taken" in tab.texts(f"{opened(tab, 'unsteady')} .attempt")[0]
    watchful = ".batch > :has(> [id^='s/watchful'])"
    assert "absent.log never appeared" in tab.texts(f"{watchful} > summary")[0]
    tab.click(f"{watchful} > summary")
    assert "absent.log never appeared" in tab.texts(f"{watchful} .warning")[0]


def test_only_failures_are_red_in_the_heading(tab):
    colours = dict(tab.of("h1 span", "[one.textContent, getComputedStyle(one).color.match(/\\d+/g).map(Number)]"))
    red, green, _ = colours["9 failed"]
    assert red > 1.5 * green
    red, green, _ = colours["3 passed"]
    assert green > 1.5 * red


def test_each_case_of_a_merged_page_names_its_shard(tab, server, project):
    tab.go_to(f"{server}/merged/report.html")
    rows = dict(tab.of(".batch summary", "[one.querySelector('strong').textContent, one.textContent]"))
    for shard in (1, 2):
        results = json.loads((project.folder / f"shard{shard}/results.json").read_bytes())["results"]
        assert results
        assert all(f"shard {shard}/2" in rows[f"s/{result['name']}"] for result in results)
    tab.follow(".batch > [open] a[href$='repro.sh']")
    assert "seq 200" in tab.texts("body")[0]


def test_devices_and_tools_are_labelled_and_searched(tab):
    for words in ("replay", "vortex"):
        search(tab, words)
        assert shown(tab) == ["s/lockstep [replay]"]
    assert tab.texts(f"{case('lockstep [replay]')} small") == ["device: replay · tool: vortex"]
    search(tab, "host")
    assert "s/hang" in shown(tab)
    assert "s/lockstep [replay]" not in shown(tab)


def test_a_case_in_brief_opens_by_its_name(tab, server, project):
    failure = Result("s", "c", "c", Verdict.FAILED, (Finding("exit", "exit code 1"),), rerun="again")
    results = tuple(replace(failure, name=f"c{number}") for number in range(402))
    (project.folder / "many.html").write_bytes(html.render(Report(started="", results=results)))
    tab.go_to(f"{server}/many.html")
    search(tab, "c401")
    assert tab.texts("kbd") == []
    tab.click("[href='#s/c401']")
    wait_until(lambda: tab.texts("kbd, kbd + button") == ["again", "Copy"])


def test_it_reads_under_the_policy_of_jenkins(tab, server):
    tab.go_to(f"{server}/jenkins/build/results/report.html")
    assert tab.texts("#search") == []
    assert len(tab.texts(".batch > details")) == CASES
    assert "Memory access fault" in tab.texts(f"{opened(tab, 'fault')} mark")[0]
    copy = opened(tab, "copy")
    assert " bless " in tab.texts(f"{copy} kbd")[1]
    assert tab.texts(f"{copy} .mark") == ["missing: hsa_amd_memory_pool_free"]
    assert tab.texts("button") == []
    tab.follow(f"{copy} a[href$='repro.sh']")
    assert "dropped_call.txt" in tab.texts("body")[0]


def test_axe_finds_no_serious_fault(tab):
    tab.of("details", "one.open = true")
    tab.of(".batch", "one.style.contentVisibility = 'visible'")  # or axe leaves out what is off the screen
    axe = (importlib.resources.files("axe_playwright_python") / "axe.min.js").read_text()
    tab.evaluate(f"void (0, eval)({json.dumps(axe)})")
    for scheme in tab.schemes:
        if isinstance(tab, ChromiumTab):
            tab.page.emulate_media(color_scheme=scheme)
        assert tab.evaluate(f"matchMedia('(prefers-color-scheme: {scheme})').matches")
        tab.evaluate("void (window.found = null, axe.run({ preload: false }).then((all) => (window.found = all)))")
        wait_until(lambda: tab.evaluate("window.found !== null"), seconds=120)
        assert "color-contrast" in tab.evaluate("found.passes.map((rule) => rule.id)")
        faults = tab.evaluate("found.violations.map((rule) => [rule.impact, rule.id, rule.nodes[0].html])")
        assert [fault for fault in faults if fault[0] in ("serious", "critical")] == [], scheme
