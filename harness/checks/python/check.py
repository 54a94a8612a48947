"""The check `python`: a function from the suite must accept the records. It runs in a process of its own."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from harness.checks.check import FileSpec, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import EVERY_EVENT, AuditedCase, Probe
from harness.checks.python.process import Answer
from harness.checks.record_damage import RecordDamage
from harness.checks.user_code import findings_of_command, limits_of
from harness.core.errors import HarnessError
from harness.core.files import module_command, short_path
from harness.core.model import Checked, Finding
from harness.traces.record import DESCRIPTIONS


class PythonSpec(FileSpec, frozen=True, tag="python"):
    function: str


class Python(TraceCheck[PythonSpec]):
    spec_type = PythonSpec

    def validate(self) -> None:
        super().validate()
        rule = """`function` must be like "checks.py:name", of a file in the suite's folder"""
        if not self._function.isidentifier():
            raise HarnessError(f"{rule}; it names none")
        if not self._script.is_file():
            raise HarnessError(f"{rule}; there is no {short_path(self._script)}")

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        name = f"python-{self.number}"
        reply = finished.folder / name / "answer.json"
        reply.unlink(missing_ok=True)
        damage = msgspec.json.encode(finished.record_damage).decode()
        arguments = [reply, self._script, self._function, damage, *finished.last_step.files(self.spec.file)]
        command = tuple(module_command("harness.checks.python.process", *map(str, arguments)))
        limits = limits_of(self.case.spec)
        outcome = finished.supervise(name, command, limits)

        how_it_ended = findings_of_command(self.spec.kind, self.spec.function, (), limits, outcome)
        yield from how_it_ended
        if reply.exists():
            answer = msgspec.json.decode(reply.read_bytes(), type=Answer)
            yield Checked(self.spec.kind, answer.records)
            yield from answer.findings
        elif not how_it_ended:
            yield Finding(self.spec.kind, f"{self.spec.function} ended its process before it returned", level="error")

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        kinds = sorted({record.kind for record in audited.records(self.spec.file)} - DESCRIPTIONS)
        if len(kinds) > 1:
            for kind in kinds:
                damage = RecordDamage("drop", kinds=(kind,))
                yield Probe(f"every {kind} record dropped", record_damage=damage, allowed_by="the function")
        for action, description in EVERY_EVENT.items():
            yield Probe(description, record_damage=RecordDamage(action), allowed_by="the function")

    @property
    def _script(self) -> Path:
        name = self.spec.function.rpartition(":")[0]
        return Path(self.case.suite.folder, name if name.endswith(".py") else f"{name}.py")

    @property
    def _function(self) -> str:
        return self.spec.function.rpartition(":")[2]
