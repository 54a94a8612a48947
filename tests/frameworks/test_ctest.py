"""CTest's tests as cases, judged beside ctest itself."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.placeholders import escaped, fill_text
from harness.frameworks.ctest.regex import compile_cmake_regex
from tests.support import cause, story

SOURCE = Path(__file__).with_name("ctest_project")
ENV = {"INHERITED": "outer", "GONE": "here"}
ONE_GPU = {"version": {"major": 1, "minor": 0}, "local": [{"gpus": [{"id": "0", "slots": 2}]}]}


@pytest.fixture
def built(project):
    subprocess.run(["cmake", "-S", SOURCE, "-B", project.folder / "cmake"], check=True, capture_output=True)
    return project


def verdicts_of_ctest(build):
    (build / "gpus.json").write_text(json.dumps(ONE_GPU))
    command = ["ctest", "-j4", "--resource-spec-file", build / "gpus.json"]
    output = subprocess.run(command, cwd=build, env=os.environ | ENV, capture_output=True, text=True).stdout
    verdicts = {}
    lines = re.findall(r"Test +#(\d+): (.+?) \.+(?: +|\*\*\*)(.*)", output)
    for _, name, status in sorted(lines, key=lambda line: int(line[0])):
        verdict = "red"
        if status.startswith("Passed"):
            verdict = "passed"
        elif status.startswith(("Skipped", "Not Run (Disabled)")):
            verdict = "skipped"
        verdicts[f"{name} (2)" if name in verdicts else name] = verdict
    return verdicts


def test_every_verdict_is_ctests_own(built):
    expected = verdicts_of_ctest(built.folder / "cmake")
    done = built.run("regress", "--ctest", "cmake", "--jobs", 4, env=ENV)
    ours = {name: "red" if verdict in ("failed", "error") else verdict for name, verdict in built.verdicts.items()}
    assert (done.code, ours) == (1, expected)
    assert len(ours) == 64
    assert [ours[name] for name in ("modified", "second", "stop", "one_gpu", "wide_2")] == ["passed"] * 5

    results = built.results
    assert cause(results["fail_pattern"]) == "FAIL_REGULAR_EXPRESSION 'ERROR' at stdout.log:1: ERROR"
    assert "needs 'broken_start', which did not pass: exit code 1" in cause(results["broken_use"])
    assert cause(results["file_missing"]) == "REQUIRED_FILES: there is no file absent.dat"
    assert "PROCESSOR_AFFINITY is not honoured" in done.stdout
    assert results["one_gpu"]["platform"]["device"] == "gpu-sim"
    assert results["fails"]["rerun"].endswith("regress --ctest cmake --match fails")


def test_labels_and_fixtures_in_a_selection(built):
    built.run("regress", "--ctest", "cmake", "--tag", "smoke")
    assert built.verdicts == {"passes": "passed"}
    built.run("regress", "--ctest", "cmake", "--match", "use")
    assert built.verdicts == {"start": "passed", "use": "passed", "stop": "passed"}
    built.run("regress", "--ctest", "cmake", "--ctest-arg=-R", "--ctest-arg=^pass_any$")
    assert built.verdicts == {"pass_any": "passed"}


def test_a_suite_adds_keys_to_the_tests(built):
    built.suite("""
        [[discover]]
        name = "lib"
        ctest = "../cmake"
        args = ["-L", "quick"]
        tags = ["ours"]
        override.fails = { xfail = "a known bug" }
    """)
    assert built.regress("--tag", "ours").code == 0
    assert built.verdicts == {"lib/passes": "passed", "lib/fails": "xfailed"}
    built.regress("--tag", "smoke")
    assert built.verdicts == {"lib/passes": "passed"}


def test_a_fatal_line_outranks_a_pass_pattern(project):
    project.write(
        "CTestTestfile.cmake",
        """
        add_test(a sh -c "echo good && echo Memory access fault by GPU node-1")
        set_tests_properties(a PROPERTIES PASS_REGULAR_EXPRESSION good)
        """,
    )
    assert project.run("regress", "--ctest", "s").code == 1
    assert "gpu-memory-fault" in story(project.results["a"])


def test_the_default_timeout_is_the_projects(project):
    project.write("CTestTestfile.cmake", "add_test(a sleep 20)")
    project.write("DartConfiguration.tcl", "TimeOut: 1\n")
    project.run("regress", "--ctest", "s")
    assert "still running after 1 s" in cause(project.results["a"])


def test_a_clean_up_may_be_the_next_set_up(project):
    project.write(
        "CTestTestfile.cmake",
        """
        add_test(fill true)
        add_test(move true)
        add_test(read true)
        set_tests_properties(fill PROPERTIES FIXTURES_REQUIRED old FIXTURES_SETUP data)
        set_tests_properties(move PROPERTIES FIXTURES_CLEANUP old FIXTURES_SETUP new)
        set_tests_properties(read PROPERTIES FIXTURES_REQUIRED "data;new")
        """,
    )
    assert project.run("regress", "--ctest", "s").code == 0


def test_a_modification_starts_from_the_tables_env(project):
    project.write(
        "CTestTestfile.cmake",
        """
        add_test(a printenv LIST TERM)
        set_tests_properties(a PROPERTIES ENVIRONMENT_MODIFICATION LIST=path_list_append:theirs)
        """,
    )
    project.suite('discover = [{ ctest = ".", env = { LIST = "ours", TERM = "vt100" } }]').regress()
    assert project.log("a") == "ours:theirs\nvt100\n"


def test_a_folder_without_tests_is_refused(project):
    project.run("regress", "--ctest", "s").assert_refused("--ctest s", "no test")
    project.run("regress", "--ctest", "absent").assert_refused("--ctest absent", "No such file")


def test_regular_expressions_match_as_in_cmake(tmp_path):
    regexes = [
        "a.b",
        "^b",
        "a$",
        "[]a]+$",
        "[^]a]",
        "[a-c]-",
        "[-a]b",
        r"[\n]",
        r"\.",
        r"\n",
        "a{1}",
        "(a|b)+\n",
        "[a^]",
    ]
    texts = ["a\nb", "a\n", "]a", "b-", "-b", "\\", "n", "a{1}", ".", "^"]
    pairs = [(regex, text) for regex in regexes for text in texts]
    lines = [f'string(REGEX MATCH [=[{regex}]=] m [=[{text}]=])\nstring(LENGTH "${{m}}" n)' for regex, text in pairs]
    (tmp_path / "match.cmake").write_text("".join(f"{line}\nmessage(${{n}})\n" for line in lines))
    lengths = subprocess.run(["cmake", "-P", tmp_path / "match.cmake"], capture_output=True, text=True, check=True)
    for (regex, text), length in zip(pairs, lengths.stderr.split(), strict=True):
        found = compile_cmake_regex(regex).search(text)
        assert len(found[0] if found else "") == int(length), (regex, text)


@given(st.text("{}$a."))
def test_escaped_text_has_no_placeholders(text):
    assert fill_text(escaped(text), {"a": "filled"}) == text
