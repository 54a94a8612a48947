"""The tasks that produce a report. Each runs with a console and signal handling, and prints the outcome."""

import contextlib
import difflib
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.cli.console import Console
from harness.cli.github import tell_github, telling_errors
from harness.cli.printing import describe_contents
from harness.cli.signals import Interruptions
from harness.commands import audit as audit_command
from harness.commands import bless as bless_command
from harness.commands.inspect import inspect_trace
from harness.commands.report import merge
from harness.core.errors import CannotFail
from harness.core.files import short_path
from harness.core.model import REPLAY, REPLAY_LABEL, ExitCode, Report, Result
from harness.core.text import counted, shorten
from harness.machine import Machine
from harness.runner.audit import AUDIT
from harness.runner.options import Options, Output
from harness.runner.pipeline import run
from harness.runner.results_folder import ResultsFolder
from harness.tools import TOOLS
from harness.traces.record import BadTrace

_MOST_DIFF_LINES = 200


def regress(options: Options) -> int:
    began = time.monotonic()
    with _foreground(options) as (interruptions, console), telling_errors(console):
        report = run(options, console, interruptions.stop)
        if not report.results:
            return _nothing_ran(options, console)
        console.summary(report.results, time.monotonic() - began, _report_files(options.output))
        for tool in {result.platform.tool for result in report.results if result.platform.device == REPLAY}:
            fix = TOOLS[tool].find(Machine()).how_to_go_live
            console.say(f"No simulator ran for the cases named{REPLAY_LABEL}. To run them, {fix}.")
        tell_github(report.results, console)
        return interruptions.exit_code(report.exit_code)


def run_program(options: Options) -> int:
    """Runs one program as a case, and shows its output and what its trace holds."""
    began = time.monotonic()
    with _foreground(options) as (interruptions, console), telling_errors(console):
        report = run(options, console, interruptions.stop)
        (result,) = report.results
        if not result.verdict.is_red:  # the summary shows the output of a red one
            _print_output(result, console)
        if result.folder and TOOLS[result.platform.tool].writes_trace:
            with contextlib.suppress(BadTrace):  # the result has said what is wrong with it
                console.say("\n" + describe_contents(inspect_trace(Path(result.folder))))
        console.summary(report.results, time.monotonic() - began, _report_files(options.output))
        return interruptions.exit_code(report.exit_code)


def _print_output(result: Result, console: Console) -> None:
    for log in result.logs:
        console.say(f"\n{log}:")
        for line in Path(result.folder, log).read_text("utf-8", "replace").splitlines():
            console.say(f"| {line}")


def report(folders: Sequence[Path], output: Output, history: Path | None) -> int:
    merged = merge(folders, output, history)
    with Console() as console:
        console.summary(merged.results, 0, _report_files(output))
        tell_github(merged.results, console)
    return merged.exit_code


def bless(options: Options, dry_run: bool) -> int:
    with _foreground(options) as (interruptions, console):
        blessing = bless_command.bless(options, console, interruptions.stop, dry_run)
        if not blessing.report.results:
            console.say("Nothing to bless: no selected case has a golden check.")
            return ExitCode.NOTHING_RAN
        if interruptions.first and not blessing.changes:
            console.say(f"No golden was written: {interruptions.stop.reason}.")
        else:
            _print_blessing(blessing, console, dry_run)
        has_failed = blessing.refusals or (dry_run and blessing.changes)
        return interruptions.exit_code(ExitCode.FAILED if has_failed else blessing.report.exit_code)


def audit(options: Options, seed: int) -> int:
    with _foreground(options) as (interruptions, console):
        try:
            report = audit_command.audit(options, seed, console, interruptions.stop)
        except CannotFail as blind:
            console.say(f"BLIND {blind}")
            return ExitCode.FAILED
        if not report.results:
            return _nothing_ran(options, console)
        _print_audit(report, console)
        return interruptions.exit_code(report.exit_code)


@contextlib.contextmanager
def _foreground(options: Options) -> Iterator[tuple[Interruptions, Console]]:
    """Takes over the signals and stdout for a run."""
    with Interruptions() as interruptions, Console(interruptions.stop, options.schedule.max_time) as console:
        yield interruptions, console


def _nothing_ran(options: Options, console: Console) -> int:
    if options.selection.only_failed:
        console.say("Nothing ran: none of the selected cases failed in the last run.")
    else:
        console.say("Nothing ran: no case is selected. The `cases` task lists a suite's cases and their tags.")
    return ExitCode.NOTHING_RAN


def _report_files(output: Output) -> str:
    folder = ResultsFolder(output)
    return ", ".join(map(short_path, dict.fromkeys([folder.page, *folder.junit_files])))


def _print_blessing(blessing: bless_command.Blessing, console: Console, dry_run: bool) -> None:
    console.say("")
    for refusal in blessing.refusals:
        if refusal.failure:
            console.failure(refusal.failure)
    for path, reason in blessing.loosened:
        console.say(f"loosened: {short_path(path)}: {reason}")
    for change in blessing.changes:
        console.say(f"{'new' if change.old is None else 'changed'}: {short_path(change.path)}")
        console.say("\n".join(f"  {shorten(line, 300)}" for line in _diff(change.old or "", change.new)))
    for refusal in blessing.refusals:
        console.say(f"refused: {refusal.case}: {refusal.reason}")
    written = counted(len(blessing.changes), "golden") + (" would be written" if dry_run else " written")
    console.say(f"{written}, {blessing.unchanged} unchanged, {len(blessing.refusals)} refused")


def _diff(old: str, new: str) -> list[str]:
    """The start of a unified diff, without its two header lines."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
    if len(lines) <= _MOST_DIFF_LINES:
        return lines
    return [*lines[:_MOST_DIFF_LINES], f"... and {len(lines) - _MOST_DIFF_LINES} more lines"]


def _print_audit(report: Report, console: Console) -> None:
    totals: Counter[str] = Counter()
    for result in report.results:
        if rows := [finding.message for finding in result.findings if finding.kind == AUDIT]:
            console.say("\n  ".join([f"\n{result.suite}/{result.name}", *rows]))
            totals.update(row.partition("  ")[0].lower() for row in rows)
        elif result.verdict.is_red:
            console.failure(result)
            totals["not passing, so not audited"] += 1
    console.say("\n" + (", ".join(f"{count} {word}" for word, count in totals.most_common()) or "Nothing ran."))
