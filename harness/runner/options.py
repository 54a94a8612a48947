"""What the caller asks of a run. Each stage gets only its own part."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from harness.core.keys import Words
from harness.core.model import Shard


@dataclass(frozen=True)
class Program:
    """One command that runs as a case, with no suite."""

    command: Words
    tool: str = ""
    timeout: float = 300


@dataclass(frozen=True)
class Selection:
    """Which cases run."""

    suites: Words
    match: Words = ()
    tags: Words = ()
    exclude_tags: Words = ()
    variables: dict[str, str] = field(default_factory=dict)
    shard: Shard | None = None
    only_failed: bool = False
    ctest: Path | None = None  # a CMake build, whose tests make one more suite
    ctest_args: Words = ()
    case_files: dict[str, Path] = field(default_factory=dict)  # by framework; each folder makes one more suite
    changed_since: str = ""  # a git revision
    program: Program | None = None  # in place of all the above


@dataclass(frozen=True)
class Target:
    """What they run on."""

    tool: str = ""  # replaces the tracer that a case names
    device: str = ""  # "gpu" or "gpu-sim"; without it, a case that runs kernels gets the best that there is
    live: bool = False  # a case that would be skipped or replayed is an error


@dataclass(frozen=True)
class Schedule:
    """How often they run, how many at once, and when the run gives up."""

    jobs: int = field(default_factory=lambda: len(os.sched_getaffinity(0)))
    repeat: int = 1
    retries: int | None = None  # None leaves it to each case
    fail_fast: bool = False
    max_time: float | None = None
    slurm: Words | None = None  # further options for srun; None runs the cases here


@dataclass(frozen=True)
class Output:
    """Where the results go."""

    folder: Path = Path("build/results")
    junit: Path | None = None  # a further copy of junit.xml
    label: str = ""
    commit: str = ""  # in place of the one that git or the CI service names


@dataclass(frozen=True)
class Options:
    selection: Selection
    target: Target = Target()
    schedule: Schedule = field(default_factory=Schedule)
    output: Output = Output()
    history: Path | None = None  # a database of earlier runs, to which this one is added
