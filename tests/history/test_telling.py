"""What a history tells, from synthetic runs and from real ones."""

import json
from random import Random

import pytest

from harness.commands.history import add_runs, summarise
from tests.history.support import result, synthetic_run, synthetic_series, write_runs
from tests.report.browser import MARKUP

VERDICTS = {".": "passed", "F": "failed", "r": "flaky", "E": "error", "s": "skipped"}


def told(tmp_path, runs, **options):
    add_runs(tmp_path / "db", write_runs(tmp_path, runs))
    return summarise(tmp_path / "db", **options).as_json()


def nights(letters, **fields):
    return [synthetic_run(day, [result(verdict=VERDICTS[letter])], **fields) for day, letter in enumerate(letters)]


@pytest.mark.parametrize(
    ("letters", "fields", "flakes", "red"),
    [
        ("..FF..", {}, None, None),
        ("..r..r", {}, 2, None),
        ("..F..", {"commit": "same"}, 1, None),
        ("..E..", {"commit": "same"}, None, None),
        ("..F..", {"commit": ""}, None, None),
        ("..F..", {"commit": "same", "dirty": True}, None, None),
        ("r" + "." * 100, {}, None, None),
        ("...F", {}, None, "new"),
        (".F..EsFF", {}, None, "red since c4"),
        ("r.r......F", {}, 2, "flaky, 2 of 10"),
        ("r.......FFFF", {}, 1, "red since c8"),
    ],
)
def test_flaky_and_red(tmp_path, letters, fields, flakes, red):
    summary = told(tmp_path, nights(letters, **fields))
    assert [one["flakes"] for one in summary["flaky"]] == ([flakes] if flakes else [])
    assert [one["history"] for one in summary["red"]] == ([red] if red else [])


def test_a_case_that_an_upgrade_broke_is_not_flaky(tmp_path):
    steps = [("passed", "6.2"), ("failed", "6.3")]
    runs = [
        synthetic_run(day, [result(verdict=verdict, platform={"rocm": rocm})], commit="same")
        for day, (verdict, rocm) in enumerate(steps)
    ]
    summary = told(tmp_path, runs)
    assert (summary["flaky"], summary["red"][0]["history"]) == ([], "new, with ROCm 6.2 to 6.3")


def test_a_change_has_its_commit_and_the_upgrade_that_came_with_it(tmp_path):
    runs = []
    for day, value in enumerate(synthetic_series(Random(1), step_at=30, factor=1.2)):
        platform = {"device": "gpu", "rocm": "6.2" if day < 30 else "6.3"}
        runs.append(synthetic_run(day, [result(wall_seconds=1, metrics={"ms": value}, platform=platform)]))
    (change,) = told(tmp_path, reversed(runs))["changes"]
    assert (change["suite"], change["case"], change["metric"]) == ("s", "c", "ms")
    assert (change["previous_commit"], change["commit"], change["versions"]) == ("c29", "c30", ["ROCm 6.2 to 6.3"])
    assert (change["before"], change["after"]) == pytest.approx((100, 120), rel=0.02)


@pytest.mark.parametrize("other", [{"label": "b"}, {"platform": {"arch": "gfx942"}}, {"platform": {"device": "gpu"}}])
def test_platforms_are_kept_apart(tmp_path, other):
    runs = [synthetic_run(day, [result(wall_seconds=1)]) for day in range(10)]
    runs += [synthetic_run(day, [result(wall_seconds=2, **other)]) for day in range(10, 20)]
    assert told(tmp_path, runs)["changes"] == []


@pytest.mark.parametrize(("device", "metrics"), [("gpu", {"wall_seconds", "ms", "waves"}), ("gpu-sim", {"waves"})])
def test_the_times_of_gpu_sim_are_not_judged(tmp_path, device, metrics):
    runs = []
    for day, value in enumerate(synthetic_series(Random(1), runs=20, step_at=10, factor=3)):
        numbers = {"wall_seconds": value, "metrics": {"ms": value, "waves": 4 if day < 10 else 8}}
        runs.append(synthetic_run(day, [result(platform={"device": device}, **numbers)]))
    assert {change["metric"] for change in told(tmp_path, runs)["changes"]} == metrics


def test_the_page_plots_each_series_and_keeps_text_as_text(tmp_path):
    results = [result(MARKUP, "flaky", wall_seconds=1, metrics={MARKUP: day // 5}) for day in range(10)]
    runs = [synthetic_run(day, [one], commit=f"{MARKUP}{day}") for day, one in enumerate(results)]
    told(tmp_path, runs, page_file=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert (page.count("<svg"), "<img" in page, "0 to 1 at &lt;img" in page) == (2, False, True)


def test_another_branch_does_not_make_a_failure_old(project, tmp_path):
    runs = [*nights("...", branch="main"), synthetic_run(3, [result(verdict="failed")], branch="theirs")]
    assert told(tmp_path, runs, branch="main")["runs"] == 3
    (ours,) = write_runs(tmp_path, [synthetic_run(4, [result(verdict="failed")], branch="ours")])
    for _ in range(2):  # the second time, the run is in the history already
        done = project.run("report", ours, "--history", tmp_path / "db")
        assert (done.code, "FAIL s/c (new)" in done.stdout) == (1, True), done


@pytest.mark.slow
def test_every_report_of_a_real_run_says_it_and_red_stays_red(project):
    project.suite('case = [{ name = "c", run = ["test", "-e", "{suite}/fine"] }]')
    summary = project.folder / "summary.md"

    def says(commit):
        summary.write_text("")
        done = project.regress("--history", "db", "--commit", commit, env={"GITHUB_STEP_SUMMARY": str(summary)})
        text = project.results["c"]["history"]
        assert done.code == bool(text)
        reports = done.stdout, (project.out / "report.html").read_text(), summary.read_text()
        assert all(text in report for report in reports)
        return text

    assert [says("one"), says("two")] == ["new", "red since one"]
    fine = project.write("fine", "")
    assert says("two") == ""
    fine.unlink()
    assert says("three") == "flaky, 1 of 4"
    told = json.loads(project.run("history", "--db", "db", project.out, "--json").stdout)
    assert (told["runs"], told["flaky"][0]["case"], told["changes"]) == (4, "c", [])
