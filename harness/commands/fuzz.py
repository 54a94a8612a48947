"""The task `fuzz`: builds a plugin's simulators, and has it try random programs on them."""

import time
from collections.abc import Iterator

from harness.core.model import Finding
from harness.core.registry import Registry
from harness.execution.pool import Pool
from harness.execution.stop import StopRequest
from harness.runner.building import Builds
from harness.runner.events import Listener
from harness.tools.fuzzer import Fuzzer, FuzzOptions

_FUZZERS: Registry[type[Fuzzer]] = Registry("fuzzers", {})


def find_fuzzer(options: FuzzOptions) -> Fuzzer:
    """Raises HarnessError if it has nothing to run on."""
    (fuzzer_type,) = _FUZZERS.values()
    return fuzzer_type(options)


def fuzz(fuzzer: Fuzzer, jobs: int, listener: Listener, stop: StopRequest) -> Iterator[Finding]:
    """Yields each finding as soon as it is made. If a simulator cannot be built, that error is the only one."""
    with Pool(jobs, stop) as pool, Builds(pool, listener, time.time()) as builds:
        for _, problem in builds.make(fuzzer.builds, lambda running: listener.progressed(0, 1, running)):
            yield problem
            return
        if not pool.stop_reason:
            yield from fuzzer.run(pool, builds.work_folders)
