"""Keeps the correlation ids of a process's calls."""

import bisect
import itertools
import operator
from array import array

from harness.traces.columns import sort_numbers


class CallIds:
    """The ids of single records are a set, and those of groups a column. Call `sort` before you ask anything."""

    def __init__(self) -> None:
        self.single: set[int] = set()
        self.grouped = array("q")

    def sort(self) -> None:
        sort_numbers(self.grouped)

    def __contains__(self, id_: int | None) -> bool:
        return id_ is not None and (id_ in self.single or self._is_grouped(id_))

    def smallest(self) -> int:
        return min(itertools.chain(self.single, self.grouped[:1]))

    def repeats_a_grouped_id(self) -> bool:
        following = itertools.islice(self.grouped, 1, None)
        return any(map(operator.eq, self.grouped, following)) or any(map(self._is_grouped, self.single))

    def _is_grouped(self, id_: int) -> bool:
        at = bisect.bisect_left(self.grouped, id_)
        return at < len(self.grouped) and self.grouped[at] == id_
