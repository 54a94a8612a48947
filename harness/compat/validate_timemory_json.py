"""In place of rocprof-sys's tests/validate-timemory-json.py."""

import argparse
import sys
from pathlib import Path

from harness.compat._script import Row, expected_rows, mismatch, passes
from harness.core.text import suggest
from harness.traces.timemory import TimemoryJson


def _problems(given: argparse.Namespace) -> list[str]:
    expected, records = expected_rows(given.labels, given.counts, given.depths), list(TimemoryJson(Path(given.input)))
    if not (graph := [record for record in records if record.category == given.metric]):
        return [
            f"{given.input} has no rows of {given.metric}; {suggest(given.metric, {one.category for one in records})}"
        ]
    ranks = [(record.fields or {})["rank"] for record in graph]
    rows = [
        Row(one.name, one.count, one.depth or 0) for one, rank in zip(graph, ranks, strict=True) if rank == ranks[0]
    ]
    if given.print:
        print(*rows, sep="\n")
    return mismatch(expected, rows)


def _main() -> int:
    parser = argparse.ArgumentParser(prog="validate_timemory_json", description="Checks the first rank's call graph.")
    parser.add_argument("-i", "--input", required=True)
    parser.add_argument("-m", "--metric", required=True, help="such as wall_clock")
    parser.add_argument("-l", "--labels", nargs="+", default=[], help="of the first rows")
    parser.add_argument("-c", "--counts", nargs="+", default=[], type=int)
    parser.add_argument("-d", "--depths", nargs="+", default=[], type=int)
    parser.add_argument("-p", "--print", action="store_true", help="print the rows")
    given = parser.parse_args()
    if is_passed := passes(lambda: _problems(given)):
        print(f"{given.input} validated")
    return int(not is_passed)


if __name__ == "__main__":
    sys.exit(_main())
