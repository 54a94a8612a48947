"""In place of rocprof-sys's tests/validate-perfetto-proto.py. It needs no trace processor."""

import argparse
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.cli.errors import guarded
from harness.compat._script import Row, expected_rows, mismatch, passes
from harness.traces.perfetto import Perfetto
from harness.traces.record import Kind, Record


def _problems(given: argparse.Namespace) -> Iterator[str]:
    expected = expected_rows(given.labels or given.label_substrings, given.counts, given.depths)
    records = list(Perfetto(Path(given.input)))
    slices = [record for record in records if record.kind is not Kind.COUNTER]
    counters = [record for record in records if record.kind is Kind.COUNTER]
    rows = _table(slices, given.categories)
    if given.print:
        print(f"Printing Perfetto Data {given.categories}", *rows, sep="\n")
    if given.labels and given.label_substrings:
        yield "Cannot specify both expected labels and expected label substrings"
    elif not records:
        yield "the trace is empty, so nothing was checked"
    elif given.categories and not rows:
        yield f"no slice is in {' or '.join(given.categories)}, so nothing was checked; if none need be, leave out -m"
    elif problems := mismatch(expected, rows, as_substrings=bool(given.label_substrings)):
        yield from problems
        if not mismatch(expected, rows, as_substrings=True):
            yield "-l takes whole labels; for a part of one, use -s"
    yield from _key_problems(slices, given)
    yield from _counter_problems(counters, given)


def _key_problems(slices: Sequence[Record], given: argparse.Namespace) -> Iterator[str]:
    if len(given.key_names) != len(given.key_counts):
        yield "each of --key-names needs one of --key-counts, or it is not checked"
    for key, wanted in zip(given.key_names, given.key_counts, strict=False):
        count = sum(1 for record in slices if record.fields and key in record.fields)
        print(f"Number of entries with {key} = {count} (expected: {wanted})")
        if count != wanted:
            yield f"Mismatched count of {key}"


def _counter_problems(counters: Sequence[Record], given: argparse.Namespace) -> Iterator[str]:
    for name in given.counter_names:
        # Upstream matches names with SQL's LIKE, in which `_` and `%` are wildcards.
        like = re.compile(re.escape(name).replace("_", ".").replace("%", ".*"), re.I)
        total = sum(record.value or 0 for record in counters if like.search(record.name))
        if given.print:
            print(f"Total value of {name} is {total}")
        if total <= 0:
            yield f"Counter {name} is not found in the traces"


def _table(slices: Sequence[Record], categories: Sequence[str]) -> list[Row]:
    """A row for each name and depth, in order of first appearance. If categories are given, only theirs count."""
    depths: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for record in slices:
        if not categories or record.category in categories:
            depths[record.name][record.depth or 0] += 1
    rows = []
    for name, counts in depths.items():
        rows += [Row(name, count, depth) for depth, count in counts.items()]
    return rows


def _main() -> int:
    parser = argparse.ArgumentParser(prog="validate_perfetto_proto", description="Checks a Perfetto trace's slices.")
    parser.add_argument("-i", "--input", required=True)
    parser.add_argument("-m", "--categories", nargs="+", default=[], help="keep only slices of these")
    parser.add_argument("-l", "--labels", nargs="+", default=[], help="of the first rows")
    parser.add_argument("-s", "--label-substrings", nargs="+", default=[], help="in place of -l")
    parser.add_argument("-c", "--counts", nargs="+", default=[], type=int)
    parser.add_argument("-d", "--depths", nargs="+", default=[], type=int)
    parser.add_argument("-p", "--print", action="store_true", help="print the rows")
    parser.add_argument("-t", "--trace_processor_shell", help="has no effect")
    parser.add_argument("--key-names", nargs="*", default=[], help="of debug annotations")
    parser.add_argument("--key-counts", nargs="*", default=[], type=int)
    parser.add_argument("--counter-names", nargs="*", default=[], help="whose samples must sum to more than 0")
    given = parser.parse_args()
    if passes(lambda: _problems(given), "Fail: "):
        print(f"{given.input} validated")
        return 0
    print(f"Failure validating {given.input}")
    return 1


if __name__ == "__main__":
    sys.exit(guarded(_main))
