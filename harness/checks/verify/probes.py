"""The damage that `audit` does to the trace of any traced case."""

from collections.abc import Iterator

from harness.checks.probe import AuditedCase, Probe, emptied, removed
from harness.checks.record_damage import RecordDamage
from harness.core.model import Deliverables
from harness.traces.record import CALLS, DESCRIPTIONS, Kind


def cut(data: bytes) -> bytes:
    """The file's start, ending inside a record: half of the last line of a text, or half of any other file."""
    is_lines = data.endswith(b"\n") and b"\0" not in data and not data.startswith(b"{")
    start = data.rfind(b"\n", 0, -1) + 1 if is_lines else 0
    return data[: (start + len(data)) // 2]


def of_files(audited: AuditedCase, deliverables: Deliverables) -> Iterator[Probe]:
    """Yields the probes that empty, remove or cut the trace's files."""
    step = audited.finished.last_step
    files = step.trace().files
    yield Probe("an empty trace", emptied(files), is_for_whole_case=True)
    yield Probe("no trace", removed(files), is_for_whole_case=True)

    kinds = deliverables.kinds
    holders = [reader.path for reader, record in step.records() if not kinds or record.kind == kinds[0]]
    file = audited.chance.choice(holders)
    yield Probe("a file cut short", {file: cut}, is_for_whole_case=True)

    # rocprof keeps the same records once more, under the name without the process's id.
    copies = [copy for copy in (file, file.parent / file.name.partition("_")[2]) if copy.is_file()]
    is_needed = kinds and len(set(holders)) == 1
    allowed_by = "" if is_needed else "`tool_args` and `ranks`"
    yield Probe("a file missing", removed(copies), is_for_whole_case=True, allowed_by=allowed_by)


def of_records(audited: AuditedCase, deliverables: Deliverables) -> Iterator[Probe]:
    """Yields the probes that drop or change records."""
    records = audited.records()
    for kind in map(Kind, deliverables.kinds):
        yield Probe(f"every {kind} record dropped", record_damage=RecordDamage("drop", kinds=(kind,)))
    if timed := [record for record in records if record.is_timed]:
        record = audited.chance.choice(timed)
        damage = RecordDamage.of_events("reverse", record)
        yield Probe(f"the times of one {record.name} reversed", record_damage=damage)
    if any(record.id and record.kind in CALLS for record in records):
        yield Probe("all ids zeroed", record_damage=RecordDamage("zero ids"))

    checks = audited.finished.case.spec.check
    if not any(check.kind == "golden" and not getattr(check, "file", "") for check in checks):
        record = audited.chance.choice([record for record in records if record.kind not in DESCRIPTIONS])
        yield Probe(
            f"one {record.name} dropped",
            record_damage=RecordDamage.of_events("drop", record),
            is_for_whole_case=True,
            allowed_by="the lack of a `golden` check",
        )
