"""Resolves the keys by which cases name each other: `needs`, `after` and `cleanup`."""

import graphlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.keys import Words
from harness.core.model import Case, Relations
from harness.core.tables import within
from harness.core.text import suggest
from harness.suite.placeholders import fill


def with_relations(cases: Sequence[Case]) -> list[Case]:
    """The cases of one suite, with their `relations` set. Raises HarnessError for an unknown name or a circle."""
    if not any(case.spec.needs or case.spec.after or case.spec.cleanup for case in cases):
        return list(cases)
    cells: defaultdict[str, list[str]] = defaultdict(list)  # a name without a matrix cell means all its cells
    for case in cases:
        for name in {case.name, case.spec.name}:
            cells[name].append(case.name)
    needs = {case.name: _named(case, "needs", cells) for case in cases}
    cleanup = {case.name: _named(case, "cleanup", cells) for case in cases}
    after = {case.name: {*needs[case.name], *_named(case, "after", cells)} for case in cases}

    # A clean-up waits for the case that names it, and for all that need that case.
    for case in cases:
        owners = {case.name} if case.test and case.test.names_all_its_cleanups else reachable([case.name], needs)
        for owner in owners:
            for last in set(cleanup[owner]) - {case.name}:
                after[last].add(case.name)
    try:
        graphlib.TopologicalSorter(after).prepare()
    except graphlib.CycleError as error:
        circle = " before ".join(f"'{name}'" for name in error.args[1])
        file = short_path(cases[0].file or cases[0].suite.folder)
        raise HarnessError(f"{file}: cases wait for each other: {circle}; break the circle") from error
    return [
        replace(case, relations=Relations(needs[case.name], tuple(sorted(after[case.name])), cleanup[case.name]))
        for case in cases
    ]


def with_support(chosen: Iterable[Case], cases: Sequence[Case]) -> list[Case]:
    """Those of `cases` that are chosen, or that a chosen one needs or has as its clean-up, at any distance."""
    titles = reachable((case.title for case in chosen), support_by_title(cases))
    return [case for case in cases if case.title in titles]


def support_by_title(cases: Iterable[Case]) -> dict[str, list[str]]:
    """For each case, the titles of those that it needs or has as its clean-up."""
    return {case.title: list(_titles_of_support(case)) for case in cases}


def supporting_titles(cases: Iterable[Case]) -> set[str]:
    """The titles of the cases that any of these needs or has as its clean-up."""
    return {title for case in cases for title in _titles_of_support(case)}


def _titles_of_support(case: Case) -> Iterable[str]:
    return (f"{case.suite.name}/{name}" for name in (*case.relations.needs, *case.relations.cleanup))


def _named(case: Case, key: str, cells: Mapping[str, Sequence[str]]) -> Words:
    """The names of the cases that the key names. The case itself is left out, so that the key can be a default."""
    if not getattr(case.spec, key):
        return ()
    names: list[str] = []
    with within(f"{case.place}: `{key}`"):
        for name in fill(getattr(case.spec, key), case.variables):
            if name not in cells:
                raise HarnessError(f"the suite has no case '{name}'; {suggest(name, cells)}")
            if name != case.spec.name:  # all its cells, which would else wait for each other
                names += cells[name]
    return tuple(name for name in dict.fromkeys(names) if name != case.name)


def reachable(start: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    """The names in `start`, and all that the edges lead to from them."""
    seen = set(start)
    waiting = list(seen)
    while waiting:
        new = set(edges.get(waiting.pop(), ())) - seen
        seen |= new
        waiting += new
    return seen
