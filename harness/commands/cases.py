"""The task `cases`: says what would run, and why something would not."""

from harness.runner.options import Selection, Target
from harness.runner.plan import Plan, make_plans
from harness.runner.selection import selected_cases


def list_cases(selection: Selection, target: Target) -> list[Plan]:
    """The plan of each selected case. Nothing is built or run."""
    cases, _ = selected_cases(selection)
    return make_plans(cases, target, is_listing=True)
