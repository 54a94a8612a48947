"""The kinds of check. A check joins a finished case's files to a comparison and to its golden."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness.checks.check import Checker
from harness.checks.command import Command, Python
from harness.checks.expect.check import Agree, Causal, Expect, Timemory
from harness.checks.files import Files
from harness.checks.golden.check import Golden
from harness.checks.metric import Metric
from harness.checks.sql.check import Sql
from harness.checks.verify.check import Verify
from harness.core.model import Case, Platform
from harness.suite.placeholders import fill
from harness.vortex.checks.instructions import Instructions
from harness.vortex.checks.lockstep import Lockstep
from harness.vortex.checks.perf import Parity, Perf
from harness.vortex.checks.simulation import Simulation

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
    checkers = [(Simulation if platform.tool == "vortex" else Verify)(None, case, platform, 1), *_own(case, platform)]
    for checker in checkers:
        checker.validate()
    return checkers


def goldens_anywhere(case: Case) -> list[Path]:
    """As globs, which match the variants of every platform."""
    unknown = {"work": "work"} | case.unbuilt
    filled = replace(case, spec=fill(case.spec, case.variables | unknown))
    return [
        checker.golden for checker in _own(filled, Platform(tool_version="*", rocm="*", arch="*")) if checker.golden
    ]


def _own(case: Case, platform: Platform) -> Iterator[Checker[Any]]:
    numbers: Counter[str] = Counter()
    for check in case.spec.check:
        numbers[check.kind] += 1
        yield _CHECKERS[check.kind](check, case, platform, numbers[check.kind])
