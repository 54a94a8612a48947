"""The check `command`: a command from the suite must succeed. It is supervised like the case itself."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta
from msgspec.structs import replace

from harness.checks.check import FileSpec, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe, of_whole_files
from harness.checks.user_code import findings_of_command, limits_of
from harness.core import keys
from harness.core.model import Checked, Finding
from harness.core.spec import CaseSpec
from harness.core.trees import walk
from harness.traces import TRACE_FOLDER
from harness.traces.record import BadTrace

_FILE_MARK = "\ue002"  # stands for {file} until the case has written its files


class CommandSpec(FileSpec, frozen=True, tag="command"):
    run: keys.Command
    exit_code: Annotated[int, Meta(ge=0, le=255)] = 0
    pass_regex: keys.Words = ()
    fail_regex: keys.Words = ()
    timeout: keys.Seconds | None = None

    def own_placeholders(self, work: Path) -> dict[str, str]:
        return {"file": _FILE_MARK, "trace": str(work.with_name(TRACE_FOLDER))}

    def with_absolute_paths(self, case: CaseSpec, suite: Path) -> Self:
        return replace(self, run=case.with_absolute_program(self.run, suite))


class Command(TraceCheck[CommandSpec]):
    spec_type = CommandSpec

    def validate(self) -> None:
        if self._takes_files:
            super().validate()

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        spec = self.spec
        files = finished.last_step.files(spec.file) if self._takes_files or spec.file else []
        command = self._command_for(files)
        limits = replace(
            limits_of(self.case.spec),
            timeout=spec.timeout or self.case.spec.timeout,
            exit_code=spec.exit_code,
            pass_regex=spec.pass_regex,
            fail_regex=spec.fail_regex,
        )
        outcome = finished.supervise(f"command-{self.number}", command, limits)
        yield Checked(spec.kind, len(files) or 1)
        yield from findings_of_command(spec.kind, f"{self.label}: {Path(command[0]).name}", command, limits, outcome)

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        finished = audited.finished
        files = []
        with contextlib.suppress(BadTrace):
            files = finished.last_step.files(self.spec.file)
        if not self.spec.file:  # then the command may read anything that the case has left
            working = self.case.working_folder(finished.folder)
            if not audited.own([working / "file"]):
                return
            files += finished.last_step.folder.glob("std*.log")
            files += filter(Path.is_file, walk(working))
        yield from of_whole_files(audited.own(files), allowed_by="the command")

    @property
    def reads_tools_trace(self) -> bool:
        return self._takes_files and not self.spec.file

    @property
    def _takes_files(self) -> bool:
        return any(_FILE_MARK in word for word in self.spec.run)

    def _command_for(self, files: list[Path]) -> keys.Words:
        """The command, in which a word that has `{file}` is repeated for each file."""
        words = []
        for word in self.spec.run:
            if _FILE_MARK in word:
                words += [word.replace(_FILE_MARK, str(file)) for file in files]
            else:
                words.append(word)
        return tuple(words)
