"""A run is a function that any Python code can call."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness.core.errors import HarnessError
from harness.execution.stop import StopRequest
from harness.runner.events import Listener
from harness.runner.options import Options, Output, Schedule, Selection
from harness.runner.pipeline import run

GOOD_AND_BAD = 'case = [{ name = "good", run = ["echo", "hello"] }, { name = "bad", run = ["false"] }]'


def options_for(project, out="out"):
    selection = Selection((str(project.suite_folder),))
    return Options(selection, schedule=Schedule(jobs=1), output=Output(project.folder / out))


def verdicts(report):
    return {result.name: result.verdict for result in report.results}


def handlers():
    return {number: signal.getsignal(number) for number in signal.valid_signals()}


class Recorder(Listener):
    def __init__(self):
        self.events = []
        self.handlers_meanwhile = None

    def run_started(self, report):
        self.events.append(("started", len(report.results)))

    def case_finished(self, result):
        self.events.append((result.name, result.verdict))
        self.handlers_meanwhile = handlers()

    def run_finished(self, report):
        self.events.append(("finished", report.exit_code))


def test_it_runs_twice_and_leaves_the_process_as_it_was(project, capfd):
    project.suite(GOOD_AND_BAD)
    handlers_before, children_before = handlers(), psutil.Process().children(recursive=True)
    for _ in range(2):
        recorder = Recorder()
        assert verdicts(run(options_for(project), recorder)) == {"good": "passed", "bad": "failed"}
        assert recorder.events == [("started", 2), ("good", "passed"), ("bad", "failed"), ("finished", 1)]
        assert recorder.handlers_meanwhile == handlers_before
    assert capfd.readouterr() == ("", "")
    assert psutil.Process().children(recursive=True) == children_before
    assert (project.folder / "out/junit.xml").exists()


def test_two_threads_run_at_once(project):
    project.suite(GOOD_AND_BAD)
    with ThreadPoolExecutor() as threads:
        reports = list(threads.map(lambda out: run(options_for(project, out), Listener()), ["first", "second"]))
    assert list(map(verdicts, reports)) == [{"good": "passed", "bad": "failed"}] * 2


def test_the_caller_can_stop_it(project):
    project.suite('case = [{ name = "slow", run = ["sleep", "600"] }]')
    stop = StopRequest()

    class Impatient(Listener):
        def progressed(self, done, total, running):
            stop.reason = "the caller gave up"

    (result,) = run(options_for(project), Impatient(), stop).results
    assert (result.verdict, result.is_unfinished) == ("error", True)


def test_a_bad_suite_is_an_exception(project, capfd):
    project.suite("case = [{ nmae = 1 }]")
    with pytest.raises(HarnessError, match="nmae"):
        run(options_for(project), Listener())
    assert capfd.readouterr() == ("", "")
