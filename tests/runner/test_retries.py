"""What a later attempt at a case must not change."""

from tests.support import cause, story


def test_a_skip_on_a_retry_does_not_undo_the_failure(project):
    project.write("app.sh", "if test -e ~/tried; then echo no device; else touch ~/tried; exit 7; fi")
    project.suite('case = [{ name = "a", run = ["sh", "{suite}/app.sh"], skip_regex = ["no device"], retries = 1 }]')
    done = project.regress()
    assert (project.out / "s/a~2/stdout.log").read_text() == "no device\n"
    assert (done.code, project.verdicts) == (1, {"a": "failed"})
    assert cause(project.results["a"]) == "exit code 7, expected 0"
    assert (len(project.junit.findall(".//failure")), len(project.junit.findall(".//skipped"))) == (1, 0)


def test_a_retry_is_not_judged_by_the_files_of_an_earlier_attempt(project):
    # The first attempt writes the file and fails. The second ends well and writes nothing.
    # The pause is longer than one tick of the clock that stamps files.
    project.write("app.sh", 'test -e ~/"$1" && exit 0; touch ~/"$1"; echo 42 > "$1.txt"; sleep 0.05; exit 1')
    project.suite("""
        defaults = { run = ["sh", "{suite}/app.sh", "{id}"], retries = 1 }
        template.relative.check = [{ kind = "files", file = "{id}.txt" }]
        template.absolute.check = [{ kind = "files", file = "{suite}/{id}.txt" }]
        case = [
            { name = "fresh folder", vars.id = "a", extends = "relative" },
            { name = "own folder", vars.id = "b", extends = "relative", cwd = "." },
            { name = "absolute path", vars.id = "c", extends = "absolute", cwd = "." },
        ]
    """).regress()
    assert project.verdicts == {"fresh folder": "failed", "own folder": "failed", "absolute path": "failed"}
    assert "no file matches 'a.txt'" in story(project.results["fresh folder"])
    assert "b.txt is older than this run" in story(project.results["own folder"])
    assert "c.txt is older than this run" in story(project.results["absolute path"])


def test_a_retry_is_judged_by_a_file_that_it_writes_again(project):
    project.write("app.sh", "echo 42 > out.txt; test -e ~/tried || ! touch ~/tried")
    project.suite("""
        [[case]]
        name = "a"
        run = ["sh", "app.sh"]
        cwd = "."
        retries = 1
        check = [{ kind = "files", file = "out.txt" }]
    """).regress()
    assert project.verdicts == {"a": "flaky"}


def test_an_error_is_not_retried(project):
    project.write("set-up.sh", "test -e ~/tried || ! touch ~/tried")
    project.suite('case = [{ name = "a", before = [["sh", "{suite}/set-up.sh"]], run = ["true"], retries = 1 }]')
    assert (project.regress().code, project.verdicts) == (1, {"a": "error"})
