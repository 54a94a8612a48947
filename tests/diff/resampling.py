"""Tries `diff` on resampled copies of a real trace."""

from random import Random

from harness.diff.difference import Side, compare_profiles
from harness.diff.profile import Measurements, Profile

REAL_TRACE = "corpus/rocprofv3-json/tracelens/908_results.json.gz"


def _profile(durations):
    return Profile("", measurements={key: Measurements(len(own), sum(own), own) for key, own in durations.items()})


def steady_kernels(profile):
    """The names of the kernels with a shape whose times spread by less than 10% of their median."""
    sides = {key: Side.of(one) for key, one in profile.measurements.items() if one.count > 1}
    return sorted({key.name for key, side in sides.items() if side.spread < 0.1 * side.median})


def rates_of_diff(profile, seed, trials, to_slow, most_launches=None):
    """The share of copies with nothing to report, and of those with a slower kernel in which just that is reported.

    Each trial takes one of the kernels `to_slow`, and 39 others.
    A copy draws the times of each kernel and shape from the real ones.
    """
    random = Random(seed)
    quiet = found = 0
    for _ in range(trials):
        slow = random.choice(to_slow)
        names = [slow, *random.sample(sorted({key.name for key in profile.measurements} - {slow}), 39)]
        real = {key: one.durations[:most_launches] for key, one in profile.measurements.items() if key.name in names}
        copy = {key: random.choices(times, k=len(times)) for key, times in real.items()}
        quiet += not any(row.change for row in compare_profiles(_profile(real), _profile(copy)).rows)

        copy |= {key: [round(time * 1.1) for time in times] for key, times in copy.items() if key.name == slow}
        changed = [row for row in compare_profiles(_profile(real), _profile(copy)).rows if row.change]
        found += {(row.key.name, row.judgement) for row in changed} == {(slow, "slower")}
    return quiet / trials, found / trials
