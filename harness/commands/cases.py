"""The task `cases`: says what would run, and why something would not."""

from harness.execution.pool import Pool
from harness.execution.stop import StopRequest
from harness.runner.events import Listener
from harness.runner.listing import Lister
from harness.runner.options import Selection, Target
from harness.runner.plan import Plan, make_plans
from harness.runner.selection import load_cases, selected_cases


def list_cases(selection: Selection, target: Target, listener: Listener) -> list[Plan]:
    """The plan of each selected case. Nothing is built or run, except to list the tests of a `[[discover]]`."""
    with Pool(1, StopRequest()) as pool:
        all_cases = load_cases(selection, Lister(target, pool, listener))
    cases, _ = selected_cases(all_cases, selection, listener)
    return make_plans(cases, target, is_listing=True)
