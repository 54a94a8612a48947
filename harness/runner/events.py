"""How a run tells its caller what is happening."""

from collections.abc import Sequence

from harness.core.model import Report, Result


class Listener:
    """Hears the events of a run, in the thread that called it. A subclass overrides those that it wants."""

    def noted(self, text: str) -> None:
        """There is something to say that is not about a case's result, such as a case that is left out."""

    def run_started(self, report: Report) -> None:
        """The cases are planned. The report lists each of them as unfinished."""

    def build_finished(self, name: str) -> None:
        """A build has run, and has succeeded. One that was up to date has no event."""

    def case_retried(self, failure: Result) -> None:
        """An attempt has failed, and another will follow."""

    def case_finished(self, result: Result) -> None:
        """A case has its final verdict."""

    def progressed(self, done: int, total: int, running: Sequence[str]) -> None:
        """Called about ten times a second while builds or cases run."""

    def run_finished(self, report: Report) -> None:
        """The last event. It comes even if the run ends with an exception."""


class Listeners(Listener):
    """Passes each event on to several listeners, in order."""

    def __init__(self, *listeners: Listener) -> None:
        self._listeners = listeners

    def noted(self, text: str) -> None:
        for listener in self._listeners:
            listener.noted(text)

    def run_started(self, report: Report) -> None:
        for listener in self._listeners:
            listener.run_started(report)

    def build_finished(self, name: str) -> None:
        for listener in self._listeners:
            listener.build_finished(name)

    def case_retried(self, failure: Result) -> None:
        for listener in self._listeners:
            listener.case_retried(failure)

    def case_finished(self, result: Result) -> None:
        for listener in self._listeners:
            listener.case_finished(result)

    def progressed(self, done: int, total: int, running: Sequence[str]) -> None:
        for listener in self._listeners:
            listener.progressed(done, total, running)

    def run_finished(self, report: Report) -> None:
        for listener in self._listeners:
            listener.run_finished(report)
