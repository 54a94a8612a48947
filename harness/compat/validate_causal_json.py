"""In place of rocprof-sys's tests/validate-causal-json.py."""

import argparse
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.checks.causal import Prediction, Speedup, predictions
from harness.compat._script import passes
from harness.core.errors import HarnessError
from harness.core.text import for_console
from harness.traces.causal import CausalJson

_FAILED = 255


def _speedups(words: list[str]) -> list[Speedup]:
    try:
        groups = list(zip(*[iter(words)] * 5, strict=True))
        return [
            Speedup(re.compile(name).pattern, int(virtual), float(gain), float(tolerance), re.compile(point).pattern)
            for name, point, virtual, gain, tolerance in groups
        ]
    except (ValueError, re.error) as error:
        raise HarnessError(f"-v takes groups of two regexes and three numbers: {error}") from error


def _tolerance(wanted: Speedup, answer: Prediction, given: argparse.Namespace) -> float:
    baseline, own = given.stddev * answer.baseline_deviation, given.stddev * answer.deviation
    if given.ci:
        return wanted.tolerance + float(max(baseline, own))
    return wanted.tolerance + math.sqrt(baseline if baseline > wanted.tolerance else own if own > 1 else 0)


def _problems(given: argparse.Namespace) -> Iterator[str]:
    experiments = [record for file in given.input for record in CausalJson(Path(file))]
    measured = [
        one
        for one in predictions(experiments, given.min_experiments)
        if given.experiments.search(one.experiment) and given.progress_points.search(one.progress)
        if not given.speedups or one.virtual in given.speedups
    ]
    print("Experiments:")
    for one in measured:
        gain = f"{one.speedup:6.1f} +/- {given.stddev * one.deviation:6.2f} %"
        print(for_console(f"    [{one.experiment}][{one.progress}][{one.virtual:3g}] speedup: {gain}"))
    if not given.validate and not given.report_only:
        yield "without -v nothing is checked; if that is meant, pass --report-only"
    for wanted in _speedups(given.validate):
        if not (answers := [one for one in measured if one.matches(wanted)]):
            yield f"[{wanted.experiment_regex}][{wanted.progress_regex}][{wanted.virtual}] matches no prediction"
        for one in answers:
            if not abs(one.speedup - wanted.expected) <= _tolerance(wanted, one, given):
                gap = f"{one.speedup:8.3f} != {wanted.expected} +/- {wanted.tolerance}"
                yield f"[{one.experiment}][{one.progress}][{one.virtual:g}] failed validation: {gap}"


def _regex(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _main() -> int:
    parser = argparse.ArgumentParser(prog="validate_causal_json", description="Checks a causal profile's predictions.")
    parser.add_argument("-i", "--input", nargs="*", required=True)
    parser.add_argument(
        "-v", "--validate", nargs="*", default=[], help="EXPERIMENT POINT VIRTUAL EXPECTED TOLERANCE ..."
    )
    parser.add_argument("-e", "--experiments", type=_regex, default="", help="a regex")
    parser.add_argument("-p", "--progress-points", type=_regex, default="", help="a regex")
    parser.add_argument("-s", "--speedups", nargs="*", type=int, default=[], help="keep only these virtual speedups")
    parser.add_argument("-m", "--min-experiments", type=int, default=2, help="for each prediction")
    parser.add_argument("-d", "--stddev", type=lambda text: abs(float(text)), default=1.0, help="multiplies deviations")
    parser.add_argument("-n", "--num-points", type=int, help="has no effect: every prediction is printed")
    parser.add_argument("--samples", type=float, help="has no effect: samples are not printed")
    parser.add_argument("--ci", action="store_true", help="widen each tolerance by a whole deviation")
    parser.add_argument("--report-only", action="store_true", help="pass without -v")
    given = parser.parse_args()
    if not passes(lambda: _problems(given)):
        print("Causal profiling predictions not validated.", file=sys.stderr)
        return _FAILED
    if given.validate:
        print(f"Causal profiling predictions validated: {len(given.validate) // 5}")
    return 0


if __name__ == "__main__":
    sys.exit(_main())
