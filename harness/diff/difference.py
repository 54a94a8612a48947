"""Pairs the measurements of two profiles, and judges each pair."""

import enum
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.core.text import as_number
from harness.diff import noise
from harness.diff.profile import Key, Measurements, Profile, Section
from harness.diff.shapes import NO_SHAPE, Shape

_ByShape = Mapping[Shape, Measurements]
# Operators pool the launches of many shapes, and the other two have no single times.
_NEVER_JUDGED = (Section.OPERATOR, Section.STATISTIC, Section.COUNTER)


class Judgement(enum.StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    NOISE = "noise"
    TOO_FEW = "too few"
    NEW = "new"
    GONE = "gone"
    NOT_JUDGED = "not judged"


class Side(NamedTuple):
    """The times of one row on one side, in nanoseconds."""

    number: int
    total: int
    durations: Sequence[int]  # sorted

    @classmethod
    def of(cls, measurements: Measurements | None) -> "Side":
        if not measurements:
            return cls(0, 0, [])
        return cls(measurements.count, measurements.total, sorted(measurements.durations))

    @property
    def median(self) -> float | None:
        return statistics.median(self.durations) if self.durations else None

    @property
    def spread(self) -> float | None:
        """The range of the middle half."""
        if len(self.durations) < 2:
            return None
        low, _, high = statistics.quantiles(self.durations, method="inclusive")
        return high - low


class Row(NamedTuple):
    key: Key
    before: Side
    after: Side
    judgement: Judgement
    change: float | None  # of one launch or call that is slower or faster, as a fraction
    notes: list[str]  # what else has changed

    @property
    def time_lost(self) -> int:
        return self.after.total - self.before.total


class Difference(NamedTuple):
    before: Profile
    after: Profile
    rows: list[Row]  # those that have gained or lost most time come first

    @property
    def judgements(self) -> Counter[Judgement]:
        return Counter(row.judgement for row in self.rows if row.key.section is not Section.OPERATOR)

    def sections(self) -> dict[Section, list[Row]]:
        rows = {section: [row for row in self.rows if row.key.section is section] for section in Section}
        return {section: own for section, own in rows.items() if own}


class _Pair(NamedTuple):
    key: Key
    before: Measurements | None
    after: Measurements | None
    notes: list[str]


def compare_profiles(before: Profile, after: Profile, least_change: float = noise.LEAST_CHANGE) -> Difference:
    pairs = list(_pairs(before, after))
    simulated = before.simulated | after.simulated
    best_p_values = {
        key: noise.best_p_value(len(old.durations), len(new.durations))
        for key, old, new, _ in pairs
        if old and new and key.section not in _NEVER_JUDGED and key.case not in simulated
    }
    threshold = noise.threshold_for(list(best_p_values.values()))

    rows = []
    for key, old, new, notes in pairs:
        sides = Side.of(old), Side.of(new)
        change = None
        if not old or not new:
            judgement = Judgement.GONE if old else Judgement.NEW
        elif key not in best_p_values:
            judgement = Judgement.NOT_JUDGED
        elif best_p_values[key] > threshold:
            judgement = Judgement.TOO_FEW
        elif change := noise.real_change(old.durations, new.durations, threshold, least_change):
            judgement = Judgement.SLOWER if change > 0 else Judgement.FASTER
        elif _look_apart(*sides, least_change):
            judgement = Judgement.TOO_FEW
        else:
            judgement = Judgement.NOISE
        if old and new:
            notes = [*notes, *_changed_properties(old, new), *_changed_numbers(old, new, threshold)]
        rows.append(Row(key, *sides, judgement, change, notes))
    rows.sort(key=lambda row: (-abs(row.time_lost), row.key))
    return Difference(before, after, rows)


def _look_apart(before: Side, after: Side, least_change: float) -> bool:
    """Whether the medians are further apart than either side spreads. Only more samples can then tell why."""
    distance = abs((after.median or 0) - (before.median or 0))
    return distance > max(before.spread or 0, after.spread or 0, least_change * (before.median or 0))


def _pairs(before: Profile, after: Profile) -> Iterator[_Pair]:
    old_names, new_names = _by_name(before), _by_name(after)
    for key in old_names | new_names:
        old, new = _in_equal_detail(old_names.get(key, {}), new_names.get(key, {}))
        for shape in old.keys() & new.keys():
            yield _Pair(key._replace(shape=shape), old[shape], new[shape], [])
        gone, added = old.keys() - new.keys(), new.keys() - old.keys()
        if len(gone) == len(added) == 1:  # the same launch, with another shape
            was, now = gone.pop(), added.pop()
            notes = _changes(was.in_words(), now.in_words())
            yield _Pair(key._replace(shape=now), old[was], new[now], notes)
        for shape in gone:
            yield _Pair(key._replace(shape=shape), old[shape], None, ["other shapes remain"] if new else [])
        for shape in added:
            yield _Pair(key._replace(shape=shape), None, new[shape], ["it had other shapes before"] if old else [])


def _by_name(profile: Profile) -> dict[Key, dict[Shape, Measurements]]:
    names: defaultdict[Key, dict[Shape, Measurements]] = defaultdict(dict)
    for key, measurements in profile.measurements.items():
        names[key._replace(shape=NO_SHAPE)][key.shape] = measurements
    return dict(names)


def _in_equal_detail(old: _ByShape, new: _ByShape) -> tuple[_ByShape, _ByShape]:
    """The shapes of one name, with no more detail than both formats give."""
    if not old or not new:
        return old, new
    has_shapes = all(side.keys() != {NO_SHAPE} for side in (old, new))
    if has_shapes and all(any(shape.has_axes for shape in side) for side in (old, new)):
        return old, new

    def pooled(side: _ByShape) -> _ByShape:
        pools: defaultdict[Shape, Measurements] = defaultdict(Measurements)
        for shape, measurements in side.items():
            pools[shape.without_axes() if has_shapes else NO_SHAPE].absorb(measurements)
        return dict(pools)

    return pooled(old), pooled(new)


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """The values that both sides have and that differ, as in `grid 4096, was 2048`."""
    return [f"{name} {new[name]}, was {old[name]}" for name in new if name in old and old[name] != new[name]]


def _changed_properties(before: Measurements, after: Measurements) -> list[str]:
    old, new = (
        {name: " or ".join(sorted(values)) for name, values in one.properties.items()} for one in (before, after)
    )
    return _changes(old, new)


def _changed_numbers(before: Measurements, after: Measurements, threshold: float) -> Iterator[str]:
    """Counters and metrics whose values on the two sides do not overlap, or differ by more than noise."""
    for name in sorted(before.numbers.keys() & after.numbers.keys()):
        old, new = before.numbers[name], after.numbers[name]
        if not all(map(math.isfinite, [*old, *new])):
            continue
        are_apart = max(old) < min(new) or max(new) < min(old)
        if are_apart or noise.real_change(old, new, threshold, noise.LEAST_CHANGE):
            was, now = statistics.fmean(old), statistics.fmean(new)
            percent = f" ({noise.relative_change(was, now):+.1%})" if was else ""
            yield f"{name} {as_number(now)}, was {as_number(was)}{percent}"
