"""Shares the machine and its GPUs between cases, also those of other runs and other users.

The locks are on the device files themselves, which everyone who may use a device can open and nobody has to clean up.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.execution.link import Link
from harness.machine.gpus import Gpu, system_root


@contextlib.contextmanager
def lease(link: Link, gpus: Sequence[Gpu], count: int, exclusive: bool) -> Iterator[list[Gpu]]:
    """Waits until it has locked `count` of the GPUs, and yields them. A count of 0 takes a shared lock on all.

    With `exclusive`, it also waits until no other case runs on the machine. Raises Cancelled if the run is stopped.
    """
    wanted = count or len(gpus)
    while True:
        with contextlib.ExitStack() as held:  # all locks or none, so that two cases cannot deadlock
            if _try_lock(held, system_root() / "dev", exclusive=exclusive):
                taken: list[Gpu] = []
                for gpu in gpus:
                    if len(taken) < wanted and _try_lock(held, Path(gpu.render_node), exclusive=count > 0):
                        taken.append(gpu)
                if len(taken) == wanted:
                    yield taken
                    return
        link.pause()


@contextlib.contextmanager
def locked(link: Link, folder: Path) -> Iterator[None]:
    """Waits for an exclusive lock on the folder, and holds it. Raises Cancelled if the run is stopped."""
    while True:
        with contextlib.ExitStack() as held:
            if _try_lock(held, folder, exclusive=True):
                yield
                return
        link.pause()


def _try_lock(held: contextlib.ExitStack, path: Path, exclusive: bool) -> bool:
    """Locks the file until `held` is closed. Returns False if another process has a lock that conflicts."""
    descriptor = os.open(path, os.O_RDONLY)
    held.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
