"""The check `files`: files must exist and hold some patterns, or must not exist."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness.checks.check import FileSpec, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe, emptied, of_whole_files
from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.keys import Words, as_words
from harness.core.model import Checked, Finding
from harness.core.text import shorten
from harness.core.trees import distinct
from harness.traces.source import open_bytes, read_whole


class FilesSpec(FileSpec, frozen=True, tag="files"):
    absent: bool = False
    holds_regex: Words = ()
    lacks_regex: Words = ()


class Files(TraceCheck[FilesSpec]):
    spec_type = FilesSpec

    def validate(self) -> None:
        if not self.spec.file:
            raise HarnessError("the check 'files' needs `file`, a glob or a list of them")
        if self.spec.absent and (self.spec.holds_regex or self.spec.lacks_regex):
            raise HarnessError("a file that is `absent` can match no pattern; make it two checks")

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        found = {glob: finished.last_step.matching(glob) for glob in as_words(self.spec.file)}
        files = distinct(file for matches in found.values() for file in matches)
        if self.spec.absent:
            others = (path for glob in found for path in finished.last_step.anything_matching(glob))
            files = list(dict.fromkeys([*files, *others]))
            return self._verdict(len(files), (f"{short_path(file)} should not exist" for file in files))
        problems = [f"no file matches '{glob}'" for glob, matches in found.items() if not matches]
        for file in files:
            problems += self._problems(file)
        return self._verdict(len(files), problems)

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        if self.spec.absent:
            return
        files = audited.own(audited.finished.last_step.files(self.spec.file))
        if self.spec.holds_regex:
            yield from of_whole_files(files)
        elif files:
            yield Probe("its files emptied", emptied(files))

    def _problems(self, path: Path) -> Iterator[str]:
        with open_bytes(path) as file:
            if not file.read(1):
                yield f"{short_path(path)} is empty"
                return
        if not (self.spec.holds_regex or self.spec.lacks_regex):
            return
        text = read_whole(path).decode(errors="replace").replace("\r\n", "\n")
        for regex in self.spec.holds_regex:
            if not re.search(regex, text, re.M | re.S):
                yield f"{short_path(path)} does not hold '{regex}'"
        for regex in self.spec.lacks_regex:
            if found := re.search(regex, text, re.M | re.S):
                line = text.count("\n", 0, found.start()) + 1
                yield f"{short_path(path)}:{line} should not hold '{regex}': {shorten(found[0], 200)!r}"
