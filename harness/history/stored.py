"""What the history keeps of a run and of its results."""

import hashlib
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from harness.core.files import as_json
from harness.core.model import Platform, Report, Result, Verdict
from harness.core.text import names_for_matching, printable


class Run(msgspec.Struct, frozen=True):
    """One call of the harness, or all the shards of one."""

    id: int
    started: str
    commit: str
    branch: str
    dirty: bool
    shard_count: int = 0
    missing_shards: int = 0

    @property
    def name(self) -> str:
        """Its commit, shortened if it is a hash. Without a commit, the time at which it started."""
        if re.fullmatch(r"[0-9a-f]{40,64}", self.commit):
            return self.commit[:12]
        return self.commit or self.started


class CaseKey(NamedTuple):
    """A case on one platform. Results with different keys are never compared."""

    suite: str
    case: str
    label: str
    device: str
    arch: str

    @classmethod
    def of(cls, result: Result) -> "CaseKey":
        texts = result.suite, result.case, result.label, result.platform.device, result.platform.arch
        return cls(*map(printable, texts))

    @property
    def title(self) -> str:
        platform = ", ".join(filter(None, [self.label, self.device, self.arch]))
        return f"{self.suite}/{self.case} ({platform})"

    @property
    def names(self) -> list[str]:
        return names_for_matching(self.suite, self.case)


class Versions(NamedTuple):
    tool: str
    rocm: str
    runtime: str

    @classmethod
    def of(cls, platform: Platform) -> "Versions":
        return cls(f"{platform.tool} {platform.tool_version}".strip(), platform.rocm, platform.runtime)

    def changes_to(self, later: "Versions") -> list[str]:
        """Each difference in words, such as `ROCm 6.2.0 to 6.3.1`."""
        pairs = zip(("tool", "ROCm", "runtime"), self, later, strict=True)
        return [f"{what} {old or 'unknown'} to {new or 'unknown'}" for what, old, new in pairs if old != new]


class StoredResult(msgspec.Struct, gc=False):
    """How a case did in one run, over all its repeats and attempts."""

    run: Run
    versions: Versions
    has_passed: bool
    has_failed: bool  # an error is neither, since the case could not be checked
    is_red: bool
    seconds: float
    metrics: dict[str, float]

    @classmethod
    def of(cls, repeats: Sequence[Result], run: Run) -> "StoredResult":
        verdicts = {result.verdict for result in repeats}
        metrics = defaultdict(list)
        for result in repeats:
            for name, value in result.metrics.items():
                metrics[name].append(value)
        return cls(
            run,
            Versions.of(repeats[0].platform),
            has_passed=Verdict.PASSED in verdicts or Verdict.FLAKY in verdicts,
            has_failed=Verdict.FAILED in verdicts or Verdict.FLAKY in verdicts,
            is_red=any(verdict.is_red for verdict in verdicts),
            seconds=statistics.median(result.wall_seconds for result in repeats),
            metrics={name: statistics.median(values) for name, values in metrics.items()},
        )


def tells_of_its_case(result: Result) -> bool:
    """Whether the result is worth keeping. A skip, an interrupt and a mistake in a merge say nothing of a case."""
    if result.verdict is Verdict.SKIPPED or result.is_unfinished:
        return False
    return not any(finding.kind == "merge" for finding in result.findings)


def fingerprint(report: Report) -> str:
    """Tells the results of one run or shard from all others. It is the same for a copy, and in every release."""
    results = [(one.title, one.verdict, one.started, one.wall_seconds, one.metrics) for one in report.results]
    return _digest(report.started, report.commit, str(report.shard), report.label, results)


def fingerprint_while_running(report: Report) -> str:
    """One that does not change as results come in. Runs that start in one second and one folder share it."""
    return _digest(report.started, report.commit, str(report.shard), report.label, report.folder)


def _digest(*values: object) -> str:
    return hashlib.sha256(as_json(values)).hexdigest()[:32]
