"""Runs one command as a Slurm job, from a worker."""

import contextlib
import shutil
import subprocess
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.execution.link import Link
from harness.execution.processes import KILL_SECONDS

_TICK = 0.1
_SECONDS_BETWEEN_CANCELS = 2
_SECONDS_FOR_SLURM = 15  # to end a job, or to answer a command


def require_slurm() -> None:
    for program in ("srun", "scancel"):
        if not shutil.which(program):
            raise HarnessError(f"--slurm needs {program}, which is not on PATH; run on a login node of the cluster")


def submit(link: Link, name: str, options: Sequence[str], command: Sequence[str], log: Path, grace: float) -> bool:
    """Runs the command as a job and waits for it. Returns whether it was cancelled because the run was stopped.

    srun's output goes to `log`. Its exit code is not used, because it does not tell Slurm's failures from the job's.
    """
    job = f"{name[:40]}.{uuid.uuid4().hex[:8]}"  # scancel goes by name, since a queued job has told us no id
    words = ["srun", "--export=ALL", "--mpi=none", *options, f"--job-name={job}", "--nodes=1", "--ntasks=1", *command]
    stopping = grace + KILL_SECONDS + _SECONDS_FOR_SLURM
    scancel = ["scancel", f"--name={job}"]
    link.cleanup_command.write(scancel)
    with log.open("wb") as file:
        srun = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True)
    is_cancelled = False
    while srun.poll() is None and not is_cancelled:
        link.extend_deadline(1, seconds_to_stop=stopping)
        is_cancelled = link.is_cancelled(wait=_TICK)
    if is_cancelled:
        _cancel(srun, scancel, stopping - KILL_SECONDS)
    link.cleanup_command.write([])
    return is_cancelled


def _cancel(srun: "subprocess.Popen[bytes]", scancel: Sequence[str], seconds: float) -> None:
    """Runs scancel until srun ends or `seconds` have passed. One call may come before the job is submitted.

    A signal to srun would not do: it leaves the job running, or kills it with no grace time.
    """
    deadline = time.monotonic() + seconds
    while srun.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(scancel, capture_output=True, timeout=_SECONDS_FOR_SLURM)
            srun.wait(_SECONDS_BETWEEN_CANCELS)
    srun.kill()
    srun.wait()
