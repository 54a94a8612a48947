"""Summarises a log in one row for each PC of each launch, and compares such rows. docs/vortex.md has the format."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from harness.checks.stored import entries, header
from harness.core.files import short_path
from harness.core.model import Finding
from harness.core.text import counted
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import WarpKey
from harness.vortex.masks import Masks

KIND = "instructions"

_ROW = re.compile(r"(\d{1,9}) (0x[0-9a-f]+) (\S+) +(\d{1,18}) ([0-9a-f]{8})(?: (.+))?")
_MOST_LISTED = 8

RowKey = tuple[int, str]  # launch and PC


class Row(Struct, gc=False):  # or the garbage collector would search them all, again and again
    """All executions of one PC in one launch."""

    opcode: str
    line: int  # of the sample in a log, or of the row in a golden
    count: int = 0
    digest: int = 0  # a sum of hashes, so the order in which warps run does not change it
    sample: str = ""  # what the lowest warp first wrote, or else read

    def __str__(self) -> str:
        return f"{self.opcode:9} {self.count} {self.digest:08x} {self.sample}".rstrip()


@dataclass
class Profile:
    """The rows of one log or one golden."""

    source: str  # the file's name
    rows: dict[RowKey, Row]  # from a log, in the order of first execution

    @property
    def instructions(self) -> int:
        return sum(row.count for row in self.rows.values())


def observe(log: VortexLog) -> Profile:
    """Reads a log into rows, with the values that may differ between simulators masked. Raises BadTrace."""
    masks = Masks(log.dialect.generation)
    rows: dict[RowKey, Row] = {}
    sampled_warps: dict[RowKey, WarpKey] = {}
    executions: Counter[tuple[WarpKey, str]] = Counter()
    for instruction in map(masks.apply, log.instructions_with_values()):
        key = instruction.launch, instruction.pc
        warp = instruction.warp_key
        executions[warp, instruction.pc] += 1
        execution = f"{warp} {executions[warp, instruction.pc]} {instruction.is_committed} {instruction}"
        digest = int.from_bytes(hashlib.sha256(execution.encode()).digest()[:4])

        row = rows.setdefault(key, Row(instruction.opcode, instruction.line))
        row.count += 1
        row.digest = (row.digest + digest) % (1 << 32)
        if key not in sampled_warps or warp < sampled_warps[key]:
            sampled_warps[key] = warp
            row.sample = instruction.destination or ", ".join(instruction.sources)
            row.line = instruction.line
    return Profile(short_path(log.path), rows)


def render(profile: Profile, tool: str) -> str:
    """The text of the golden file."""
    keys = sorted(profile.rows, key=lambda key: (key[0], int(key[1], 16)))
    rows = [f"{launch} {pc} {profile.rows[launch, pc]}" for launch, pc in keys]
    legend = "# launch, PC, opcode, executions, a digest of their values, one sample"
    return "\n".join([*header(KIND, tool), legend, *rows, ""])


def load(path: Path) -> Profile:
    """Reads a golden file."""
    rows = {}
    for number, match in entries(path, KIND, _ROW):
        launch, pc, opcode, count, digest, sample = match.groups()
        rows[int(launch), pc] = Row(opcode, number, int(count), int(digest, 16), sample or "")
    return Profile(short_path(path), rows)


def compare(golden: Profile, actual: Profile) -> Finding | None:
    """A failure that names the row which most likely caused the difference, or None if all rows are equal."""
    differing = [key for key in actual.rows | golden.rows if str(golden.rows.get(key)) != str(actual.rows.get(key))]
    if not differing:
        return None
    # In a loop, a fault also changes the digests of what comes before it, but not their samples.
    differing.sort(key=lambda key: _samples_agree(golden.rows.get(key), actual.rows.get(key)))
    first = differing[0]

    lines = [f"--- golden {_position(golden, first)}", f"+++ actual {_position(actual, first)}"]
    for launch, pc in differing[:_MOST_LISTED]:
        for mark, side in (("-", golden), ("+", actual)):
            if row := side.rows.get((launch, pc)):
                lines.append(f"{mark} {launch} {pc} {row}")
    lines.append(f"The golden differs at {counted(len(differing), 'PC')}.")

    launch, pc = first
    difference = _what_differs(golden.rows.get(first), actual.rows.get(first))
    return Finding("golden", f"PC {pc} (launch {launch}): {difference}", "\n".join(lines), can_bless=True)


def _position(profile: Profile, key: RowKey) -> str:
    """`FILE:LINE` of a row, or only the file if it has no such row."""
    if key in profile.rows:
        return f"{profile.source}:{profile.rows[key].line}"
    return profile.source


def _samples_agree(expected: Row | None, found: Row | None) -> bool:
    if not expected or not found:
        return False
    return expected.opcode == found.opcode and expected.sample == found.sample


def _what_differs(expected: Row | None, found: Row | None) -> str:
    """Says how the two sides' rows for one PC differ. At most one of them is missing."""
    if not found:
        assert expected
        return f"{expected.opcode} is never executed"
    if not expected:
        return f"{found.opcode} is not in the golden"
    if expected.opcode != found.opcode:
        return f"expected {expected.opcode}, found {found.opcode}"
    if expected.sample != found.sample:
        return f"{found.opcode} has {found.sample}, expected {expected.sample}"
    if expected.count != found.count:
        return f"{found.opcode} is executed {counted(found.count, 'time')}, expected {expected.count}"
    return f"{found.opcode} has other values or masks than in the golden, though not in its sample"
