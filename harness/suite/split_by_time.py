"""Splits cases into shards that take equally long."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from harness.core.model import Case
from harness.suite.relations import reachable, support_by_title

# Cases that share a set-up are parted only if together they take more than this many fair shares of the time.
_MOST_SHARES_TOGETHER = 1.5

_Titles = set[str]


def with_guesses(seconds: Mapping[str, float], cases: Sequence[Case]) -> dict[str, float]:
    """The time of each case. One that has none yet gets the mean of the others. Empty if no case has one."""
    known = [seconds[case.title] for case in cases if case.title in seconds]
    if not known:
        return {}
    mean = statistics.fmean(known)
    return {case.title: seconds.get(case.title, mean) for case in cases}


def split_by_time(
    groups: Sequence[Sequence[Case]], all_cases: Sequence[Case], seconds: Mapping[str, float], count: int
) -> list[_Titles]:
    """The titles of the cases of each shard, with their support. `seconds` has the time of each of `all_cases`.

    The longest part goes first, to the shard that has the least to do so far. A group is never parted.
    """

    def time_of(titles: Iterable[str]) -> float:
        return sum(sorted(seconds[title] for title in titles))  # sorted, so that every machine rounds alike

    support = support_by_title(all_cases)
    with_support = [reachable((case.title for case in group), support) for group in groups]
    fair_share = time_of(set().union(*with_support)) / count
    parts = []
    for related in _overlapping(with_support):
        together = set[str]().union(*related)
        if time_of(together) <= _MOST_SHARES_TOGETHER * fair_share:
            parts.append(together)
        else:
            parts += related  # each shard runs the set-up for its own cases

    shards: list[_Titles] = [set() for _ in range(count)]
    loads = [0.0] * count
    dealt: _Titles = set()
    for part in sorted(parts, key=lambda part: (-time_of(part), sorted(part))):
        if part <= dealt:  # it came as the support of other cases
            continue
        emptiest = loads.index(min(loads))
        loads[emptiest] += time_of(part - shards[emptiest])
        shards[emptiest] |= part
        dealt |= part
    return shards


def _overlapping(sets: Sequence[_Titles]) -> list[list[_Titles]]:
    """Groups the sets so that any two which share a title are together."""
    neighbours = defaultdict(list)
    for titles in sets:
        first = min(titles)
        for title in titles:
            neighbours[first].append(title)
            neighbours[title].append(first)
    group_of: dict[str, list[_Titles]] = {}
    groups: list[list[_Titles]] = []
    for titles in sets:
        if min(titles) not in group_of:
            groups.append([])
            group_of |= dict.fromkeys(reachable(titles, neighbours), groups[-1])
        group_of[min(titles)].append(titles)
    return groups
