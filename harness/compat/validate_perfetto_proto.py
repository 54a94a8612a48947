"""In place of rocprof-sys's tests/validate-perfetto-proto.py. It needs no trace processor."""

import argparse
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.compat._script import Row, expected_rows, mismatch, passes
from harness.traces.perfetto import Perfetto
from harness.traces.record import Kind, Record


def _problems(given: argparse.Namespace) -> Iterator[str]:
    expected = expected_rows(given.labels or given.label_substrings, given.counts, given.depths)
    records = list(Perfetto(Path(given.input)))
    slices = [record for record in records if record.kind is not Kind.COUNTER]
    rows = _table([one for one in slices if not given.categories or one.category in given.categories])
    if given.print:
        print(f"Printing Perfetto Data {given.categories}", *rows, sep="\n")
    if given.labels and given.label_substrings:
        yield "Cannot specify both expected labels and expected label substrings"
    elif not records:
        yield "the trace is empty, so nothing was checked"
    elif given.categories and not rows:
        yield f"no slice is in {' or '.join(given.categories)}, so nothing was checked; if none need be, leave out -m"
    elif problems := mismatch(expected, rows, bool(given.label_substrings)):
        yield from problems
        yield from ["-l takes whole labels; for a part of one, use -s"] * (not mismatch(expected, rows, True))

    if len(given.key_names) != len(given.key_counts):
        yield "each of --key-names needs one of --key-counts, or it is not checked"
    for key, wanted in zip(given.key_names, given.key_counts, strict=False):
        count = sum(key in (one.fields or ()) for one in slices)
        print(f"Number of entries with {key} = {count} (expected: {wanted})")
        yield from [f"Mismatched count of {key}"] * (count != wanted)
    for name in given.counter_names:
        like = re.compile(re.escape(name).replace("_", ".").replace("%", ".*"), re.I)
        total = sum(one.value or 0 for one in records if one.kind is Kind.COUNTER and like.search(one.name))
        if given.print:
            print(f"Total value of {name} is {total}")
        yield from [f"Counter {name} is not found in the traces"] * (total <= 0)


def _table(slices: Sequence[Record]) -> list[Row]:
    """In the order of each name's first slice, then of each depth's."""
    depths: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for one in slices:
        depths[one.name][one.depth or 0] += 1
    return [Row(name, count, depth) for name, counts in depths.items() for depth, count in counts.items()]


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
    is_passed = passes(lambda: _problems(given), "Fail: ")
    print(f"{given.input} validated" if is_passed else f"Failure validating {given.input}")
    return int(not is_passed)


if __name__ == "__main__":
    sys.exit(_main())
