"""Finds the least that a golden must allow to accept several runs of one case."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.checks.golden.behaviour import Behaviour, Call, Event, Rules, Slack
from harness.traces.record import COPY_KERNEL

_MOST_TO_PAIR = 40


class Unstable(Exception):
    """The runs differ in a way that no golden may allow by itself."""


def learn(behaviours: Sequence[Behaviour], rules: Rules) -> tuple[Behaviour, list[str]]:
    """The golden's behaviour, and what it allows and why."""
    runs = [behaviour.narrowed(rules, behaviour.kinds) for behaviour in behaviours]
    if rules.mode == "at_most":
        return _largest(runs)
    either = tuple(_equivalents(runs))
    slack = Slack(either)
    reasons = [f"{' and '.join(map(str, group))} stand for each other: each run had one or another" for group in either]

    varying = _varying([run.loosened(slack) for run in runs])
    for event, counts in varying.items():
        if 0 in counts:
            times = f"{len(counts) - counts.count(0)} of {len(counts)} runs"
            raise Unstable(f"{event} occurs in only {times}; if it may be absent, name it in `ignore`")
        reasons.append(f"{event} may repeat any number of times: it occurred {min(counts)} to {max(counts)} times")
    slack = replace(slack, polled=frozenset(varying))

    for event in _differing(runs, slack, statuses_only=True):
        raise Unstable(f"{event} returns different statuses in different runs; fix that, or name it in `any_count`")
    sizes = [run.loosened(slack).sizes for run in runs]
    resized = {event for event in sizes[0] if len({size.get(event) for size in sizes}) > 1}
    slack = replace(slack, any_arguments=frozenset({*_differing(runs, slack, statuses_only=False), *resized}))
    reasons += [f"{event} may have any arguments: they differed" for event in sorted(slack.any_arguments)]

    if not _are_alike(runs, slack):
        slack = _with_fewest_unordered(runs, slack)
        reasons += [f"{event} may come anywhere: its place differed" for event in sorted(slack.unordered)]
    return runs[0].loosened(slack), reasons


def _varying(runs: Sequence[Behaviour]) -> dict[Event, list[int]]:
    events = sorted({event for run in runs for event in run.counts})
    series = {event: [run.counts.get(event, 0) or int(event in run.counts) for run in runs] for event in events}
    return {event: counts for event, counts in series.items() if len(set(counts)) > 1}


def _equivalents(runs: Sequence[Behaviour]) -> Iterator[tuple[Event, ...]]:
    """Events whose counts vary, though their sum never does. Two polling counts could do that by chance."""
    varying = _varying(runs)
    for size in (2, 3):
        for group in itertools.combinations(list(varying)[:_MOST_TO_PAIR], size):
            if all(event in varying for event in group):
                is_replaced = any(0 in varying[event] or event.name.startswith(COPY_KERNEL) for event in group)
                if is_replaced and len(set(map(sum, zip(*(varying[event] for event in group), strict=True)))) == 1:
                    varying = {event: counts for event, counts in varying.items() if event not in group}
                    yield group


def _differing(runs: Sequence[Behaviour], slack: Slack, statuses_only: bool) -> list[Event]:
    def calls(run: Behaviour) -> set[tuple[Call, int]]:
        steps = (step for thread in run.loosened(slack).threads for step in thread.steps)
        counts = Counter(step.in_mode("order") if statuses_only else step for step in steps)
        return {(step, 1 if step.event in slack.polled else count) for step, count in counts.items()}

    first, *others = map(calls, runs)
    return sorted({step.event for other in others for step, _ in first ^ other})


def _are_alike(runs: Sequence[Behaviour], slack: Slack) -> bool:
    first, *others = (Counter(tuple(thread.steps) for thread in run.loosened(slack).threads) for run in runs)
    return all(other == first for other in others)


def _with_fewest_unordered(runs: Sequence[Behaviour], slack: Slack) -> Slack:
    """Starts with no order at all, and puts back each event that keeps its place. Polled ones are tried last."""
    events = {step.event for run in runs for thread in run.loosened(slack).threads for step in thread.steps}
    slack = replace(slack, unordered=frozenset(events))
    for event in sorted(events, key=lambda event: (event in slack.polled, event)):
        if _are_alike(runs, tighter := replace(slack, unordered=slack.unordered - {event})):
            slack = tighter
    return slack


def _largest(runs: Sequence[Behaviour]) -> tuple[Behaviour, list[str]]:
    varying = _varying(runs)
    counts = {event: count for run in runs for event, count in run.counts.items()}
    counts |= {event: counts[event] and max(series) for event, series in varying.items()}
    sizes = {event: max(run.sizes.get(event, 0) for run in runs) for event in counts}
    reasons = [f"{event} may occur {max(series)} times: the most of any run" for event, series in varying.items()]
    return replace(runs[0], counts=counts, sizes=sizes), reasons
