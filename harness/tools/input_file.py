"""Reads the file that rocprof's and rocprofv3's option `-i` names, to learn what it asks of the tool."""

import re
from pathlib import Path
from typing import Any

import msgspec

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.keys import Words
from harness.core.spec import CaseSpec
from harness.tools.options import values_of

INPUT_FLAGS = ("--input", "-i")


class _Input(msgspec.Struct):
    jobs: list[dict[str, Any]]


def passes_in_input_file(spec: CaseSpec) -> list[Words]:
    """The options of each pass that the file asks for, as they would be written on the command line.

    A file that does not exist yet, because a `before` command makes it, has none. Raises HarnessError if it is damaged.
    """
    names = values_of(spec.tool_args, *INPUT_FLAGS)
    if not names:
        return []
    file = Path(spec.cwd, names[0])
    if not (file.is_absolute() and file.is_file()):
        return []
    try:
        if file.suffix == ".txt":
            lines = re.findall(r"^\s*pmc *:([^#\n]*)", file.read_text("utf-8"), re.M)
            return [("--pmc", *line.split()) for line in lines]
        if file.suffix == ".json":
            return [_as_options(job) for job in msgspec.json.decode(file.read_bytes(), type=_Input).jobs]
        if file.suffix in (".yaml", ".yml"):
            return [_as_options(job) for job in msgspec.yaml.decode(file.read_bytes(), type=_Input).jobs]
    except (msgspec.DecodeError, UnicodeError, OSError) as error:
        raise HarnessError(f"`tool_args`: cannot read {short_path(file)}: {' '.join(str(error).split())}") from error
    return []


def _as_options(job: dict[str, Any]) -> Words:
    words: list[str] = []
    for key, value in job.items():
        if value is not None:
            values = value if isinstance(value, list) else [value]
            words += [f"--{key.replace('_', '-')}", *map(str, values)]
    return tuple(words)


def counters_in(options: Words) -> Words:
    """The counters that `--pmc` names, each once, and without a qualifier such as `:device=0`."""
    words = " ".join(values_of(options, "--pmc")).replace(",", " ").split()
    return tuple(dict.fromkeys(word.partition(":")[0] for word in words))
