"""The checks `command` and `python`: the user's own code, supervised like the case itself."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.checks.check import TraceChecker
from harness.checks.finished_case import Trial
from harness.checks.python.process import Answer
from harness.core.check_keys import CommandCheck, PythonCheck
from harness.core.errors import HarnessError
from harness.core.files import module_command, short_path
from harness.core.keys import Words
from harness.core.model import Checked, Finding, Outcome, Run
from harness.core.spec import CaseSpec
from harness.core.text import shorten
from harness.execution.findings import findings_for
from harness.suite.placeholders import FILE_MARK

_LAST_LINES = 20


class Command(TraceChecker[CommandCheck]):
    def validate(self) -> None:
        if self._takes_files:
            super().validate()

    @property
    def _takes_files(self) -> bool:
        return any(FILE_MARK in word for word in self.spec.run)

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        """A word with {file} in it is repeated for each file."""
        files = trial.traces.files(self.spec.file) if self._takes_files or self.spec.file else []
        command = tuple(
            word.replace(FILE_MARK, str(file))
            for word in self.spec.run
            for file in (files if FILE_MARK in word else [""])
        )
        spec, case = self.spec, self.case.spec
        limits = replace(
            _limits(case), timeout=spec.timeout or case.timeout, exit_code=spec.exit_code,
            pass_regex=spec.pass_regex, fail_regex=spec.fail_regex,
        )  # fmt: skip
        outcome = trial.supervise(f"command-{self.number}", command, limits)
        yield Checked(spec.kind, len(files) or 1)
        yield from _endings(spec.kind, f"{self.label}: {Path(command[0]).name}", command, limits, outcome)


class Python(TraceChecker[PythonCheck]):
    def validate(self) -> None:
        super().validate()
        if not self._function.isidentifier() or not self._script.is_file():
            lack = f"there is no {short_path(self._script)}" if self._function.isidentifier() else "it names none"
            raise HarnessError(f'`function` must be like "checks.py:name", of a file in the suite\'s folder; {lack}')

    @property
    def _script(self) -> Path:
        name = self.spec.function.rpartition(":")[0]
        return Path(self.case.suite.folder, name if name.endswith(".py") else f"{name}.py")

    @property
    def _function(self) -> str:
        return self.spec.function.rpartition(":")[2]

    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        name, limits = f"python-{self.number}", _limits(self.case.spec)
        (reply := trial.folder / name / "answer.json").unlink(missing_ok=True)
        tampering = msgspec.json.encode(trial.tampering).decode()
        arguments = map(str, (reply, self._script, self._function, tampering, *trial.traces.files(self.spec.file)))
        outcome = trial.supervise(name, tuple(module_command("harness.checks.python.process", *arguments)), limits)
        endings = list(_endings(self.spec.kind, self.spec.function, (), limits, outcome))
        yield from endings
        if reply.exists():
            answer = msgspec.json.decode(reply.read_bytes(), type=Answer)
            yield Checked(self.spec.kind, answer.records)
            yield from answer.findings
        elif not endings:
            yield Finding(self.spec.kind, f"{self.spec.function} ended its process before it returned", level="error")


def _limits(case: CaseSpec) -> CaseSpec:
    return CaseSpec(
        timeout=case.timeout, grace=case.grace, abort_patterns=case.abort_patterns, ignore_regex=case.ignore_regex
    )


def _endings(kind: str, label: str, command: Words, limits: CaseSpec, outcome: Outcome) -> Iterator[Finding]:
    said = [shorten(line, 300) for line in outcome.last_output.splitlines()[-_LAST_LINES:]]
    for found in findings_for(limits, [(Run(command), outcome)]):
        detail = "\n".join(filter(None, [found.detail, f"$ {shlex.join(command)}" * bool(command), *said]))
        yield Finding(
            kind if found.level == "failure" else found.kind, f"{label}: {found.message}", detail, found.level
        )
