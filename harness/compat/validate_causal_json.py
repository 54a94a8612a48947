"""In place of rocprof-sys's tests/validate-causal-json.py."""

import argparse
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.checks.causal import Prediction, Speedup, predictions
from harness.cli.errors import guarded
from harness.compat._script import passes
from harness.core.errors import HarnessError
from harness.core.text import for_console
from harness.traces.causal import CausalJson

_FAILED = 255
_WORDS_PER_SPEEDUP = 5


def _speedups(words: list[str]) -> list[Speedup]:
    """Reads the words of -v. Raises HarnessError if they are not whole groups of regexes and numbers."""
    speedups = []
    try:
        for start in range(0, len(words), _WORDS_PER_SPEEDUP):
            experiment, point, virtual, expected, tolerance = words[start : start + _WORDS_PER_SPEEDUP]
            re.compile(experiment)
            re.compile(point)
            speedups.append(Speedup(experiment, int(virtual), float(expected), float(tolerance), point))
    except (ValueError, re.error) as error:
        raise HarnessError(f"-v takes groups of two regexes and three numbers: {error}") from error
    return speedups


def _tolerance(wanted: Speedup, prediction: Prediction, given: argparse.Namespace) -> float:
    """The tolerance of -v, widened by the measurements' deviation as upstream's script does it."""
    baseline_deviation: float = given.stddev * prediction.baseline_deviation
    deviation: float = given.stddev * prediction.deviation
    if given.ci:
        return wanted.tolerance + max(baseline_deviation, deviation)
    if baseline_deviation > wanted.tolerance:
        return wanted.tolerance + math.sqrt(baseline_deviation)
    if deviation > 1:
        return wanted.tolerance + math.sqrt(deviation)
    return wanted.tolerance


def _is_selected(prediction: Prediction, given: argparse.Namespace) -> bool:
    """Whether -s, -e and -p keep the prediction."""
    if given.speedups and prediction.virtual not in given.speedups:
        return False
    return bool(given.experiments.search(prediction.experiment) and given.progress_points.search(prediction.progress))


def _problems(given: argparse.Namespace) -> Iterator[str]:
    experiments = [record for file in given.input for record in CausalJson(Path(file))]
    measured = [one for one in predictions(experiments, given.min_experiments) if _is_selected(one, given)]
    print("Experiments:")
    for one in measured:
        gain = f"{one.speedup:6.1f} +/- {given.stddev * one.deviation:6.2f} %"
        print(for_console(f"    [{one.experiment}][{one.progress}][{one.virtual:3g}] speedup: {gain}"))
    if not given.validate and not given.report_only:
        yield "without -v nothing is checked; if that is meant, pass --report-only"
    for wanted in _speedups(given.validate):
        matching = [one for one in measured if one.matches(wanted)]
        if not matching:
            yield f"[{wanted.experiment_regex}][{wanted.progress_regex}][{wanted.virtual}] matches no prediction"
        for one in matching:
            is_close = abs(one.speedup - wanted.expected) <= _tolerance(wanted, one, given)  # False for NaN
            if not is_close:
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
        print(f"Causal profiling predictions validated: {len(given.validate) // _WORDS_PER_SPEEDUP}")
    return 0


if __name__ == "__main__":
    sys.exit(guarded(_main))
