"""In place of rocprof-sys's tests/validate-timemory-json.py."""

import argparse
import sys
from pathlib import Path

from harness.cli.errors import guarded
from harness.compat._script import Row, expected_rows, mismatch, passes
from harness.core.text import suggest
from harness.traces.record import Record
from harness.traces.timemory import TimemoryJson


def _problems(given: argparse.Namespace) -> list[str]:
    expected = expected_rows(given.labels, given.counts, given.depths)
    records = list(TimemoryJson(Path(given.input)))
    graph = [record for record in records if record.category == given.metric]
    if not graph:
        metrics = {record.category for record in records}
        return [f"{given.input} has no rows of {given.metric}; {suggest(given.metric, metrics)}"]
    first_rank = _rank(graph[0])
    rows = [Row(record.name, record.count, record.depth or 0) for record in graph if _rank(record) == first_rank]
    if given.print:
        print(*rows, sep="\n")
    return mismatch(expected, rows)


def _rank(record: Record) -> object:
    return (record.fields or {})["rank"]


def _main() -> int:
    parser = argparse.ArgumentParser(prog="validate_timemory_json", description="Checks the first rank's call graph.")
    parser.add_argument("-i", "--input", required=True)
    parser.add_argument("-m", "--metric", required=True, help="such as wall_clock")
    parser.add_argument("-l", "--labels", nargs="+", default=[], help="of the first rows")
    parser.add_argument("-c", "--counts", nargs="+", default=[], type=int)
    parser.add_argument("-d", "--depths", nargs="+", default=[], type=int)
    parser.add_argument("-p", "--print", action="store_true", help="print the rows")
    given = parser.parse_args()
    if not passes(lambda: _problems(given)):
        return 1
    print(f"{given.input} validated")
    return 0


if __name__ == "__main__":
    sys.exit(guarded(_main))
