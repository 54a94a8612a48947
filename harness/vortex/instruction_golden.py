"""A log boiled down to one line for each PC of each launch. docs/vortex.md describes the format."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness.checks.stored import entries, header
from harness.core.files import short_path
from harness.core.model import Finding
from harness.core.text import counted
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import Home
from harness.vortex.masks import Masks

KIND = "instructions"

_ROW = re.compile(r"(\d{1,9}) (0x[0-9a-f]+) (\S+) +(\d{1,18}) ([0-9a-f]{8})(?: (.+))?")
_MOST_LISTED = 8


@dataclass
class Row:
    opcode: str
    line: int
    count: int = 0
    digest: int = 0
    sample: str = ""  # what the lowest warp first wrote, or else read

    def __str__(self) -> str:
        return f"{self.opcode:9} {self.count} {self.digest:08x} {self.sample}".rstrip()


@dataclass
class Profile:
    source: str
    rows: dict[tuple[int, str], Row]  # by launch and PC; from a log, in the order of first execution

    @property
    def instructions(self) -> int:
        return sum(row.count for row in self.rows.values())


def observe(log: VortexLog) -> Profile:
    """A digest is a sum over executions, so the interleaving of warps does not change it. Raises BadTrace."""
    masks = Masks(log.dialect.generation)
    rows: dict[tuple[int, str], Row] = {}
    samplers: dict[tuple[int, str], Home] = {}
    turns: Counter[tuple[object, ...]] = Counter()
    for instruction in map(masks.apply, log.valued_instructions()):
        key, home = (instruction.launch, instruction.pc), instruction.home
        row = rows.setdefault(key, Row(instruction.opcode, instruction.line))
        turns[home, instruction.pc] += 1
        execution = f"{home} {turns[home, instruction.pc]} {instruction.is_committed} {instruction}"
        row.count += 1
        row.digest = (row.digest + int.from_bytes(hashlib.sha256(execution.encode()).digest()[:4])) % (1 << 32)
        if key not in samplers or home < samplers[key]:
            samplers[key] = home
            row.sample, row.line = instruction.destination or ", ".join(instruction.sources), instruction.line
    return Profile(short_path(log.path), rows)


def render(profile: Profile, tool: str) -> str:
    keys = sorted(profile.rows, key=lambda key: (key[0], int(key[1], 16)))
    rows = [f"{launch} {pc} {profile.rows[launch, pc]}" for launch, pc in keys]
    legend = "# launch, PC, opcode, executions, a digest of their values, one sample"
    return "\n".join([*header(KIND, tool), legend, *rows, ""])


def load(path: Path) -> Profile:
    rows = {
        (int(row[1]), row[2]): Row(row[3], number, int(row[4]), int(row[5], 16), row[6] or "")
        for number, row in entries(path, KIND, _ROW)
    }
    return Profile(short_path(path), rows)


def compare(golden: Profile, actual: Profile) -> Finding | None:
    differing = [key for key in actual.rows | golden.rows if str(golden.rows.get(key)) != str(actual.rows.get(key))]
    if not differing:
        return None
    # In a loop, a fault also changes the digests of what comes before it, but not their samples.
    differing.sort(key=lambda key: _samples_agree(golden.rows.get(key), actual.rows.get(key)))
    (launch, pc), sides = differing[0], (("-", "golden", golden), ("+", "actual", actual))
    expected, found = golden.rows.get((launch, pc)), actual.rows.get((launch, pc))
    lines = [
        f"{mark * 3} {name} {side.source}" + (f":{row.line}" if (row := side.rows.get((launch, pc))) else "")
        for mark, name, side in sides
    ]
    for key in differing[:_MOST_LISTED]:
        lines += [f"{mark} {key[0]} {key[1]} {side.rows[key]}" for mark, _, side in sides if key in side.rows]
    lines.append(f"The golden differs at {counted(len(differing), 'PC')}.")
    return Finding("golden", f"PC {pc} (launch {launch}): {_what_differs(expected, found)}", "\n".join(lines))


def _samples_agree(expected: Row | None, found: Row | None) -> bool:
    return bool(expected and found and (expected.opcode, expected.sample) == (found.opcode, found.sample))


def _what_differs(expected: Row | None, found: Row | None) -> str:
    if not expected or not found:
        return f"{expected.opcode} is never executed" if expected else f"{found and found.opcode} is not in the golden"
    if expected.opcode != found.opcode:
        return f"expected {expected.opcode}, found {found.opcode}"
    if expected.sample != found.sample:
        return f"{found.opcode} has {found.sample}, expected {expected.sample}"
    if expected.count != found.count:
        return f"{found.opcode} is executed {counted(found.count, 'time')}, expected {expected.count}"
    return f"{found.opcode} has other values or masks than in the golden, though not in its sample"
