"""`results.json`: every result in full, for programs. docs/reports.md describes the format."""

from pathlib import Path

import msgspec

from harness import __version__
from harness.core.errors import HarnessError
from harness.core.files import as_json
from harness.core.model import Data, Report, Result

RESULTS = "results.json"

_FORMAT_VERSION = 1


class _Header(Data, frozen=True):
    format_version: int


def render(report: Report) -> bytes:
    complete = not any(result.is_unfinished for result in report.results)
    header = {"format_version": _FORMAT_VERSION, "harness_version": __version__, "complete": complete}
    return msgspec.json.format(as_json(header | msgspec.structs.asdict(report)), indent=1) + b"\n"


def file_in(path: Path) -> Path:
    """The `results.json` of a results folder. Given a file, that file."""
    return path / RESULTS if path.is_dir() else path


def load(path: Path) -> Report:
    """Reads a `results.json`. Raises HarnessError if it is damaged or of another format version."""
    data = path.read_bytes()
    try:
        version = msgspec.json.decode(data, type=_Header).format_version
        if version != _FORMAT_VERSION:
            raise HarnessError(f"{path} has format version {version}; upgrade gpu-harness")
        report = msgspec.json.decode(data, type=Report)
        for result in report.results:
            _require_causes(result)
        return report
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"{path} cannot be read as results: {error}") from error


def _require_causes(result: Result) -> None:
    """Raises ValueError if a red result or an earlier attempt has no finding, since reports show its first one."""
    failures = list(result.earlier_attempts)
    if result.verdict.is_red:
        failures.append(result)
    if not all(failure.findings for failure in failures):
        raise ValueError(f"{result.title} has no cause")
