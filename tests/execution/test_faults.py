"""Real processes that hang, crash, flood and escape. One run holds them all, so that they wait side by side."""

import sys
from pathlib import Path

import pytest

from tests.support import DATA, Project, cause, story

SUITE = """
[defaults]
timeout = 100
grace = 0.5

[template.brief]
timeout = 2

[[case]]
name = "stuck"
extends = "brief"
run = ["{fault}", "{how}"]
matrix.how = ["hang", "spin", "ignore-term", "complain-on-term", "daemon-and-hang"]

[[case]]
name = "fault"
run = ["{fault}", "{how}"]
matrix.how = ["daemon", "abort-and-hang", "segv"]

[[case]]
name = "idle"
run = ["{fault}", "hang"]
idle_timeout = 1

[[case]]
name = "chatty"
run = ["sh", "-c", "for i in $(seq 40); do echo $i; sleep 0.1; done"]
idle_timeout = 3

[[case]]
name = "flood"
run = ["sh", "-c", '"$0" flood 8 {shape}; echo "a needle"; "$0" flood 8 {shape}', "{fault}"]
matrix.shape = ["lines", "solid"]
output_limit = 4096
pass_regex = ["a needle"]

[[case]]
name = "fault in a flood"
run = ["sh", "-c", '"$0" flood 3 solid; printf "GPU core dump failed"; "$0" flood 3 solid', "{fault}"]
output_limit = 4096

[[case]]
name = "caught, then hung"
run = ["{python}", "{data}/cases/hang_after_abort.py"]
timeout = 10
pass_regex = ["PASSED!"]

[[case]]
name = "lookalikes"
run = ["cat", "{data}/cases/lookalikes_{kind}.log"]
matrix.kind = ["benign", "fatal"]

[[case]]
name = "hostile"
run = ["sh", "-c", 'cat "$0"; exit 1', "{data}/cases/hostile_output.bin"]

[[case]]
name = "hostile and large"
run = ["{python}", "-c", "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read() * 110_000); exit(1)",
       "{data}/cases/hostile_output.bin"]

[[case]]
name = "backtrace after the fault"
run = ["sh", "-c", "echo 'Fatal Python error: Aborted'; sleep 0.5; echo frames > trace.txt"]
grace = 60

[[case]]
name = "unfinished line"
run = ["sh", "-c", "printf 'double free or'; sleep 0.2; printf ' corruption'; sleep 99"]

[[case]]
name = "log file"
run = ["sh", "-c", "sleep 0.1; printf 'fine\\\\nbad lane\\\\n' > run.log; sleep 99"]
watch = ["run.log"]
fail_regex = ["bad lane"]

[[case]]
name = "backtracking"
run = ["sh", "-c", "echo aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!; sleep 99"]
fail_regex = ['^(a+)+$']

[[case]]
name = "kills its worker"
run = ["sh", "-c", "kill -9 $PPID; sleep 99"]

[[case]]
name = "no such program"
run = ["./absent"]

[[case]]
name = "hungry"
run = ["{python}", "-c", "data = b'x' * (200 << 20)"]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory, fault):
    project = Project(tmp_path_factory.mktemp("faults"))
    project.suite(f'vars = {{ fault = "{fault}", data = "{DATA}", python = "{sys.executable}" }}\n{SUITE}')
    assert project.regress("--jobs", 4).code == 1
    return project


def test_nothing_survives(run):
    assert run.survivors() == []


@pytest.mark.parametrize(
    ("case", "verdict", "words"),
    [
        ("stuck[how=hang]", "failed", "timeout: still running after 2 s"),
        ("stuck[how=ignore-term]", "failed", "timeout"),
        ("stuck[how=complain-on-term]", "failed", "timeout"),
        ("stuck[how=daemon-and-hang]", "failed", "timeout"),
        ("fault[how=daemon]", "passed", "fault daemon"),
        ("fault[how=abort-and-hang]", "failed", "gpu-memory-fault at stdout.log:2: Memory access fault"),
        ("fault[how=segv]", "failed", "crashed with SIGSEGV"),
        ("idle", "failed", "no output for 1 s"),
        ("fault in a flood", "failed", "gpu-core-dump"),
        ("caught, then hung", "failed", "rocprofv3 caught signal 6"),
        ("lookalikes[kind=fatal]", "failed", "gpu-hang at stdout.log:2"),
        ("unfinished line", "failed", "heap-corruption"),
        ("log file", "failed", "fail_regex 'bad lane' at run.log:2"),
        ("backtracking", "error", "the pattern '^(a+)+$' took over"),
        ("kills its worker", "error", "worker process died"),
        ("no such program", "error", "cannot start the command: ./absent"),
    ],
)
def test_verdict_and_cause(run, case, verdict, words):
    assert run.verdicts[case] == verdict
    assert words in cause(run.results[case])


@pytest.mark.parametrize("case", ["chatty", "lookalikes[kind=benign]"])
def test_no_false_alarm(run, case):
    assert (run.verdicts[case], run.results[case]["findings"]) == ("passed", [])


def test_a_timeout_says_what_was_going_on(run):
    assert "fault hang: blocked" in story(run.results["stuck[how=hang]"])
    assert "fault spin: spinning" in story(run.results["stuck[how=spin]"])
    assert run.results["stuck[how=hang]"]["last_output"] == "waiting\n"


def test_the_answer_to_our_signal_is_saved_but_is_no_crash(run):
    assert "### ERROR ###" in run.log("stuck[how=complain-on-term]")
    assert "rocprof-sys-error" not in story(run.results["stuck[how=complain-on-term]"])


def test_a_leak_is_a_warning(run):
    assert [(found["kind"], found["level"]) for found in run.results["fault[how=daemon]"]["findings"]] == [
        ("leak", "warning")
    ]


@pytest.mark.parametrize("case", ["flood[shape=lines]", "flood[shape=solid]"])
def test_a_flood_keeps_head_and_tail_and_is_searched_whole(run, case):
    log = run.log(case)
    assert run.verdicts[case] == "passed"
    assert log.startswith("the head\n") and log.endswith("the tail\n")
    assert "needle" not in log and len(log) < 4200


def test_a_faulted_case_may_finish_writing(run):
    assert run.verdicts["backtrace after the fault"] == "failed"
    assert run.log("backtrace after the fault", "work/trace.txt") == "frames\n"


@pytest.mark.parametrize("case", ["hostile", "hostile and large"])
def test_hostile_output_stays_readable_in_junit(run, case):
    element = run.junit.find(f".//testcase[@name='{case}']")
    assert element.find("failure") is not None
    assert 'lane 3 differs in tile<float, 4>(a&, "b")' in element.findtext("system-out")
    assert Path(run.out, "junit.xml").stat().st_size < 200_000


def test_time_and_memory_are_recorded(run):
    assert run.results["hungry"]["peak_memory_bytes"] > 200 << 20
    assert run.results["stuck[how=spin]"]["cpu_seconds"] > run.results["stuck[how=hang]"]["cpu_seconds"]
    assert run.results["stuck[how=spin]"]["wall_seconds"] >= 2
