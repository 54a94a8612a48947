"""One damage to a finished case, and how it is tried."""

import contextlib
import random
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness.checks.check import Checker
from harness.checks.finished_case import Trial
from harness.checks.record_damage import Tampering
from harness.core.errors import HarnessError
from harness.core.model import Evidence, Finding, Outcome, Run
from harness.execution.link import Cancelled, Link
from harness.execution.scanner import scan_files
from harness.runner.judge import judge
from harness.traces.record import BadTrace

UNRELATED_TEXT = b"Lorem ipsum 0123456789: dolor sit amet, consectetur.\n"

Rewrite = Callable[[bytes], bytes | None]  # None removes the file


class Subject(NamedTuple):
    trial: Trial
    link: Link
    checkers: Sequence[Checker[Any]]
    chance: random.Random

    def own(self, files: Sequence[Path]) -> list[Path]:
        """A file outside the case's folder is the user's, and is never touched."""
        return [file for file in files if file.parent.resolve().is_relative_to(self.trial.folder.resolve())]


@dataclass
class Probe:
    damage: str
    checker: Checker[Any] | None = None  # it alone must notice; without one, the whole case is judged
    files: Mapping[Path, Rewrite] = field(default_factory=dict)
    tampering: Tampering | None = None
    exit_code: int | None = None
    pass_regex: str = ""  # it alone must notice
    excuse: str = ""  # the option that is documented to allow this
    culprit: str = ""  # the option that would be to blame for a miss
    is_noise: bool = False


def is_caught(subject: Subject, probe: Probe) -> str:
    """The cause that judging gives, or nothing if it passes."""
    original = subject.trial
    if subject.link.is_cancelled():
        raise Cancelled
    subject.link.promise(original.case.spec.timeout)
    with _in_place_of_originals(probe.files, original.folder):
        evidence = original.evidence if probe.checker else _heard_again(original, probe)
        if probe.pass_regex:
            return "it matches no line" * any(probe.pass_regex in outcome.unmatched for _, outcome in evidence.runs)
        trial = Trial(original.case, original.folder, evidence, subject.link, tampering=probe.tampering)
        try:
            findings = list(probe.checker.judge(trial)) if probe.checker else judge(trial).findings
        except (BadTrace, HarnessError) as error:
            return str(error)
    return next((one.message for one in findings if isinstance(one, Finding) and one.is_red), "")


def _heard_again(trial: Trial, probe: Probe) -> Evidence:
    def heard(run: Run, outcome: Outcome) -> Outcome:
        if probe.files and not run.is_setup:
            scan = scan_files(trial.case.spec, trial.logs_of(run))
            return replace(outcome, fault=scan.fault, unmatched=scan.unmatched)
        return outcome if probe.exit_code is None else replace(outcome, exit_code=probe.exit_code)

    return replace(trial.evidence, runs=tuple((run, heard(run, outcome)) for run, outcome in trial.evidence.runs))


@contextlib.contextmanager
def _in_place_of_originals(files: Mapping[Path, Rewrite], folder: Path) -> Iterator[None]:
    """The damaged copies take the originals' names, since a suite's commands may hold those."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".originals-") as aside, contextlib.ExitStack() as restore:
        for number, (file, rewrite) in enumerate(files.items()):
            damaged = rewrite(file.read_bytes())
            restore.callback(file.rename(Path(aside, str(number))).replace, file)
            if damaged is not None:
                file.write_bytes(damaged)
        yield
