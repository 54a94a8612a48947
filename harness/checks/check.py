"""The base classes of all checks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, Literal, TypeVar

from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe
from harness.core.errors import HarnessError
from harness.core.keys import Globs
from harness.core.model import GPU_SIM, Case, Checked, Finding, Platform
from harness.core.spec import CheckSpec
from harness.core.text import first_of
from harness.tools import TOOLS

_MOST_LISTED = 20

Platforms = tuple[Literal["arch", "rocm"], ...]  # the key `per`


class FileSpec(CheckSpec, frozen=True, kw_only=True):
    """The keys of a check that reads the tool's trace, or else the files that `file` names."""

    file: Globs = ""


Spec = TypeVar("Spec")
SpecWithFile = TypeVar("SpecWithFile", bound=FileSpec)


class Refused(Exception):
    """No golden may be recorded from this run. The message says why."""


@dataclass
class Check(Generic[Spec]):
    """One check of one case. A subclass sets `spec_type`, and overrides `judge` and `probes`."""

    spec: Spec
    case: Case
    platform: Platform
    number: int  # among the case's checks of this kind

    spec_type: ClassVar[type[CheckSpec]]
    fails_as: ClassVar[str] = ""  # the kind of its findings, if that is not the check's own kind
    is_gate: ClassVar[bool] = False  # if it fails, later checks would only show the same damage as mismatches
    must_ignore_noise: ClassVar[bool] = False  # `audit` changes ids, addresses and times, and it must still pass

    def validate(self) -> None:
        """Raises HarnessError, before anything runs, if the case cannot give the check what it needs."""

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        """Yields how many records it saw, and what it found. The steps have ended as expected. Raises BadTrace."""
        raise NotImplementedError

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        """Yields the damage that `audit` does to a passing case, to see whether this check notices."""
        yield from ()

    def can_judge_failed_case(self, has_whole_trace: bool) -> bool:
        """Whether `judge` also works after a step has failed as `expect_failure` says."""
        return False

    def explain(self, finished: FinishedCase, findings: list[Finding]) -> list[Finding]:
        """Given the findings of a case whose steps failed, returns them with what its files add about the cause."""
        return findings

    @property
    def label(self) -> str:
        """The check's name in messages: `expect`, or `expect 2` if the case has several."""
        kind = self.spec.kind if isinstance(self.spec, CheckSpec) else type(self).__name__.lower()
        is_one_of_several = sum(check.kind == kind for check in self.case.spec.check) > 1
        return f"{kind} {self.number}" if is_one_of_several else kind

    @property
    def golden(self) -> Path | None:
        """The file that `bless` writes for this check, if it has one."""
        return None

    def record(self, finished: FinishedCase) -> str:
        """Returns the text of a golden that accepts this run. Raises Refused or BadTrace."""
        raise NotImplementedError

    def learn(self, repeats: Sequence[FinishedCase]) -> tuple[str, list[str]]:
        """Returns the text of a golden that accepts all these runs, and what it had to allow for that."""
        text, *others = dict.fromkeys(map(self.record, repeats))
        if others:
            raise Refused(f"its runs differ, and {self.golden and self.golden.name} can hold only one of them")
        return text, []

    def _require_real_times(self, what: str) -> None:
        if self.platform.device == GPU_SIM:
            fix = "move it to a case with `requires.gpu = true`, and leave that case out under --device gpu-sim"
            raise HarnessError(f"{what} cannot be judged on gpu-sim, whose times are not performance; {fix}")

    def _golden_path(self, chosen_name: str, suffix: str, variants: list[str]) -> Path:
        """`NAME.VARIANT.SUFFIX` in the suite's golden folder. Unless a name is chosen, it is the case's."""
        number = f".{self.number}" if self.number > 1 else ""
        path = Path(self.case.suite.golden_dir, chosen_name or f"{self.case.slug}{number}{suffix}")
        return path.with_stem(".".join([path.stem, *variants]))


class TraceCheck(Check[SpecWithFile]):
    """A check that reads the tool's trace, or else the files that its `file` names."""

    def validate(self) -> None:
        if not self.spec.file and not TOOLS[self.platform.tool].writes_trace:
            raise HarnessError(f"the check '{self.spec.kind}' needs a trace; set a `tool`, or `file` on the check")

    @property
    def reads_tools_trace(self) -> bool:
        return not self.spec.file

    def can_judge_failed_case(self, has_whole_trace: bool) -> bool:
        return has_whole_trace or not self.reads_tools_trace

    def _verdict(self, records: int, problems: Iterable[str]) -> Iterator[Finding | Checked]:
        """Yields the count of records, and one finding that lists the problems if there are any."""
        yield Checked(self.spec.kind, records)
        if problems := list(problems):
            message = first_of(f"{self.label}: {problems[0]}", len(problems))
            yield Finding(self.spec.kind, message, "\n".join(problems[1:_MOST_LISTED]))

    def _variants(self, per: Platforms) -> list[str]:
        """The parts that `per` adds to the name of a golden, such as `gfx90a` and `rocm6.4`."""
        variants = []
        if "arch" in per:
            variants.append(self.platform.arch or self.platform.device)
        if "rocm" in per:
            if not self.platform.rocm:
                raise HarnessError("`per` has 'rocm', but no ROCm version is known here; set ROCM_PATH or remove it")
            major_and_minor = self.platform.rocm.split(".")[:2]
            variants.append("rocm" + ".".join(major_and_minor))
        return variants
