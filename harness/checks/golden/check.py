"""The check `golden`: a trace must show the blessed behaviour."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.checks.check import FileSpec, Platforms, Refused, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.golden import golden_file, learning
from harness.checks.golden.behaviour import MODES, Behaviour, Rules
from harness.checks.golden.comparison import compare, unchecked
from harness.checks.golden.device_probes import probes_of_device_work
from harness.checks.golden.observation import observe
from harness.checks.golden.probes import probes_of
from harness.checks.probe import AuditedCase, Probe
from harness.core.errors import HarnessError
from harness.core.keys import Mode, Words
from harness.core.model import Checked, Finding


class GoldenSpec(FileSpec, frozen=True, tag="golden"):
    mode: Mode = "order"
    only: Words = ()
    ignore: Words = ()
    any_count: Words = ()
    golden: str = ""
    per: Platforms = ()


class Golden(TraceCheck[GoldenSpec]):
    spec_type = GoldenSpec
    must_ignore_noise = True

    def validate(self) -> None:
        super().validate()
        self._variants(self.spec.per)

    @property
    def golden(self) -> Path:
        return self._golden_path(self.spec.golden, ".golden", self._variants(self.spec.per))

    @property
    def rules(self) -> Rules:
        return Rules(self.spec.mode, self.spec.only, self.spec.ignore, self.spec.any_count)

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        actual = self._behaviour(finished)
        if finished.with_goldens:
            golden = golden_file.read_side(self.golden, self.spec.mode)[0]
            findings, compared = compare(golden, actual, self.rules, finished.last_step.trace(self.spec.file))
            yield Checked(f"golden {self.spec.mode}", compared)
            yield from findings

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        golden = golden_file.read_side(self.golden, self.spec.mode)[0]
        placed = audited.finished.last_step.records(self.spec.file)
        yield from probes_of(golden, self.rules, audited.records(self.spec.file), audited.chance)
        yield from probes_of_device_work(golden, self._behaviour(audited.finished), self.rules, placed, audited.chance)

    def learn(self, repeats: Sequence[FinishedCase]) -> tuple[str, list[str]]:
        behaviours, rules = [self._behaviour(finished) for finished in repeats], self.rules
        try:
            behaviour, reasons = learning.learn(behaviours, rules)
        except learning.Unstable as why:
            raise Refused(why) from why
        if problems := list(unchecked(behaviour, rules)):
            raise Refused(problems[0])
        if len(repeats) == 1 and rules.mode != "at_most":  # one run cannot show that something has stopped varying
            with contextlib.suppress(HarnessError, OSError):
                behaviour = behaviour.loosened(golden_file.load(self.golden)[0].allowances)
        return golden_file.render(behaviour, rules, self.platform.tool), reasons

    def _behaviour(self, finished: FinishedCase) -> Behaviour:
        """What the case did. The trace is read once, in the strictest mode that any of the case's goldens has."""
        modes = [check.mode for check in self.case.spec.check if isinstance(check, GoldenSpec)]
        strictest = max(modes, key=MODES.index)
        step = finished.last_step
        return step.cached(("behaviour", self.spec.file), lambda: observe(step.trace(self.spec.file), strictest))
