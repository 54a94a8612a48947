"""Writes and reads baselines, and compares measurements with them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from harness.checks.stored import entries, header
from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Finding

_KIND = "baseline"
_ENTRY = re.compile(r"(\S.*?) +(-?\d{1,30}(?:\.\d+)?(?:e[-+]\d{1,3})?)")


def render(metrics: Mapping[str, float], tool: str) -> str:
    """The text of a baseline file."""
    return "\n".join([*header(_KIND, tool), *(f"{name} {metrics[name]:.15g}" for name in sorted(metrics)), ""])


def load(path: Path) -> dict[str, float]:
    """Reads a baseline file. Raises HarnessError."""
    numbers: dict[str, float] = {}
    for line, entry in entries(path, _KIND, _ENTRY):
        if entry[1] in numbers:
            raise HarnessError(f"{short_path(path)}:{line}: bad golden, {entry[1]} has two values; keep one")
        numbers[entry[1]] = float(entry[2])
    return numbers


def compare(
    path: Path,
    baseline: Mapping[str, float],
    metrics: Mapping[str, float],
    tolerance: float,
    kind: str = "perf",
    better: str = "",
) -> Iterator[Finding]:
    """Yields a finding for each metric that is further from its baseline than the tolerance.

    `better` is "lower", "higher" or empty. A change in that direction is only a note. If it is empty, a change in
    either direction fails, since a gain would hide a later loss of the same size.
    """
    where = f"baseline: {short_path(path)}"
    for name, value in metrics.items():
        if name not in baseline:
            yield Finding(kind, f"{name} has no baseline; bless the case again", where, "error", can_bless=True)
        elif change := drift(value, baseline[name], tolerance):
            message = f"{name} is {value:.15g}, {change} its baseline of {baseline[name]:.15g}"
            if is_gain(value, baseline[name], better):
                yield Finding(kind, message, where, "note")
            else:
                yield Finding(kind, message, where, can_bless=True)


def is_gain(value: float, reference: float, better: str) -> bool:
    return better == ("lower" if value < reference else "higher")


def drift(value: float, reference: float, tolerance: float) -> str:
    """How far the value is from the reference, such as `3.1% above`. Empty if that is within the tolerance."""
    if abs(value - reference) <= tolerance * abs(reference):
        return ""
    side = "above" if value > reference else "below"
    if not reference:
        return side
    return f"{abs(value / reference - 1):.1%} {side}"
