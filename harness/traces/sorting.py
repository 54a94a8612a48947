"""Sorts more items than fit in memory."""

import heapq
import itertools
import pickle
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeVar

Item = TypeVar("Item", bound=tuple[Any, ...])

_ITEMS_IN_A_RUN = 1 << 15
_ITEMS_IN_A_PIECE = 1 << 7  # of each run, so many are in memory while the runs are merged


def sorted_on_disk(items: Iterable[Item]) -> Iterator[Item]:
    """Reads all the items, and then yields them in order. If they are many, most wait in a temporary file."""
    items = iter(items)
    run = sorted(itertools.islice(items, _ITEMS_IN_A_RUN))
    if len(run) < _ITEMS_IN_A_RUN:
        yield from run
        return
    import tempfile  # it is slow to import

    with tempfile.TemporaryFile() as file:
        runs = []
        while run:
            runs.append(_store(run, file))
            run.clear()
            run = sorted(itertools.islice(items, _ITEMS_IN_A_RUN))
        yield from heapq.merge(*map(itertools.chain.from_iterable, runs))


def _store(run: list[Item], file: IO[bytes]) -> Iterator[list[Item]]:
    """Appends the run to the file. Returns an iterator that reads it back in pieces."""
    start = file.tell()
    for first in range(0, len(run), _ITEMS_IN_A_PIECE):
        pickle.dump(run[first : first + _ITEMS_IN_A_PIECE], file)
    return _pieces(file, start, file.tell())


def _pieces(file: IO[bytes], at: int, end: int) -> Iterator[list[Any]]:
    while at < end:
        file.seek(at)
        piece = pickle.load(file)
        at = file.tell()
        yield piece
