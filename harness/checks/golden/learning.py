"""Finds the least that a golden must allow to accept several runs of one case."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.checks.golden.behaviour import Allowances, Behaviour, Counts, Rules
from harness.checks.golden.operation import Event, Operation
from harness.traces.record import COPY_KERNEL

_MOST_TO_PAIR = 40


class Unstable(Exception):
    """The runs differ in a way that only the suite's own keys may allow."""


def learn(behaviours: Sequence[Behaviour], rules: Rules) -> tuple[Behaviour, list[str]]:
    """Returns a behaviour that accepts all of these, and a sentence for each thing it allows. Raises Unstable."""
    runs = [behaviour.narrowed(rules, behaviour.kinds) for behaviour in behaviours]
    if rules.mode == "at_most":
        return _largest(runs)

    allowances = Allowances(either=tuple(_interchangeable(runs)))
    reasons = [
        f"{' and '.join(map(str, group))} stand for each other: each run had one or another"
        for group in allowances.either
    ]

    varying = _varying_counts([run.loosened(allowances) for run in runs])
    for event, counts in varying.items():
        if 0 in counts:
            times = f"{len(counts) - counts.count(0)} of {len(counts)} runs"
            raise Unstable(f"{event} occurs in only {times}; if it may be absent, name it in `ignore`")
        reasons.append(f"{event} may repeat any number of times: it occurred {min(counts)} to {max(counts)} times")
    allowances = replace(allowances, polled=frozenset(varying))

    if unstable := _differing(runs, allowances, statuses_only=True):
        raise Unstable(
            f"{min(unstable)} returns different statuses in different runs; fix that, or name it in `any_count`"
        )
    with_other_values = _differing(runs, allowances, statuses_only=False) | _resized(runs, allowances)
    allowances = replace(allowances, any_arguments=frozenset(with_other_values))
    reasons += [f"{event} may have any arguments: they differed" for event in sorted(with_other_values)]

    if not _have_the_same_tracks(runs, allowances):
        allowances = _with_fewest_unordered(runs, allowances)
        reasons += [f"{event} may come anywhere: its place differed" for event in sorted(allowances.unordered)]
    return runs[0].loosened(allowances), reasons


def _varying_counts(runs: Sequence[Behaviour]) -> dict[Event, list[int]]:
    """The events whose count is not the same in all runs, each with its count in every run."""
    varying = {}
    for event in sorted({event for run in runs for event in run.counts}):
        counts = [(run.counts[event] or 1) if event in run.counts else 0 for run in runs]
        if len(set(counts)) > 1:
            varying[event] = counts
    return varying


def _interchangeable(runs: Sequence[Behaviour]) -> Iterator[tuple[Event, ...]]:
    """Yields groups of two or three events whose counts vary between runs, although their sum does not."""
    varying = _varying_counts(runs)
    for size in (2, 3):
        for group in itertools.combinations(list(varying)[:_MOST_TO_PAIR], size):
            if not all(event in varying for event in group):
                continue  # one of them is in an earlier group
            # Two polled calls could have a constant sum by chance, so there must be another sign of replacement.
            is_replaced = any(0 in varying[event] or event.name.startswith(COPY_KERNEL) for event in group)
            sums = {sum(varying[event][run] for event in group) for run in range(len(runs))}
            if is_replaced and len(sums) == 1:
                varying = {event: counts for event, counts in varying.items() if event not in group}
                yield group


def _differing(runs: Sequence[Behaviour], allowances: Allowances, statuses_only: bool) -> set[Event]:
    """The events whose operations are not the same in all runs, whatever their order."""

    def counted_operations(run: Behaviour) -> set[tuple[Operation, int]]:
        operations = (operation for track in run.loosened(allowances).tracks for operation in track.operations)
        counts = Counter(map(Operation.without_values, operations) if statuses_only else operations)
        return {(one, 1 if one.event in allowances.polled else count) for one, count in counts.items()}

    first, *others = map(counted_operations, runs)
    return {operation.event for other in others for operation, _ in first ^ other}


def _resized(runs: Sequence[Behaviour], allowances: Allowances) -> set[Event]:
    """The kernels, copies and allocations whose sizes are not the same in all runs."""
    first, *others = (run.loosened(allowances) for run in runs)
    resized = set()
    for other in others:
        resized |= {event for event, size in first.total_bytes.items() if other.total_bytes.get(event) != size}
        resized |= {operation.event for operation, _ in first.sized.items() ^ other.sized.items()}
    return resized


def _have_the_same_tracks(runs: Sequence[Behaviour], allowances: Allowances) -> bool:
    first, *others = (Counter(tuple(track.operations) for track in run.loosened(allowances).tracks) for run in runs)
    return all(other == first for other in others)


def _with_fewest_unordered(runs: Sequence[Behaviour], allowances: Allowances) -> Allowances:
    """Adds to the allowances as few unordered events as make the runs' tracks equal.

    It starts with all events unordered, and takes back each one that keeps its place. Polled events are tried last.
    """
    tracks = [track for run in runs for track in run.loosened(allowances).tracks]
    events = {operation.event for track in tracks for operation in track.operations}
    allowances = replace(allowances, unordered=frozenset(events))
    for event in sorted(events, key=lambda event: (event in allowances.polled, event)):
        tighter = replace(allowances, unordered=allowances.unordered - {event})
        if _have_the_same_tracks(runs, tighter):
            allowances = tighter
    return allowances


def _largest(runs: Sequence[Behaviour]) -> tuple[Behaviour, list[str]]:
    """For the mode `at_most`: a behaviour with the largest count and size that any run has of each event."""
    counts: Counts = {event: count for run in runs for event, count in run.counts.items()}
    reasons = []
    for event, series in _varying_counts(runs).items():
        if counts[event] is not None:
            counts[event] = max(series)
        reasons.append(f"{event} may occur {max(series)} times: the most of any run")
    total_bytes = {event: max(run.total_bytes.get(event, 0) for run in runs) for event in counts}
    return replace(runs[0], counts=counts, total_bytes=total_bytes), reasons
