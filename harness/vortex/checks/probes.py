"""The probes of Vortex's checks, which damage the lines of a simulator's log."""

import re
from collections.abc import Callable, Iterator

from harness.checks.probe import AuditedCase, Probe, Rewrite, emptied
from harness.vortex.checks.base import logs_of
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import Instruction
from harness.vortex.masks import MASKED, Masks

_TIME = re.compile(rb"^(TRACE +| +)(?=\d+: )", re.M)
_LANE_VALUE = re.compile(rb"0x[0-9a-f]+(?=[,}])")
_COUNTER = re.compile(rb"(?<==) *\d+")


def of_instructions(audited: AuditedCase) -> Iterator[Probe]:
    """Yields damage to the instructions in one of the case's logs."""
    name, log = _random_log(audited)
    for description, rewrite in _damaged_instructions(audited, log):
        yield Probe(f"{description} in {name}", {log.path: rewrite})


def of_counters(audited: AuditedCase) -> Iterator[Probe]:
    """Yields damage to the PERF lines in one of the case's logs."""
    name, log = _random_log(audited)
    yield Probe(f"an empty log of {name}", emptied([log.path]))
    yield Probe(f"ten times the counters of {name}", {log.path: _counters_times_ten}, missed_because_of="`tolerance`")


def of_noise(audited: AuditedCase) -> Iterator[Probe]:
    """Yields a change to the time of every line, which no check may notice."""
    paths = [log.path for log in logs_of(audited.finished).values()]
    shifted = dict.fromkeys(paths, lambda data: _TIME.sub(rb"\g<1>1", data))
    yield Probe("other times", shifted, is_for_whole_case=True, is_noise=True)


def _random_log(audited: AuditedCase) -> tuple[str, VortexLog]:
    return audited.chance.choice(list(logs_of(audited.finished).items()))


def _damaged_instructions(audited: AuditedCase, log: VortexLog) -> Iterator[tuple[str, Rewrite]]:
    masked = map(Masks(log.dialect.generation).apply, log.instructions())
    target = audited.chance.choice([instruction for instruction in masked if _has_compared_result(instruction)])
    opcode = target.opcode
    yield "an empty log", lambda _: b""
    yield "a log cut short", lambda data: b"".join(data.splitlines(keepends=True)[: target.line - 1])
    yield f"a lane of one {opcode} flipped", _on_line(target.destination_line, _flip_a_bit)
    yield f"one {opcode} renamed", _on_line(target.line, lambda line: line.replace(opcode.encode(), b"TAMPERED", 1))
    yield f"one {opcode} dropped", _on_line(target.line, lambda _: b"")
    yield f"one {opcode} duplicated", _on_line(target.line, lambda line: line * 2)


def _has_compared_result(instruction: Instruction) -> bool:
    """Whether the instruction committed a result of which a check compares every lane."""
    if not instruction.is_committed or not instruction.destination_line:
        return False
    return MASKED not in instruction.destination and not instruction.destination.startswith("x0=")


def _on_line(number: int, change: Callable[[bytes], bytes]) -> Rewrite:
    """A rewrite that changes only the line with this number. `change` gets it with its newline."""

    def rewrite(data: bytes) -> bytes:
        *before, line, after = data.split(b"\n", number)
        return b"".join([*(earlier + b"\n" for earlier in before), change(line + b"\n"), after])

    return rewrite


def _flip_a_bit(line: bytes) -> bytes:
    """The line with the lowest bit of one active lane's value flipped."""
    values = list(_LANE_VALUE.finditer(line, line.index(b"{")))
    value = values[0]  # simx shows values only for the active lanes
    if mask := re.search(rb"tmask=([01]+)", line):  # rtlsim shows one for every lane, in the order of its mask
        value = values[mask[1].index(b"1")]
    return b"%s%#x%s" % (line[: value.start()], int(value[0], 16) ^ 1, line[value.end() :])


def _counters_times_ten(data: bytes) -> bytes:
    return re.sub(rb"(?m)^PERF: .*", lambda line: _COUNTER.sub(rb"\g<0>0", line[0]), data)
