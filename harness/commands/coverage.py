"""The task `coverage`: which instructions a simulator's logs show, and which they never do."""

from collections.abc import Callable, Sequence
from pathlib import Path

from harness.core.coverage import Coverage
from harness.core.errors import HarnessError
from harness.core.registry import Registry

_OF_PLUGINS: Registry[Callable[[Sequence[Path]], Coverage]] = Registry("coverages", {})


def coverage(paths: Sequence[Path]) -> Coverage:
    """The coverage of these logs and results folders together. Raises HarnessError, BadTrace or OSError."""
    if not paths:
        raise HarnessError("name a simulator's log or a results folder, as in: coverage build/results")
    (measure,) = _OF_PLUGINS.values()
    return measure(paths)
