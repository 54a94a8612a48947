"""The wording that all reports share."""

from collections import Counter
from collections.abc import Sequence

from harness.core.model import REPLAY, SIMULATOR, Result, Verdict
from harness.core.text import counted, printable


def cause(result: Result) -> str:
    """One line, and never an empty one."""
    reasons = (finding.message for finding in result.findings if finding.level not in ("warning", "note"))
    return printable(next(reasons, "")).replace("\n", " ").strip() or result.verdict.value


def explanation(result: Result) -> str:
    lines = []
    for finding in result.findings:
        label = f"{finding.level}: " if finding.level in ("warning", "note") else ""
        lines += [label + finding.message, *(f"  {line}" for line in finding.detail.splitlines())]
    return printable("\n".join(lines))


def what_ran(result: Result) -> str:
    return "; ".join(filter(None, [str(result.platform), what_was_checked(result)]))


def what_was_checked(result: Result) -> str:
    return "; ".join(f"{check.check}: {counted(check.records, 'record')}" for check in result.checks)


def headline_metrics(result: Result) -> dict[str, float]:
    """The metrics worth showing. Of a simulator's dozens of counters, those are the ones with a baseline."""
    if result.platform.device in (SIMULATOR, REPLAY):
        return {name: value for name, value in result.metrics.items() if name in result.baselines}
    return result.metrics


def ran_on(results: Sequence[Result]) -> list[str]:
    return sorted({str(result.platform) for result in results if result.folder})


def totals(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    words = {Verdict.ERROR: "error" if counts[Verdict.ERROR] == 1 else "errors"}
    return ", ".join(f"{counts[verdict]} {words.get(verdict, verdict)}" for verdict in Verdict if counts[verdict])
