"""Results that must not be taken for a skip, a known failure or a mismatch."""

import os

from tests.support import cause, story


def test_live_makes_a_match_of_skip_regex_an_error(project):
    project.suite("""
        case = [
            { name = "skips", run = ["echo", "no device"], skip_regex = ["no device"] },
            { name = "passes", run = ["true"] },
        ]
    """)
    assert (project.regress().code, project.verdicts) == (0, {"skips": "skipped", "passes": "passed"})
    assert (project.regress("--live").code, project.verdicts) == (1, {"skips": "error", "passes": "passed"})
    assert all(words in cause(project.results["skips"]) for words in ("no device", "--live"))


def test_an_error_beside_a_failure_is_not_the_expected_failure(project):
    project.write("checks.py", "def divides(records):\n    return 1 / 0\n")
    project.write("trace.txt", "10:20 1:1 hsa_init() = 0 :1\n")
    project.suite("""
        defaults.run = ["cp", "{suite}/trace.txt", "."]
        template.fails.check = [{ kind = "files", file = "absent" }]
        template.breaks.check = [
            { kind = "files", file = "absent" },
            { kind = "python", file = "trace.txt", function = "checks.py:divides" },
        ]
        case = [
            { name = "known failure", extends = "fails", xfail = "a bug" },
            { name = "known failure and error", extends = "breaks", xfail = "a bug" },
            { name = "intended failure", extends = "fails", expect_failure.kind = "files" },
            { name = "intended failure and error", extends = "breaks", expect_failure.kind = "files" },
        ]
    """)
    assert project.regress().code == 1
    assert project.verdicts == {
        "known failure": "xfailed",
        "known failure and error": "error",
        "intended failure": "passed",
        "intended failure and error": "error",
    }
    assert "ZeroDivisionError" in story(project.results["known failure and error"])


def test_no_check_runs_on_an_unsound_trace(project):
    # This stands in for rocprofv3. It writes one call, which starts at 20 and ends when the app's argument says.
    project.write(
        "bin/rocprofv3",
        """\
        #!/bin/sh
        for word; do
            test "$previous" = -d && folder=$word
            previous=$word
        done
        cat > "$folder/1_hsa_api_trace.csv" <<END
        "Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp"
        "HSA_CORE_API","hsa_signal_create",1,1,1,20,$word
        END
        """,
    ).chmod(0o755)
    project.suite("""
        defaults.tool = "rocprofv3"
        defaults.tool_args = ["--hsa-trace", "--output-format", "csv"]
        defaults.check = [{ kind = "expect", name = "hsa_queue_create" }, { kind = "command", run = ["touch", "ran"] }]
        case = [{ name = "sound", run = ["true", "30"] }, { name = "unsound", run = ["true", "10"] }]
    """).regress(env={"PATH": f"{project.suite_folder / 'bin'}:{os.environ['PATH']}"})
    kinds = {name: [finding["kind"] for finding in result["findings"]] for name, result in project.results.items()}
    assert kinds == {"sound": ["expect"], "unsound": ["trace"]}
    assert "hsa_signal_create ends 10 ns before it starts" in cause(project.results["unsound"])
    assert list(project.out.rglob("ran")) == [project.out / "s/sound/work/ran"]
