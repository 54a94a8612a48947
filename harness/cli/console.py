"""What a person sees: live progress on a terminal, plain lines elsewhere, and a closing summary."""

import math
import textwrap
import time
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Self, TextIO, cast

from harness.cli.stdout import QueuedStdout
from harness.core.files import short_path
from harness.core.model import Result, Verdict
from harness.core.text import for_console, printable, shorten
from harness.execution.stop import StopRequest
from harness.report.causes import Cause, causes_of, key_of_cause
from harness.report.words import cause, explanation, last_lines, total_by_verdict, what_ran, with_history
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
_WIDTH = 116


class Console(Listener):
    """Prints the events of a run as they come, and never makes the run wait.

    On leaving, it waits for the reader to take the rest, until a stop request comes or `max_time` seconds are over.
    """

    def __init__(self, stop: StopRequest | None = None, max_time: float | None = None) -> None:
        self._stop = stop or StopRequest()
        self._deadline = time.monotonic() + (max_time or math.inf)
        self._live: Live | None = None
        self._first_with_cause: dict[Hashable, str] = {}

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
        self._say_in_styles([(label, style), (text, "")])

    def _say_in_styles(self, parts: Sequence[tuple[str, str]]) -> None:
        """Prints one line from pairs of a text and its style."""
        if self._live:
            from rich.text import Text

            line = Text.assemble(*((for_console(text), style) for text, style in parts))
            self._live.console.print(line, soft_wrap=True)
        else:
            self._stdout.write(for_console("".join(text for text, _ in parts)) + "\n")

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
        line = f" {with_history(result.title, result)}"
        if result.folder:
            line += f"  {result.wall_seconds:.2f} s  ({what_ran(result)})"
        if not is_pass:
            line += f": {self._cause_once(result)}"
        self.say(line, f"{label or usual:5}", style)
        for finding in result.findings:
            if finding.level == "warning":
                self.say(f"      warning: {finding.message}")

    def _cause_once(self, result: Result) -> str:
        """The result's cause, or the name of an earlier case that had the same."""
        if result.verdict.is_red and not result.is_unfinished:
            first = self._first_with_cause.setdefault(key_of_cause(result), result.title)
            if first != result.title:
                return f"same cause as {first}"
        return shorten(cause(result), 300)

    def summary(self, results: Sequence[Result], seconds: float, reports: str) -> None:
        """Prints each cause of a red result in full, and then the totals and where the reports are."""
        never_started = [result for result in results if result.is_unfinished and not result.folder]
        for one in causes_of([result for result in results if result.folder or not result.is_unfinished]):
            if one.is_shared:
                self._shared_failure(one)
            else:
                self.failure(one.results[0])
        if never_started:
            self.say(f"\n{len(never_started)} of {len(results)} did not run: {cause(never_started[0])}")
        parts: list[tuple[str, str]] = []
        for verdict, total in total_by_verdict(results).items():
            parts += [(", " if parts else "\n", ""), (total, _LABELS[verdict][1])]
        duration = f" in {seconds:.1f} s" if seconds else ""
        self._say_in_styles([*parts, (f"{duration}. Reports: {reports}", "")])

    def failure(self, result: Result) -> None:
        """Prints a red result's cause, its last output, its folder and the next commands."""
        label, style = _LABELS[result.verdict]
        self.say(f" {with_history(result.title, result)}", f"\n{label}", style)
        self._evidence(Cause([result]))

    def _shared_failure(self, shared: Cause) -> None:
        first = shared.results[0]
        label, style = _LABELS[first.verdict]
        gist = f": {shorten(first.findings[0].gist, 300)}" if first.findings[0].gist else ""
        self.say(f" {len(shared.results)} cases, for one cause{gist}", f"\n{label}", style)
        titles = ", ".join(with_history(result.title, result) for result in shared.results)
        lines = textwrap.wrap(titles, _WIDTH, break_long_words=False, break_on_hyphens=False)
        self.say("  cases: " + "\n         ".join(lines))
        if first.folder:
            self.say(f"  in {first.title}:")
        self._evidence(shared)

    def _evidence(self, of_cause: Cause) -> None:
        """Prints what the first case with the cause has to show, and the commands."""
        result = of_cause.results[0]
        first, *rest = explanation(result).splitlines()
        # The bar keeps a program's output from starting a line, where a CI service might obey it.
        lines = [first, *(f"| {line}" for line in rest)]
        if output := last_lines(result):
            lines += ["last output:", *(f"| {shorten(line, 300)}" for line in output)]
        if result.folder:
            lines.append(f"logs:  {short_path(result.folder)}")
        if result.rerun:
            lines.append(f"rerun: {result.rerun}")
        lines += [f"bless: {command}" for command in of_cause.bless_commands]
        self.say("\n".join(f"  {line}" for line in lines))
