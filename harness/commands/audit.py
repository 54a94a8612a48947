"""The task `audit`: proves that each check can fail, by damaging what its passing case wrote."""

import functools

from harness.core.model import Report
from harness.execution.pool import Pool
from harness.execution.stop import StopRequest
from harness.runner.audit import attempt_and_audit
from harness.runner.events import Listener, Listeners
from harness.runner.listing import Lister
from harness.runner.options import Options
from harness.runner.plan import make_plans, require_goldens
from harness.runner.report_files import ReportFiles
from harness.runner.results_folder import ResultsFolder
from harness.runner.scheduler import Scheduler
from harness.runner.selection import load_cases, selected_cases, without_those_meant_to_fail


def audit(options: Options, seed: int, listener: Listener, stop: StopRequest) -> Report:
    """Runs and probes the selected cases, and returns a report in which each probe is a finding.

    Raises CannotFail for a check that no damage could fail.
    """
    with ResultsFolder(options.output) as folder, Pool(options.schedule.jobs, stop) as pool:
        all_cases = load_cases(options.selection, Lister(options.target, pool, listener))
        cases, _ = selected_cases(all_cases, options.selection, listener)
        plans = make_plans(without_those_meant_to_fail(cases, listener), options.target)
        require_goldens(plans, options)
        if not plans:
            return folder.report([])
        work = functools.partial(attempt_and_audit, seed=seed)
        return Scheduler(options, folder, pool, Listeners(ReportFiles(folder), listener), "audit", work).run(plans)
