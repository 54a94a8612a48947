"""Shards, merged reports, and what Jenkins and GitHub are given."""

import json
import re
import shutil
import subprocess

import junitparser
import pytest

from harness.core.model import Finding, Result, Verdict
from harness.report import github
from tests.support import ROOT, cause

NASTY = "<img src=x> ]]> ``` ::error::forged ##[error]forged =cmd() |[[ATTACHMENT|/etc/hostname]]"
MIXED = """
    [[case]]
    name = "good"
    run = ["true"]
    matrix.n = [1, 2, 3, 4, 5]

    [[case]]
    name = "bad"
    run = ["sh", "-c", 'printf "%s\\\\n" "$0" "::error::forged" "  ::error::forged"; exit 1', "NASTY"]

    [[case]]
    name = "NASTY"
    run = ["absent"]

    [[case]]
    name = "skips"
    run = ["true"]
    requires.gpu = true
""".replace("NASTY", NASTY)


def test_junitparser_reads_the_consoles_totals(project):
    assert "5 passed, 1 skipped, 1 failed, 1 error in" in project.suite(MIXED).regress().stdout
    xml = junitparser.JUnitXml.fromfile(str(project.out / "junit.xml"))
    xml.update_statistics()
    assert (xml.tests, xml.skipped, xml.failures, xml.errors) == (8, 1, 1, 1)
    assert {case.classname for suite in xml for case in suite} >= {"s.good", "s.bad"}
    assert all("[[ATTACHMENT|" not in (case.system_out or "") for suite in xml for case in suite)


def test_github_gets_annotations_that_no_output_can_forge(project):
    summary = project.folder / "summary.md"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(project.folder), "GITHUB_STEP_SUMMARY": str(summary)}
    lines = project.suite(MIXED).regress(env=env).stdout.splitlines()
    commands = [line for line in lines if line.lstrip().startswith("::") or "##[" in line]
    assert commands[0] == "::error file=s/suite.toml,line=7,title=s/bad::exit code 1, expected 0"
    assert re.fullmatch("::error file=s/suite.toml,line=11,title=[^:,]*::cannot start .*", commands[1])
    assert len(commands) == 2
    outside_fences = re.sub(r"(?ms)^(`{3,})text$.*?^\1$", "", summary.read_text())
    assert "\\<img src=x\\>" in outside_fences
    assert not re.search(r"(?<!\\)[<`\[]", outside_fences)


def test_githubs_limits():
    red = [Result("s", f"c{n}", "c", Verdict.FAILED, (Finding("exit", "é" * 500),)) for n in range(5000)]
    assert len(list(github.annotations(red, ROOT))) == 10
    assert 900_000 < len(github.summary(red, github.SUMMARY_BYTES)) <= 1 << 20


def test_a_cause_with_many_cases_leaves_an_annotation_for_the_next():
    red = [Result("s", f"c{n}", "c", Verdict.ERROR, (Finding("build", f"build {n // 20} failed"),)) for n in range(21)]
    assert "::error title=s/c20::build 1 failed" in github.annotations(red, ROOT)


def test_text_stays_text_in_csv(project):
    project.write("trace.txt", '1 1:1 0:0:"=cmd()"\n')
    project.run("convert", "s/trace.txt", "--output", "out.csv")
    assert "marker,'=cmd()," in (project.folder / "out.csv").read_text()


@pytest.mark.slow
def test_shards_merge_and_any_gap_is_red(project):
    project.suite('case = [{ name = "c", run = ["echo"], matrix.n = [1, 2, 3, 4, 5] }]')
    for index in (1, 2):
        assert project.regress("--shard", f"{index}/2", "--out", f"elsewhere/{index}").code == 0
    (project.folder / "elsewhere").rename(project.folder / "runs")

    def merged(*runs):
        code = project.run("report", *(f"runs/{run}" for run in runs), "--out", project.out).code
        return code, [cause(result) for result in project.results.values() if result["verdict"] != "passed"][:1]

    assert merged(1, 2) == (0, [])
    assert len(project.junit.findall(".//testcase")) == 5
    assert 'href="../../runs/2/s/c.n-2/stdout.log"' in (project.out / "report.html").read_text()
    assert merged(1) == (1, ["shard 2/2 of s is missing"])
    assert merged(1, 2, 2) == (1, ["shard 2/2 of s is given 2 times"])
    assert "has left no results" in merged(1, 2, 3)[1][0]
    project.regress("--shard", "2/2", "--match", "*[n=1]", "--match", "*[n=2]", "--out", "runs/other")
    assert "did not all split the same cases" in merged(1, "other")[1][0]
    project.regress("--shard", "2/2", "--max-time", "0.001", "--out", "runs/stopped")
    assert "--max-time" in merged(1, "stopped")[1][0]
    project.regress("--shard", "2/2", "--failed", "--out", "runs/stopped")
    assert merged(1, "stopped") == (1, ["shard 2/2 of s is missing"])
    file = project.folder / "runs/2/results.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"results": []}))
    assert "has lost some" in merged(1, 2)[1][0]


def test_labels_keep_runs_apart(project):
    project.suite('case = [{ name = "c", run = ["true"] }]')
    for label in ("a", "b"):
        project.regress("--label", label, "--out", label)
    assert project.run("report", "a", "b", "--out", project.out).code == 0
    assert [case.get("name") for case in project.junit.iterfind(".//testcase")] == ["c @ a", "c @ b"]
    assert 'id="platforms"' in (project.out / "report.html").read_text()
    assert [one["label"] for one in json.loads((project.out / "results.json").read_bytes())["results"]] == ["a", "b"]
    assert project.run("report", "a", "a").code == 1
    project.run("report", "a", "--out", "a").assert_refused("would be lost")
    project.regress("--shard", "0/2").assert_refused("from 1 to N")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflows_pass_actionlint():
    files = [ROOT / "ci/github-workflow.yml", *ROOT.glob(".github/workflows/*.yml")]
    done = subprocess.run(["actionlint", *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
