"""Writes and reads golden files. docs/goldens.md describes the format."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.checks.golden.behaviour import MODES, Behaviour, Call, Event, Rules, Slack, Thread, observe
from harness.checks.golden.comparison import require_mode
from harness.checks.stored import holds
from harness.core.errors import HarnessError
from harness.core.files import read_text, short_path
from harness.core.keys import Mode
from harness.core.text import shorten, suggest
from harness.traces.record import Kind, kind_of_call
from harness.traces.trace import Trace

_MAGIC = "gpu-harness golden"
_VERSION = 1
_LONGEST_LOOP = 64
_MOST_STEPS = 50_000_000
_OPTIONS = ("only", "ignore", "any_count")
_SLACK = ("polled", "unordered", "any_arguments")
_EVENT = re.compile(r'\w+(?: "(?:[^"\\]|\\.)*")?')
_STEP = re.compile(
    r'(?:(?P<kind>\w+) (?P<quoted>"(?:[^"\\]|\\.)*")|(?P<call>\w+))(?:\((?P<arguments>.*)\))?(?: = (?P<result>\S+))?'
)


def read_side(path: Path, mode: Mode) -> tuple[Behaviour, Rules | None]:
    """A golden file with the rules that it was blessed under, or a raw trace, or a run's folder."""
    if holds(path):
        behaviour, rules = load(path)
        require_mode(behaviour, rules.mode, mode)
        return behaviour, rules
    return observe(Trace.at(path), mode), None


def render(behaviour: Behaviour, rules: Rules, tool: str) -> str:
    """The same behaviour always gives the same text."""
    seen = behaviour.narrowed(rules, behaviour.kinds)
    slack = behaviour.slack
    lines = [f"{_MAGIC} {_VERSION}", f"tool {tool}", f"kinds {' '.join(sorted(seen.kinds))}", f"mode {rules.mode}"]
    lines += [f"{option} {json.dumps(glob)}" for option in _OPTIONS for glob in sorted(getattr(rules, option))]
    lines += [f"either {' | '.join(map(str, group))}" for group in slack.either]
    lines += [f"{key} {event}" for key in _SLACK for event in sorted(getattr(slack, key))]

    threads = Counter(tuple(map(str, thread.steps)) for thread in seen.threads)
    for steps, copies in sorted(threads.items()):
        lines += ["", *_block("thread" if copies == 1 else f"{copies} threads", _fold(steps))]

    on_threads = Counter(step.event for thread in seen.threads for step in thread.steps)
    rest = {event: count and max(0, count - on_threads[event]) for event, count in sorted(seen.counts.items())}
    if counts := [f"{count or 'any'} {event}" for event, count in rest.items() if count != 0]:
        lines += ["", *_block("counts", counts)]
    if sizes := [f"{size} {event}" for event, size in sorted(seen.sizes.items())]:
        lines += ["", *_block("bytes", sizes)]
    return "\n".join(lines) + "\n"


def _block(title: str, lines: Sequence[str]) -> list[str]:
    return [f"{title} {{", *(f"  {line}" for line in lines), "}"]


def _fold(steps: Sequence[str]) -> list[str]:
    """At each position takes the loop that saves the most lines."""
    lines, at = [], 0
    while at < len(steps):
        loops = [(length, _turns(steps, at, length)) for length in range(1, _LONGEST_LOOP + 1)]
        length, turns = max(loops, key=lambda loop: loop[0] * (loop[1] - 1))
        if length * (turns - 1) > 2:
            lines += _block(f"repeat {turns}", _fold(steps[at : at + length]))
            at += length * turns
        else:
            lines.append(steps[at])
            at += 1
    return lines


def _turns(steps: Sequence[str], at: int, length: int) -> int:
    end = at + length
    while end < len(steps) and steps[end] == steps[end - length]:
        end += 1
    return (end - at) // length


def load(path: Path) -> tuple[Behaviour, Rules]:
    """The behaviour, and the rules that it was recorded under."""
    parser = _Parser(path)
    try:
        return parser.golden()
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"{parser.file}:{parser.number}: bad golden, {error}") from error


class _Parser:
    def __init__(self, path: Path) -> None:
        self.file = short_path(path)
        self.number = 0
        self.lines = self._meaningful(read_text(path))

    def _meaningful(self, text: str) -> Iterator[str]:
        for self.number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if line and not line.startswith("#"):
                yield line

    def golden(self) -> tuple[Behaviour, Rules]:
        first = next(self.lines, "")
        if first != f"{_MAGIC} {_VERSION}":
            fix = "upgrade gpu-harness" if first.startswith(_MAGIC) else "bless the case again"
            raise ValueError(f"it does not start with '{_MAGIC} {_VERSION}'; {fix}")
        header: dict[str, list[str]] = {key: [] for key in ("tool", "kinds", "mode", *_OPTIONS)}
        threads: list[Thread] = []
        counts: dict[Event, int | None] = {}
        sizes: dict[Event, int] = {}
        slack: dict[str, list[tuple[Event, ...]]] = {key: [] for key in ("either", *_SLACK)}
        for line in self.lines:
            key, _, value = line.partition(" ")
            for word in set(value.split() if key == "kinds" else ()).difference(Kind):
                raise ValueError(f"there is no kind '{word}'; {suggest(word, Kind)}")
            if key in header:
                header[key].append(str(json.loads(value)) if key in _OPTIONS else value)
            elif key in slack and (events := _EVENT.findall(value)):
                slack[key].append(tuple(_step(event).event for event in events))
            elif line == "counts {":
                counts.update(map(self._count, self._until_closed()))
            elif line == "bytes {":
                sizes.update((event, size or 0) for event, size in map(self._count, self._until_closed()))
            elif title := re.fullmatch(r"(?:thread|([1-9]\d{0,5}) threads) \{", line):
                thread = Thread(f"{self.file}:{self.number}", [], [])
                self._read_steps(thread, turns=1)
                threads += [thread] * int(title[1] or 1)
            else:
                raise _unexpected(line)

        mode = next((mode for mode in MODES if [mode] == header["mode"]), None)
        if not mode or not header["kinds"]:
            raise ValueError("it needs one 'mode' line and a 'kinds' line; bless the case again")
        for event, count in Counter(step.event for thread in threads for step in thread.steps).items():
            counts[event] = (counts.get(event) or 0) + count
        kinds = frozenset(map(Kind, header["kinds"][0].split())) | {event.kind for event in counts}
        sets = (frozenset(event for events in slack[key] for event in events) for key in _SLACK)
        behaviour = Behaviour(self.file, kinds, counts, threads, {}, sizes, Slack(tuple(slack["either"]), *sets))
        return behaviour, Rules(mode, *(tuple(header[key]) for key in _OPTIONS))

    def _until_closed(self) -> Iterator[str]:
        for line in self.lines:
            if line == "}":
                return
            yield line
        raise ValueError("the file ends inside a block; restore it or bless the case again")

    def _read_steps(self, thread: Thread, turns: int) -> None:
        start = len(thread.steps)
        for line in self._until_closed():
            if loop := re.fullmatch(r"repeat ([1-9]\d*) \{", line):
                self._read_steps(thread, int(loop[1]))
            else:
                thread.steps.append(_step(line))
                thread.places.append((self.file, self.number))
        if start + max(1, len(thread.steps) - start) * turns > _MOST_STEPS:
            raise ValueError(f"a thread may have at most {_MOST_STEPS:,} calls")
        thread.steps[start:] *= turns
        thread.places[start:] *= turns

    def _count(self, line: str) -> tuple[Event, int | None]:
        if not (entry := re.fullmatch(r"(?:any|([1-9]\d*)) (.+)", line)):
            raise _unexpected(line)
        return _step(entry[2]).event, int(entry[1]) if entry[1] else None


def _step(text: str) -> Call:
    if not (parts := _STEP.fullmatch(text)):
        raise _unexpected(text)
    call = parts["call"]
    event = Event(kind_of_call(call), call) if call else Event(Kind(parts["kind"]), json.loads(parts["quoted"]))
    return Call(event, parts["arguments"], parts["result"])


def _unexpected(line: str) -> ValueError:
    return ValueError(f"cannot read '{shorten(line, 120)}'; correct it or bless the case again")
