"""One file or folder for each kind of check: its keys, how it judges a finished case, and how `audit` probes it."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from harness.core.model import Case, Platform
from harness.core.registry import Registry, load

if TYPE_CHECKING:
    from harness.checks.check import Check

CHECKS: "Registry[type[Check[Any]]]" = Registry(
    "checks",
    {
        "golden": "harness.checks.golden.check:Golden",
        "balanced": "harness.checks.balanced.check:Balanced",
        "output": "harness.checks.output:Output",
        "files": "harness.checks.files:Files",
        "expect": "harness.checks.expect.check:Expect",
        "sql": "harness.checks.sql.check:Sql",
        "timemory": "harness.checks.timemory:Timemory",
        "causal": "harness.checks.causal:Causal",
        "agree": "harness.checks.agree:Agree",
        "metric": "harness.checks.metric:Metric",
        "python": "harness.checks.python.check:Python",
        "command": "harness.checks.command:Command",
    },
)

# Every case gets one check without asking. A plugin's tool may have its own in place of `Verify`.
_IMPLICIT_CHECKS: "Registry[type[Check[Any]]]" = Registry("implicit checks", {})
_VERIFY = "harness.checks.verify.check:Verify"

_FAILURES_OF_ANY_CASE = ("abort", "signal", "timeout", "exit", "output", "trace", "gtest")


def checks_of(case: Case, platform: Platform) -> "list[Check[Any]]":
    """The implicit check of the case's tool, then the case's own. Raises HarnessError for one that cannot work."""
    implicit = _IMPLICIT_CHECKS.get(platform.tool) or load(_VERIFY)
    checks = [implicit(None, case, platform, 1), *own_checks_of(case, platform)]
    for check in checks:
        check.validate()
    return checks


def own_checks_of(case: Case, platform: Platform) -> "list[Check[Any]]":
    """The checks that the case's `check` key lists, not validated."""
    numbers: Counter[str] = Counter()
    checks = []
    for spec in case.spec.check:
        numbers[spec.kind] += 1
        checks.append(CHECKS[spec.kind](spec, case, platform, numbers[spec.kind]))
    return checks


def failure_kinds() -> list[str]:
    """The values that `expect_failure.kind` may take."""
    of_checks = [check.fails_as or kind for kind, check in CHECKS.items()]
    return list(dict.fromkeys([*_FAILURES_OF_ANY_CASE, *of_checks]))
