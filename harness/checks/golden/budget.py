"""The mode `at_most`: an app may do less than its golden says, but nothing more and nothing new.

The runtime may do any copy as a kernel of its own. No tool tells the direction or size of such a copy kernel.
"""

from collections.abc import Iterator

from harness.checks.golden.behaviour import Behaviour, Counts
from harness.traces.record import COPY_KERNEL, RUNTIME_KERNEL, Kind


class _Usage:
    """What one side did, with the runtime's own kernels set apart."""

    def __init__(self, behaviour: Behaviour) -> None:
        self.counts: Counts = {}
        self.copy_kernels = 0
        self._total_bytes = behaviour.total_bytes
        for event, count in behaviour.counts.items():
            if event.kind is not Kind.KERNEL or not event.name.startswith(RUNTIME_KERNEL):
                self.counts[event] = count
            elif event.name.startswith(COPY_KERNEL):
                self.copy_kernels += count or 1

    @property
    def kinds(self) -> set[Kind]:
        kinds = {event.kind for event in self.counts}
        if self.copy_kernels:
            kinds.add(Kind.COPY)
        return kinds

    @property
    def copies(self) -> int:
        return self.copy_kernels + sum(count or 1 for event, count in self.counts.items() if event.kind is Kind.COPY)

    def bytes_of(self, kind: Kind) -> int:
        return sum(size for event, size in self._total_bytes.items() if event.kind is kind)


def excesses(golden: Behaviour, actual: Behaviour) -> Iterator[str]:
    """Yields a message for each way in which the actual behaviour goes beyond the golden."""
    budget, usage = _Usage(golden), _Usage(actual)
    for kind in sorted(budget.kinds - usage.kinds):
        yield f"there are no {kind} records at all, which looks like a lost trace; bless it if that is meant"
    yield from _too_frequent(budget, usage)
    yield from _too_many_copies(budget, usage)
    yield from _too_many_bytes(budget, usage)


def _too_frequent(budget: _Usage, usage: _Usage) -> Iterator[str]:
    for event, count in sorted(usage.counts.items()):
        allowed = budget.counts.get(event, 0)
        if allowed is None:
            if count is not None:  # it has left `any_count` since it was blessed
                yield f"{event} has no count in the golden; bless it again"
            continue
        spare = budget.copy_kernels if event.kind is Kind.COPY else 0
        if (count or 1) <= allowed + spare:
            continue
        if allowed:
            yield f"{event}: expected at most {allowed}, found {count}"
        else:
            yield f"{event} is new: found {count or 'some'}"


def _too_many_copies(budget: _Usage, usage: _Usage) -> Iterator[str]:
    """Compares the totals of copies, which is needed only where some were done as kernels."""
    if any(count is None for event, count in budget.counts.items() if event.kind is Kind.COPY):
        return
    if (budget.copy_kernels or usage.copy_kernels) and usage.copies > budget.copies:
        yield (
            f"copies: expected at most {budget.copies}, found {usage.copies}, "
            f"of which the runtime did {usage.copy_kernels} as kernels"
        )


def _too_many_bytes(budget: _Usage, usage: _Usage) -> Iterator[str]:
    for kind, verb in ((Kind.COPY, "copied"), (Kind.ALLOCATION, "allocated")):
        if kind is Kind.COPY and usage.copy_kernels < budget.copy_kernels:
            continue  # the golden's total lacks the bytes of copies that were kernels then
        allowed, found = budget.bytes_of(kind), usage.bytes_of(kind)
        if 0 < allowed < found:
            yield f"bytes {verb}: expected at most {allowed}, found {found}"
