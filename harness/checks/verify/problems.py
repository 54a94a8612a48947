"""Collects what is wrong with a trace, so that a thousand like problems make one finding."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.core.model import Finding
from harness.core.text import first_of, shorten
from harness.traces.record import Reader, Record

_MOST_LISTED = 5


class Problems:
    """Each group of problems becomes one finding: the first is its message, and a few more are its detail."""

    def __init__(self) -> None:
        self._examples: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
        self._counts: Counter[tuple[str, bool]] = Counter()

    def add(self, group: str, message: str, is_warning: bool = False) -> None:
        key = group, is_warning
        self._counts[key] += 1
        if self._counts[key] <= _MOST_LISTED:
            self._examples[key].append(message)

    def add_record(self, group: str, reader: Reader, record: Record, what: str, is_warning: bool = False) -> None:
        """Adds the problem `FILE:LINE: NAME WHAT`."""
        self.add(group, f"{reader.place(record.line)}: {shorten(record.name, 120)} {what}", is_warning)

    def findings(self) -> Iterator[Finding]:
        for (group, is_warning), (first, *others) in self._examples.items():
            message = first_of(first, self._counts[group, is_warning])
            yield Finding("trace", message, "\n".join(others), "warning" if is_warning else "failure")
