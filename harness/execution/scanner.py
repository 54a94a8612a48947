"""Searches output for patterns as it arrives, in bounded memory and bounded time."""

import functools
import re
import signal
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import hyperscan

from harness.core.files import short_path
from harness.core.model import Finding, Hit, Outcome
from harness.core.spec import Supervision
from harness.core.text import counted, shorten, without_colours
from harness.execution.patterns import CANNOT_SIMULATE, WARNINGS, Pattern, abort_patterns
from harness.traces.source import open_bytes

LONGEST_LINE = 1 << 20  # a longer one is searched in pieces
_OVERLAP = 1 << 12
_CPU_SECONDS_PER_SEARCH = 2
_BUILT_IN = (*abort_patterns(), *WARNINGS)


class SlowPattern(Exception):
    pass


@dataclass
class _Stream:
    line: int = 1
    unfinished: bytes = b""
    is_peeked: bool = True
    suspect: Hit | None = None  # a fault in the unfinished line, which the rest of that line may yet clear


class Scanner:
    def __init__(self, spec: Supervision) -> None:
        self.skip: Hit | None = None
        self.unmatched = list(spec.pass_regex)
        self._spec = spec
        self._fail_patterns = [Pattern(f"fail_regex '{regex}'", regex, "") for regex in spec.fail_regex]
        self._streams: dict[str, _Stream] = {}
        self._fault: Hit | None = None
        self._is_closed = False
        self._warnings: Counter[Pattern] = Counter()
        self._exempted = 0
        signal.signal(signal.SIGVTALRM, _give_up)

    @property
    def fault(self) -> Hit | None:
        return self._fault or next((stream.suspect for stream in self._streams.values() if stream.suspect), None)

    @property
    def is_certain(self) -> bool:
        return self._fault is not None

    @property
    def remarks(self) -> tuple[Finding, ...]:
        remarks = [
            Finding("trace", f"{pattern.name} on {counted(count, 'line')}: {pattern.meaning}", level="warning")
            for pattern, count in self._warnings.items()
        ]
        if self._exempted:
            message = f"ignore_regex exempted {counted(self._exempted, 'line')} that would have failed the case"
            remarks.append(Finding("output", message, level="note"))
        return tuple(remarks)

    def feed(self, source: str, data: bytes) -> None:
        if self._is_closed:
            return
        stream = self._streams.setdefault(source, _Stream())
        lines, newline, stream.unfinished = (stream.unfinished + data).rpartition(b"\n")
        stream.is_peeked = False
        if newline:
            self._search(source, stream, lines)
            stream.line += lines.count(b"\n") + 1
        if len(stream.unfinished) > LONGEST_LINE:
            self._search(source, stream, stream.unfinished)
            stream.unfinished = stream.unfinished[-_OVERLAP:]

    def peek(self) -> None:
        """A dying program may never finish its last line."""
        for source, stream in self._streams.items():
            if stream.unfinished and not stream.is_peeked and not self._fault and not self._is_closed:
                block = _Block(source, stream.line, stream.unfinished)
                stream.suspect, _ = self._first_fault(block, self._candidates(block))
                stream.is_peeked = True

    def close(self) -> None:
        """Later output is not searched."""
        for source, stream in self._streams.items():
            if stream.unfinished and not self._is_closed:
                self._search(source, stream, stream.unfinished)
        self._is_closed = True

    def _search(self, source: str, stream: _Stream, data: bytes) -> None:
        block = _Block(source, stream.line, data)
        candidates = self._candidates(block)
        try:
            if not self._fault:
                fault, exempted = self._first_fault(block, candidates)
                self._fault = (self._earlier_suspect(stream) or fault) if fault else None
                self._exempted += exempted
            stream.suspect = None
            for pattern in WARNINGS:
                if pattern in candidates and (found := block.matching(pattern.regex)):
                    self._warnings[pattern] += len(found)
            self.unmatched = [regex for regex in self.unmatched if not block.matching(regex)]
            for regex in self._spec.skip_regex:
                if not self.skip and (found := block.matching(regex)):
                    self.skip = block.hit(Pattern(f"skip_regex '{regex}'", regex, ""), found[0])
        except SlowPattern:
            self._is_closed = True
            raise

    def _earlier_suspect(self, stream: _Stream) -> Hit | None:
        return None if stream.suspect else self.fault

    def _candidates(self, block: "_Block") -> list[Pattern]:
        """One fast pass tells which of the built-in patterns are worth a search line by line."""
        if not self._spec.abort_patterns:
            return [CANNOT_SIMULATE] if CANNOT_SIMULATE.regex.encode() in block.data else []
        ids: list[int] = []
        _database().scan(block.data, match_event_handler=lambda id_, *_: ids.append(id_))
        return [_BUILT_IN[id_] for id_ in sorted(ids)]

    def _first_fault(self, block: "_Block", candidates: list[Pattern]) -> tuple[Hit | None, int]:
        """Also says how many lines were exempted."""
        patterns = [*(pattern for pattern in candidates if pattern not in WARNINGS), *self._fail_patterns]
        faults = {line: pattern for pattern in reversed(patterns) for line in block.matching(pattern.regex)}
        if not faults:
            return None, 0
        exempt = {line for regex in self._spec.ignore_regex for line in block.matching(regex, list(faults))}
        first = next((line for line in block.lines if line in faults and line not in exempt), None)
        return None if first is None else block.hit(faults[first], first), sum(map(exempt.__contains__, block.lines))


def scan_files(spec: Supervision, logs: Iterable[Path]) -> Outcome:
    """What watching would have found in the logs of a run that is over."""
    scanner = Scanner(spec)
    for log in logs:
        with open_bytes(log) as file:
            for data in iter(functools.partial(file.read, 1 << 20), b""):
                scanner.feed(short_path(log), data)
    scanner.close()
    return Outcome(fault=scanner.fault, remarks=scanner.remarks, unmatched=tuple(scanner.unmatched))


class _Block:
    """Some lines of one source. Most blocks match nothing, and are never decoded."""

    def __init__(self, source: str, first_line: int, data: bytes) -> None:
        self.source, self.first_line = source, first_line
        self.data = without_colours(data.decode(errors="replace")).encode() if b"\x1b" in data else data

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.data.decode(errors="replace").replace("\r\n", "\n").removesuffix("\r").split("\n")

    def matching(self, regex: str, lines: list[str] | None = None) -> list[str]:
        signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS_PER_SEARCH)
        try:
            return list(filter(re.compile(regex).search, lines or self.lines))
        except SlowPattern:
            raise SlowPattern(
                f"the pattern '{regex}' took over {_CPU_SECONDS_PER_SEARCH} s on {self.source} from line "
                f"{self.first_line}; remove nested repeats and any leading '.*' from it"
            ) from None
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def hit(self, pattern: Pattern, line: str) -> Hit:
        found = re.search(pattern.regex, line)
        around = line[max(0, found.start() - 150) : found.end() + pattern.quoted] if found else line
        number = self.first_line + self.lines.index(line)
        return Hit(pattern.name, self.source, number, shorten(around.strip(), 2 * pattern.quoted), pattern.meaning)


def _give_up(*_: object) -> None:
    raise SlowPattern


@functools.cache
def _database() -> hyperscan.Database:
    database = hyperscan.Database()
    expressions = [pattern.regex.encode() for pattern in _BUILT_IN]
    database.compile(expressions, ids=list(range(len(expressions))), flags=hyperscan.HS_FLAG_SINGLEMATCH)
    return database
