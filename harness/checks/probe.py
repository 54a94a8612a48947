"""A probe is one piece of damage that `audit` does to a passing case, to see whether the case then fails."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness.checks.finished_case import FinishedCase
from harness.checks.record_damage import Action, RecordDamage
from harness.core.keys import Globs
from harness.traces.record import Record

UNRELATED_TEXT = b"Lorem ipsum 0123456789: dolor sit amet, consectetur.\n"

# How the table of `audit` words an action on one event, and on all of them.
ONE_EVENT: dict[Action, str] = {"drop": "dropped", "duplicate": "duplicated", "rename": "renamed"}
EVERY_EVENT: dict[Action, str] = {
    "duplicate": "every event duplicated",
    "rename": "every event renamed",
    "status": "every status changed",
    "reverse": "all times reversed",
    "inflate": "all numbers made huge",
    "deflate": "all numbers zeroed",
}

Rewrite = Callable[[bytes], bytes | None]  # None removes the file


class AuditedCase(NamedTuple):
    finished: FinishedCase
    chance: random.Random

    def own(self, files: Sequence[Path]) -> list[Path]:
        """Those of the files that are in the case's folder. Any other is the user's, and must never be damaged."""
        return [file for file in files if file.parent.resolve().is_relative_to(self.finished.folder.resolve())]

    def records(self, file: Globs = "") -> list[Record]:
        """The records, sorted by kind and name, so that a seed picks the same one however threads were scheduled."""
        records = (record for _, record in self.finished.last_step.records(file))
        return sorted(records, key=lambda record: (record.kind, record.name))


@dataclass
class Probe:
    description: str

    # The damage: any one of these.
    files: Mapping[Path, Rewrite] = field(default_factory=dict)
    record_damage: RecordDamage | None = None
    exit_code: int | None = None

    # Who must notice. By default it is the check that the probe came from, with no help from the others.
    is_for_whole_case: bool = False
    pass_regex: str = ""
    is_noise: bool = False  # the case must not notice

    allowed_by: str = ""  # the option that is documented to let this damage pass
    missed_because_of: str = ""  # the option to blame if it passes


def emptied(files: Sequence[Path]) -> dict[Path, Rewrite]:
    return dict.fromkeys(files, lambda _: b"")


def removed(files: Sequence[Path]) -> dict[Path, Rewrite]:
    return dict.fromkeys(files, lambda _: None)


def with_unrelated_text(files: Sequence[Path]) -> dict[Path, Rewrite]:
    return dict.fromkeys(files, lambda _: UNRELATED_TEXT)


def of_whole_files(files: Sequence[Path], allowed_by: str = "") -> Iterator[Probe]:
    """The probes of a check that reads these files: they are emptied, and then filled with other text."""
    if files:
        yield Probe("its files emptied", emptied(files), allowed_by=allowed_by)
        yield Probe(
            "other text in its files",
            with_unrelated_text(files),
            allowed_by=allowed_by,
            missed_because_of="`holds_regex`",
        )


def of_named_numbers() -> Iterator[Probe]:
    """The probes of a check that finds rows by patterns, and holds their numbers against bounds."""
    yield Probe("every row renamed", record_damage=RecordDamage("rename"), allowed_by="its patterns")
    yield Probe(EVERY_EVENT["inflate"], record_damage=RecordDamage("inflate"), allowed_by="its bounds")
