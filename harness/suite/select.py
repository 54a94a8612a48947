"""Narrows the cases by name and tag."""

import hashlib
from collections.abc import Sequence

from harness.core.model import REPLAY_LABEL, Case, Shard
from harness.core.text import matches


def select(cases: Sequence[Case], globs: Sequence[str], tags: Sequence[str], exclude_tags: Sequence[str]) -> list[Case]:
    """A case is kept if it matches any glob, has any of `tags` and has none of `exclude_tags`."""
    globs = [glob.removesuffix(REPLAY_LABEL) for glob in globs]
    # A case's own name means that case alone, even if it holds a `*`.
    exact = set(globs) & {case.name for case in cases if case.name != case.spec.name}
    loose = [glob for glob in globs if glob not in exact]

    def is_named(case: Case) -> bool:
        names = (case.name, case.spec.name)
        full_names = (f"{case.suite.name}/{name}" for name in names)
        return case.name in exact or any(matches(name, loose) for name in (*names, *full_names))

    return [
        case
        for case in cases
        if (not globs or is_named(case))
        and (not tags or set(tags) & set(case.spec.tags))
        and not set(exclude_tags) & set(case.spec.tags)
    ]


def take_shard(cases: Sequence[Case], shard: Shard) -> tuple[list[Case], Shard]:
    """Dealt out in the order of their names, so every machine splits alike. The shard learns what was split."""
    names = sorted((case.suite.name, case.name) for case in cases)
    own = set(names[shard.index - 1 :: shard.count])
    suites = ", ".join(dict.fromkeys(suite for suite, _ in names))
    selection = f"{suites} ({hashlib.sha256(ascii(names).encode()).hexdigest()[:8]})"
    return [case for case in cases if (case.suite.name, case.name) in own], Shard(
        shard.index, shard.count, selection, len(own)
    )
