import os
import shutil

from tests.support import DATA, cause, story


def test_a_result_from_an_earlier_run_is_not_read_by_any_path(project):
    left = project.folder / "left.txt"
    for path in (left, project.write("input.txt", "")):
        path.write_text("42")
        os.utime(path, (0, 0))
    project.write("app.c", "int main(void) { return 0; }")
    project.suite(f"""
        [build.app]
        sources = ["app.c"]

        [[case]]
        name = "read"
        run = ["sh", "-c", "cp -p '{left}' copy.txt; echo 42 > '{left}.new'"]
        check = [{{ kind = "files", file = "{{path}}" }}]
        matrix.of = [
          {{ id = "earlier-run", vars = {{ path = "{left}" }} }},
          {{ id = "this-run", vars = {{ path = "{left}.new" }} }},
        ]

        [[case]]
        name = "inputs"
        run = ["cp", "-p", "{left}", "copy.txt"]
        check = [{{ kind = "files", file = ["{{suite}}/input.txt", "{{build.app}}", "{{work}}/copy.txt"] }}]
    """).regress()
    for name, result in project.results.items():
        if "earlier-run" in name:
            assert "left.txt is older than this run" in cause(result)
        else:
            assert result["verdict"] == "passed", story(result)


def test_an_expected_failure_excuses_no_other_check(project):
    project.suite("""
        [defaults]
        run = ["sh", "-c", "echo 1 > log; exit 3"]
        expect_failure = { kind = "exit" }

        [[case]]
        name = "holds"
        check = [{ kind = "files", file = "log" }]

        [[case]]
        name = "does-not-hold"
        check = [{ kind = "files", file = "log", holds_regex = ["2"] }]

        [[case]]
        name = "second-check"
        run = ["true"]
        expect_failure = { kind = "files", regex = "meant" }
        check = [{ kind = "files", file = "meant" }, { kind = "files", file = "other" }]

        [[case]]
        name = "crash"
        tool = "builtin"
        run = ["sh", "-c", "echo 1 > log; kill -SEGV $$"]
        expect_failure = { kind = "signal" }
        check = [{ kind = "expect", name = "hsa_init" }, { kind = "files", file = "log" }]

        [[case]]
        name = "no-trace"
        tool = "builtin"
        run = ["true"]
        expect_failure = { kind = "trace" }
        check = [{ kind = "expect", name = "hsa_init" }, { kind = "files", file = "log" }]
    """)
    printed = project.regress().stdout
    results = project.results
    assert [name for name, verdict in project.verdicts.items() if verdict == "passed"] == ["holds", "crash"]
    assert results["holds"]["checks"] == results["crash"]["checks"] == [{"check": "files", "records": 1}]
    assert "does not hold '2'" in cause(results["does-not-hold"])
    assert "no file matches 'other'" in cause(results["second-check"])
    assert "no file matches 'log'" in cause(results["no-trace"])
    assert "checks not run" in printed
    for name in ("crash", "no-trace"):
        assert "nothing whole to judge: expect\n" in story(results[name])


def test_at_most_has_no_free_count_for_a_name_that_left_any_count(project):
    shutil.copy(DATA / "roctracer/good_1.txt", project.suite_folder)
    suite = """
        [[case]]
        name = "budget"
        run = ["true"]
        check = [{ kind = "golden", mode = "at_most", file = "{suite}/good_1.txt", any_count = ["hsa_signal_create"] }]
    """
    assert project.suite(suite).run("bless", "--suite", "s").code == 0
    assert project.regress().code == 0
    assert project.suite(suite.replace('"hsa_signal_create"', "")).regress().code == 1
    assert cause(project.results["budget"]) == "hsa_signal_create has no count in the golden; bless it again"
