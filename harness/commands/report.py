"""The task `report`: merges runs and shards into one report. A missing or repeated one is an error."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.core.errors import HarnessError, explain
from harness.core.model import Finding, Report, Result, Verdict
from harness.core.text import counted
from harness.history.stored import fingerprint
from harness.report import results_json
from harness.report.results_json import RESULTS
from harness.runner.options import Output
from harness.runner.report_files import ReportFiles
from harness.runner.results_folder import ResultsFolder, files_of_case


class _Split(NamedTuple):
    """What the shards that belong together have in common."""

    label: str
    selection: str
    shard_count: int

    @property
    def suites(self) -> str:
        """The selection without the digest of its cases."""
        return self.selection.rpartition(" ")[0]


def merge(folders: Sequence[Path], output: Output, history: Path | None = None) -> Report:
    """Merges the runs in these folders, writes the report files to `output` and returns the merged report.

    With a `history`, the runs are added to it, and it describes each red result.
    """
    if any(folder.resolve() == output.folder.resolve() for folder in folders):
        raise HarnessError(f"--out {output.folder} is one of the runs, whose reports would be lost; choose another")
    with ResultsFolder(output) as out:
        reports = []
        results = []
        for folder in folders:
            try:
                reports.append(_load(folder))
            except (HarnessError, OSError) as error:
                results.append(_merge_error(str(folder), f"this run has left no results: {explain(error)}"))
        if history:
            reports = _through_history(reports, history)
        results += _shard_errors(reports)
        results += _split_errors(reports)
        for report in reports:
            results += report.results
        merged = _with_revision_of(reports, out.report(_one_for_each_case(results)))
        merged = replace(merged, builds=tuple(build for report in reports for build in report.builds))
        merged_from = [one for report in reports for one in (fingerprint(report), *report.merged_from)]
        merged = replace(merged, merged_from=tuple(merged_from))
        ReportFiles(out).run_finished(merged)
        return merged


def _through_history(reports: Sequence[Report], history: Path) -> list[Report]:
    """Adds the runs to the history, and returns them with their red results described by what came before."""
    from harness.history.database import open_database
    from harness.history.verdicts import Past

    described = []
    with open_database(history) as database:
        database.add(reports)
        for report in reports:
            past = Past(database, database.run_of(report))
            described.append(replace(report, results=tuple(map(past.described, report.results))))
    return described


def _with_revision_of(reports: Sequence[Report], merged: Report) -> Report:
    """The merged report with the commit and the branch of its runs, or with none where they disagree."""

    def common(values: set[str]) -> str:
        return values.pop() if len(values) == 1 else ""

    return replace(
        merged,
        commit=common({report.commit for report in reports}),
        branch=common({report.branch for report in reports}),
        dirty=any(report.dirty for report in reports),
    )


def _load(folder: Path) -> Report:
    """Reads a run's report, names its shard in each result, and points their folders to where the run is now."""
    report = results_json.load(folder / RESULTS)
    expected_results = report.shard.size if report.shard else 1
    if len(report.results) < expected_results:
        raise HarnessError(f"{folder / RESULTS} has lost some of them")

    shard = str(report.shard or "")

    def moved(result: Result) -> Result:
        old_folder = Path(result.folder)
        if result.folder and old_folder.is_relative_to(report.folder):
            new_folder = folder.absolute() / old_folder.relative_to(report.folder)
            result = replace(result, folder=str(new_folder))
        return replace(
            result,
            earlier_attempts=tuple(map(moved, result.earlier_attempts)),
            files=result.files or files_of_case(result),  # older results do not list them
            shard=result.shard or shard,
        )

    builds = (replace(one, label=one.label or report.label, shard=one.shard or shard) for one in report.builds)
    return replace(report, results=tuple(map(moved, report.results)), builds=tuple(builds))


def _shard_errors(reports: Sequence[Report]) -> Iterator[Result]:
    """Yields an error for each shard that is missing, or is given more than once."""
    times_given: defaultdict[_Split, Counter[int]] = defaultdict(Counter)
    for report in reports:
        if shard := report.shard:
            times_given[_Split(report.label, shard.selection, shard.count)][shard.index] += 1
    splits_of_suites = Counter((split.label, split.suites) for split in times_given)

    for split, times_by_index in times_given.items():
        for index in range(1, split.shard_count + 1):
            times = times_by_index[index]
            if times == 1:
                continue
            if times > 1:
                problem = f"is given {times} times"
            elif splits_of_suites[split.label, split.suites] > 1:
                problem = "is missing; the shards did not all split the same cases in the same way"
            else:
                problem = "is missing"
            name = f"shard {index}/{split.shard_count}"
            yield _merge_error(f"{name} of {split.selection}", f"{name} of {split.suites} {problem}", split.label)


def _split_errors(reports: Sequence[Report]) -> Iterator[Result]:
    """Yields an error for each set of shards that were not all split by the same times."""
    digests: defaultdict[_Split, set[str]] = defaultdict(set)
    for report in reports:
        if shard := report.shard:
            digests[_Split(report.label, shard.selection, shard.count)].add(shard.split)
    for split, different in digests.items():
        if len(different) > 1:
            message = (
                f"the shards of {split.suites} were split differently, so a case may be in none; "
                "give each the same --history file"
            )
            yield _merge_error(f"split of {split.selection}", message, split.label)


def _one_for_each_case(results: Sequence[Result]) -> list[Result]:
    """The results, with one red result in place of those of a case that is in several runs."""
    by_title: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_title[result.title].append(result)
    return [same[0] if len(same) == 1 else _repeated(same) for same in by_title.values()]


def _repeated(same: Sequence[Result]) -> Result:
    """The first red one among several results of one case. If none is red, the repetition itself is the error."""
    for result in same:
        if result.verdict.is_red:
            return result
    message = f"it is in {counted(len(same), 'run')}; leave one out, or give each a --label of its own"
    cause = Finding("merge", message, level="error")
    return replace(same[0], verdict=Verdict.ERROR, findings=(cause, *same[0].findings))


def _merge_error(name: str, message: str, label: str = "") -> Result:
    """A result that belongs to no case, and reports a problem with the runs themselves."""
    return Result("report", name, name, Verdict.ERROR, (Finding("merge", message, level="error"),), label=label)
