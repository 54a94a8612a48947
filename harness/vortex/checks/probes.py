"""Damage to the lines of a simulator's log."""

import re
from collections.abc import Callable, Iterator

from harness.checks.probe import Probe, Rewrite, Subject
from harness.vortex.checks.instructions import Instructions
from harness.vortex.checks.lockstep import Lockstep
from harness.vortex.checks.perf import Parity, Perf
from harness.vortex.logs import VortexLog
from harness.vortex.masks import MASKED, Masks

_TIME = re.compile(rb"^(TRACE +| +)(?=\d+: )", re.M)
_COUNTER = re.compile(rb"(?<==) *\d+")


def probes(subject: Subject) -> Iterator[Probe]:
    trial = subject.trial
    if trial.evidence.platform.tool != "vortex":
        return
    logs = trial.vortex_logs
    name = subject.chance.choice(list(logs))
    log = logs[name]
    for checker in subject.checkers:
        if isinstance(checker, Lockstep | Instructions):
            for damage, rewrite in _of_instructions(subject, log):
                yield Probe(f"{damage} in {name}", checker, {log.path: rewrite})
        elif isinstance(checker, Perf | Parity):
            yield Probe(f"an empty log of {name}", checker, {log.path: lambda _: b""})
            yield Probe(f"ten times the counters of {name}", checker, {log.path: _inflated}, culprit="`tolerance`")
    shifted = dict.fromkeys((log.path for log in logs.values()), lambda data: _TIME.sub(rb"\g<1>1", data))
    yield Probe("other times", files=shifted, is_noise=True)


def _of_instructions(subject: Subject, log: VortexLog) -> Iterator[tuple[str, Rewrite]]:
    masked = map(Masks(log.dialect.generation).apply, log.instructions())
    writers = [one for one in masked if one.destination_line and MASKED not in one.destination and one.is_committed]
    one = subject.chance.choice([one for one in writers if not one.destination.startswith("x0=")])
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
