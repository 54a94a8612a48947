"""The check `balanced`: every object is released exactly once and not used afterwards, and no call fails."""

from collections.abc import Iterator, Sequence
from typing import Literal

from harness.checks.balanced.actions import actions_of
from harness.checks.balanced.lifetimes import Call, Lifetime, Lifetimes
from harness.checks.calls import SUCCESS, has_failed, tells_status
from harness.checks.check import FileSpec, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe
from harness.checks.record_damage import RecordDamage
from harness.core.keys import Words
from harness.core.model import Checked, Finding
from harness.traces.record import Kind, Record
from harness.traces.trace import Placed, is_named

_DOMAINS = (Kind.HIP, Kind.HSA, Kind.ALLOCATION)


class BalancedSpec(FileSpec, frozen=True, tag="balanced"):
    domain: Literal["hip", "hsa", "allocation"] | None = None
    may_leak: Words = ()
    may_fail: Words = ()


class Balanced(TraceCheck[BalancedSpec]):
    spec_type = BalancedSpec
    must_ignore_noise = True

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        placed = self._records(finished)
        calls = _calls(placed)
        has_statuses = any(tells_status(record) for _, record in placed)
        if without_handle := next((call for call in calls if _lacks_handle(call)), None):
            yield from self._verdict(len(placed), [_why_blind(without_handle)])
        elif not calls and not has_statuses:
            what = f"{self.spec.domain} record" if self.spec.domain else "record"
            yield from self._verdict(
                len(placed), [f"no {what} makes an object or has a status, so nothing was checked"]
            )
        else:
            yield from self._verdict(len(placed), self._problems(placed, Lifetimes(calls)))
            if not has_statuses and "*" not in self.spec.may_fail:
                message = f"{self.label}: failed calls were not looked for, since the trace has no statuses"
                yield Finding(self.spec.kind, message, 'Set `may_fail = ["*"]` to accept that.', "warning")

    def _records(self, finished: FinishedCase) -> list[Placed]:
        """The records of the chosen domains, without the calls that failed and may."""
        domains = (Kind(self.spec.domain),) if self.spec.domain else _DOMAINS
        return [
            (reader, record)
            for reader, record in finished.last_step.records(self.spec.file)
            if record.domain in domains and not (has_failed(record) and _is_among(record, self.spec.may_fail))
        ]

    def _problems(self, placed: Sequence[Placed], lifetimes: Lifetimes) -> Iterator[str]:
        """Yields what went wrong in the order in which it happened, and then the leaks."""
        problems = [(misuse.call.record, misuse.message) for misuse in lifetimes.misuses]
        explained = {id(record) for record, _ in problems}
        for reader, record in placed:
            if has_failed(record) and id(record) not in explained:
                call = f"{record.name} at {reader.place(record.line)}"
                problems.append((record, f"failed call: {call} returned {record.result}"))
        yield from (message for _, message in sorted(problems, key=lambda problem: problem[0].start))
        for lifetime in lifetimes.leaked:
            if not self._may_leak(lifetime):
                yield f"leak: {lifetime.described()} is never released"

    def _may_leak(self, lifetime: Lifetime) -> bool:
        return _is_among(lifetime.made_by.record, self.spec.may_leak)

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        placed = self._records(audited.finished)
        lifetimes = sorted(Lifetimes(_calls(placed)).all, key=lambda lifetime: lifetime.made_by.record.name)
        for kind in sorted({lifetime.made_by.action.kind for lifetime in lifetimes if lifetime.released_by}):
            released = [one for one in lifetimes if one.released_by and one.made_by.action.kind == kind]
            yield from self._probes_of_lifetime(audited.chance.choice(released), placed)

        with_status = sorted(
            (one for _, one in placed if tells_status(one) and one.result in SUCCESS), key=lambda record: record.name
        )
        if candidates := [record for record in with_status if not _is_among(record, self.spec.may_fail)]:
            call = audited.chance.choice(candidates)
            yield Probe(f"one {call.name} failed", record_damage=RecordDamage.of_events("status", call))

    def _probes_of_lifetime(self, lifetime: Lifetime, placed: Sequence[Placed]) -> Iterator[Probe]:
        assert lifetime.released_by
        making, release = lifetime.made_by.record, lifetime.released_by.record
        yield Probe(
            f"one {release.name} dropped",
            record_damage=RecordDamage.of_events("drop", release),
            allowed_by="`may_leak`" if self._may_leak(lifetime) else "",
        )
        yield Probe(f"one {release.name} duplicated", record_damage=RecordDamage.of_events("duplicate", release))
        yield Probe(f"one {making.name} dropped", record_damage=RecordDamage.of_events("drop", making))
        for call in _calls(placed):
            is_same_object = call.action[1:3] == lifetime.made_by.action[1:3] and call.record.pid == making.pid
            if call.action.verb == "uses" and is_same_object and making.end < call.record.start < release.start:
                damage = RecordDamage.of_events("swap", call.record, release)
                yield Probe(f"one {call.record.name} moved behind its {release.name}", record_damage=damage)
                return


def _calls(placed: Sequence[Placed]) -> list[Call]:
    return [Call(reader, record, action) for reader, record in placed for action in actions_of(record)]


def _is_among(record: Record, globs: Words) -> bool:
    return any(is_named(record, glob) for glob in globs)


def _lacks_handle(call: Call) -> bool:
    return call.action.handle is None and not has_failed(call.record)


def _why_blind(call: Call) -> str:
    return (
        f"cannot be judged: this {call.reader.format} trace lacks the handle of the {call.action.kind} that {call} "
        f"{call.action.verb}; use the built-in tracer, or set `domain` to one whose records have handles"
    )
