"""What a plugin provides for the task `fuzz`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.core.keys import Words
from harness.core.model import Build, Finding
from harness.execution.pool import Pool


@dataclass(frozen=True)
class FuzzOptions:
    seconds: float  # after which no further seed starts
    first_seed: int
    out: Path  # the suite that gets a case for each failure
    jobs: int
    configs: Words = ()  # macros for building the simulators
    with_known: bool = False  # also generate what is known to fail
    fail_fast: bool = False


class Fuzzer:
    """Runs random programs on simulators that should agree."""

    builds: tuple[Build, ...] = ()
    seeds = 0  # how many it has tried
    instructions = 0  # how many it has compared

    def __init__(self, options: FuzzOptions) -> None:
        """Raises HarnessError if the simulators are not on this machine."""

    def run(self, pool: Pool, work_folders: Mapping[str, str]) -> Iterator[Finding]:
        """Tries seeds until the time is up or the pool stops. `work_folders` says where each recipe was built."""
        raise NotImplementedError
