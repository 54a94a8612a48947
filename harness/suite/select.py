"""Narrows the cases by name and tag."""

import hashlib
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from harness.core.model import NO_CELL, REPLAY_LABEL, Case, Shard
from harness.core.text import matches
from harness.suite.split_by_time import split_by_time, with_guesses


def select(cases: Sequence[Case], globs: Sequence[str], tags: Sequence[str], exclude_tags: Sequence[str]) -> list[Case]:
    """The cases that match any glob, have any of `tags` and have none of `exclude_tags`. An empty list keeps all."""
    selected = list(cases)
    if globs:
        selected = _matching(selected, globs)
    if tags:
        selected = [case for case in selected if _has_any_tag(case, tags)]
    return [case for case in selected if not _has_any_tag(case, exclude_tags)]


def _matching(cases: Sequence[Case], globs: Sequence[str]) -> list[Case]:
    """The cases whose name matches a glob, with or without the suite in front and the matrix cell behind."""
    globs = [glob.removesuffix(REPLAY_LABEL) for glob in globs]
    # The full name of a matrix cell selects that cell alone, even if one of its values holds a `*`.
    names_of_cells = {case.name for case in cases if case.name != case.spec.name}
    exact_names = names_of_cells.intersection(globs)
    other_globs = [glob for glob in globs if glob not in exact_names]
    exact_names |= {glob.removesuffix(NO_CELL) for glob in globs if glob.endswith(NO_CELL)}

    matching = []
    for case in cases:
        suite = case.suite.name
        names = (case.name, case.spec.name, f"{suite}/{case.name}", f"{suite}/{case.spec.name}")
        if case.name in exact_names or any(matches(name, other_globs) for name in names):
            matching.append(case)
    return matching


def with_shared_names_marked(cases: Sequence[Case]) -> list[Case]:
    """The cases, with `shares_name_with_matrix` set on each whose whole name is also that of a matrix in its suite."""
    matrices = {(case.suite.name, case.spec.name) for case in cases if case.name != case.spec.name}
    return [
        replace(case, shares_name_with_matrix=True) if (case.suite.name, case.name) in matrices else case
        for case in cases
    ]


def _has_any_tag(case: Case, tags: Sequence[str]) -> bool:
    return any(tag in case.spec.tags for tag in tags)


def shard_groups(cases: Sequence[Case]) -> list[list[Case]]:
    """The groups of cases that must stay in one shard, in the order of their names. Most have a single case."""
    groups: dict[str | tuple[str, str], list[Case]] = {}
    for case in sorted(cases, key=lambda case: (case.suite.name, case.name)):
        groups.setdefault(case.shard_group or (case.suite.name, case.name), []).append(case)
    return list(groups.values())


def take_shard(
    cases: Sequence[Case], shard: Shard, with_support: Sequence[Case] = (), seconds: Mapping[str, float] | None = None
) -> tuple[list[Case], Shard]:
    """Returns the cases of one shard, and a copy of the shard with its other fields filled in.

    If `seconds` knows any of the cases or their support, the shards get equal times. Otherwise they get equal counts.
    """
    groups = shard_groups(cases)
    split = ""
    if times := with_guesses(seconds or {}, with_support):
        shards = split_by_time(groups, with_support, times, shard.count)
        split = _digest([sorted(titles) for titles in shards])
    else:
        shards = _split_by_count(groups, shard.count)
    own_cases = [case for case in cases if case.title in shards[shard.index - 1]]

    suites = ", ".join(sorted({case.suite.name for case in cases}))
    digest = _digest(sorted((case.suite.name, case.name) for case in cases))
    return own_cases, Shard(shard.index, shard.count, f"{suites} ({digest})", len(own_cases), split)


def _split_by_count(groups: Sequence[Sequence[Case]], count: int) -> list[set[str]]:
    """The titles in each shard. Each group goes to the shard that has the fewest so far, the largest group first."""
    shards: list[set[str]] = [set() for _ in range(count)]
    for group in sorted(groups, key=len, reverse=True):
        min(shards, key=len).update(case.title for case in group)
    return shards


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
