"""Tells a measurement from what a kernel that never finished leaves in the counters."""

import math
from collections.abc import Mapping

_FILL_PATTERNS = (0xBAADF00D, float(0xBAADF00D_BAADF00D))


def is_measured(value: float) -> bool:
    return 0 <= value < math.inf and value not in _FILL_PATTERNS


def implausibility(counters: Mapping[str, float]) -> str:
    """Of one device's PERF lines. Empty if they make sense."""
    for name in ("instrs", "cycles"):
        if name not in counters:
            return f"{name} is missing"
        if not is_measured(counters[name]):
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
