"""How well `history` and `diff` find changes, and what a large history costs."""

from random import Random

import msgspec

from harness.core.model import Report
from harness.diff.profile import load_profile
from harness.history.database import open_database
from tests.bench.measure import cost, shared
from tests.diff.resampling import REAL_TRACE, rates_of_diff, steady_kernels
from tests.history.support import rates_of_shifts, result, synthetic_run, synthetic_series, write_runs
from tests.support import HARNESS

RUNS = CASES = 1000


def shifts(*_):
    alarms, found = rates_of_shifts(seed=2000, trials=5000)  # the thresholds were chosen on other seeds
    yield f"{alarms:.2%} of steady series raise an alarm (target 2%)", alarms <= 0.02
    yield f"{found:.1%} of 5% steps are placed within one run (target 80%)", found >= 0.8


def _runs():
    """Each case has a noisy duration and a noisy metric. The metric of every tenth case has a step."""
    random = Random(1)
    seconds = [synthetic_series(random, RUNS + 1) for _ in range(CASES)]
    steps = [None if case % 10 else random.randrange(50, RUNS - 50) for case in range(CASES)]
    metrics = [synthetic_series(random, RUNS + 1, step_at) for step_at in steps]
    for day in range(RUNS + 1):
        numbers = [{"wall_seconds": seconds[case][day], "metrics": {"ms": metrics[case][day]}} for case in range(CASES)]
        yield synthetic_run(day, [result(f"c{case}", **numbers[case]) for case in range(CASES)])


def history(project, _):
    file, runs = project.folder / "history.db", _runs()
    with open_database(file) as database:
        database.add(msgspec.convert(next(runs), Report) for _ in range(RUNS))
    (last,) = write_runs(project.folder, runs)
    adding = cost([*HARNESS, "history", "--db", file, "--add-only", last], project.folder, runs=1)
    yield f"adding a run to {file.stat().st_size / 1e6:.0f} MB: {adding} (target 1 s)", adding.seconds < 1
    reporting = cost([*HARNESS, "history", "--db", file, "--page", "page.html"], project.folder, runs=1)
    page_size = (project.folder / "page.html").stat().st_size
    yield f"the report, with a page of {page_size / 1e6:.1f} MB: {reporting} (target 10 s)", reporting.seconds < 10


def diff(*_):
    profile = load_profile(shared(REAL_TRACE))
    every_kernel, steady = sorted({key.name for key in profile.measurements}), steady_kernels(profile)
    quiet, found = rates_of_diff(profile, seed=2000, trials=100, to_slow=every_kernel)
    yield f"{quiet:.0%} of diffs against a resampled copy report nothing (target 95%)", quiet >= 0.95
    yield f"{found:.0%} of diffs report just the kernel of 40 that was made 10% slower", found >= 0.8
    _, found = rates_of_diff(profile, seed=2001, trials=100, to_slow=steady)
    yield f"{found:.0%} do if it is one of the {len(steady)} of {len(every_kernel)} that are steady", found >= 0.95


BENCHMARKS = (shifts, history, diff)
