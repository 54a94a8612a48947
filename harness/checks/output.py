"""The check `output`: text must be as it was blessed, apart from masked parts and small changes of numbers."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from harness.checks.check import FileSpec, Platforms, Refused, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import UNRELATED_TEXT, AuditedCase, Probe, of_whole_files
from harness.checks.stored import entries, header
from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.keys import Fraction, Globs, Words
from harness.core.model import Checked, Finding
from harness.core.text import first_of, shorten
from harness.traces.record import BadTrace
from harness.traces.source import read_whole

_MASK = "<masked>"
_ENTRY = re.compile(r"\|(?: (.*))?")
_NUMBER = re.compile(r"((?<![\w.])[-+]?(?:\d{1,400}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,4})?)", re.ASCII)
_ROCTRACERS_BANNER = re.compile(rb"(?:ROC[Tt]racer \((?:pid=)?\d+\):.*\n(?:    [\w-]+-trace\(.*\n)*)+")
_MOST_LISTED = 10


class OutputSpec(FileSpec, frozen=True, tag="output"):
    file: Globs = "stdout"
    rtol: Fraction = 0
    atol: Annotated[float, Meta(ge=0, le=1e300)] = 0
    mask_regex: Words = ()
    golden: str = ""
    per: Platforms = ()


class Output(TraceCheck[OutputSpec]):
    spec_type = OutputSpec

    def validate(self) -> None:
        if not self.spec.file:
            raise HarnessError("the `file` of the check 'output' is empty; leave it out to check stdout")
        self._variants(self.spec.per)

    @property
    def golden(self) -> Path:
        return self._golden_path(self.spec.golden, ".output", self._variants(self.spec.per))

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        path, lines = self._file(finished), self._masked_lines(finished)
        yield Checked(self.spec.kind, len(lines))
        if not any(line.replace(_MASK, "").strip() for line in lines):
            why = "is masked entirely" if _MASK in "".join(lines) else "is empty"
            yield Finding(self.spec.kind, f"{self.label}: {short_path(path)} {why}, so nothing was checked")
        elif finished.with_goldens:
            first_line = 1 + _split_at_banner(path)[0].count(b"\n")
            differences = list(self._differences(self._blessed_lines(), lines, first_line))
            if not differences:
                return
            listed = [f"{short_path(path)}:{difference}" for difference in differences[:_MOST_LISTED]]
            message = first_of(f"{self.label}: {listed[0]}", len(differences))
            detail = "\n".join([f"golden: {short_path(self.golden)}", *listed[1:]])
            yield Finding(self.spec.kind, message, detail, can_bless=True)

    def learn(self, repeats: Sequence[FinishedCase]) -> tuple[str, list[str]]:
        runs = [self._masked_lines(finished) for finished in repeats]
        lines = runs[0]
        with contextlib.suppress(HarnessError, OSError):  # a golden that still holds stays, or its numbers would creep
            blessed = self._blessed_lines()
            if not any(any(self._differences(blessed, run)) for run in runs):
                lines = blessed
        for run in runs:
            for difference in self._differences(lines, run):
                raise Refused(
                    f"the output of its runs differs in line {difference}; set `mask_regex`, `rtol` or `atol`"
                )
        title, _ = header(self.spec.kind, self.platform.tool)
        return "".join(f"{line.rstrip()}\n" for line in [title, *(f"| {line}" for line in lines)]), []

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        for path in audited.own([self._file(audited.finished)]):
            yield from of_whole_files([path])
            yield Probe("a line added", {path: lambda text: text + b"\n" + UNRELATED_TEXT})
            lines = _lines_of(path)
            yield _with_lines("the last line dropped", path, lines[:-1])
            numbers = [
                (at, number)
                for at, line in enumerate(lines)
                for number in _NUMBER.finditer(line)
                if not any(start < number.end() and number.start() < end for start, end in self._masked_spans(line))
            ]
            if numbers:
                at, number = audited.chance.choice(numbers)
                other = Decimal(number[0]) + 1 + 10 * (abs(Decimal(number[0])) + Decimal(self.spec.atol))
                changed = f"{lines[at][: number.start()]}{other}{lines[at][number.end() :]}"
                yield _with_lines(f"a number in line {at + 1} changed", path, [*lines[:at], changed, *lines[at + 1 :]])

    def _file(self, finished: FinishedCase) -> Path:
        first, *others = finished.last_step.files(self.spec.file)
        if others:
            both = f"{short_path(first)} and {short_path(others[0])}"
            raise BadTrace(f"{self.label}: `file` matches both {both}; give each file a check of its own")
        return first

    def _blessed_lines(self) -> list[str]:
        return [entry[1] or "" for _, entry in entries(self.golden, self.spec.kind, _ENTRY)]

    def _masked_lines(self, finished: FinishedCase) -> list[str]:
        return [self._masked(line) for line in _lines_of(self._file(finished))]

    def _masked_spans(self, line: str) -> list[tuple[int, int]]:
        found = (match for regex in self.spec.mask_regex for match in re.finditer(regex, line))
        return sorted(match.span() for match in found if match[0])

    def _masked(self, line: str) -> str:
        """The line with one mark in place of each masked stretch, even if several masks overlap there."""
        masked, done = "", 0
        for start, end in self._masked_spans(line):
            if start >= done:
                masked += line[done:start] + _MASK
            done = max(done, end)
        return masked + line[done:]

    def _differences(self, blessed: Sequence[str], found: Sequence[str], first_line: int = 1) -> Iterator[str]:
        """Yields `LINE: what differs`. If lines are missing or new it stops at the first, since the rest only moved."""
        for number, (old, new) in enumerate(itertools.zip_longest(blessed, found), first_line):
            if new is None:
                yield f"{number}: the text ends here, expected {_quoted(old)}"
            elif old is None:
                yield f"{number}: {_quoted(new)} is new: the text should end here"
            elif self._are_alike(old, new) or self._are_alike(self._masked(old), new):  # a mask may be newer
                continue
            else:
                yield f"{number}: expected {_quoted(old)}, found {_quoted(new)}"
            if len(blessed) != len(found):
                return

    def _are_alike(self, blessed: str, found: str) -> bool:
        if blessed == found or not (self.spec.rtol or self.spec.atol):
            return blessed == found
        old, new = _NUMBER.split(blessed), _NUMBER.split(found)
        # A number that is printed in a column takes its width from the spaces beside it.
        if [text.split() for text in old[::2]] != [text.split() for text in new[::2]]:
            return False
        rtol, atol = Decimal(str(self.spec.rtol)), Decimal(str(self.spec.atol))
        pairs = zip(map(Decimal, old[1::2]), map(Decimal, new[1::2]), strict=True)
        return all(abs(actual - expected) <= atol + rtol * abs(expected) for expected, actual in pairs)


def _split_at_banner(path: Path) -> tuple[bytes, bytes]:
    """What roctracer printed as it started, if anything, and the app's own text."""
    text = read_whole(path)
    banner = _ROCTRACERS_BANNER.match(text)
    end = banner.end() if banner else 0
    return text[:end], text[end:]


def _lines_of(path: Path) -> list[str]:
    """The app's lines without the spaces at their ends, which editors and version control do not keep."""
    _, text = _split_at_banner(path)
    return [line.rstrip() for line in text.decode(errors="backslashreplace").splitlines()]


def _with_lines(description: str, path: Path, lines: Sequence[str]) -> Probe:
    return Probe(description, {path: lambda _: "".join(f"{line}\n" for line in lines).encode()})


def _quoted(line: str) -> str:
    return repr(shorten(line, 200))
