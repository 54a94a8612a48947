"""What a person sees: live progress on a terminal, plain lines elsewhere, and a closing summary."""

import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self, TextIO, cast

from harness.cli.stdout import QueuedStdout
from harness.core.files import short_path
from harness.core.model import Finding, Result, Verdict
from harness.core.text import for_console, printable, shorten
from harness.execution.stop import StopRequest
from harness.report.words import cause, explanation, totals, what_ran
from harness.runner.events import Listener

if TYPE_CHECKING:
    from rich.live import Live

_LABELS = {
    Verdict.PASSED: ("PASS", "green"),
    Verdict.FLAKY: ("FLAKY", "yellow"),
    Verdict.XFAILED: ("XFAIL", "yellow"),
    Verdict.SKIPPED: ("SKIP", "yellow"),
    Verdict.FAILED: ("FAIL", "bold red"),
    Verdict.ERROR: ("ERROR", "bold red"),
}
_LAST_LINES = 10


class Console(Listener):
    """Prints the events of a run as they come, and never makes the run wait.

    On leaving, it waits for the reader to take the rest, until a stop request comes or `max_time` seconds are over.
    """

    def __init__(self, stop: StopRequest | None = None, max_time: float | None = None) -> None:
        self._stop = stop or StopRequest()
        self._deadline = time.monotonic() + (max_time or math.inf)
        self._live: Live | None = None

    def __enter__(self) -> Self:
        self._stdout = QueuedStdout()
        if self._stdout.isatty():
            from rich.console import Console as Terminal
            from rich.live import Live

            self._live = Live(
                "",
                console=Terminal(file=cast(TextIO, self._stdout)),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
        self._stdout.finish(must_end=lambda: bool(self._stop.reason) or time.monotonic() > self._deadline)

    def command(self, line: str) -> None:
        """Prints a line as it is, for the CI service to obey."""
        self._stdout.write(f"{line}\n")

    def say(self, text: str, label: str = "", style: str = "") -> None:
        """Prints a line. On a terminal, its label has the style."""
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.assemble((label, style), for_console(text)), soft_wrap=True)
        else:
            self._stdout.write(f"{for_console(label + text)}\n")

    def noted(self, text: str) -> None:
        self.say(text)

    def build_finished(self, name: str) -> None:
        self.say(f" {name}", "BUILT", "dim")

    def case_retried(self, failure: Result) -> None:
        self._result_line(failure, "RETRY")

    def case_finished(self, result: Result) -> None:
        self._result_line(result)

    def progressed(self, done: int, total: int, running: Sequence[str]) -> None:
        if self._live and not self._stdout.is_behind:
            from rich.text import Text

            line = Text(printable(f"[{done}/{total}] {', '.join(running)}"), "dim", no_wrap=True, overflow="ellipsis")
            self._live.update(line, refresh=True)

    def _result_line(self, result: Result, label: str = "") -> None:
        usual, style = _LABELS[result.verdict]
        is_pass = result.verdict in (Verdict.PASSED, Verdict.FLAKY)
        line = f" {result.title}"
        if result.folder:
            line += f"  {result.wall_seconds:.2f} s  ({what_ran(result)})"
        if not is_pass:
            line += f": {shorten(cause(result), 300)}"
        self.say(line, f"{label or usual:5}", style)
        for finding in result.findings:
            if finding.level == "warning":
                self.say(f"      warning: {finding.message}")

    def summary(self, results: Sequence[Result], seconds: float, reports: str) -> None:
        """Prints each red result in full, and then the totals and where the reports are."""
        never_started = [result for result in results if result.is_unfinished and not result.folder]
        told: set[tuple[Finding, ...]] = set()  # a failed build is the cause of every case that needs it
        for result in results:
            if not result.verdict.is_red:
                continue
            if result.folder:
                self.failure(result)
            elif not result.is_unfinished and result.findings not in told:
                self.failure(result)
                told.add(result.findings)
        if never_started:
            self.say(f"\n{len(never_started)} of {len(results)} did not run: {cause(never_started[0])}")
        is_red = any(result.verdict.is_red for result in results)
        duration = f" in {seconds:.1f} s" if seconds else ""
        self.say(f"{duration}. Reports: {reports}", f"\n{totals(results)}", "bold red" if is_red else "green")

    def failure(self, result: Result) -> None:
        """Prints a red result's cause, its last output, its folder and the command that reruns it."""
        label, style = _LABELS[result.verdict]
        self.say(f" {result.title}", f"\n{label}", style)
        first, *rest = explanation(result).splitlines()
        # The bar keeps a program's output from starting a line, where a CI service might obey it.
        lines = [first, *(f"| {line}" for line in rest)]
        if output := printable(result.last_output).splitlines()[-_LAST_LINES:]:
            lines += ["last output:", *(f"| {shorten(line, 300)}" for line in output)]
        if result.folder:
            lines.append(f"logs:  {short_path(result.folder)}")
        if result.rerun:
            lines.append(f"rerun: {result.rerun}")
        self.say("\n".join(f"  {line}" for line in lines))
