"""One run of suites, from the options to the report."""

from harness.core.model import Report
from harness.execution.pool import Pool
from harness.execution.stop import StopRequest
from harness.runner.events import Listener, Listeners
from harness.runner.listing import Lister
from harness.runner.options import Options
from harness.runner.plan import make_plans, require_goldens
from harness.runner.report_files import ReportFiles
from harness.runner.results_folder import ResultsFolder
from harness.runner.scheduler import Scheduler
from harness.runner.selection import failed_before, load_cases, selected_cases
from harness.runner.slurm import plans_for_nodes
from harness.runner.with_history import history_of_run


def run(options: Options, listener: Listener, stop: StopRequest | None = None) -> Report:
    """Selects, plans, builds, runs and judges cases, and writes the reports. A bad suite raises HarnessError.

    It prints nothing, installs no signal handler and does not exit, so any thread may call it, any number of times.
    """
    schedule = options.schedule
    with (
        ResultsFolder(options.output) as folder,
        history_of_run(options, folder) as history,
        Pool(schedule.jobs, stop or StopRequest(), schedule.max_time) as pool,
    ):
        all_cases = load_cases(options.selection, Lister(options.target, pool, listener))
        cases, shard = selected_cases(all_cases, options.selection, listener, history.seconds)
        if options.selection.only_failed:
            cases = failed_before(cases, folder.previous_results())
            shard = None  # they are no longer the whole shard

        if not cases:
            report = folder.report([], shard)
            if shard:  # a merge must be able to tell an empty shard from a missing one
                folder.clear()
                ReportFiles(folder).run_finished(report)
            return report

        if schedule.slurm is None:
            plans = make_plans(cases, options.target)
            require_goldens(plans, options)
        else:
            plans = plans_for_nodes(cases, options.target)

        listeners = Listeners(ReportFiles(folder), listener)
        return Scheduler(options, folder, pool, listeners, history=history).run(plans, shard)
