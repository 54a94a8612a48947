"""One file per kind of check. A check joins a finished case's files to a comparison and to its golden."""

from collections import Counter
from typing import Any

from harness.model import Case, Platform
from harness.spec import GoldenCheck, InstructionsCheck, LockstepCheck, ParityCheck, PerfCheck
from harness.workflows.checks.checker import Checker
from harness.workflows.checks.delivery import Delivery
from harness.workflows.checks.golden import Golden
from harness.workflows.checks.instructions import Instructions
from harness.workflows.checks.lockstep import Lockstep
from harness.workflows.checks.perf import Parity, Perf
from harness.workflows.checks.simulation import Simulation

_CHECKERS: dict[type, type[Checker[Any]]] = {
    GoldenCheck: Golden,
    InstructionsCheck: Instructions,
    LockstepCheck: Lockstep,
    ParityCheck: Parity,
    PerfCheck: Perf,
}


def checkers_of(case: Case, platform: Platform) -> list[Checker[Any]]:
    """What every case of its tool gets, then its own checks. Raises HarnessError for one that cannot work."""
    checkers: list[Checker[Any]] = [(Simulation if platform.tool == "vortex" else Delivery)(None, case, platform, 1)]
    numbers: Counter[type] = Counter()
    for check in case.spec.check:
        numbers[type(check)] += 1
        checkers.append(_CHECKERS[type(check)](check, case, platform, numbers[type(check)]))
    for checker in checkers:
        checker.validate()
    return checkers
