"""The task `report`: merges runs and shards into one report. A missing or repeated one is an error."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.core.errors import HarnessError, explain
from harness.core.model import Finding, Report, Result, Verdict
from harness.core.text import counted
from harness.report import results_json
from harness.runner.options import Output
from harness.runner.report_files import ReportFiles
from harness.runner.results_folder import RESULTS, ResultsFolder


def merge(folders: Sequence[Path], output: Output) -> Report:
    if any(folder.resolve() == output.folder.resolve() for folder in folders):
        raise HarnessError(f"--out {output.folder} is one of the runs, whose reports would be lost; choose another")
    with ResultsFolder(output) as out:
        reports, problems = [], []
        for folder in folders:
            try:
                reports.append(_load(folder))
            except (HarnessError, OSError) as error:
                problems.append(_problem(str(folder), f"this run has left no results: {explain(error)}"))
        problems += _gaps(reports)
        results = _each_once([*problems, *(result for report in reports for result in report.results)])
        merged = out.report(results)
        ReportFiles(out).run_finished(merged)
        return merged


def _load(folder: Path) -> Report:
    """Reads a run's report, and points its cases' folders to where the run is now, since it may have been moved."""
    report = results_json.load(folder / RESULTS)
    if len(report.results) < (report.shard.size if report.shard else 1):
        raise HarnessError(f"{folder / RESULTS} has lost some of them")

    def moved(result: Result) -> Result:
        path = Path(result.folder)
        here = (
            str(folder.absolute() / path.relative_to(report.folder))
            if result.folder and path.is_relative_to(report.folder)
            else result.folder
        )
        return replace(result, folder=here, earlier_attempts=tuple(map(moved, result.earlier_attempts)))

    return replace(report, results=tuple(map(moved, report.results)))


def _gaps(reports: Sequence[Report]) -> Iterator[Result]:
    splits: defaultdict[tuple[str, str, int], Counter[int]] = defaultdict(Counter)
    for report in reports:
        if shard := report.shard:
            splits[report.label, shard.selection, shard.count][shard.index] += 1
    for (label, selection, count), indexes in splits.items():
        suites = selection.rpartition(" ")[0]
        has_other_split = sum((key[0], key[1].rpartition(" ")[0]) == (label, suites) for key in splits) > 1
        for index in (index for index in range(1, count + 1) if indexes[index] != 1):
            state = f"is given {indexes[index]} times" if indexes[index] else "is missing"
            message = f"shard {index}/{count} of {suites} {state}"
            if has_other_split and not indexes[index]:
                message += "; the shards did not all split the same cases in the same way"
            yield _problem(f"shard {index}/{count} of {selection}", message, label)


def _each_once(results: Sequence[Result]) -> list[Result]:
    by_title: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_title[result.title].append(result)
    return [same[0] if len(same) == 1 else _repeated(same) for same in by_title.values()]


def _repeated(same: Sequence[Result]) -> Result:
    worst = max(same, key=lambda result: result.verdict.is_red)
    if worst.verdict.is_red:
        return worst
    message = f"it is in {counted(len(same), 'run')}; leave one out, or give each a --label of its own"
    return replace(worst, verdict=Verdict.ERROR, findings=(Finding("merge", message, level="error"), *worst.findings))


def _problem(name: str, message: str, label: str = "") -> Result:
    return Result("report", name, name, Verdict.ERROR, (Finding("merge", message, level="error"),), label=label)
