"""The plain, frozen data that the stages pass to each other, within a process and between processes."""

import enum
import hashlib
import re
from pathlib import Path
from typing import Literal

import msgspec

from harness.core.figures import Exhibit
from harness.core.keys import Words
from harness.core.spec import BuildSpec, CaseSpec
from harness.vortex.keys import Recording

EVIDENCE_FILE = "run.json"
WORK_FOLDER = "work"
REPLAY = "replay"  # the device of a case that ran on none
REPLAY_LABEL = f" [{REPLAY}]"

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

    @property
    def file(self) -> str:
        return f"{self.folder}/suite.toml"


class Case(Data, frozen=True):
    """One cell of a matrix. Its spec still holds placeholders, since some get their values only when it runs."""

    suite: Suite
    name: str
    spec: CaseSpec
    variables: dict[str, str]
    builds: Words = ()
    line: int = 1  # in the suite's file

    @property
    def unbuilt(self) -> dict[str, str]:
        """Values for {build.NAME}, where only the rest of the case matters."""
        return {f"build.{name}": name for name in self.builds}

    def working_folder(self, folder: Path) -> Path:
        return Path(self.suite.folder, self.spec.cwd) if self.spec.cwd else folder / WORK_FOLDER

    @property
    def slug(self) -> str:
        """The name as a file name, which depends on no other case."""
        readable = self.name.translate(str.maketrans("[,=", "..-", "]"))
        if re.fullmatch(r"\w[\w.+-]{0,99}", readable, re.ASCII):
            return readable
        digest = hashlib.sha256(self.name.encode()).hexdigest()[:8]
        return re.sub(r"[^A-Za-z0-9]+", "_", readable)[:80] + f"-{digest}"


class Build(Data, frozen=True):
    """Commands that make `output`. The folder is the build's own, and also where they run unless `cwd` says."""

    name: str
    folder: str
    output: str
    steps: tuple[Words, ...]
    inputs: Words = ()  # globs; without any, the steps run every time
    list_headers: Words = ()  # a command that prints further inputs as make rules
    env: dict[str, str] = {}
    timeout: float = 1800
    cwd: str = ""


class Platform(Data, frozen=True):
    """What really ran."""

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
    """The start of a run, in which a tool rebuilds itself. The case's own limits begin when it ends."""

    timeout: float
    ends_at: str = ""  # a pattern for stdout; without one, the whole run is a build


class Asked(Data, frozen=True):
    """What a tool's options tell it to deliver."""

    kinds: Words = ()  # of record; each must be there
    possible: Words = ()  # traced too, though an app need not cause any
    formats: Words = ()
    files: Words = ()  # globs, for a format that has no reader
    ranks: int = 1


class Run(Data, frozen=True):
    """One supervised command of a case."""

    command: Words
    name: str = ""  # also its subfolder; a case's only run has none
    is_setup: bool = False
    env: dict[str, str] = {}  # what the tool needs in the app's process
    logs: Words = ()  # files to watch like the console
    asked: Asked | None = None
    is_repetition: bool = False  # the same again follows, unless this one fails
    is_warmup: bool = False
    build: BuildPhase | None = None
    waveforms: Words = ()  # where it may leave one; they are large, so only a red case keeps them
    recording: Recording | None = None  # how the run that it replays had ended


class Finding(Data, frozen=True):
    kind: str
    message: str  # one line
    detail: str = ""
    level: Literal["error", "failure", "skip", "warning", "note"] = "failure"
    run: str = ""
    exhibit: Exhibit | None = None

    @property
    def is_red(self) -> bool:
        return self.level in ("failure", "error")

    def of_run(self, name: str) -> "Finding":
        return msgspec.structs.replace(self, message=f"{name}: {self.message}", run=name) if name else self


class Hit(Data, frozen=True):
    """A line of output that matched a pattern."""

    pattern: str
    source: str
    line: int
    text: str
    meaning: str = ""


class Outcome(Data, frozen=True):
    """How a run ended."""

    exit_code: int | None = None  # minus the signal's number after a crash
    stopped_by: StopReason = ""
    trouble: str = ""  # why it could not be started or watched
    was_building: bool = False
    fault: Hit | None = None
    skip: Hit | None = None
    unmatched: Words = ()  # pass patterns that never appeared
    remarks: tuple[Finding, ...] = ()
    running: Words = ()  # the processes at the moment it was stopped
    leaked: Words = ()
    unkillable: Words = ()
    cut_logs: Words = ()
    last_output: str = ""
    wall_seconds: float = 0
    cpu_seconds: float = 0
    peak_memory_bytes: int = 0


class Evidence(Data, frozen=True):
    """`run.json`: with the files beside it, all that judging needs."""

    platform: Platform
    runs: tuple[tuple[Run, Outcome], ...]
    spec: CaseSpec
    lost_gpu: str = ""  # how another case took the device down


class Checked(Data, frozen=True):
    check: str
    records: int


class Result(Data, frozen=True):
    suite: str
    name: str  # unique in its suite: the case's name, numbered under --repeat
    case: str
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # the cause comes first
    checks: tuple[Checked, ...] = ()
    platform: Platform = Platform()
    folder: str = ""
    rerun: str = ""
    last_output: str = ""
    wall_seconds: float = 0
    cpu_seconds: float = 0
    peak_memory_bytes: int = 0
    earlier_attempts: "tuple[Result, ...]" = ()
    metrics: dict[str, float] = {}
    baselines: dict[str, float] = {}
    logs: Words = ()  # within its folder
    label: str = ""
    file: str = ""  # the suite's, and the case's line there
    line: int = 0
    started: float = 0  # seconds since 1970
    node: str = ""  # under Slurm

    @property
    def is_unfinished(self) -> bool:
        return any(finding.kind == "unfinished" for finding in self.findings)

    @property
    def title(self) -> str:
        """Unique in a report, whatever runs were merged into it."""
        return f"{self.suite}/{self.name}" + f" @ {self.label}" * bool(self.label)


class Shard(Data, frozen=True):
    index: int  # from 1
    count: int
    selection: str = ""  # the suites that were split, and a digest of their cases
    size: int = 0  # how many of them it was dealt

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class Report(Data, frozen=True, kw_only=True):
    """A whole run, or several merged."""

    started: str
    folder: str = ""  # where it was written
    label: str = ""
    shard: Shard | None = None
    results: tuple[Result, ...]
