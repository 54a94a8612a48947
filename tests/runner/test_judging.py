"""Results that must not be taken for a skip, a known failure or a mismatch."""

import os

from tests.support import DATA, cause, story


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


def test_strict_fails_a_case_whose_trace_has_a_warning(project):
    # This stands in for rocprofv3. It delivers two kernels that overlap on one queue.
    project.write(
        "bin/rocprofv3",
        f"""\
        #!/bin/sh
        while test "$1" != -d; do shift; done
        cp "{DATA}/cases/bad_timestamps/overlap_kernel_trace.csv" "$2/1_kernel_trace.csv"
        """,
    ).chmod(0o755)
    project.suite("""
        defaults = { run = ["true"], tool = "rocprofv3", tool_args = ["--kernel-trace", "--output-format", "csv"] }
        case = [{ name = "plain" }, { name = "strict", strict = true }]
    """).regress(env={"PATH": f"{project.suite_folder / 'bin'}:{os.environ['PATH']}"})
    assert project.verdicts == {"plain": "passed", "strict": "failed"}
    assert "by 50 ns" in cause(project.results["strict"])


def test_a_fatal_line_is_not_excused_by_a_match_of_skip_regex(project):
    project.suite("""
        defaults = { skip_regex = ["no device"], fail_regex = ["FATAL"] }
        case = [
            { name = "skips", run = ["sh", "-c", "echo no device; exit 3"] },
            { name = "faults", run = ["sh", "-c", "echo no device; echo FATAL; exit 3"] },
        ]
    """).regress()
    assert project.verdicts == {"skips": "skipped", "faults": "failed"}
    assert [finding["kind"] for finding in project.results["faults"]["findings"]] == ["abort", "exit"]


def test_exit_code_is_not_asked_of_the_commands_before_the_app(project):
    project.suite("""
        defaults = { run = ["sh", "-c", "exit 3"], exit_code = 3 }
        case = [{ name = "set up", before = [["true"]] }, { name = "not set up", before = [["sh", "-c", "exit 3"]] }]
    """).regress()
    assert project.verdicts == {"set up": "passed", "not set up": "error"}


def test_a_check_does_not_pass_on_output_that_was_cut(project):
    project.write("app.sh", "seq 10000")
    project.suite("""
        defaults.run = ["sh", "{suite}/app.sh"]
        defaults.check = [{ kind = "files", file = "stdout" }]
        case = [{ name = "whole" }, { name = "cut", output_limit = 4096 }]
    """).regress()
    assert project.verdicts == {"whole": "passed", "cut": "failed"}
    assert "stdout was cut" in cause(project.results["cut"])
