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
from harness.execution.required_text import may_match
from harness.traces.source import open_bytes

LONGEST_LINE = 1 << 20  # a longer one is searched in pieces
_OVERLAP = 1 << 12
_SMALL_BLOCK = 1 << 13
_CPU_SECONDS_PER_SEARCH = 2
_BUILT_IN = (*abort_patterns(), *WARNINGS)


class SlowPattern(Exception):
    """A regular expression took too long on one block of output."""


@dataclass
class _Stream:
    """How far one console or file has been searched."""

    line: int = 1
    unfinished: bytes = b""  # the last line, if it has no line end yet
    is_unfinished_searched: bool = True
    unconfirmed_fault: Hit | None = None  # in the unfinished line, whose rest may yet match an `ignore_regex`


class OutputSearch:
    """Searches the output that it is fed for the patterns of one step. Its methods may raise SlowPattern."""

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
        signal.signal(signal.SIGVTALRM, _raise_slow_pattern)

    @property
    def fault(self) -> Hit | None:
        """The first line that matched an abort pattern or a `fail_regex`, even if that line is unfinished."""
        if self._fault:
            return self._fault
        for stream in self._streams.values():
            if stream.unconfirmed_fault:
                return stream.unconfirmed_fault
        return None

    @property
    def is_fault_confirmed(self) -> bool:
        """Whether `fault` is in a finished line, so that no later output can withdraw it."""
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
        """Searches the lines that `data` completes. `source` names the console or file that it came from."""
        if self._is_closed:
            return
        stream = self._streams.setdefault(source, _Stream())
        lines, newline, stream.unfinished = (stream.unfinished + data).rpartition(b"\n")
        stream.is_unfinished_searched = False
        if newline:
            self._search(source, stream, lines)
            stream.line += _count_newlines(lines) + 1
        if len(stream.unfinished) > LONGEST_LINE:
            self._search(source, stream, stream.unfinished)
            stream.unfinished = stream.unfinished[-_OVERLAP:]

    def restart(self, source: str) -> None:
        """Ends the source's last line, and counts its lines from 1 again. Its file was emptied or replaced."""
        stream = self._streams.get(source)
        if stream and not self._is_closed:
            if stream.unfinished:
                self._search(source, stream, stream.unfinished)
            del self._streams[source]

    def search_unfinished_lines(self) -> None:
        """Looks for a fault in each source's last line, which a program that hangs may never finish."""
        if self._fault or self._is_closed:
            return
        for source, stream in self._streams.items():
            if stream.unfinished and not stream.is_unfinished_searched:
                block = _Block(source, stream.line, stream.unfinished)
                stream.unconfirmed_fault, _ = self._first_fault(block, self._candidates(block))
                stream.is_unfinished_searched = True

    def close(self) -> None:
        """Searches the unfinished lines as if they were whole. Output that is fed later is ignored."""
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
                self._exempted += exempted
                if fault and stream.unconfirmed_fault:
                    self._fault = fault
                elif fault:
                    self._fault = self.fault or fault  # one in another source's unfinished line came first
            stream.unconfirmed_fault = None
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

    def _candidates(self, block: "_Block") -> list[Pattern]:
        """The built-in patterns that may match in the block. Hyperscan finds them all in one fast pass."""
        if not self._spec.abort_patterns:
            return [CANNOT_SIMULATE] if CANNOT_SIMULATE.regex.encode() in block.data else []
        if len(block.data) < _SMALL_BLOCK:  # most programs print too little to repay hyperscan's compile time
            return [pattern for pattern in _BUILT_IN if may_match(pattern.regex, block.data)]
        ids: list[int] = []
        _database().scan(block.data, match_event_handler=lambda id_, *_: ids.append(id_))
        return [_BUILT_IN[id_] for id_ in sorted(ids)]

    def _first_fault(self, block: "_Block", candidates: list[Pattern]) -> tuple[Hit | None, int]:
        """The block's first fault, if it has one, and the number of fault lines that `ignore_regex` exempted."""
        patterns = [*(pattern for pattern in candidates if pattern not in WARNINGS), *self._fail_patterns]
        faults = {line: pattern for pattern in reversed(patterns) for line in block.matching(pattern.regex)}
        if not faults:
            return None, 0
        exempt = {line for regex in self._spec.ignore_regex for line in block.matching(regex, list(faults))}
        exempted = sum(line in exempt for line in block.lines)
        for line in block.lines:
            if line in faults and line not in exempt:
                return block.hit(faults[line], line), exempted
        return None, exempted


def search_files(spec: Supervision, logs: Iterable[Path]) -> Outcome:
    """Searches finished logs for the patterns in `spec`. The outcome holds only what the search has found."""
    search = OutputSearch(spec)
    for log in logs:
        with open_bytes(log) as file:
            for data in iter(functools.partial(file.read, 1 << 18), b""):
                search.feed(short_path(log), data)
    search.close()
    return Outcome(fault=search.fault, remarks=search.remarks, unmatched=tuple(search.unmatched))


class _Block:
    """Some lines of one source. Most blocks match nothing, and are never decoded."""

    def __init__(self, source: str, first_line: int, data: bytes) -> None:
        self.source, self.first_line = source, first_line
        self.data = without_colours(data.decode(errors="replace")).encode() if b"\x1b" in data else data

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.data.decode(errors="replace").replace("\r\n", "\n").removesuffix("\r").split("\n")

    def matching(self, regex: str, lines: list[str] | None = None) -> list[str]:
        """The lines that match, among `lines` or else among all. Raises SlowPattern."""
        if not may_match(regex, self.data):
            return []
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


def _count_newlines(data: bytes) -> int:
    return len(data) - len(data.replace(b"\n", b""))  # twice as fast as `count`, which looks at one byte at a time


def _raise_slow_pattern(*_: object) -> None:
    raise SlowPattern


@functools.cache
def _database() -> hyperscan.Database:
    database = hyperscan.Database()
    expressions = [pattern.regex.encode() for pattern in _BUILT_IN]
    flags = hyperscan.HS_FLAG_SINGLEMATCH | hyperscan.HS_FLAG_MULTILINE
    database.compile(expressions, ids=list(range(len(expressions))), flags=flags)
    return database
