"""Writes and reads golden files. docs/goldens.md describes the format."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.checks.calls import result_without_timing
from harness.checks.golden.behaviour import MODES, VERSION, Allowances, Behaviour, Counts, Rules
from harness.checks.golden.comparison import require_mode
from harness.checks.golden.observation import observe
from harness.checks.golden.operation import Event, Operation, Place, Track, TrackKind
from harness.checks.golden.values import values_in_arguments, without_measurements
from harness.checks.stored import holds
from harness.core.errors import HarnessError
from harness.core.files import read_text, short_path
from harness.core.keys import Mode
from harness.core.text import shorten, suggest
from harness.traces.record import Kind, kind_of_call
from harness.traces.trace import Trace

_MAGIC = "gpu-harness golden"
_VERSIONS = {f"{_MAGIC} {version}": version for version in range(1, VERSION + 1)}  # by first line
_TRACK_KINDS: dict[str, TrackKind] = {"thread": "thread", "stream": "stream", "queue": "queue"}
_LONGEST_LOOP = 64
_MOST_OPERATIONS = 50_000_000
_GLOB_KEYS = ("only", "ignore", "any_count")
_ALLOWANCE_KEYS = ("polled", "unordered", "any_arguments")

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_EVENT = re.compile(rf"\w+(?: {_QUOTED})?")
_OPERATION = re.compile(
    rf"(?:(?P<kind>\w+) (?P<quoted>{_QUOTED})|(?P<call>\w+))(?:\((?P<arguments>.*)\))?(?: = (?P<result>\S+))?"
    rf"(?P<values>(?: \w+=(?:\w+|{_QUOTED}))*)"
)
_VALUE = re.compile(rf" (\w+)=(\w+|{_QUOTED})")
_TRACK_TITLE = re.compile(r"(?:([1-9]\d{0,5}) )?(thread|stream|queue)s? \{")


def read_side(path: Path, mode: Mode) -> tuple[Behaviour, Rules | None]:
    """Reads a golden file, a trace or a case's folder. A golden comes with the rules that it was blessed under."""
    if holds(path):
        behaviour, rules = load(path)
        require_mode(behaviour, rules.mode, mode)
        return behaviour, rules
    return observe(Trace.at(path), mode), None


def render(behaviour: Behaviour, rules: Rules, tool: str) -> str:
    """The text of a golden file. The same behaviour always gives the same text."""
    seen = behaviour.narrowed(rules, behaviour.kinds)
    allowances = behaviour.allowances
    lines = [f"{_MAGIC} {VERSION}", f"tool {tool}", f"kinds {' '.join(sorted(seen.kinds))}", f"mode {rules.mode}"]
    lines += [f"{key} {json.dumps(glob)}" for key in _GLOB_KEYS for glob in sorted(getattr(rules, key))]
    lines += [f"either {' | '.join(map(str, group))}" for group in allowances.either]
    lines += [f"{key} {event}" for key in _ALLOWANCE_KEYS for event in sorted(getattr(allowances, key))]

    for kind in _TRACK_KINDS:
        equal_tracks = Counter(tuple(map(str, track.operations)) for track in seen.tracks if track.kind == kind)
        for operations, number in sorted(equal_tracks.items()):
            lines += ["", *_block(kind if number == 1 else f"{number} {kind}s", _with_loops(operations))]
    if counts := list(_counts_off_tracks(seen)):
        lines += ["", *_block("counts", counts)]
    if sizes := [f"{size} {event}" for event, size in sorted(seen.total_bytes.items())]:
        lines += ["", *_block("bytes", sizes)]
    return "\n".join(lines) + "\n"


def _counts_off_tracks(behaviour: Behaviour) -> Iterator[str]:
    """Yields the lines of the block `counts`, which holds what no track does."""
    on_tracks = Counter(operation for track in behaviour.tracks for operation in track.operations)
    sized = behaviour.sized - on_tracks
    written = _by_event(on_tracks + sized)
    for event, count in sorted(behaviour.counts.items()):
        if count is None:
            yield f"any {event}"
        elif count > written[event]:
            yield f"{count - written[event]} {event}"
    for operation in sorted(sized, key=str):
        yield f"{sized[operation]} {operation}"


def _by_event(operations: Counter[Operation]) -> Counter[Event]:
    counts: Counter[Event] = Counter()
    for operation, count in operations.items():
        counts[operation.event] += count
    return counts


def _block(title: str, lines: Sequence[str]) -> list[str]:
    return [f"{title} {{", *(f"  {line}" for line in lines), "}"]


def _with_loops(lines: Sequence[str]) -> list[str]:
    """The lines, with repeated stretches as `repeat` blocks. At each position it takes the one that saves the most."""
    folded = []
    at = 0
    while at < len(lines):
        loops = [(length, _repeats(lines, at, length)) for length in range(1, _LONGEST_LOOP + 1)]
        length, repeats = max(loops, key=lambda loop: loop[0] * (loop[1] - 1))
        lines_saved = length * (repeats - 1)
        if lines_saved > 2:  # a block costs two lines
            folded += _block(f"repeat {repeats}", _with_loops(lines[at : at + length]))
            at += length * repeats
        else:
            folded.append(lines[at])
            at += 1
    return folded


def _repeats(lines: Sequence[str], at: int, length: int) -> int:
    """How often in a row the stretch of this length that starts at `at` occurs."""
    end = at + length
    while end < len(lines) and lines[end] == lines[end - length]:
        end += 1
    return (end - at) // length


def load(path: Path) -> tuple[Behaviour, Rules]:
    """Reads a golden file: its behaviour, and the rules that it was blessed under. Raises HarnessError."""
    parser = _Parser(path)
    try:
        return parser.parse()
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"{parser.file}:{parser.line_number}: bad golden, {error}") from error


class _Parser:
    """Reads one golden file. On a ValueError, `line_number` says where."""

    def __init__(self, path: Path) -> None:
        self.file = short_path(path)
        self.line_number = 0
        self._lines = self._without_comments(read_text(path))
        self._header: defaultdict[str, list[str]] = defaultdict(list)
        self._allowed: defaultdict[str, list[tuple[Event, ...]]] = defaultdict(list)
        self._tracks: list[Track] = []
        self._counts: Counts = {}
        self._sized: Counter[Operation] = Counter()  # those that are on no track
        self._total_bytes: dict[Event, int] = {}

    def _without_comments(self, text: str) -> Iterator[str]:
        for self.line_number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if line and not line.startswith("#"):
                yield line

    def parse(self) -> tuple[Behaviour, Rules]:
        first = next(self._lines, "")
        if first not in _VERSIONS:
            fix = "upgrade gpu-harness" if first.startswith(_MAGIC) else "bless the case again"
            raise ValueError(f"it does not start with '{_MAGIC} {VERSION}'; {fix}")
        for line in self._lines:
            self._read_entry(line)

        mode = next((mode for mode in MODES if [mode] == self._header["mode"]), None)
        if not mode or not self._header["kinds"]:
            raise ValueError("it needs one 'mode' line and a 'kinds' line; bless the case again")
        return self._behaviour(_VERSIONS[first]), Rules(mode, *(tuple(self._header[key]) for key in _GLOB_KEYS))

    def _read_entry(self, line: str) -> None:
        """Takes in a line of the header, or the whole block that the line opens."""
        key, _, value = line.partition(" ")
        if key == "kinds":
            _require_kinds(value.split())
            self._header[key].append(value)
        elif key in ("tool", "mode"):
            self._header[key].append(value)
        elif key in _GLOB_KEYS:
            self._header[key].append(str(json.loads(value)))
        elif key in ("either", *_ALLOWANCE_KEYS) and (events := _EVENT.findall(value)):
            self._allowed[key].append(tuple(_operation(event).event for event in events))
        elif line == "counts {":
            self._read_counts()
        elif line == "bytes {":
            self._total_bytes.update((one.event, size or 0) for one, size in map(_count, self._rest_of_block()))
        elif title := _TRACK_TITLE.fullmatch(line):
            label, kind = f"{self.file}:{self.line_number}", _TRACK_KINDS[title[2]]
            operations: list[Operation] = []
            places: list[Place] = []
            self._read_operations(kind, operations, places, repeats=1)
            self._tracks += [Track(label, operations, places, kind)] * int(title[1] or 1)
        else:
            raise _unreadable(line)

    def _rest_of_block(self) -> Iterator[str]:
        for line in self._lines:
            if line == "}":
                return
            yield line
        raise ValueError("the file ends inside a block; restore it or bless the case again")

    def _read_counts(self) -> None:
        for operation, count in map(_count, self._rest_of_block()):
            if operation.values and count:
                self._sized[operation] += count
            else:
                self._counts[operation.event] = count

    def _read_operations(self, kind: TrackKind, operations: list[Operation], places: list[Place], repeats: int) -> None:
        """Adds the rest of the current block to the lists, so many times."""
        start = len(operations)
        for line in self._rest_of_block():
            if loop := re.fullmatch(r"repeat ([1-9]\d*) \{", line):
                self._read_operations(kind, operations, places, int(loop[1]))
            else:
                operations.append(_operation(line))
                places.append((self.file, self.line_number))
        if start + max(1, len(operations) - start) * repeats > _MOST_OPERATIONS:
            raise ValueError(f"a {kind} may have at most {_MOST_OPERATIONS:,} operations")
        operations[start:] *= repeats
        places[start:] *= repeats

    def _behaviour(self, version: int) -> Behaviour:
        counts = dict(self._counts)
        on_tracks = Counter(operation.event for track in self._tracks for operation in track.operations)
        on_device = (one for track in self._tracks if track.kind != "thread" for one in track.operations)
        sized = self._sized + Counter(operation for operation in on_device if operation.values)
        for event, count in (on_tracks + _by_event(self._sized)).items():
            counts[event] = (counts.get(event) or 0) + count
        kinds = frozenset(map(Kind, self._header["kinds"][0].split())) | {event.kind for event in counts}
        allowed = {key: frozenset(event for line in self._allowed[key] for event in line) for key in _ALLOWANCE_KEYS}
        allowances = Allowances(tuple(self._allowed["either"]), **allowed)
        return Behaviour(self.file, kinds, counts, self._tracks, {}, self._total_bytes, allowances, sized, version)


def _require_kinds(words: Sequence[str]) -> None:
    if unknown := set(words).difference(Kind):
        raise ValueError(f"there is no kind '{min(unknown)}'; {suggest(min(unknown), Kind)}")


def _count(line: str) -> tuple[Operation, int | None]:
    """Parses a line such as `4 hipFree`. The count `any` gives None."""
    if not (entry := re.fullmatch(r"(?:any|([1-9]\d*)) (.+)", line)):
        raise _unreadable(line)
    return _operation(entry[2]), int(entry[1]) if entry[1] else None


def _operation(text: str) -> Operation:
    if not (parts := _OPERATION.fullmatch(text)):
        raise _unreadable(text)
    if parts["call"]:
        event = Event(kind_of_call(parts["call"]), parts["call"])
    else:
        event = Event(Kind(parts["kind"]), json.loads(parts["quoted"]))
    values = tuple(
        (name, json.loads(value) if value.startswith('"') else value) for name, value in _VALUE.findall(parts["values"])
    )
    if (arguments := parts["arguments"]) is not None:
        arguments = without_measurements(arguments)  # version 1 kept them
        values = values_in_arguments(event.name, arguments) + values
    return Operation(event, arguments, result_without_timing(event.name, parts["result"]), values)


def _unreadable(line: str) -> ValueError:
    return ValueError(f"cannot read '{shorten(line, 120)}'; correct it or bless the case again")
