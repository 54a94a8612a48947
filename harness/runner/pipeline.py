"""The main job: load, select, plan, build, run, judge and report."""

import time
from collections.abc import Sequence

from harness.cli.console import Console
from harness.cli.github import tell_github, telling_errors
from harness.core.model import REPLAY_LABEL, Case, ExitCode, Result
from harness.execution.pool import Pool
from harness.runner.options import Options
from harness.runner.plan import checked_plans
from harness.runner.results_folder import OutFolder
from harness.runner.scheduler import Session
from harness.runner.selection import exit_code, nothing_selected
from harness.runner.slurm import plans_for_nodes
from harness.suite.select import take_shard
from harness.vortex.tree import HOW_TO_GO_LIVE


def regress(options: Options) -> int:
    began = time.monotonic()
    with (
        OutFolder(options.out, options.junit, options.label) as out,
        Pool(options.jobs, options.max_time) as pool,
        Console() as console,
        telling_errors(console),
    ):
        cases = options.cases()
        if options.shard:
            cases, out.shard = take_shard(cases, options.shard)
        if options.failed:
            cases, out.shard = _failed_before(cases, out.previous_results()), None  # no longer a whole shard
        if not cases:
            if out.shard:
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


def _failed_before(cases: Sequence[Case], results: Sequence[Result]) -> list[Case]:
    failed = {(result.suite, result.case) for result in results if result.verdict.is_red or result.is_unfinished}
    return [case for case in cases if (case.suite.name, case.name) in failed]
