"""The wording that all reports share."""

from collections import Counter
from collections.abc import Sequence

from harness.core.model import REPLAY, SIMULATOR, Result, Verdict
from harness.core.text import counted, printable

_LAST_LINES = 10


def cause(result: Result) -> str:
    """Why a case has its verdict, in one line. For a pass it is the first warning, or else the verdict's name."""
    reasons = [finding.message for finding in result.findings if not finding.is_remark]
    reasons += [finding.message for finding in result.findings if finding.level == "warning"]
    if not reasons:
        return result.verdict.value
    line = printable(reasons[0]).replace("\n", " ").strip()
    return line or result.verdict.value


def with_history(text: str, result: Result) -> str:
    """The text, followed by what the history says of the result, as in `s/copy (red since 1a2b3c4d5e6f)`."""
    return f"{text} ({result.history})" if result.history else text


def explanation(result: Result) -> str:
    """The message of every finding, each with its detail indented below it."""
    lines = []
    for finding in result.findings:
        label = f"{finding.level}: " if finding.is_remark else ""
        lines.append(label + finding.message)
        lines += [f"  {line}" for line in finding.detail.splitlines()]
    return printable("\n".join(lines))


def last_lines(result: Result) -> list[str]:
    return printable(result.last_output).splitlines()[-_LAST_LINES:]


def what_ran(result: Result) -> str:
    """The platform and what was checked, such as `host; files: 1 record`."""
    return "; ".join(filter(None, [str(result.platform), what_was_checked(result)]))


def where(result: Result) -> str:
    """The device, tool and shard, each with its label. A case that never started has only a shard."""
    parts = []
    if result.folder:
        parts.append(f"device: {result.platform.device}")
    if result.folder and result.platform.tool != "none":
        parts.append(f"tool: {result.platform.tool}")
    if result.shard:
        parts.append(f"shard {result.shard}")
    return " · ".join(parts)


def what_was_checked(result: Result) -> str:
    return "; ".join(f"{check.check}: {counted(check.records, 'record')}" for check in result.checks)


def headline_metrics(result: Result) -> dict[str, float]:
    """The metrics worth showing. Of a simulator's dozens of counters, those are the ones with a baseline."""
    if result.platform.device in (SIMULATOR, REPLAY):
        return {name: value for name, value in result.metrics.items() if name in result.baselines}
    return result.metrics


def ran_on(results: Sequence[Result]) -> list[str]:
    """The distinct platforms of the cases that started."""
    return sorted({str(result.platform) for result in results if result.folder})


def totals(results: Sequence[Result]) -> str:
    """How many cases have each verdict, such as `3 passed, 1 failed, 2 errors`."""
    return ", ".join(total_by_verdict(results).values())


def total_by_verdict(results: Sequence[Result]) -> dict[Verdict, str]:
    """The parts of `totals`, for a report that gives each its own colour."""
    counts = Counter(result.verdict for result in results)
    parts: dict[Verdict, str] = {}
    for verdict in Verdict:
        if not counts[verdict]:
            continue
        if verdict is Verdict.ERROR:
            parts[verdict] = counted(counts[verdict], "error")
        else:
            parts[verdict] = f"{counts[verdict]} {verdict}"
    return parts
