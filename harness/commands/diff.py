"""The task `diff`: says where the time went between two traces, or between two runs."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import HarnessError
from harness.core.files import require_other_file, write_atomically
from harness.core.model import ExitCode
from harness.core.text import counted
from harness.diff import page
from harness.diff.difference import Difference, Judgement, compare_profiles
from harness.diff.noise import LEAST_CHANGE
from harness.diff.profile import Section, load_profile
from harness.diff.words import name_of, verdict_of
from harness.report.results_json import file_in


class Gate(NamedTuple):
    """What --fail-slower makes of a difference."""

    exit_code: ExitCode
    lines: list[str]


def diff(before: Path, after: Path, fail_slower: float | None = None, page_file: Path | None = None) -> Difference:
    """Compares the two, and writes the page if that has a file."""
    old, new = load_profile(before), load_profile(after)
    if old.is_of_a_run != new.is_of_a_run:
        raise HarnessError("one side is a run's results and the other a trace; name a case's folder in that run")
    least_change = LEAST_CHANGE if fail_slower is None else min(fail_slower, LEAST_CHANGE)
    difference = compare_profiles(old, new, least_change)
    if page_file:
        require_other_file(page_file, filter(Path.exists, [file_in(before), file_in(after)]))
        write_atomically(page_file, page.render(difference))
    return difference


def gate(difference: Difference, fraction: float) -> Gate:
    """Red if anything is really slower by more than the fraction. It is not green if nothing could be judged."""
    limit = f"{100 * fraction:g}%"
    slower = [row for row in difference.rows if row.change and row.change > fraction]
    causes = [f"{name_of(row)} is {verdict_of(row)}, and {limit} is allowed" for row in slower]
    causes += _lost_times(difference)
    if causes:
        return Gate(ExitCode.FAILED, [f"FAIL: {cause}" for cause in causes])
    judged = sum(difference.judgements[one] for one in (Judgement.SLOWER, Judgement.FASTER, Judgement.NOISE))
    if not judged:
        return Gate(ExitCode.NOTHING_RAN, ["--fail-slower found no times that it could judge"])
    line = f"PASS: of {counted(judged, 'row')} judged, none is more than {limit} slower"
    if too_few := difference.judgements[Judgement.TOO_FEW]:
        line += f"; {too_few} more had too few samples"
    return Gate(ExitCode.PASSED, [line])


def _lost_times(difference: Difference) -> Iterator[str]:
    """Names each case that could have become slower unseen: by running into its timeout, for example."""
    before, after = difference.before, difference.after
    for row in difference.sections().get(Section.CASE, []):
        case = row.key.case
        if row.judgement in (Judgement.NEW, Judgement.GONE, Judgement.NOT_JUDGED) or not row.before.durations:
            continue
        if not row.after.durations:
            yield f"{case} no longer passes, so its times cannot be compared"
        elif (case in before.unread) != (case in after.unread):
            yield f"the trace of {case} can be read on one side only, so its times cannot be compared"
