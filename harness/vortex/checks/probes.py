"""Damage to the lines of a simulator's log."""

import re
from collections.abc import Callable, Iterator

from harness.checks.probe import AuditedCase, Probe, Rewrite, emptied
from harness.vortex.checks.base import logs_of
from harness.vortex.logs import VortexLog
from harness.vortex.masks import MASKED, Masks

_TIME = re.compile(rb"^(TRACE +| +)(?=\d+: )", re.M)
_COUNTER = re.compile(rb"(?<==) *\d+")


def of_instructions(audited: AuditedCase) -> Iterator[Probe]:
    name, log = _one_log(audited)
    for description, rewrite in _damaged_instructions(audited, log):
        yield Probe(f"{description} in {name}", {log.path: rewrite})


def of_counters(audited: AuditedCase) -> Iterator[Probe]:
    name, log = _one_log(audited)
    yield Probe(f"an empty log of {name}", emptied([log.path]))
    yield Probe(f"ten times the counters of {name}", {log.path: _inflated}, missed_because_of="`tolerance`")


def of_noise(audited: AuditedCase) -> Iterator[Probe]:
    paths = [log.path for log in logs_of(audited.finished).values()]
    shifted = dict.fromkeys(paths, lambda data: _TIME.sub(rb"\g<1>1", data))
    yield Probe("other times", shifted, is_for_whole_case=True, is_noise=True)


def _one_log(audited: AuditedCase) -> tuple[str, VortexLog]:
    return audited.chance.choice(list(logs_of(audited.finished).items()))


def _damaged_instructions(audited: AuditedCase, log: VortexLog) -> Iterator[tuple[str, Rewrite]]:
    masked = map(Masks(log.dialect.generation).apply, log.instructions())
    writers = [one for one in masked if one.destination_line and MASKED not in one.destination and one.is_committed]
    one = audited.chance.choice([one for one in writers if not one.destination.startswith("x0=")])
    yield "an empty log", lambda _: b""
    yield "a log cut short", lambda data: b"".join(data.splitlines(True)[: one.line - 1])
    yield f"a lane of one {one.opcode} flipped", _on_line(one.destination_line, _flipped)
    yield (
        f"one {one.opcode} renamed",
        _on_line(one.line, lambda line: line.replace(one.opcode.encode(), b"TAMPERED", 1)),
    )
    yield f"one {one.opcode} dropped", _on_line(one.line, lambda _: b"")
    yield f"one {one.opcode} duplicated", _on_line(one.line, lambda line: line * 2)


def _on_line(number: int, change: Callable[[bytes], bytes]) -> Rewrite:
    def rewrite(data: bytes) -> bytes:
        *before, line, after = data.split(b"\n", number)
        return b"".join([*(earlier + b"\n" for earlier in before), change(line + b"\n"), after])

    return rewrite


def _flipped(line: bytes) -> bytes:
    """simx shows only active lanes, and rtlsim all of them, in the order of its mask."""
    mask = re.search(rb"tmask=([01]+)", line)
    value = list(re.finditer(rb"0x[0-9a-f]+(?=[,}])", line[(start := line.index(b"{")) :]))[
        mask[1].index(b"1") if mask else 0
    ]
    return b"%s%#x%s" % (line[: start + value.start()], int(value[0], 16) ^ 1, line[start + value.end() :])


def _inflated(data: bytes) -> bytes:
    return re.sub(rb"(?m)^PERF: .*", lambda line: _COUNTER.sub(rb"\g<0>0", line[0]), data)
