"""Sorts more items than fit in memory."""

import heapq
import itertools
import pickle
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeVar

Item = TypeVar("Item", bound=tuple[Any, ...])

_ITEMS_IN_A_RUN = 1 << 15
_PIECES_IN_A_RUN = 1 << 8  # one piece of each run is in memory while the runs are merged


def sorted_on_disk(items: Iterable[Item], items_in_a_run: int = 0) -> Iterator[Item]:
    """Reads all the items, and then yields them in order. If they are many, most wait in a temporary file.

    For large items, say how many may be in memory together.
    """
    items_in_a_run = items_in_a_run or _ITEMS_IN_A_RUN
    items = iter(items)
    run = sorted(itertools.islice(items, items_in_a_run))
    if len(run) < items_in_a_run:
        yield from run
        return
    import tempfile  # it is slow to import

    with tempfile.TemporaryFile() as file:
        runs = []
        while run:
            runs.append(_store(run, file))
            run.clear()
            run = sorted(itertools.islice(items, items_in_a_run))
        yield from heapq.merge(*map(itertools.chain.from_iterable, runs))


def _store(run: list[Item], file: IO[bytes]) -> Iterator[list[Item]]:
    """Appends the run to the file. Returns an iterator that reads it back in pieces."""
    start, size = file.tell(), len(run) // _PIECES_IN_A_RUN + 1
    for first in range(0, len(run), size):
        pickle.dump(run[first : first + size], file)
    return _pieces(file, start, file.tell())


def _pieces(file: IO[bytes], at: int, end: int) -> Iterator[list[Any]]:
    while at < end:
        file.seek(at)
        piece = pickle.load(file)
        at = file.tell()
        yield piece
