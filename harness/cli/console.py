"""What a person sees: live progress on a terminal, plain lines elsewhere, and a closing summary."""

import contextlib
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from harness.core.files import short_path
from harness.core.model import ExitCode, Finding, Result, Verdict
from harness.core.text import for_console, printable, shorten
from harness.report.words import cause, explanation, totals, what_ran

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


class Console:
    def __init__(self) -> None:
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if sys.stdout.isatty():
            from rich.live import Live

            self._live = Live("", auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with contextlib.suppress(OSError):
                self._live.stop()

    def command(self, line: str) -> None:
        """One that the CI service is meant to obey."""
        with contextlib.suppress(OSError):
            print(line, flush=True)

    def say(self, text: str, label: str = "", style: str = "") -> None:
        """A reader that has gone away, such as `head`, must not cost the run its reports."""
        try:
            if self._live:
                from rich.text import Text

                self._live.console.print(Text.assemble((label, style), for_console(text)), soft_wrap=True)
            else:
                print(for_console(label + text), flush=True)
        except OSError:
            self._live = None
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def progress(self, done: int, total: int, running: Sequence[str]) -> None:
        if self._live:
            from rich.text import Text

            line = Text(printable(f"[{done}/{total}] {', '.join(running)}"), "dim", no_wrap=True, overflow="ellipsis")
            with contextlib.suppress(OSError):
                self._live.update(line, refresh=True)

    def result(self, result: Result, label: str = "") -> None:
        usual, style = _LABELS[result.verdict]
        is_pass = result.verdict in (Verdict.PASSED, Verdict.FLAKY)
        ran = f"  {result.wall_seconds:.2f} s  ({what_ran(result)})" if result.folder else ""
        why = "" if is_pass else f": {shorten(cause(result), 300)}"
        self.say(f" {result.title}{ran}{why}", f"{label or usual:5}", style)
        for finding in result.findings:
            if finding.level == "warning":
                self.say(f"      warning: {finding.message}")

    def summary(self, results: Sequence[Result], seconds: float, reports: str) -> None:
        never_started = [result for result in results if result.is_unfinished and not result.folder]
        told: set[tuple[Finding, ...]] = set()  # a failed build is the cause of every case that needs it
        for result in results:
            if result.verdict.is_red and (result.folder or not (result.is_unfinished or result.findings in told)):
                self.failure(result)
                told |= {result.findings} if not result.folder else set()
        if never_started:
            self.say(f"\n{len(never_started)} of {len(results)} did not run: {cause(never_started[0])}")
        is_red = any(result.verdict.is_red for result in results)
        self.say(
            f" in {seconds:.1f} s" * (seconds > 0) + f". Reports: {reports}",
            f"\n{totals(results)}",
            "bold red" if is_red else "green",
        )

    def failure(self, result: Result) -> None:
        label, style = _LABELS[result.verdict]
        self.say(f" {result.title}", f"\n{label}", style)
        first, *rest = explanation(result).splitlines()
        # The bar keeps a program's output from starting a line, where a CI service might obey it.
        lines = [first, *(f"| {line}" for line in rest)]
        if output := printable(result.last_output).splitlines()[-_LAST_LINES:]:
            lines += ["last output:", *(f"| {shorten(line, 300)}" for line in output)]
        if result.folder:
            lines.append(f"logs:  {short_path(result.folder)}")
        self.say("\n".join(f"  {line}" for line in lines + [f"rerun: {result.rerun}"] * bool(result.rerun)))


def print_verdict(findings: Sequence[Finding], success: str) -> ExitCode:
    """For a task that judges files, outside any suite."""
    red = [finding for finding in findings if finding.is_red]
    for finding in findings:
        label = "FAIL" if finding in red else finding.level
        print(for_console("\n  ".join([f"{label}: {finding.message}", *finding.detail.splitlines()])))
    if not red:
        print(f"PASS: {success}")
    return ExitCode.FAILED if red else ExitCode.PASSED
