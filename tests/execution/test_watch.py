"""Every file in `watch` is searched, or the case says that it was not."""

import pytest

from tests.support import Project, cause, story

FAULT = "Memory access fault by GPU node-1"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("watch"))
    project.suite(f"""
        [[case]]
        name = "unread"
        run = ["sh", "-c", "mkfifo fifo; mkdir folder; ln -s loop loop; echo fine > late"]
        before = [["true"]]
        watch = ["never.log", "fifo", "folder", "loop", "late"]
        [[case]]
        name = "rewritten"
        run = ["sh", "-c", "seq 1000 > a.log; printf half >> a.log; sleep 0.3; echo {FAULT} > a.log"]
        watch = ["a.log"]
        [[case]]
        name = "appended"
        before = [["sh", "-c", "seq 100000 > a.log"]]
        run = ["sh", "-c", "echo {FAULT} >> a.log"]
        watch = ["a.log"]
        [[case]]
        name = "same_name"
        run = ["sh", "{{suite}}/two_logs.sh"]
        watch = ["a/x.log", "b/x.log"]
        [[case]]
        name = "like_a_console"
        run = ["sh", "-c", "seq 5; sleep 0.3; echo {FAULT} > stdout.log"]
        watch = ["stdout.log"]
    """)
    project.write(
        "two_logs.sh",
        """
        mkdir a b; seq 5 > b/x.log; printf 'Memory acc' > a/x.log; sleep 0.3
        echo other >> b/x.log; sleep 0.3
        echo ess fault by GPU node-1 >> a/x.log
        """,
    )
    project.regress("--jobs", 2)
    return project.results


def test_a_file_that_was_not_searched_is_a_warning(results):
    assert results["unread"]["verdict"] == "passed"
    assert [finding["message"] for finding in results["unread"]["findings"] if finding["level"] == "warning"] == [
        "`watch`: never.log never appeared, so it was not searched",
        *(f"`watch`: {name} is not a regular file, so it was not searched" for name in ("fifo", "folder", "loop")),
    ]


@pytest.mark.parametrize(
    ("case", "place"),
    [
        ("rewritten", "a.log:1"),
        ("appended", "a.log:100001"),
        ("same_name", "./a/x.log:1"),
        ("like_a_console", "./stdout.log:1"),
    ],
)
def test_a_fault_is_found_at_its_own_line(results, case, place):
    assert cause(results[case]) == f"gpu-memory-fault at {place}: {FAULT}", story(results[case])
    assert FAULT in results[case]["findings"][0]["exhibit"]["lines"]
