"""One file per kind of check. A check joins a finished case's files to a comparison and to its golden."""

from collections import Counter
from typing import Any

from harness.model import Case, Platform
from harness.workflows.checks.checker import Checker
from harness.workflows.checks.files import Files
from harness.workflows.checks.golden import Golden
from harness.workflows.checks.instructions import Instructions
from harness.workflows.checks.lockstep import Lockstep
from harness.workflows.checks.metric import Metric
from harness.workflows.checks.perf import Parity, Perf
from harness.workflows.checks.programs import Command, Python
from harness.workflows.checks.records import Agree, Causal, Expect, Timemory
from harness.workflows.checks.simulation import Simulation
from harness.workflows.checks.sql import Sql
from harness.workflows.checks.verify import Verify

_CHECKERS: dict[str, type[Checker[Any]]] = {
    "agree": Agree,
    "causal": Causal,
    "command": Command,
    "expect": Expect,
    "files": Files,
    "golden": Golden,
    "instructions": Instructions,
    "lockstep": Lockstep,
    "metric": Metric,
    "parity": Parity,
    "perf": Perf,
    "python": Python,
    "sql": Sql,
    "timemory": Timemory,
}


def checkers_of(case: Case, platform: Platform) -> list[Checker[Any]]:
    """What every case of its tool gets, then its own checks. Raises HarnessError for one that cannot work."""
    checkers: list[Checker[Any]] = [(Simulation if platform.tool == "vortex" else Verify)(None, case, platform, 1)]
    numbers: Counter[str] = Counter()
    for check in case.spec.check:
        numbers[check.kind] += 1
        checkers.append(_CHECKERS[check.kind](check, case, platform, numbers[check.kind]))
    for checker in checkers:
        checker.validate()
    return checkers
