"""The main job: load, select, plan, build, run, judge and report."""

import time
from collections.abc import Sequence

from harness.execution.pool import Pool
from harness.machine.vortex import HOW_TO_GO_LIVE
from harness.model import REPLAY_LABEL, Case, ExitCode, Result, Verdict
from harness.report.console import Console
from harness.suite.select import take_shard
from harness.workflows.on_slurm import plans_for_nodes
from harness.workflows.options import Options
from harness.workflows.out_folder import OutFolder, tell_github
from harness.workflows.plan import checked_plans
from harness.workflows.session import Session


def regress(options: Options) -> int:
    began = time.monotonic()
    with (
        OutFolder(options.out, options.junit, options.label) as out,
        Pool(options.jobs, options.max_time) as pool,
        Console() as console,
    ):
        cases = options.cases()
        if options.shard:
            cases, out.shard = take_shard(cases, options.shard)
        if options.failed:
            cases = _failed_before(cases, out.previous_results())
        if not cases:
            if options.shard and not options.failed:
                out.finish([])  # so that a merge can tell an empty shard from a missing one
            console.say(nothing_selected(options))
            return ExitCode.NOTHING_RAN
        plans = checked_plans(cases, options) if options.slurm is None else plans_for_nodes(cases, options)

        session = Session(options, out, pool, console)
        session.run(plans)
        console.summary(session.results, time.monotonic() - began, str(out))
        if any(plan.is_replay for plan in plans):
            console.say(f"No simulator ran for the cases named{REPLAY_LABEL}. To run them, {HOW_TO_GO_LIVE}.")
        tell_github(session.results, console)
        return exit_code(session.results, pool)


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


def _failed_before(cases: Sequence[Case], results: Sequence[Result]) -> list[Case]:
    failed = {(result.suite, result.case) for result in results if result.verdict.is_red or result.is_unfinished}
    return [case for case in cases if (case.suite.name, case.name) in failed]
