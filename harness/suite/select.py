"""Narrows the cases by name and tag."""

import hashlib
from collections.abc import Sequence

from harness.core.model import REPLAY_LABEL, Case, Shard
from harness.core.text import matches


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

    matching = []
    for case in cases:
        suite = case.suite.name
        names = (case.name, case.spec.name, f"{suite}/{case.name}", f"{suite}/{case.spec.name}")
        if case.name in exact_names or any(matches(name, other_globs) for name in names):
            matching.append(case)
    return matching


def _has_any_tag(case: Case, tags: Sequence[str]) -> bool:
    return any(tag in case.spec.tags for tag in tags)


def shard_groups(cases: Sequence[Case]) -> list[list[Case]]:
    """The groups of cases that must stay in one shard, in the order of their names. Most have a single case."""
    groups: dict[str | tuple[str, str], list[Case]] = {}
    for case in sorted(cases, key=lambda case: (case.suite.name, case.name)):
        groups.setdefault(case.shard_group or (case.suite.name, case.name), []).append(case)
    return list(groups.values())


def take_shard(cases: Sequence[Case], shard: Shard) -> tuple[list[Case], Shard]:
    """Returns the cases of one shard, and a copy of the shard with its `selection` and `size` filled in.

    Each group goes to the shard that has the fewest cases so far, the largest group first. Names break ties, so every
    machine splits them alike.
    """
    all_names = sorted((case.suite.name, case.name) for case in cases)
    shards: list[set[tuple[str, str]]] = [set() for _ in range(min(shard.count, len(cases)))]
    for group in sorted(shard_groups(cases), key=len, reverse=True):
        min(shards, key=len).update((case.suite.name, case.name) for case in group)
    own_names = shards[shard.index - 1] if shard.index <= len(shards) else set()
    own_cases = [case for case in cases if (case.suite.name, case.name) in own_names]

    suites = ", ".join(sorted({case.suite.name for case in cases}))
    digest = hashlib.sha256(ascii(all_names).encode()).hexdigest()[:8]
    return own_cases, Shard(shard.index, shard.count, f"{suites} ({digest})", len(own_names))
