"""The mode `at_most`: an app may do less than its golden says, but nothing more and nothing new."""

from collections.abc import Iterator

from harness.checks.golden.behaviour import Behaviour, Event
from harness.traces.record import COPY_KERNEL, Kind

_RUNTIME_KERNEL = "__amd_rocclr_"


def excesses(golden: Behaviour, actual: Behaviour) -> Iterator[str]:
    """The runtime may do any copy as a kernel of its own, whose direction and size no tool tells."""
    (budget, spare), (spent, disguised) = _of_the_app(golden), _of_the_app(actual)
    for kind in sorted(_kinds(budget, spare) - _kinds(spent, disguised)):
        yield f"there are no {kind} records at all, which looks like a lost trace; bless it if that is meant"
    for event, count in sorted(spent.items()):
        allowed = budget.get(event, 0)
        if allowed is None or (count or 1) <= allowed + (spare if event.kind is Kind.COPY else 0):
            continue
        yield (
            f"{event}: expected at most {allowed}, found {count}"
            if allowed
            else f"{event} is new: found {count or 'some'}"
        )

    has_any_count = any(count is None for event, count in budget.items() if event.kind is Kind.COPY)
    allowed, found = _copies(budget) + spare, _copies(spent) + disguised
    if (spare or disguised) and found > allowed and not has_any_count:
        yield f"copies: expected at most {allowed}, found {found}, of which the runtime did {disguised} as kernels"
    for kind, verb in ((Kind.COPY, "copied"), (Kind.ALLOCATION, "allocated")):
        allowed, found = (
            sum(size for event, size in side.sizes.items() if event.kind is kind) for side in (golden, actual)
        )
        if 0 < allowed < found and not (disguised < spare and kind is Kind.COPY):
            yield f"bytes {verb}: expected at most {allowed}, found {found}"


def _of_the_app(behaviour: Behaviour) -> tuple[dict[Event, int | None], int]:
    """Its counts without the runtime's kernels, and how many of those were copies."""
    kernels = [
        event for event in behaviour.counts if event.kind is Kind.KERNEL and event.name.startswith(_RUNTIME_KERNEL)
    ]
    copies = sum(behaviour.counts[event] or 1 for event in kernels if event.name.startswith(COPY_KERNEL))
    return {event: count for event, count in behaviour.counts.items() if event not in kernels}, copies


def _kinds(counts: dict[Event, int | None], copy_kernels: int) -> set[Kind]:
    return {event.kind for event in counts} | ({Kind.COPY} if copy_kernels else set())


def _copies(counts: dict[Event, int | None]) -> int:
    return sum(count or 1 for event, count in counts.items() if event.kind is Kind.COPY)
