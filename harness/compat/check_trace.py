"""In place of roctracer's script/check_trace.py: `-in NAME -ck 1`, in the folder that holds test/golden_traces."""

import argparse
import filecmp
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.cli.errors import guarded
from harness.compat._script import passes
from harness.compat._trace_levels import differences, read_rule

_GOLDENS = Path("test/golden_traces")
_RULES = _GOLDENS / "tests_trace_cmp_levels.txt"


def _problems(name: str, out_dir: Path, is_verbose: bool) -> Iterator[str]:
    golden, actual = Path(f"{_GOLDENS}/{name}.txt"), Path(f"{out_dir}/{name}.out")
    rule = read_rule(_RULES, Path(name).name)
    if not rule:
        yield f"Trace {Path(name).name} not found in {_RULES}"
        return
    if is_verbose:
        print(f"{actual} against {golden}: {rule}")
    if rule.level == "--check-diff":
        if not filecmp.cmp(golden, actual, shallow=False):
            yield f"Files {golden} and {actual} differ"
        elif not golden.stat().st_size:
            yield f"{golden} and {actual} are both empty; if nothing is to be checked, use --check-none"
    elif rule.level != "--check-none":
        yield from differences(golden, actual, rule)


def _main() -> int:
    parser = argparse.ArgumentParser(prog="check_trace", description="Checks a trace against its golden.")
    parser.add_argument("-in", dest="name", required=True, help="the trace's name in the rule file")
    parser.add_argument("-v", dest="verbose", action="store_true", help="also print the rule")
    parser.add_argument("-ck", dest="check", type=int, help="0 checks nothing")
    parser.add_argument("--out-dir", type=Path, default="/tmp/test/out", help="where NAME.out is; default: %(default)s")
    given = parser.parse_args()
    if given.check == 0 or passes(lambda: _problems(given.name, given.out_dir, given.verbose)):
        print("PASSED!")
        return 0
    print("FAILED!")
    return 1


if __name__ == "__main__":
    sys.exit(guarded(_main))
