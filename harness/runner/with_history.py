"""What `--history` gives a run: the times that its cases are expected to take, and a word on each red one."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from harness.core.model import Result
from harness.report import results_json
from harness.runner.options import Options
from harness.runner.results_folder import ResultsFolder


class History(NamedTuple):
    seconds: Mapping[str, float]  # by the title of a case
    described: Callable[[Result], Result]  # fills in the `history` of a red result


NO_HISTORY = History({}, lambda result: result)


@contextlib.contextmanager
def history_of_run(options: Options, folder: ResultsFolder) -> Iterator[History]:
    """Yields what the history knows. When the block ends, it adds the results that the run has written."""
    if not options.history:
        yield NO_HISTORY
        return
    # A run without a history does not wait for these.
    from harness.history.database import open_database
    from harness.history.durations import expected_seconds
    from harness.history.verdicts import Past

    with open_database(options.history) as database:
        empty = folder.report([])
        yield History(expected_seconds(database, empty.label, empty.commit), Past.of_new(database, empty).described)
        if folder.results_file.exists():
            database.add([results_json.load(folder.results_file)])
