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
    """Waits for `count` GPUs of the case's own or, with a count of 0, for a share in all of them."""
    while True:
        with contextlib.ExitStack() as held:  # all or nothing, so that two cases never wait for each other
            if _try_lock(held, system_root() / "dev", alone=exclusive):
                taken: list[Gpu] = []
                wanted = count or len(gpus)
                for gpu in gpus:
                    if len(taken) < wanted and _try_lock(held, Path(gpu.render_node), alone=count > 0):
                        taken.append(gpu)
                if len(taken) == wanted:
                    yield taken
                    return
        link.pause()


@contextlib.contextmanager
def locked(link: Link, folder: Path) -> Iterator[None]:
    while True:
        with contextlib.ExitStack() as held:
            if _try_lock(held, folder, alone=True):
                yield
                return
        link.pause()


def _try_lock(held: contextlib.ExitStack, path: Path, alone: bool) -> bool:
    descriptor = os.open(path, os.O_RDONLY)
    held.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
