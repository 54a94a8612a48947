"""All that a history tells: which cases are red or flaky, and which numbers have changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.core.text import as_number, counted
from harness.history.series import Series
from harness.history.shifts import Shift
from harness.history.stored import CaseKey, Run, StoredResult
from harness.history.verdicts import RECENT_RUNS, Flakiness, describe_red, flakiness_of


class Change(NamedTuple):
    """A lasting change of level in one series."""

    key: CaseKey
    metric: str
    before: float
    after: float
    last_before: Run
    first_after: Run
    versions: list[str]  # what changed with it

    @classmethod
    def at(cls, shift: Shift, series: Series, key: CaseKey) -> "Change":
        last_before, first_after = series.results[shift.position - 1 : shift.position + 1]
        versions = series.version_changes(shift)
        return cls(key, series.metric, shift.before, shift.after, last_before.run, first_after.run, versions)

    def __str__(self) -> str:
        percent = f" ({(self.after - self.before) / abs(self.before):+.1%})" if self.before else ""
        versions = f", with {' and '.join(self.versions)}" if self.versions else ""
        return f"{as_number(self.before)} to {as_number(self.after)}{percent} at {self.first_after.name}{versions}"


@dataclass
class Summary:
    runs: Sequence[Run]
    cases: int = 0
    red: dict[CaseKey, str] = field(default_factory=dict)  # those whose last result is red, each with a description
    flaky: dict[CaseKey, Flakiness] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)

    @property
    def headline(self) -> str:
        return f"{len(self.red)} red, {len(self.flaky)} flaky, {counted(len(self.changes), 'change')}"

    @property
    def extent(self) -> str:
        """What it is a summary of, such as `60 runs of 3 cases, from COMMIT to COMMIT`."""
        text = f"{counted(len(self.runs), 'run')} of {counted(self.cases, 'case')}"
        if not self.runs:
            return text
        first, last = self.runs[0].name, self.runs[-1].name
        return f"{text}, at {first}" if len(self.runs) == 1 else f"{text}, from {first} to {last}"

    def add_verdicts(self, key: CaseKey, results: Sequence[StoredResult]) -> None:
        self.cases += 1
        if results[-1].run not in self.runs[-RECENT_RUNS:]:  # the case has been removed
            return
        if results[-1].is_red:
            self.red[key] = describe_red(results)
        if (flakiness := flakiness_of(results)).flakes:
            self.flaky[key] = flakiness

    def sort(self) -> None:
        """Puts the flakiest case and the latest change first."""
        order = {run.id: number for number, run in enumerate(self.runs)}
        self.changes.sort(key=lambda change: -order[change.first_after.id])
        self.flaky = dict(sorted(self.flaky.items(), key=lambda item: -item[1].rate))

    def as_json(self) -> dict[str, object]:
        return {
            "runs": len(self.runs),
            "cases": self.cases,
            "red": [key._asdict() | {"history": text} for key, text in self.red.items()],
            "flaky": [key._asdict() | one._asdict() | {"rate": one.rate} for key, one in self.flaky.items()],
            "changes": [_change_as_json(change) for change in self.changes],
        }


def _change_as_json(change: Change) -> dict[str, object]:
    return {
        **change.key._asdict(),
        "metric": change.metric,
        "commit": change.first_after.commit,
        "previous_commit": change.last_before.commit,
        "started": change.first_after.started,
        "before": change.before,
        "after": change.after,
        "versions": change.versions,
    }
