"""How a task that ran cases ends."""

from collections.abc import Sequence

from harness.core.model import ExitCode, Result, Verdict
from harness.execution.pool import Pool
from harness.runner.options import Options


def exit_code(results: Sequence[Result], pool: Pool) -> int:
    return 128 + pool.signals[0] if pool.signals else verdict_code(results)


def verdict_code(results: Sequence[Result]) -> ExitCode:
    if any(result.verdict.is_red for result in results):
        return ExitCode.FAILED
    return ExitCode.NOTHING_RAN if all(result.verdict is Verdict.SKIPPED for result in results) else ExitCode.PASSED


def nothing_selected(options: Options) -> str:
    if options.failed:
        return "Nothing ran: none of the selected cases failed in the last run."
    return "Nothing ran: no case is selected. The `cases` task lists a suite's cases and their tags."
