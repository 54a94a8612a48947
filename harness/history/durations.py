"""How long each case is expected to take."""

import statistics
from collections import defaultdict

from harness.history.database import Database

_RUNS = 5


def expected_seconds(database: Database, label: str, commit: str) -> dict[str, float]:
    """The median of each case's last runs with this label, by `SUITE/CASE`.

    Every shard of a run must get the same answer, although the others may have added their results by now.
    """
    whole = [run for run in database.runs if not run.missing_shards]
    # A shard that is run again finds its own run whole. So shards of this commit count only if nothing else does.
    not_ours = [run for run in whole if not (run.shard_count and commit and run.commit == commit)]
    for runs in (not_ours, whole):
        if seconds := _medians(database, label, {run.id for run in runs}):
            return seconds
    return {}


def _medians(database: Database, label: str, run_ids: set[int]) -> dict[str, float]:
    by_run: defaultdict[str, dict[int, float]] = defaultdict(dict)  # of all devices, since none is chosen yet
    for key in sorted(database.cases):
        if key.label == label:
            by_run[f"{key.suite}/{key.case}"] |= database.latest_seconds(key, run_ids, _RUNS)
    return {
        title: statistics.median(seconds[run] for run in sorted(seconds)[-_RUNS:])
        for title, seconds in by_run.items()
        if seconds
    }
