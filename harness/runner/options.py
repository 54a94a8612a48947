"""What the user asked of a run."""

import functools
import os
import shlex
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.keys import Words
from harness.core.model import Case, Shard
from harness.suite.load import load_suites
from harness.suite.locate import SUITE_FILE, locate
from harness.suite.select import select


@dataclass(frozen=True)
class Options:
    suites: Words
    match: Words = ()
    tags: Words = ()
    exclude_tags: Words = ()
    variables: dict[str, str] = field(default_factory=dict)
    tool: str = ""
    live: bool = False
    jobs: int = field(default_factory=lambda: len(os.sched_getaffinity(0)))
    out: Path = Path()
    junit: Path | None = None
    retries: int | None = None
    repeat: int = 1
    failed: bool = False
    fail_fast: bool = False
    max_time: float | None = None
    label: str = ""
    shard: Shard | None = None
    slurm: Words | None = None  # further options for srun

    def cases(self) -> list[Case]:
        """A glob or suite that selects nothing must not hide behind one that does."""
        every = load_suites(self.suites, self.variables)
        if chosen := select(every, self.match, self.tags, self.exclude_tags):
            for glob in (glob for glob in self.match if not select(every, [glob], (), ())):
                raise HarnessError(f"--match '{glob}' matches no case; correct it or leave it out")
            for folder in {str(locate(name)) for name in self.suites} - {case.suite.folder for case in every}:
                raise HarnessError(f"{short_path(folder)}/{SUITE_FILE} has no case; add one, or leave the suite out")
        return chosen

    def command_for(self, task: str, case: Case) -> str:
        """What to type to run a task on this one case."""
        suite = case.suite.name if case.suite.name in self.suites else short_path(case.suite.folder)
        words = [task, "--suite", suite, "--match", case.name]
        for name, value in self.variables.items():
            words += ["--var", f"{name}={value}"] if name in case.suite.variables else []
        words += ["--tool", self.tool] if self.tool and case.spec.tool != "none" else []
        slurm = (
            []
            if self.slurm is None or task != "regress"
            else ["--slurm", *(f"--slurm-arg={word}" for word in self.slurm)]
        )
        return shlex.join([*own_command(), *words, *["--live"] * self.live, *slurm])


@functools.cache
def own_command() -> Words:
    """It must work in the user's shell, where the environment that runs us may not be active."""
    script = Path(sys.executable).with_name("gpu-harness")
    if not script.exists():
        return (sys.executable, "-m", "harness")
    is_on_path = shutil.which(script.name) == str(script) and "GPU_HARNESS_BOOTSTRAP" not in os.environ
    return (script.name if is_on_path else short_path(script),)
