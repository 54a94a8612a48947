"""Lists what would run, and why something would not."""

from harness.core.model import ExitCode
from harness.core.text import counted, for_console
from harness.runner.options import Options
from harness.runner.plan import make_plans
from harness.suite.select import take_shard


def list_cases(options: Options) -> int:
    cases = take_shard(options.cases(), options.shard)[0] if options.shard else options.cases()
    plans = make_plans(cases, options, is_listing=True)
    for plan in plans:
        tags = f"  tags: {', '.join(plan.case.spec.tags)}" if plan.case.spec.tags else ""
        state = f"{plan.obstacle.level}: {plan.obstacle.message}" if plan.obstacle else plan.platform
        print(for_console(f"{plan.case.suite.name}/{plan.name}  ({state}){tags}"))
    runnable = sum(not plan.obstacle for plan in plans)
    print(f"{counted(len(plans), 'case')}, of which {runnable} would run")
    return ExitCode.PASSED if plans else ExitCode.NOTHING_RAN
