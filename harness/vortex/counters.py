"""Reads the performance counters of a log, and finds those that cannot be real measurements."""

import math
import re
from collections.abc import Iterator, Mapping

from harness.core.files import short_path
from harness.core.keys import Words
from harness.core.model import Finding
from harness.vortex.logs import VortexLog

# Device memory starts out filled with this, so it is what the counters of a kernel that never finished hold.
_FILL_PATTERNS = (0xBAADF00D, float(0xBAADF00D_BAADF00D))


def metrics_of(log: VortexLog) -> dict[str, float]:
    """The counters that the log prints last, by name, without those that are no measurement."""
    if not log.summary.reports:
        return {}
    counters = log.summary.reports[-1].counters
    return {name: value for name, value in counters.items() if _is_measured(value)}


def implausible_counters(log: VortexLog, ignore_regex: Words = ()) -> Iterator[Finding]:
    """Yields a failure for each device whose counters make no sense, unless `ignore_regex` matches its total's line."""
    for report in log.summary.reports:
        flaw = _flaw(report.counters)
        is_ignored = any(re.search(regex, report.text) for regex in ignore_regex)
        if flaw and not is_ignored:
            yield Finding("perf", f"{short_path(log.path)}:{report.line}: {flaw}", report.text)


def _is_measured(value: float) -> bool:
    return 0 <= value < math.inf and value not in _FILL_PATTERNS


def _flaw(counters: Mapping[str, float]) -> str:
    """Says what is wrong with one device's counters. Returns an empty string if they make sense."""
    for name in ("instrs", "cycles"):
        if name not in counters:
            return f"{name} is missing"
        if not _is_measured(counters[name]):
            return f"{name} is no measurement; a kernel that never finished leaves the fill pattern 0xbaadf00d"
        if not counters[name]:
            return f"{name} is 0, so no kernel was measured"
    ratio = counters["instrs"] / counters["cycles"]
    if not math.isclose(counters.get("IPC", ratio), ratio, rel_tol=0.001, abs_tol=0.001):
        return f"IPC is not instrs / cycles, which is {ratio:.3f}"
    by_core = [value for name, value in counters.items() if name.startswith("core") and name.endswith(".instrs")]
    if by_core and sum(by_core) != counters["instrs"]:
        return f"the cores' instrs add up to {sum(by_core):.0f}"
    return ""
