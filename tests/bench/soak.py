"""Four harnesses share one cache and one small disk, while sources are edited, signals arrive and the disk fills.

The app prints the version of its source, and fails if that is odd. So each verdict can be held against the source that
its run started with. It needs the right to mount a tmpfs. SOAK_SECONDS shortens it.
"""

import contextlib
import itertools
import json
import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil
from lxml import etree

from tests.support import fill, small_disk, story

HARNESSES = 4
DISK_BYTES = 16 << 20
CACHE_SIZE = "200K"  # about eight builds, so that some are removed all the time
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)
PYTHON_START_SECONDS = 0.06  # of CPU time; until then, Python answers SIGINT with a traceback of its own

APP = '#include <stdio.h>\nint main(void) {{ puts("{0}"); return {0} % 2; }}\n'
BUILDS = {
    "sources": 'sources = ["app.c"]',
    "command": 'command = ["cc", "app.c", "-o", "{work}/app"], output = "{work}/app", inputs = ["app.c"]',
    "no_inputs": 'command = ["cc", "app.c", "-o", "{work}/app"], output = "{work}/app"',
    "in_place": 'command = ["sh", "-c", "rm -f app; cc app.c -o app"], output = "app", inputs = ["app.c"]',
}
CASES = """
    [[case]]
    name = "app"
    matrix.wait = ["0", "0.3", "0.9"]
    before = [["sh", "-c", "seq 20000; setsid sleep 600 & sleep {wait}"]]
    run = ["{build.app}"]
    grace = 0.3
"""
EDITED = "after the run had started"
FAULTS = ("wrong verdicts", "tracebacks", "survivors", "stale or broken reports", "errors with no cause")


@dataclass
class Run:
    suite: str
    out: Path
    label: str
    began: float
    ended: float = 0
    signalled: bool = False
    code: int = 0


class Soak:
    def __init__(self, project, disk, seconds):
        self.project, self.disk = project, disk
        self.end = time.time() + seconds
        self.versions = []  # for each, when its writing began and ended
        self.full_times = []
        self.events = []  # threads may append to a list at once
        self.edit()

    def edit(self):
        times = [time.time(), float("inf")]
        self.versions.append(times)
        for suite in BUILDS:
            draft = self.project.write(f"{suite}/draft", APP.format(len(self.versions) - 1))
            draft.replace(draft.with_name("app.c"))
        times[1] = time.time()

    def keep_editing(self):
        chance = random.Random("edit")
        while time.time() < self.end:
            time.sleep(chance.uniform(0.2, 20))
            self.edit()

    def keep_filling(self):
        chance = random.Random("fill")
        while time.time() < self.end:
            time.sleep(chance.uniform(15, 45))
            times = [time.time(), float("inf")]
            self.full_times.append(times)
            for _ in range(chance.randint(5, 40)):  # again and again, since runs clear their logs
                filler = fill(self.disk)
                time.sleep(0.1)
            filler.unlink()
            times[1] = time.time()

    def keep_running(self, number):
        chance = random.Random(number)
        for turn in itertools.count():
            if time.time() > self.end:
                return
            signal_number = chance.choice(SIGNALS) if chance.random() < 0.3 else None
            self.run(number, chance.choice(list(BUILDS)), f"run-{turn}", signal_number, chance.uniform(0, 4))

    def run(self, number, suite, label, signal_number=None, delay=0.0):
        """Runs one harness, counts what came of it, and returns how many of its verdicts were right."""
        run = Run(suite, self.disk / f"out-{number}", label, time.time())
        scratch = str(self.disk / f"tmp-{number}")  # every process of the run inherits it
        words = ("regress", "--suite", f"s/{suite}", "--out", run.out, "--label", label, "--jobs", 2)
        process = self.project.start(*words, env={"TMPDIR": scratch})
        if signal_number:
            time.sleep(delay)
            while process.poll() is None and sum(psutil.Process(process.pid).cpu_times()[:2]) < PYTHON_START_SECONDS:
                time.sleep(0.01)
            run.signalled = process.poll() is None
            process.send_signal(signal_number)
        output = "".join(process.communicate(timeout=300))
        run.ended, run.code = time.time(), process.returncode
        self.events += ["runs", *(["signalled runs"] if run.signalled else [])]
        if "Traceback" in output or "a bug in gpu-harness" in output:
            self.fault("tracebacks", run, output)
        if left := survivors(scratch):
            self.fault("survivors", run, left)
        return self.judge_report(run, output)

    def judge_report(self, run, output):
        has_met_full_disk = any(start < run.ended and run.began < end for start, end in self.full_times)
        if has_met_full_disk:
            self.events.append("runs that met a full disk")
        report = own_report(run)
        if not report:
            self.events.append("runs with no report")
            # A signal may come before the run has reached its folder. A full disk is no excuse for an old report.
            is_excused = run.signalled or (has_met_full_disk and not has_old_report(run))
            if run.code == 0 or not is_excused:
                self.fault("stale or broken reports", run, output)
            return 0
        if (run.out / "junit.xml").exists():
            etree.parse(run.out / "junit.xml")
        if run.code == 0 and any(result["verdict"] != "passed" for result in report["results"]):
            self.fault("wrong verdicts", run, output)
        started = datetime.fromisoformat(report["started"]).timestamp() + 1  # it has whole seconds
        judged = [result for result in report["results"] if result["verdict"] != "error"]
        for result in report["results"]:
            if result["verdict"] == "error":
                self.events.append("errors")
                if not self.names_a_true_cause(run, result, has_met_full_disk):
                    self.fault("errors with no cause", run, story(result))
        if len({version_of(result) for result in judged}) > 1:
            self.fault("wrong verdicts", run, "its cases ran different builds")
        return sum(self.judge_verdict(run, result, started) for result in judged)

    def names_a_true_cause(self, run, result, has_met_full_disk):
        if result["findings"][0]["kind"] == "unfinished":
            return run.signalled or has_met_full_disk  # on a full disk, an earlier state of the report may stay
        if EDITED in story(result):
            return any(start < run.ended and run.began < end for start, end in self.versions)
        return has_met_full_disk and "No space left on device" in story(result)

    def judge_verdict(self, run, result, started):
        version = version_of(result)
        if version is None or result["verdict"] != ("failed" if version % 2 else "passed"):
            return self.fault("wrong verdicts", run, result)
        is_too_old = version + 1 < len(self.versions) and self.versions[version + 1][1] < run.began
        is_too_new = self.versions[version][0] > started
        if is_too_new and EDITED in story(result):
            self.events.append("verdicts on a later edit, with a warning")
            return False
        if is_too_new and run.suite == "no_inputs":  # the harness is not told which files its command reads
            self.events.append("verdicts on a later edit of a file that is no input")
            return False
        if is_too_old or is_too_new:
            return self.fault("wrong verdicts", run, result)
        self.events.append("right verdicts")
        return True

    def fault(self, kind, run, evidence):
        self.events.append(kind)
        print(f"{kind}: {run}: {evidence}", flush=True)
        return False


def own_report(run):
    with contextlib.suppress(FileNotFoundError):
        report = json.loads((run.out / "results.json").read_bytes())
        if report["label"] == run.label:
            return report
    return None


def has_old_report(run):
    reports = (run.out / name for name in ("results.json", "junit.xml"))
    return any(report.exists() and run.label not in report.read_text() for report in reports)


def version_of(result):
    printed = result["last_output"].strip()
    return int(printed) if printed.isdecimal() else None


def survivors(scratch):
    """The processes of a run that are still there after its keepers have had time to clean up."""
    deadline = time.monotonic() + 5
    while True:
        processes = psutil.process_iter(["environ", "cmdline"])
        left = [one.info["cmdline"] for one in processes if (one.info["environ"] or {}).get("TMPDIR") == scratch]
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(0.1)


def soak(project, _):
    seconds = float(os.environ.get("SOAK_SECONDS", 600))
    disk = project.folder / "disk"
    project.env |= {"GPU_HARNESS_CACHE": str(disk / "cache"), "GPU_HARNESS_CACHE_SIZE": CACHE_SIZE}
    for suite, build in BUILDS.items():
        project.write(f"{suite}/suite.toml", f"build.app = {{ {build} }}\n{CASES}")
    with small_disk(disk, DISK_BYTES) as is_mounted:
        if not is_mounted:
            yield "not run, since it needs the right to mount a tmpfs", False
            return
        for number in range(HARNESSES):
            (disk / f"tmp-{number}").mkdir()
        trial = Soak(project, disk, seconds)
        with ThreadPoolExecutor(HARNESSES + 2) as threads:
            jobs = [threads.submit(trial.keep_editing), threads.submit(trial.keep_filling)]
            jobs += [threads.submit(trial.keep_running, number) for number in range(HARNESSES)]
        for job in jobs:
            job.result()
        counts = Counter(trial.events)
        last_runs = [(number, suite) for number in range(HARNESSES) for suite in BUILDS]
        broken = sum(trial.run(number, suite, f"last-{suite}") != 3 for number, suite in last_runs)
    faults = {kind: trial.events.count(kind) for kind in FAULTS} | {"folders that stayed broken": broken}
    counts |= {"edits": len(trial.versions) - 1, "times that the disk was full": len(trial.full_times)}
    seen = ", ".join(f"{count} {what}" for what, count in counts.items() if what not in FAULTS)
    yield f"in {seconds:g} s: {seen}", counts["right verdicts"] > 0
    later = sum(count for what, count in counts.items() if what.startswith("verdicts on a later edit"))
    yield f"{later} verdicts on a source that was edited after their run had started (target 0)", not later
    yield ", ".join(f"{count} {what}" for what, count in faults.items()), not any(faults.values())


BENCHMARKS = [soak]
