"""The plain, frozen data that the stages pass to each other, within a process and between processes."""

import enum
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

import msgspec

from harness.core.figures import Excerpt, Figure
from harness.core.files import short_path
from harness.core.keys import Words
from harness.core.spec import BuildSpec, CaseSpec, Recording, Supervision

ATTEMPT_FILE = "run.json"
WORK_FOLDER = "work"
GPU_SIM = "gpu-sim"  # the device that is a simulated GPU
SIMULATOR = "simulator"  # the device of a case whose tool is a simulator
REPLAY = "replay"  # the device of a case that replayed a recording
REPLAY_LABEL = f" [{REPLAY}]"
NO_CELL = "[]"  # after a name in --match, it leaves out the cells of a matrix of that name

StopReason = Literal["", "timeout", "idle_timeout", "fault", "cancel"]


class ExitCode(enum.IntEnum):
    PASSED = 0
    FAILED = 1
    UNUSABLE = 2
    NOTHING_RAN = 3


class Verdict(enum.StrEnum):
    PASSED = "passed"
    FLAKY = "flaky"  # passed on a retry
    XFAILED = "xfailed"  # failed, as a known bug does
    SKIPPED = "skipped"
    FAILED = "failed"
    ERROR = "error"  # could not be checked

    @property
    def is_red(self) -> bool:
        return self in (Verdict.FAILED, Verdict.ERROR)


class Data(msgspec.Struct, frozen=True):
    pass


class Suite(Data, frozen=True):
    name: str
    folder: str
    golden_dir: str
    builds: dict[str, BuildSpec]
    variables: dict[str, str]


class Relations(Data, frozen=True):
    """The names of the other cases of its suite that a case has to do with."""

    needs: Words = ()  # they must pass first
    after: Words = ()  # they must end first, if they are in the run; it includes `needs`
    cleanup: Words = ()  # they must run later


class FrameworkTest(Data, frozen=True):
    """A test that `[[discover]]` has found. Each test framework has a subclass, which knows how its tests report."""

    obstacle: str = ""  # why it cannot run
    warnings: Words = ()  # about how it is declared

    ignores_skipped_needs: ClassVar[bool] = False
    names_all_its_cleanups: ClassVar[bool] = False  # those of the cases that it needs do not wait for it

    @property
    def ignores_exit_code(self) -> str:
        """The setting that lets the test pass with any exit code, if it has one."""
        return ""

    def judge(self, step: "Step", outcome: "Outcome", folder: Path, findings: "Sequence[Finding]") -> "list[Finding]":
        """The findings of how the steps ended, revised by the framework's rules. `folder` has the last step's logs."""
        raise NotImplementedError


class Batch(Data, frozen=True):
    """Up to `size` cases with the same key may run in one process. They differ only in their name and their test."""

    key: str
    size: int


class Case(Data, frozen=True):
    """A `[[case]]` table, or one cell of its matrix. Placeholders are filled later, when `{work}` is known."""

    suite: Suite
    name: str
    spec: CaseSpec
    variables: dict[str, str]
    builds: Words = ()
    line: int = 1
    file: str = ""  # that declares it, if one does
    relations: Relations = Relations()
    test: FrameworkTest | None = None
    batch: Batch | None = None
    shard_group: str = ""  # cases with the same one stay in one shard, since they share a slow build
    shares_name_with_matrix: bool = False  # so its name, as a glob, selects those cells too

    @property
    def title(self) -> str:
        return f"{self.suite.name}/{self.name}"

    @property
    def place(self) -> str:
        """The case as an error names it."""
        return f"{short_path(self.file or self.suite.folder)}: case '{self.name}'"

    @property
    def dummy_builds(self) -> dict[str, str]:
        """Values for each {build.NAME}, for filling in a case that will not be built."""
        return {f"build.{name}": name for name in self.builds}

    def working_folder(self, folder: Path) -> Path:
        return Path(self.suite.folder, self.spec.cwd) if self.spec.cwd else folder / WORK_FOLDER

    @property
    def slug(self) -> str:
        """The case's name, changed so that it is safe as a file name."""
        readable = self.name.translate(str.maketrans("[,=", "..-", "]"))
        if re.fullmatch(r"\w[\w.+-]{0,99}", readable, re.ASCII):
            return readable
        digest = hashlib.sha256(self.name.encode()).hexdigest()[:8]
        return re.sub(r"[^A-Za-z0-9]+", "_", readable)[:80] + f"-{digest}"


class Build(Data, frozen=True):
    """Commands that make `output`. They run in `cwd`, or else in the build's own `folder`.

    In a plan, `folder` is the recipe's folder in the cache, and stands for the work folder that the build will get.
    """

    name: str
    folder: str
    output: str
    commands: tuple[Words, ...]
    inputs: Words = ()  # globs; without any, the commands run every time
    list_headers: Words = ()  # a command that prints further inputs as make rules
    env: dict[str, str] = {}
    timeout: float = 1800
    cwd: str = ""
    has_generated_inputs: bool = False  # a command of its suite may write them during the run

    @property
    def is_in_place(self) -> bool:
        """Whether the output is outside the cache, where the next build overwrites it."""
        return not Path(os.path.normpath(self.output)).is_relative_to(self.folder)

    def in_folder(self, work: Path) -> "Build":
        """The same build, with `work` wherever it names its folder."""

        def moved(text: str) -> str:
            return text.replace(self.folder, str(work))

        return msgspec.structs.replace(
            self,
            folder=str(work),
            output=moved(self.output),
            commands=tuple(tuple(map(moved, command)) for command in self.commands),
            list_headers=tuple(map(moved, self.list_headers)),
            env={name: moved(value) for name, value in self.env.items()},
        )


class Platform(Data, frozen=True):
    """The device, tool and runtime that a case really ran on."""

    device: str = "host"
    tool: str = "none"
    tool_version: str = ""
    runtime: str = ""
    rocm: str = ""
    arch: str = ""

    def __str__(self) -> str:
        tool = f"{self.tool} {self.tool_version}".strip() if self.tool != "none" else ""
        return ", ".join(filter(None, [tool, self.runtime, self.device, self.arch]))


class BuildPhase(Data, frozen=True):
    """The start of a step, in which a tool rebuilds itself. The case's own timeout begins when it ends."""

    timeout: float
    ends_at: str = ""  # a pattern for stdout; without one, the whole step is a build


class Deliverables(Data, frozen=True):
    """The records and files that a tool must deliver, given its options."""

    kinds: Words = ()  # of record; each must be there
    possible: Words = ()  # traced too, though an app need not cause any
    formats: Words = ()
    files: Words = ()  # globs, for a format that has no reader
    ranks: int = 1
    counters: Words = ()  # of the hardware, by name


class Step(Data, frozen=True):
    """One supervised command of a case."""

    command: Words
    name: str = ""  # also its subfolder; a case's only step has none
    is_setup: bool = False
    env: dict[str, str] = {}  # what the tool needs in the app's process
    logs: Words = ()  # files to watch like the console
    deliverables: Deliverables | None = msgspec.field(default=None, name="asked")
    is_repetition: bool = False  # the same again follows, unless this one fails
    is_warmup: bool = False
    build: BuildPhase | None = None
    waveforms: Words = ()  # where it may leave one; they are large, so only a red case keeps them
    recording: Recording | None = None  # what it replays
    scratch: str = ""  # a folder that it makes, which is removed when the attempt's steps have ended
    restarts_timeout: str = ""  # a text in its output with which each of several tests starts


class Finding(Data, frozen=True):
    """One thing that judging has to say about a case."""

    kind: str
    message: str  # one line
    detail: str = ""
    level: Literal["error", "failure", "skip", "warning", "note"] = "failure"
    step: str = msgspec.field(default="", name="run")  # these two keep their released names in results.json
    figure: Figure | None = msgspec.field(default=None, name="exhibit")
    source: Excerpt | None = None  # around the line of the user's code that it names
    gist: str = ""  # the message without what is particular to the case, if other cases may fail in the same way
    can_bless: bool = False  # if the change was meant, `bless` mends it

    @property
    def is_red(self) -> bool:
        return self.level in ("failure", "error")

    @property
    def is_remark(self) -> bool:
        """Whether it leaves the verdict as it is."""
        return self.level in ("warning", "note")

    def of_step(self, name: str) -> "Finding":
        """A copy that names the step which it is about, unless that step has no name."""
        if not name:
            return self
        return msgspec.structs.replace(self, message=f"{name}: {self.message}", step=name)


class Hit(Data, frozen=True):
    """A line of output that matched a pattern."""

    pattern: str
    source: str
    line: int
    text: str
    meaning: str = ""


class Outcome(Data, frozen=True):
    """How a step ended."""

    exit_code: int | None = None  # minus the signal's number after a crash
    stopped_by: StopReason = ""
    trouble: str = ""  # why it could not be started or watched
    was_building: bool = False
    fault: Hit | None = None
    skip: Hit | None = None
    unmatched: Words = ()  # pass patterns that never appeared
    remarks: tuple[Finding, ...] = ()
    running: Words = ()  # the processes at the moment it was stopped
    backtraces: str = ""  # of the processes that crashed, or that were running at a timeout
    leaked: Words = ()
    unkillable: Words = ()
    cut_logs: Words = ()
    unread_logs: dict[str, str] = {}  # why, for each watched file that could never be read
    last_output: str = ""
    wall_seconds: float = 0
    suspended_seconds: float = 0  # the part of the wall time that no limit counts
    cpu_seconds: float = 0
    peak_memory_bytes: int = 0


class SavedAttempt(Data, frozen=True):
    """The content of `run.json`: what ran in one attempt at a case, and how each step ended."""

    platform: Platform
    steps: tuple[tuple[Step, Outcome], ...] = msgspec.field(name="runs")
    spec: Supervision
    lost_gpu: str = ""  # how another case took the device down


class Checked(Data, frozen=True):
    """How many records a check saw."""

    check: str
    records: int


class SlotUse(Data, frozen=True):
    """The time for which a build or an attempt held one of the run's job slots."""

    number: int  # from 1
    start: float  # seconds since 1970
    end: float


class BuildTime(Data, frozen=True):
    """When a build was made, or found in the cache. The label and the shard say which run of a merge it is from."""

    name: str
    slot: SlotUse
    label: str = ""
    shard: str = ""


class Result(Data, frozen=True):
    """The verdict of one case, with its reasons."""

    suite: str
    name: str  # unique in its suite: the case's name, numbered under --repeat
    case: str
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # the cause comes first
    checks: tuple[Checked, ...] = ()
    platform: Platform = Platform()
    folder: str = ""
    rerun: str = ""
    bless: str = ""
    last_output: str = ""
    wall_seconds: float = 0
    cpu_seconds: float = 0
    peak_memory_bytes: int = 0
    earlier_attempts: "tuple[Result, ...]" = ()
    metrics: dict[str, float] = {}
    baselines: dict[str, float] = {}
    logs: Words = ()  # within its folder
    files: Words = ()  # of a red case: its logs, its traces and all else in its folder that a reader may want
    slot: SlotUse | None = None
    label: str = ""
    shard: str = ""  # such as `1/2`, in a merged report
    file: str = ""  # the suite's, and the case's line there
    line: int = 0
    started: float = 0  # seconds since 1970
    node: str = ""  # under Slurm
    history: str = ""  # of a red case, under --history: `new`, `red since COMMIT` or `flaky, 4 of 50`

    @property
    def is_unfinished(self) -> bool:
        return any(finding.kind == "unfinished" for finding in self.findings)

    @property
    def title(self) -> str:
        """A name that is unique in a report, even in one that merges several runs."""
        title = f"{self.suite}/{self.name}"
        return f"{title} @ {self.label}" if self.label else title


class Shard(Data, frozen=True):
    index: int  # from 1
    count: int
    selection: str = ""  # the suites that were split, and a digest of their cases
    size: int = 0  # how many of those cases are in this shard
    split: str = ""  # if they were split by time, a digest of which case went to which shard

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class Report(Data, frozen=True, kw_only=True):
    """The results of a run, or of several merged runs."""

    started: str
    folder: str = ""  # where it was written
    label: str = ""
    commit: str = ""
    branch: str = ""
    dirty: bool = False  # tracked files differed from the commit
    shard: Shard | None = None
    merged_from: Words = ()  # the fingerprints of the runs in a merged report, so that a history counts each once
    builds: tuple[BuildTime, ...] = ()
    results: tuple[Result, ...]

    @property
    def exit_code(self) -> ExitCode:
        if any(result.verdict.is_red for result in self.results):
            return ExitCode.FAILED
        if all(result.verdict is Verdict.SKIPPED for result in self.results):
            return ExitCode.NOTHING_RAN
        return ExitCode.PASSED
