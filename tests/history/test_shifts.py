"""Changes of level in synthetic series. The benchmark `shifts` has the same trials in larger numbers."""

from random import Random

import pytest

from harness.history.shifts import find_shifts
from tests.history.support import rates_of_shifts, synthetic_series


def positions(values):
    return [shift.position for shift in find_shifts(values)]


def test_few_steady_series_raise_an_alarm_and_most_steps_are_placed():
    alarms, found = rates_of_shifts(seed=100, trials=300)
    assert alarms <= 0.02
    assert found >= 0.8


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([5] * 50, []),
        ([1000] * 3 + [1001] * 3, [3]),
        ([7] * 10 + [9] * 4 + [7] * 10, [10, 14]),
        ([1] * 5 + [2] * 5 + [3] * 5 + [1000] * 5, [5, 10, 15]),
        ([0] * 8 + [-3] * 8, [8]),
        ([-1e308] * 5 + [1e308] * 5, [5]),
        ([5] * 20 + [9, 9] + [5] * 20, []),
        ([5] * 20 + [9, 9], []),
        ([500] * 4 + [640] * 4 + [1280] * 2, [4]),
    ],
)
def test_exact_series(values, expected):
    assert positions(values) == expected


def test_a_large_step_is_found_after_three_runs():
    assert positions(synthetic_series(Random(1), runs=500, step_at=497, factor=2)) == [497]


def test_a_short_level_is_found_in_a_long_series():
    values = synthetic_series(Random(1), runs=1000)
    values[500:520] = [value * 1.08 for value in values[500:520]]
    assert positions(values) == pytest.approx([500, 520], abs=1)


def test_few_series_with_two_modes_raise_an_alarm():
    random = Random(1)
    series = [[random.gauss(100, 1) + random.choice([0, 0, 30]) for _ in range(100)] for _ in range(100)]
    assert sum(bool(find_shifts(values)) for values in series) <= 2
