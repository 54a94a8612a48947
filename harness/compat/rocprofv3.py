"""A pytest plugin with the fixtures of rocprofv3's validate.py files: `pytest -p harness.compat.rocprofv3`."""

import contextlib
import json
import sqlite3
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness.core.errors import explain
from harness.traces.database import open_database
from harness.traces.record import BadTrace
from harness.traces.rocprofv3_json import Rocprofv3Json
from harness.traces.source import read_whole

_ROOT = "rocprofiler-sdk-tool"
_HAS_READ = pytest.StashKey[bool]()


class _Table(dict[str, Any]):
    """A JSON object whose keys are attributes too. A missing attribute is None."""

    def __getattr__(self, key: str) -> Any:
        return self.get(key)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--json-input", help="rocprofv3's NAME_results.json")
    parser.addoption("--rocpd-input", help="rocprofv3's NAME_results.db")
    parser.addoption("--allow-skip", action="store_true", help="let a test skip itself when its trace has no records")


@pytest.fixture
def json_data(request: pytest.FixtureRequest) -> _Table:
    """The document that --json-input names. The test fails if it is not a sound trace."""
    with _input(request, "--json-input") as path:
        for _ in Rocprofv3Json(path):  # reading every record raises BadTrace if the file is damaged
            pass
        document: _Table = json.loads(read_whole(path), object_hook=_Table)
    if isinstance(document[_ROOT], list) and len(document[_ROOT]) == 1:
        document[_ROOT] = document[_ROOT][0]
    return document


@pytest.fixture
def rocpd_data(request: pytest.FixtureRequest) -> Iterator[sqlite3.Connection]:
    """A connection to the database that --rocpd-input names."""
    with _input(request, "--rocpd-input") as path, open_database(path) as database:
        yield database.connection


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Fails a test that skips itself after reading a trace, as upstream's do on an empty one. CTest would pass it."""
    report = yield
    has_read_a_trace = item.stash.get(_HAS_READ, False)
    if not has_read_a_trace or item.config.getoption("--allow-skip"):
        return report
    if report.skipped and isinstance(report.longrepr, tuple):
        _, _, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"nothing was checked. {reason}; if that is meant, pass --allow-skip"
    return report


@contextlib.contextmanager
def _input(request: pytest.FixtureRequest, option: str) -> Iterator[Path]:
    """Gives the path that the option names. Fails the test, with no traceback, if it is not given or cannot be read."""
    request.node.stash[_HAS_READ] = True
    name = request.config.getoption(option)
    if not name:
        pytest.fail(f"this test needs {option} FILE", pytrace=False)
    try:
        yield Path(name)
        return
    except (BadTrace, OSError, sqlite3.Error) as error:
        problem = f"{option} {name}: {explain(error)}"
    pytest.fail(problem, pytrace=False)
