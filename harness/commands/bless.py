"""Records goldens from cases that ran cleanly, and shows what changes."""

import difflib
import functools
from collections import defaultdict
from pathlib import Path

from harness.checks import checkers_of, goldens_anywhere
from harness.checks.check import Refused
from harness.checks.finished_case import Trial
from harness.checks.stored import holds, substance
from harness.cli.console import Console
from harness.core.errors import HarnessError
from harness.core.files import short_path, write_atomically
from harness.core.model import Case, ExitCode, Verdict
from harness.core.text import counted, matches, shorten
from harness.execution.pool import Pool
from harness.report.words import cause
from harness.runner.attempt import attempt
from harness.runner.judge import read_evidence
from harness.runner.options import Options
from harness.runner.plan import make_plans
from harness.runner.results_folder import OutFolder
from harness.runner.scheduler import Entry, Session
from harness.runner.selection import exit_code
from harness.suite.load import load_suites
from harness.suite.locate import INSTALLED
from harness.traces.record import BadTrace

_MOST_DIFF_LINES = 200
_SUFFIXES = (".golden", ".baseline")


def bless(options: Options) -> int:
    with OutFolder(options.out) as out, Pool(options.jobs) as pool, Console() as console:
        for path in _unused_goldens(load_suites(options.suites, options.variables)):
            console.say(f"unused: no case has the golden {short_path(path)}")
        cases = [case for case in options.cases() if case.spec.check]
        # Their goldens describe the healthy behaviour that they are known not to have.
        for case in (case for case in cases if case.spec.is_meant_to_fail):
            console.say(f"left alone: {case.suite.name}/{case.name} is meant to fail")
        cases = [case for case in cases if not case.spec.is_meant_to_fail]
        plans = [plan for plan in make_plans(cases, options) if plan.obstacle or plan.goldens] if cases else []
        if not plans:
            console.say("Nothing to bless: no selected case has a golden check.")
            return ExitCode.NOTHING_RAN
        for case in cases:
            if Path(case.suite.golden_dir).is_relative_to(INSTALLED):
                raise HarnessError(f"{case.suite.golden_dir} is part of the installed package; bless in a checkout")

        session = Session(options, out, pool, console, "bless", functools.partial(attempt, with_goldens=False))
        session.run(plans)
        if pool.signals:
            console.say(f"No golden was written: {pool.stop_reason}.")
            return exit_code(session.results, pool)
        refused = _write_goldens(session.entries, console)
        return ExitCode.FAILED if refused else exit_code(session.results, pool)


def _write_goldens(entries: list[Entry], console: Console) -> int:
    """Returns how many cases were refused."""
    repeats: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        repeats[entry.result.suite, entry.plan.name].append(entry)
    texts: dict[Path, str] = {}
    refusals = []
    console.say("")
    for (suite, name), runs in repeats.items():
        try:
            for red in (entry.result for entry in runs if entry.result.verdict.is_red):
                console.failure(red)
                raise Refused(cause(red))
            if ran := [entry for entry in runs if entry.result.verdict is not Verdict.SKIPPED]:
                texts |= _goldens_of(ran, texts, console)
        except (Refused, BadTrace) as reason:
            refusals.append(f"refused: {suite}/{name}: {reason}")
    changed = sum(_write(path, text, console) for path, text in texts.items())
    for refusal in refusals:
        console.say(refusal)
    console.say(f"{counted(changed, 'golden')} written, {len(texts) - changed} unchanged, {len(refusals)} refused")
    return len(refusals)


def _goldens_of(runs: list[Entry], others: dict[Path, str], console: Console) -> dict[Path, str]:
    trials = [Trial(run.job.case, Path(run.job.folder), read_evidence(Path(run.job.folder))) for run in runs]
    texts: dict[Path, str] = {}
    for checker in checkers_of(trials[0].case, trials[0].evidence.platform):
        if not (path := checker.golden):
            continue
        if path.exists() and path.suffix not in _SUFFIXES and not holds(path):
            raise Refused(f"{short_path(path)} is not a golden file, and would be lost; name another in `golden`")
        text, reasons = checker.learn(trials)
        if _substance((others | texts).get(path, text)) != _substance(text):
            raise Refused(f"it shares {short_path(path)} with a case or check that behaves differently")
        for reason in reasons:
            console.say(f"loosened: {short_path(path)}: {reason}")
        texts[path] = text
    return texts


def _unused_goldens(cases: list[Case]) -> list[Path]:
    """Those of other platforms are in use, and so are those of cases that were not selected."""
    globs = [str(path) for case in cases for path in goldens_anywhere(case)]
    files = {file for folder in {case.suite.golden_dir for case in cases} for file in Path(folder).rglob("*")}
    return sorted(file for file in files if file.suffix in _SUFFIXES and not matches(str(file), globs))


def _write(path: Path, text: str, console: Console) -> bool:
    old = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else None
    if old is not None and _substance(old) == _substance(text):
        return False
    write_atomically(path, text.encode())
    console.say(f"{'new' if old is None else 'changed'}: {short_path(path)}")
    diff = list(difflib.unified_diff((old or "").splitlines(), text.splitlines(), lineterm=""))[2:]
    more = [f"... and {len(diff) - _MOST_DIFF_LINES} more lines"] * (len(diff) > _MOST_DIFF_LINES)
    console.say("\n".join(f"  {shorten(line, 300)}" for line in [*diff[:_MOST_DIFF_LINES], *more]))
    return True


def _substance(golden: str) -> list[str]:
    return [line for _, line in substance(golden)]
