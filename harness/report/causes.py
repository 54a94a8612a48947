"""Finds the red cases that have failed for the same reason, so that a report can give the reason once."""

import functools
import re
import shlex
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from harness.core.files import short_path
from harness.core.model import Result
from harness.report import words

# These say how a program ended, and only its output or its backtrace says why.
_SYMPTOMS = ("exit", "signal", "timeout", "output")
# Each starts with plain text, which makes a search many times faster than one for all of them at once.
_NOISE = [
    re.compile(pattern)
    for pattern in (
        r"0x[0-9a-f]{9,}",  # an address; a shorter number may be a value
        r"pid \d+",
        r"thread \d+(?::\d+)?",
        r', \d+ "',  # one of several threads in a backtrace
        r", \d+% CPU now, [\d.]+ s",
        r"\.log:\d+",
    )
]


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
    texts = [output]
    for finding in result.findings:
        if finding.is_red:
            texts += [finding.gist] if finding.gist else [finding.message, finding.detail]
    if result.folder:
        texts = [text.replace(result.folder, "").replace(short_path(result.folder), "") for text in texts]
    return result.verdict, *map(_without_noise, texts)


@functools.lru_cache(maxsize=16)  # thousands of cases may have the same long log of a build
def _without_noise(text: str) -> str:
    for pattern in _NOISE:
        text = pattern.sub("", text)
    return text
