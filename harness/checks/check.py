"""What every kind of check provides."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from harness.checks.finished_case import Trial
from harness.core.check_keys import FileCheck, Platforms
from harness.core.errors import HarnessError
from harness.core.model import Case, Checked, Finding, Platform
from harness.core.text import first_of

Spec = TypeVar("Spec")
FileSpec = TypeVar("FileSpec", bound=FileCheck)

_MOST_LISTED = 20


class Refused(Exception):
    """Why no golden may be recorded from this run."""


@dataclass
class Checker(Generic[Spec]):
    spec: Spec
    case: Case
    platform: Platform
    number: int  # among the case's checks of this kind

    is_gate: ClassVar[bool] = False  # if it fails, later checks would only show the same damage as mismatches

    def validate(self) -> None:
        """Raises HarnessError, before anything runs, if the case cannot give it what it needs."""

    @property
    def label(self) -> str:
        kind = type(self).__name__.lower()
        is_one_of_several = sum(check.kind == kind for check in self.case.spec.check) > 1
        return f"{kind} {self.number}" if is_one_of_several else kind

    @property
    def golden(self) -> Path | None:
        return None

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        """Of a case whose runs all ended well. Raises BadTrace."""
        raise NotImplementedError

    def explain(self, trial: Trial, findings: list[Finding]) -> list[Finding]:
        """The findings of a case that has already failed, with what its files add about the cause."""
        return findings

    def record(self, trial: Trial) -> str:
        """The text of its golden. Raises Refused or BadTrace."""
        raise NotImplementedError

    def learn(self, trials: Sequence[Trial]) -> tuple[str, list[str]]:
        """The text of a golden that accepts all these runs, and what it had to allow for that."""
        text, *others = dict.fromkeys(map(self.record, trials))
        if others:
            raise Refused(f"its runs differ, and {self.golden and self.golden.name} can hold only one of them")
        return text, []

    def _stored(self, chosen: str, suffix: str, variants: list[str]) -> Path:
        name = chosen or f"{self.case.slug}{f'.{self.number}' * (self.number > 1)}{suffix}"
        path = Path(self.case.suite.golden_dir, name)
        return path.with_stem(".".join([path.stem, *variants]))


class TraceChecker(Checker[FileSpec]):
    """Of the tool's trace, or of the files that its `file` names."""

    def validate(self) -> None:
        if self.platform.tool in ("none", "vortex") and not self.spec.file:
            raise HarnessError(f"the check '{self.spec.kind}' needs a trace; set a `tool`, or `file` on the check")

    def _verdict(self, records: int, problems: Iterable[str]) -> Iterator[Finding | Checked]:
        kind = self.spec.kind
        yield Checked(kind, records)
        if problems := list(problems):
            yield Finding(
                kind, first_of(f"{self.label}: {problems[0]}", len(problems)), "\n".join(problems[1:_MOST_LISTED])
            )

    def _variants(self, per: Platforms) -> list[str]:
        platform = self.platform
        if "rocm" in per and not platform.rocm:
            raise HarnessError("`per` has 'rocm', but no ROCm version is known here; set ROCM_PATH or remove it")
        facts = {"arch": platform.arch or platform.device, "rocm": f"rocm{'.'.join(platform.rocm.split('.')[:2])}"}
        return [facts[key] for key in sorted(set(per))]


class VortexChecker(Checker[Spec]):
    kind = ""
    needs_pair = False
    needs_trace = False

    def validate(self) -> None:
        vortex = self.case.spec.vortex
        if self.platform.tool != "vortex":
            raise HarnessError(f"the check '{self.kind}' needs tool = \"vortex\"")
        if self.needs_pair and len(vortex.drivers) != 2:
            raise HarnessError(f'the check \'{self.kind}\' compares two runs; set vortex.driver = ["simx", "rtlsim"]')
        if self.needs_trace and vortex.app and int(vortex.debug) < 2:
            raise HarnessError(f"the check '{self.kind}' needs a trace with values; set vortex.debug = 3")

    def _per_generation(self, chosen: str, suffix: str) -> Path:
        return self._stored(chosen, suffix, [f"vortex-{self.platform.tool_version or 'unknown'}"])
