"""`results.json`: every result in full, for programs. docs/reports.md describes the format."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from harness import __version__
from harness.errors import HarnessError
from harness.model import Data, Result

_FORMAT_VERSION = 1


class _Header(Data, frozen=True):
    format_version: int


class _Document(_Header, frozen=True):
    harness_version: str
    started: str
    complete: bool
    results: tuple[Result, ...]


def render(results: Sequence[Result], started: str) -> bytes:
    complete = not any(result.is_unfinished for result in results)
    document = _Document(_FORMAT_VERSION, __version__, started, complete, tuple(results))
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def load(path: Path) -> tuple[Result, ...]:
    data = path.read_bytes()
    try:
        if (version := msgspec.json.decode(data, type=_Header).format_version) != _FORMAT_VERSION:
            raise HarnessError(f"{path} has format version {version}; upgrade gpu-harness")
        return msgspec.json.decode(data, type=_Document).results
    except ValueError as error:
        raise HarnessError(f"{path} cannot be read as results: {error}") from error
