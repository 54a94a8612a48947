"""One side of a diff: the times of a trace or of a run, grouped by what took them."""

import contextlib
import enum
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import HarnessError, explain
from harness.core.files import short_path
from harness.core.model import GPU_SIM, REPLAY, SIMULATOR, Report, Result, Verdict
from harness.diff.shapes import NO_SHAPE, Shape, resources_of, shape_in_call, shape_of
from harness.execution.saved_attempt import load_attempt
from harness.history.stored import tells_of_its_case
from harness.report import results_json
from harness.traces import TRACE_FOLDER
from harness.traces.record import CALLS, DEVICE_WORK, BadTrace, Kind, Record
from harness.traces.source import read_head
from harness.traces.trace import Trace, plain_name


class Section(enum.StrEnum):
    """What takes time. A diff shows these in this order."""

    CASE = "case"
    OPERATOR = "operator"  # the GPU's work once more, by the PyTorch operator that started it
    KERNEL = "kernel"
    COPY = "copy"
    CALL = "call"
    ALLOCATION = "allocation"
    MARKER = "marker"
    REGION = "region"
    STATISTIC = "statistic"  # a total from a tool's own summary
    COUNTER = "counter"  # one that belongs to no kernel, or a row of a call graph; it has a value and no time


_RANGES = (Kind.ALLOCATION, Kind.MARKER, Kind.REGION)


class Key(NamedTuple):
    section: Section
    case: str  # empty in a diff of two traces
    name: str
    shape: Shape = NO_SHAPE


@dataclass
class Measurements:
    """All that is known of the launches, calls or repeats that have one key."""

    count: int = 0
    total: int = 0  # nanoseconds
    durations: list[int] = field(default_factory=list)
    properties: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    numbers: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # counters or metrics

    def add_time(self, nanoseconds: int | None) -> None:
        self.count += 1
        if nanoseconds is not None:
            self.total += nanoseconds
            self.durations.append(nanoseconds)

    def absorb(self, other: "Measurements") -> None:
        self.count += other.count
        self.total += other.total
        self.durations += other.durations
        for name, values in other.properties.items():
            self.properties[name] |= values
        for name, numbers in other.numbers.items():
            self.numbers[name] += numbers


@dataclass
class Profile:
    source: str
    is_of_a_run: bool = False
    measurements: defaultdict[Key, Measurements] = field(default_factory=lambda: defaultdict(Measurements))
    busy: int = 0  # nanoseconds in which a kernel or a copy ran
    idle: int = 0  # the other nanoseconds from the first of them to the last
    simulated: set[str] = field(default_factory=set)  # the cases whose times are no performance
    unread: dict[str, str] = field(default_factory=dict)  # the cases whose traces could not be read, and why

    @property
    def remarks(self) -> list[str]:
        return [f"the trace of {case} is left out: {why}" for case, why in self.unread.items()]

    def absorb(self, other: "Profile") -> None:
        for key, measurements in other.measurements.items():
            self.measurements[key].absorb(measurements)
        self.busy += other.busy
        self.idle += other.idle


def load_profile(path: Path) -> Profile:
    """Reads a trace, a case's folder or a results folder. Raises BadTrace or HarnessError."""
    file = results_json.file_in(path)
    if file.is_file() and b'"format_version"' in read_head(file):  # rocprof writes a results.json too
        return _profile_of_run(results_json.load(file), file.parent)
    profile = Profile(short_path(path))
    _add_trace(profile, Trace.at(path), case="")
    if not profile.measurements:
        raise BadTrace(f"{profile.source} holds no times or counters to compare")
    if _was_traced_on_gpu_sim(path):
        profile.simulated.add("")
    return profile


def _was_traced_on_gpu_sim(path: Path) -> bool:
    """Whether the trace lies in the folder of a case that ran there. The trace itself does not tell."""
    for folder in (path.resolve(), *path.resolve().parents):
        with contextlib.suppress(OSError, HarnessError):
            return load_attempt(folder).platform.device == GPU_SIM
    return False


def _profile_of_run(report: Report, folder: Path) -> Profile:
    profile = Profile(short_path(folder), is_of_a_run=True)
    has_labels = len({result.label for result in report.results}) > 1
    for result in filter(tells_of_its_case, report.results):
        case = f"{result.suite}/{result.case}" + (f" @ {result.label}" if has_labels else "")
        measurements = profile.measurements[Key(Section.CASE, case, "")]
        measurements.properties["verdict"].add(result.verdict)
        measurements.properties["platform"].add(str(result.platform))
        for name, value in result.metrics.items():
            measurements.numbers[name].append(value)
        if result.platform.device in (GPU_SIM, REPLAY):
            profile.simulated.add(case)
        if result.verdict not in (Verdict.PASSED, Verdict.FLAKY):  # it stopped at some point, so its times say nothing
            measurements.add_time(None)
            continue
        measurements.add_time(round(result.wall_seconds * 1e9))
        traced = Profile(case)  # of its own, so that no part of a damaged trace is counted
        try:
            for trace in _traces_of(result, report, folder):
                _add_trace(traced, Trace.at(trace), case)
        except (BadTrace, HarnessError, OSError) as error:
            profile.unread[case] = explain(error)
        else:
            profile.absorb(traced)
    return profile


def _traces_of(result: Result, report: Report, run_folder: Path) -> list[Path]:
    """The trace folders of a case's steps, without those of warm-ups. The run may have been moved."""
    if result.platform.tool == "none" or result.platform.device in (SIMULATOR, REPLAY):
        return []
    folder = Path(result.folder)
    if folder.is_relative_to(report.folder):
        folder = run_folder / folder.relative_to(report.folder)
    steps = [step for step, _ in load_attempt(folder).steps if not step.is_warmup]
    return [trace for step in steps if (trace := folder / step.name / TRACE_FOLDER).is_dir()]


def _add_trace(profile: Profile, trace: Trace, case: str) -> None:
    work: list[tuple[str, Record]] = []
    shapes_in_calls: dict[tuple[str, int | None], Shape] = {}
    counters: list[tuple[Record, Record | None]] = []
    kernels: dict[tuple[str, int | None], Record] = {}  # the latest with each name and id
    statistics = []
    for reader, record in trace:
        name = plain_name(record.kind, record.name)
        if record.kind in DEVICE_WORK:
            work.append((reader.scope_of(record), record))
            kernels[name, record.id] = record
        elif record.kind in CALLS or _is_range(record):
            section = Section.CALL if record.kind in CALLS else Section(record.kind)
            profile.measurements[Key(section, case, name)].add_time(_time_of(record))
            if record.id is not None and (shape := shape_in_call(record)) != NO_SHAPE:
                shapes_in_calls[reader.scope_of(record), record.id] = shape
        elif record.kind in (Kind.COUNTER, Kind.PROFILE):
            kernel_name = plain_name(Kind.KERNEL, (record.fields or {}).get("kernel", ""))
            counters.append((record, kernels.get((kernel_name, record.id))))
        elif record.kind is Kind.STATISTIC:
            statistics.append(record)

    pieces = Counter((scope, record.id) for scope, record in work)
    for scope, record in work:
        call = scope, record.id  # the runtime may cut a large copy into pieces, whose sizes the call does not tell
        _add_work(profile, case, record, shapes_in_calls.get(call, NO_SHAPE) if pieces[call] == 1 else NO_SHAPE)
    _add_busy_time(profile, [record for _, record in work if record.is_timed])
    _add_counters(profile, case, counters)
    if all(reader.kinds <= {Kind.STATISTIC, Kind.AGENT} for reader in trace.readers):
        for record in statistics:
            key = Key(Section.STATISTIC, case, plain_name(Kind.KERNEL, record.name))
            profile.measurements[key].absorb(Measurements(record.count, record.duration))


def _is_range(record: Record) -> bool:
    """Whether it is an allocation, marker or region that took time. The frames of Python's stack are left out."""
    return record.kind in _RANGES and bool(record.duration) and record.category != "python_function"


def _time_of(record: Record) -> int | None:
    return record.duration if record.is_timed and not record.is_open else None


def _key_of_work(case: str, record: Record, shape: Shape) -> Key:
    return Key(Section(record.kind), case, plain_name(record.kind, record.name), shape)


def _add_work(profile: Profile, case: str, record: Record, shape_from_call: Shape) -> None:
    shape = shape_of(record)
    measurements = profile.measurements[_key_of_work(case, record, shape_from_call if shape == NO_SHAPE else shape)]
    measurements.add_time(_time_of(record))
    for name, value in resources_of(record).items():
        measurements.properties[name].add(value)
    if operator := (record.fields or {}).get("operator"):
        profile.measurements[Key(Section.OPERATOR, case, operator)].add_time(_time_of(record))


def _add_busy_time(profile: Profile, work: Sequence[Record]) -> None:
    spans = sorted((record.start, record.end) for record in work if record.start)
    busy_until = spans[0][0] if spans else 0
    for start, end in spans:
        profile.idle += max(0, start - busy_until)
        profile.busy += max(0, end - max(start, busy_until))
        busy_until = max(busy_until, end)


def _add_counters(profile: Profile, case: str, counters: Iterable[tuple[Record, Record | None]]) -> None:
    """Adds each counter to the kernel that it comes with, or else by itself."""
    for counter, kernel in counters:
        if counter.value is None:
            continue
        if kernel:
            measurements = profile.measurements[_key_of_work(case, kernel, shape_of(kernel))]
            measurements.numbers[counter.name].append(counter.value)
        else:
            measurements = profile.measurements[Key(Section.COUNTER, case, counter.name)]
            measurements.count += counter.count
            measurements.numbers[counter.category or "value"].append(counter.value)
