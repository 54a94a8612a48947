"""CPU time and peak memory of a command and all that it starts."""

import contextlib
import os
import resource
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import psutil

MB, MIB = 10**6, 1 << 20
MOST_MIB = 150


class Cost(NamedTuple):
    seconds: float
    mib: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mib:.0f} MiB"


def cost(command, cwd, code=0, runs=3, pause=0.05):
    """The least CPU time, which was disturbed least, and the most memory of all its processes together.

    The memory is measured after each pause, which is itself costly for a large process.
    """
    costs = [_once(list(map(str, command)), cwd, code, pause) for _ in range(runs)]
    return Cost(min(one.seconds for one in costs), max(one.mib for one in costs))


def _once(command, cwd, code, pause):
    before, peak = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), 0
    with psutil.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(
                    peak, sum(one.memory_full_info().pss for one in [process, *process.children(recursive=True)])
                )
            time.sleep(pause)
    assert process.returncode == code, command
    return Cost(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, peak / MIB)


def against(what, ours, baseline, factor):
    ratio = baseline.seconds / ours.seconds
    return (
        f"{what}: {ours}, against {baseline}: {ratio:.2f}x (target {factor:g}x)",
        ratio >= factor and ours.mib <= MOST_MIB,
    )


def grow(path, body, size, head=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines([head, *[body] * max(1, size // len(body))])
    return path


def shared(path):
    if "HARNESS_CORPUS" not in os.environ:
        raise SystemExit("this benchmark needs the upstream scripts; name their folder in HARNESS_CORPUS")
    return Path(os.environ["HARNESS_CORPUS"], path).absolute()
