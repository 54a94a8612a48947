"""Says when a case may start, given the cases that it must wait for."""

import graphlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from harness.core.model import Finding, Verdict
from harness.report.words import cause
from harness.runner.entries import Entry


class Order:
    """Hands out each entry once those that it waits for have ended.

    Entries are found by their case's name, so if any case waits for another, each turn of --repeat needs its own Order.
    `seconds` has the time that each case is expected to take, by its title, or is empty.
    """

    def __init__(self, entries: Sequence[Entry], seconds: Mapping[str, float]) -> None:
        self._entries = {(entry.case.suite.name, entry.case.name): entry for entry in entries}
        self._sorter = graphlib.TopologicalSorter(dict.fromkeys(entries, ()))
        self._cleans_up_for: defaultdict[Entry, list[Entry]] = defaultdict(list)
        for entry in entries:
            self._sorter.add(entry, *self._named(entry, entry.case.relations.after))
            for cleanup in self._named(entry, entry.case.relations.cleanup):
                self._cleans_up_for[cleanup].append(entry)
        self._sorter.prepare()
        self._seconds_ahead = self._longest_chains(entries, seconds) if seconds else {}

    def rank(self, entry: Entry) -> tuple[bool, str, float]:
        """Of the entries that are ready, the one with the lowest rank starts first.

        Exclusive cases go last, so that no slot stands idle while one waits for the others. Cases that share a
        simulator's build stay together. Otherwise the longest goes first.
        """
        return entry.case.spec.exclusive, entry.plan.configuration, -self._seconds_ahead.get(entry, 0)

    def take_ready(self) -> Sequence[Entry]:
        """The entries that have nothing more to wait for. Each is returned once."""
        return self._sorter.get_ready()

    def mark_ended(self, entry: Entry) -> None:
        self._sorter.done(entry)

    def unmet_need(self, entry: Entry) -> Finding | None:
        """Why an entry that is ready must not run: a case that it needs has not passed."""
        skip = None
        for needed in self._named(entry, entry.case.relations.needs):
            verdict = needed.result.verdict
            if verdict.is_red or verdict is Verdict.XFAILED:
                message = f"not run, since it needs '{needed.name}', which did not pass: {cause(needed.result)}"
                return Finding("needs", message, level="error" if verdict.is_red else "skip")
            if verdict is Verdict.SKIPPED and not (entry.case.test and entry.case.test.ignores_skipped_needs):
                message = f"it needs '{needed.name}', which was skipped: {cause(needed.result)}"
                skip = Finding("needs", message, level="skip")
        return skip

    def is_due_as_cleanup(self, entry: Entry) -> bool:
        """Whether the entry cleans up after a case that has run, or after one whose set-up has."""
        for owner in self._cleans_up_for.get(entry, ()):
            if any(one.has_run for one in (owner, *self._named(owner, owner.case.relations.needs))):
                return True
        return False

    def _longest_chains(self, entries: Sequence[Entry], seconds: Mapping[str, float]) -> dict[Entry, float]:
        """The time of each entry, plus that of the longest chain of entries which wait for it."""
        followers: dict[Entry, list[Entry]] = {entry: [] for entry in entries}
        for entry in entries:
            for earlier in self._named(entry, entry.case.relations.after):
                followers[earlier].append(entry)
        chains: dict[Entry, float] = {}
        for entry in graphlib.TopologicalSorter(followers).static_order():
            chains[entry] = seconds[entry.case.title] + max((chains[later] for later in followers[entry]), default=0)
        return chains

    def _named(self, entry: Entry, names: Sequence[str]) -> Iterator[Entry]:
        """The entries of the same suite with these names, leaving out those that are not in this run."""
        keys = ((entry.case.suite.name, name) for name in names)
        return (self._entries[key] for key in keys if key in self._entries)
