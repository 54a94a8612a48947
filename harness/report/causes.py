"""Finds the red cases that have failed for the same reason, so that a report can give the reason once."""

import re
import shlex
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from harness.core.files import short_path
from harness.core.model import Finding, Result
from harness.report import words

# These say how a program ended, and only its output or its backtrace says why.
_SYMPTOMS = ("exit", "signal", "timeout", "output")
_NOISE = re.compile(
    r"""
      \b0x[0-9a-f]{9,}                    # an address; a shorter number may be a value
    | \b(?:pid|threads?)\ \d+(?:[:,]\ ?\d+)*
    | (?<=\.log):\d+                      # the line of a log
    """,
    re.VERBOSE,
)


class Cause(NamedTuple):
    """One reason to fail, and the cases that have it. The first case stands for them all."""

    results: Sequence[Result]

    @property
    def is_shared(self) -> bool:
        return len(self.results) > 1

    @property
    def headline(self) -> str:
        """The reason in one line, in words that hold for each of the cases."""
        first = self.results[0]
        return first.findings[0].gist or words.cause(first)

    @property
    def bless_commands(self) -> list[str]:
        """The cases' `bless` commands. Those that differ only in their `--match` are joined into one."""
        matches: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for result in self.results:
            if result.bless:
                before, match, after = result.bless.partition(f" --match {shlex.quote(result.case)}")
                matches[before, after].append(match)
        return [before + "".join(dict.fromkeys(own)) + after for (before, after), own in matches.items()]


def causes_of(results: Sequence[Result]) -> list[Cause]:
    """The causes of the red results, in the order of their first cases. Each red result is in exactly one."""
    by_key = defaultdict(list)
    for result in results:
        if result.verdict.is_red:
            by_key[key_of_cause(result)].append(result)
    return [Cause(same) for same in by_key.values()]


def key_of_cause(result: Result) -> Hashable:
    """A value that is equal for red results whose evidence differs only in folders, addresses and process ids."""
    first = result.findings[0]
    output = ""
    if first.kind in _SYMPTOMS:
        output = "\n".join(words.last_lines(result))
        if not output and not first.detail:
            return result.title  # nothing says why it failed, so it is not known to share a reason
    evidence = tuple(_evidence(finding, result) for finding in result.findings if finding.is_red)
    return result.verdict, evidence, _without_noise(output, result)


def _evidence(finding: Finding, result: Result) -> str:
    return finding.gist or _without_noise(f"{finding.message}\n{finding.detail}", result)


def _without_noise(text: str, result: Result) -> str:
    if result.folder:
        text = text.replace(result.folder, "").replace(short_path(result.folder), "")
    return _NOISE.sub("", text)
