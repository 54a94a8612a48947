"""Prints what `history` has found."""

from harness.core.text import counted, for_console
from harness.history.summary import Summary

_MOST_LINES = 50  # of each list


def print_summary(summary: Summary) -> None:
    lists = {
        "Red in their last run": [f"{key.title}: {text}" for key, text in summary.red.items()],
        "Flaky": [
            f"{key.title}: {one.flakes} of {one.runs} runs, {one.rate:.0%}" for key, one in summary.flaky.items()
        ],
        "Changes, latest first": [f"{change.key.title}: {change.metric} {change}" for change in summary.changes],
    }
    for heading, lines in lists.items():
        if lines:
            print(for_console("\n  ".join([f"{heading}:", *lines[:_MOST_LINES]])))
        if len(lines) > _MOST_LINES:
            print(f"  and {counted(len(lines) - _MOST_LINES, 'other')}, which --json lists")
    print(for_console(f"{summary.headline}, in {summary.extent}"))
