"""Lists what would run, and why something would not."""

from harness.model import ExitCode
from harness.text import counted, printable
from harness.workflows.options import Options
from harness.workflows.plan import make_plans


def list_cases(options: Options) -> int:
    plans = make_plans(options.cases(), options, is_listing=True)
    for plan in plans:
        tags = f"  tags: {', '.join(plan.case.spec.tags)}" if plan.case.spec.tags else ""
        state = f"{plan.obstacle.level}: {plan.obstacle.message}" if plan.obstacle else plan.platform
        print(printable(f"{plan.case.suite.name}/{plan.name}  ({state}){tags}"))
    runnable = sum(not plan.obstacle for plan in plans)
    print(f"{counted(len(plans), 'case')}, of which {runnable} would run")
    return ExitCode.PASSED if plans else ExitCode.NOTHING_RAN
