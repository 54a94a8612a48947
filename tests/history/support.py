"""A real git repository, and synthetic series and runs."""

import json
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from harness.history.shifts import find_shifts


class Repository:
    def __init__(self, folder):
        self.folder = folder
        self.git("init", "--initial-branch=main")

    def git(self, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        done = subprocess.run(["git", *identity, *words], cwd=self.folder, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self, subject):
        self.git("add", "--force", "s")  # whatever the user's file of ignored names holds
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")


def synthetic_series(random, runs=60, step_at=None, factor=1.05):
    """Values around 100 with 2% log-normal noise and 3% outliers of 1.3 times, which step up at an index."""
    values = []
    for index in range(runs):
        value = 100 * random.lognormvariate(0, 0.02)
        if random.random() < 0.03:
            value *= 1.3
        if step_at is not None and index >= step_at:
            value *= factor
        values.append(value)
    return values


def rates_of_shifts(seed, trials):
    """The share of steady series that raise an alarm, and of 5% steps that are reported once, at most one run off."""
    random = Random(seed)
    alarms = found = 0
    for _ in range(trials):
        alarms += bool(find_shifts(synthetic_series(random)))
        step_at = random.randint(15, 45)
        shifts = find_shifts(synthetic_series(random, step_at=step_at))
        found += len(shifts) == 1 and abs(shifts[0].position - step_at) <= 1
    return alarms / trials, found / trials


def result(case="c", verdict="passed", **fields):
    findings = [] if verdict == "passed" else [{"kind": "exit", "message": "exit code 1"}]
    return {"suite": "s", "name": case, "case": case, "verdict": verdict, "findings": findings} | fields


def synthetic_run(day, results, **fields):
    """The run of one night, by default at a commit of its own."""
    started = (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day)).isoformat()
    return {"format_version": 1, "started": started, "commit": f"c{day}", "results": results} | fields


def write_runs(folder, runs):
    """Writes a results folder for each run, and returns the folders."""
    folders = []
    for run in runs:
        folder.mkdir(exist_ok=True)
        folders.append(Path(tempfile.mkdtemp(dir=folder)))
        (folders[-1] / "results.json").write_text(json.dumps(run))
    return folders
