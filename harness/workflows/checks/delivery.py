"""What every traced case gets: its tool must deliver each kind of record that it was asked for."""

from collections.abc import Iterator

from harness.formats.record import BadTrace
from harness.model import Checked, Finding
from harness.workflows.checks.checker import Checker
from harness.workflows.checks.trial import Trial


class Delivery(Checker[None]):
    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        if wanted := trial.traces.run.trace_kinds:
            trace = trial.traces.behaviour()
            if not self.case.spec.check:
                yield Checked("trace", trace.records)
            if absent := set(wanted) - {event.kind for event in trace.counts}:
                raise BadTrace(f"{trace.source} has no {' or '.join(sorted(absent))} records, which were asked for")
