"""The checks that only hand a trace's records to a comparison: `expect`, `agree`, `timemory` and `causal`."""

from collections.abc import Iterator

from harness.checks import agree as agreement
from harness.checks import causal as speedups
from harness.checks import timemory as call_graph
from harness.checks.check import TraceChecker
from harness.checks.expect import requirements as expectations
from harness.checks.finished_case import Trial
from harness.core.check_keys import AgreeCheck, CausalCheck, ExpectCheck, TimemoryCheck
from harness.core.errors import HarnessError
from harness.core.model import Checked, Finding
from harness.core.text import suggest
from harness.traces.record import Kind


class Expect(TraceChecker[ExpectCheck]):
    def validate(self) -> None:
        super().validate()
        demands = [key for key in ("count", "order", "inside", "each", "some", "sum") if getattr(self.spec, key)]
        if demands and (self.spec.absent or self.spec.count == 0):
            raise HarnessError(f"`{demands[0]}` cannot hold of records that are absent; make it two checks")

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        unmet, seen = expectations.hold(self.spec, trial.traces.records(self.spec.file))
        return self._verdict(seen, unmet)


class Agree(TraceChecker[AgreeCheck]):
    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        findings, compared = agreement.compare(trial.traces.trace(self.spec.file))
        yield Checked(self.spec.kind, compared)
        yield from findings


class Timemory(TraceChecker[TimemoryCheck]):
    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        trace, metric = trial.traces.trace(self.spec.file), self.spec.metric
        formats = [name for name in trace.formats if name.startswith("timemory")]
        every = [row for name in formats[:1] for _, row in trace.in_format(name)]
        if not (rows := [row for row in every if row.category.lower() == metric.lower()]):
            fix = suggest(metric, {row.category for row in every}) if every else "rocprof-sys writes one with -P"
            return self._verdict(0, [f"{trace.source} has no call graph of {metric}; {fix}"])
        return self._verdict(len(rows), call_graph.unmet(self.spec, rows))


class Causal(TraceChecker[CausalCheck]):
    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        experiments = [record for _, record in trial.traces.records(self.spec.file) if record.kind is Kind.EXPERIMENT]
        return self._verdict(len(experiments), speedups.unmet(self.spec, experiments))
