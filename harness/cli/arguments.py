"""Turns flags into typed values. Invoke hands them over as text, since its own conversions end in tracebacks."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from harness.core.check_keys import Mode
from harness.core.errors import HarnessError
from harness.core.keys import Domain
from harness.core.model import Shard
from harness.core.text import suggest


def whole_number(flag: str, text: str, least: int) -> int:
    if not (text.isdecimal() and len(text) < 8 and int(text) >= least):
        raise HarnessError(f"{flag} needs a whole number of at least {least}, not '{text}'")
    return int(text)


def seconds(flag: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise HarnessError(f"{flag} needs a number of seconds above 0, not '{text}'")
    return value


def mode(text: str) -> Mode:
    known: tuple[Mode, ...] = get_args(Mode)
    if text not in known:
        raise HarnessError(f"unknown --mode '{text}'; {suggest(text, known)}")
    return known[known.index(text)]


def domains(texts: Sequence[str]) -> tuple[str, ...]:
    names = tuple(name for text in texts for name in text.split(","))
    for name in names:
        if name not in get_args(Domain):
            raise HarnessError(f"unknown --expect '{name}'; {suggest(name, get_args(Domain))}")
    return names


def shard(text: str) -> Shard:
    parts = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text, re.ASCII)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise HarnessError(f"--shard needs I/N with I from 1 to N, such as 2/4, not '{text}'")
    return Shard(int(parts[1]), int(parts[2]))


def slurm(is_on: bool, partition: str, account: str, others: Sequence[str]) -> tuple[str, ...] | None:
    named = [f"--{name}={value}" for name, value in (("partition", partition), ("account", account)) if value]
    if not is_on and (named or others):
        raise HarnessError("--partition, --account and --slurm-arg have no effect without --slurm; add it")
    return (*named, *others) if is_on else None


def selection(
    suite: Sequence[str], match: Sequence[str], tag: Sequence[str], exclude_tag: Sequence[str], var: Sequence[str]
) -> dict[str, Any]:
    """The keyword arguments of Options that choose the cases."""
    from harness.suite.locate import named_suites

    if not suite:
        raise HarnessError(f"--suite is required; give a suite's folder, or one of: {', '.join(named_suites())}")
    for pair in var:
        if "=" not in pair:
            raise HarnessError(f"--var needs NAME=VALUE, not '{pair}'")
    return {
        "suites": tuple(suite),
        "match": tuple(match),
        "tags": tuple(tag),
        "exclude_tags": tuple(exclude_tag),
        "variables": dict(pair.split("=", 1) for pair in var),
    }


def running(jobs: str | None, out: str) -> dict[str, Any]:
    return {"out": Path(out)} | ({"jobs": whole_number("--jobs", jobs, 1)} if jobs else {})
