"""What every kind of check provides."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from harness.errors import HarnessError
from harness.model import Case, Checked, Finding, Platform
from harness.workflows.checks.trial import Trial

Spec = TypeVar("Spec")


class Refused(Exception):
    """Why no golden may be recorded from this run."""


@dataclass
class Checker(Generic[Spec]):
    spec: Spec
    case: Case
    platform: Platform
    number: int  # among the case's checks of this kind

    def validate(self) -> None:
        """Raises HarnessError, before anything runs, if the case cannot give it what it needs."""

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

    def _stored(self, chosen: str, suffix: str, variants: list[str]) -> Path:
        name = chosen or f"{self.case.slug}{f'.{self.number}' * (self.number > 1)}{suffix}"
        path = Path(self.case.suite.golden_dir, name)
        return path.with_stem(".".join([path.stem, *variants]))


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
