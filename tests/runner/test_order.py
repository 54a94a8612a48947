"""Cases that wait for others: `needs`, `after` and `cleanup`, and `locks` and `slots`."""

import json

import pytest

from tests.support import cause

# Each case adds its name to one file, and fails if a file of its name exists.
SERVER = """
    defaults.run = ["sh", "-c", "echo {id} >> ~/order; ! test -e ~/{id}"]
    case = [
        { name = "stop", vars.id = "stop" },
        { name = "query", vars.id = "query{n}", matrix.n = [1, 2], needs = ["fill"] },
        { name = "fill", vars.id = "fill", needs = ["start"] },
        { name = "start", vars.id = "start", cleanup = ["stop"] },
    ]
"""


def order(project):
    return [name.rstrip("12") for name in (project.folder / "order").read_text().split()]


def test_set_up_comes_first_and_clean_up_last_in_every_repeat(project):
    assert project.suite(SERVER).regress("--jobs", 4, "--repeat", 2).code == 0
    assert order(project) == ["start", "fill", "query", "query", "stop"] * 2


def test_a_selected_case_brings_its_set_up_and_clean_up(project):
    assert project.suite(SERVER).regress("--match", "query[n=2]").code == 0
    assert order(project) == ["start", "fill", "query", "stop"]


def test_a_red_set_up_is_an_error_on_all_that_need_it(project):
    (project.folder / "start").touch()
    project.suite(SERVER).regress()
    assert order(project) == ["start", "stop"]
    assert (project.verdicts["fill"], project.verdicts["query[n=1]"]) == ("error", "error")
    assert "needs 'start', which did not pass: exit code 1" in cause(project.results["fill"])


def test_fail_fast_still_cleans_up_and_failed_sets_up_again(project):
    (project.folder / "query1").touch()
    project.suite(SERVER).regress("--fail-fast", "--jobs", 1)
    assert order(project) == ["start", "fill", "query", "stop"]
    (project.folder / "query1").unlink()
    assert project.regress("--failed").code == 0
    assert order(project)[4:] == ["start", "fill", "query", "query", "stop"]


def test_each_shard_has_its_own_set_up_and_they_merge(project):
    project.suite(SERVER)
    assert [project.regress("--shard", f"{n}/2", "--out", f"shard{n}").code for n in (1, 2)] == [0, 0]
    assert project.run("report", "shard1", "shard2").code == 0
    merged = json.loads((project.folder / "build/report/results.json").read_text())["results"]
    assert {"query[n=1]", "query[n=2]", "start (shard 1/2)", "start (shard 2/2)"} < {one["name"] for one in merged}


def test_a_skipped_need_skips_and_after_only_orders(project):
    project.suite("""
        case = [
            { name = "needs", run = ["true"], needs = ["skipped"] },
            { name = "after", run = ["sh", "-c", "test -e ~/done"], after = ["skipped", "fails"] },
            { name = "skipped", run = ["true"], skip = "not today" },
            { name = "fails", run = ["sh", "-c", "sleep 0.2; touch ~/done; false"] },
        ]
    """).regress("--jobs", 4)
    assert project.verdicts == {"needs": "skipped", "after": "passed", "skipped": "skipped", "fails": "failed"}
    assert "not today" in cause(project.results["needs"])
    project.regress("--match", "after")
    assert project.verdicts == {"after": "passed"}


def test_bless_and_audit_run_the_set_up(project):
    project.write("trace.txt", "10:20 1:1 hsa_init() = 0 :1\n30:40 1:1 hsa_shut_down() = 0 :2\n")
    project.suite("""
        [[case]]
        name = "set up"
        run = ["sh", "-c", "cp trace.txt ~"]
        cwd = "."
        [[case]]
        name = "traced"
        run = ["sh", "-c", "mv ~/trace.txt ."]
        needs = ["set up"]
        check = [{ kind = "golden", file = "trace.txt" }]
    """)
    assert [project.run(task, "--suite", "s").code for task in ("bless", "audit")] == [0, 0]


@pytest.mark.parametrize("key", ['locks = ["port"]', "slots = 2", "slots = 9"])
def test_cases_that_must_not_overlap_take_turns(project, key):
    project.suite(f"""
        [[case]]
        name = "a"
        run = ["sh", "-c", "mkdir ~/busy && sleep 0.2 && rmdir ~/busy"]
        matrix.n = [1, 2, 3]
        {key}
    """)
    assert project.regress("--jobs", 3).code == 0


@pytest.mark.parametrize(
    ("keys", "words"),
    [('needs = ["strat"]', "did you mean 'start'"), ('cleanup = ["start"], needs = ["start"]', "wait for each other")],
)
def test_a_mistake_is_refused(project, keys, words):
    project.suite(f'defaults.run = ["true"]\ncase = [{{ name = "a", {keys} }}, {{ name = "start" }}]')
    project.regress().assert_refused("suite.toml", words)


def test_a_set_up_with_a_matrix_can_be_a_default(project):
    project.suite("""
        defaults = { run = ["true"], needs = ["create"] }
        case = [{ name = "create", matrix.n = [1, 2] }, { name = "query" }]
    """)
    assert project.regress("--match", "query").code == 0
    assert set(project.verdicts) == {"create[n=1]", "create[n=2]", "query"}
