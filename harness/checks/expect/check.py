"""The check `expect`: the selected records must meet what the suite requires of them."""

import functools
import re
from collections.abc import Iterator

from msgspec.structs import replace

from harness.checks.check import TraceCheck
from harness.checks.expect.keys import ExpectSpec
from harness.checks.expect.requirements import evaluate, may_be_grouped, selects, unknown_field
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import ONE_EVENT, AuditedCase, Probe
from harness.checks.record_damage import NEW_NAME, RecordDamage
from harness.checks.step_files import StepFiles
from harness.core.errors import HarnessError
from harness.core.keys import Globs, as_words
from harness.core.model import Checked, Finding
from harness.traces.record import Kind
from harness.traces.trace import Placed


class Expect(TraceCheck[ExpectSpec]):
    spec_type = ExpectSpec
    must_ignore_noise = True

    def validate(self) -> None:
        super().validate()
        demands = [key for key in ("count", "order", "inside", "each", "some", "sum") if getattr(self.spec, key)]
        if demands and self.spec.wants_none:
            raise HarnessError(f"`{demands[0]}` cannot hold of records that are absent; make it two checks")
        for field in ("duration", "start", "end"):
            if field in self.spec.where | self.spec.each | self.spec.some:
                self._require_real_times(f"a bound on `{field}`")

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        step, spec = finished.last_step, self.spec
        if spec.only_counts:
            unmet, seen = evaluate(spec, step.counted_records(spec.file))
            if not (unmet and spec.wants_none):  # that message names the first record, which a group may hide
                return self._verdict(seen, unmet)
        unmet, seen = evaluate(spec, self._records(step))
        return self._verdict(seen, unmet)

    def _records(self, step: StepFiles) -> list[Placed]:
        """The trace's records. Those of which the check needs little may come as groups."""
        spec = self.spec
        if spec.depth is None:
            records = step.grouped_records(spec.file, functools.partial(may_be_grouped, spec))
            if not unknown_field(spec, records):  # a group may hide the only record that has the field
                return records
        return step.records(spec.file)

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return self._probes_of_absence() if self.spec.wants_none else self._probes_of_presence(audited)

    def _probes_of_absence(self) -> Iterator[Probe]:
        spec = self.spec
        if spec.where or spec.depth is not None:
            return  # a made-up record would not be selected
        name = _example_of(spec.name)
        added = RecordDamage("add", kinds=(Kind(spec.domain or Kind.HSA),), names=(name, _example_of(spec.category)))
        yield Probe(f"one {name} added", record_damage=added)

    def _probes_of_presence(self, audited: AuditedCase) -> Iterator[Probe]:
        spec = self.spec
        selected = [record for record in audited.records(spec.file) if selects(spec, record)]
        names = tuple({record.name for record in selected}) if spec.name else ()
        yield Probe("all that it selects dropped", record_damage=RecordDamage("drop", names=names))

        record = audited.chance.choice(selected)
        for action, word in ONE_EVENT.items():
            if action == "rename" and selects(spec, replace(record, name=NEW_NAME)):
                allowed_by = "`name`"
            elif not isinstance(spec.count, int):
                allowed_by = "`count`, which is not exact"
            else:
                allowed_by = ""
            damage = RecordDamage.of_events(action, record)
            yield Probe(f"one {record.name} {word}", record_damage=damage, allowed_by=allowed_by)


def _example_of(globs: Globs) -> str:
    """A text that the first of the globs matches."""
    first = next(iter(as_words(globs)), "*")
    return re.sub(r"[*?]", "x", first)
