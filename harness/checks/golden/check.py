"""The check `golden`: a trace must show the blessed behaviour."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.checks.check import Refused, TraceChecker
from harness.checks.finished_case import Trial
from harness.checks.golden import golden_file, learning
from harness.checks.golden.behaviour import Rules
from harness.checks.golden.comparison import blind_spots, compare
from harness.core.check_keys import GoldenCheck
from harness.core.errors import HarnessError
from harness.core.model import Checked, Finding


class Golden(TraceChecker[GoldenCheck]):
    def validate(self) -> None:
        if self.platform.tool == "vortex" and not self.spec.file:
            raise HarnessError('the golden of a Vortex log is the check { kind = "instructions" }; use that')
        super().validate()
        self._variants(self.spec.per)

    @property
    def golden(self) -> Path:
        return self._stored(self.spec.golden, ".golden", self._variants(self.spec.per))

    @property
    def rules(self) -> Rules:
        return Rules(self.spec.mode, self.spec.only, self.spec.ignore, self.spec.any_count)

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        actual = trial.traces.behaviour(self.spec.file)
        if trial.with_goldens:
            golden = golden_file.read_side(self.golden, self.spec.mode)[0]
            findings, compared = compare(golden, actual, self.rules, trial.traces.trace(self.spec.file))
            yield Checked(f"golden {self.spec.mode}", compared)
            yield from findings

    def learn(self, trials: Sequence[Trial]) -> tuple[str, list[str]]:
        behaviours, rules = [trial.traces.behaviour(self.spec.file) for trial in trials], self.rules
        try:
            behaviour, reasons = learning.learn(behaviours, rules)
        except learning.Unstable as why:
            raise Refused(why) from why
        for problem in blind_spots(behaviour, rules):
            raise Refused(problem)
        if len(trials) == 1 and rules.mode != "at_most":  # one run cannot show that something has stopped varying
            with contextlib.suppress(HarnessError, OSError):
                behaviour = behaviour.loosened(golden_file.load(self.golden)[0].slack)
        return golden_file.render(behaviour, rules, self.platform.tool), reasons
