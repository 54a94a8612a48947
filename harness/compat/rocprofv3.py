"""A pytest plugin with the fixtures of rocprofv3's validate.py files: `pytest -p harness.compat.rocprofv3`."""

import argparse
import contextlib
import csv
import sqlite3
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness.compat import _rocprofv3_files as _files
from harness.core.errors import HarnessError, explain
from harness.traces.database import open_database
from harness.traces.record import BadTrace

_HAS_READ = pytest.StashKey[bool]()

# The settings of each flag that a conftest.py may define in its place. Making a fixture below enters its flag here.
_FLAGS: dict[str, dict[str, Any]] = {
    "--agent-index": {"choices": ("absolute", "relative", "type-relative"), "help": "as given to rocprofv3"},
    "--all-sampled": {"choices": ("True", "False"), "help": "whether every instruction must have a PC sample"},
    "--retain-agent-prefix": {"choices": ("true", "false"), "help": "whether an agent's id reads `Agent N`"},
    "--json-config": {"metavar": "FILE", "help": "rocprofv3's input file, with a job for each --input-json-passN"},
}


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    parser.addoption("--json-input", help="rocprofv3's NAME_results.json")
    parser.addoption("--rocpd-input", help="rocprofv3's NAME_results.db")
    parser.addoption("--allow-skip", action="store_true", help="let a test skip itself when its trace has no records")
    is_loaded_by_conftest = any(name.endswith("conftest.py") for name, _ in pluginmanager.list_name_plugin())
    if is_loaded_by_conftest:  # too late for the hook below
        _add_free_flags(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser) -> Generator[None, object, object]:
    """Adds the other flags after each conftest.py has added its own, since pytest refuses a flag that comes twice."""
    result = yield
    _add_free_flags(parser)
    return result


def _add_free_flags(parser: pytest.Parser) -> None:
    for flag, settings in _FLAGS.items():
        with contextlib.suppress(ValueError, argparse.ArgumentError):  # the flag is taken
            parser.addoption(flag, **settings)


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


def _required(request: pytest.FixtureRequest, flag: str, placeholder: str) -> str:
    """The flag's value. Fails the test if it is not given."""
    value: str | None = request.config.getoption(flag)
    if not value:
        pytest.fail(f"this test needs {flag} {placeholder}", pytrace=False)
    return value


@contextlib.contextmanager
def _input(request: pytest.FixtureRequest, flag: str) -> Iterator[Path]:
    """Gives the path that the flag names. Fails the test, with no traceback, if it is not given or cannot be read."""
    request.node.stash[_HAS_READ] = True
    name = _required(request, flag, "FILE")
    try:
        yield Path(name)
        return
    except (BadTrace, HarnessError, OSError, ValueError, csv.Error, sqlite3.Error) as error:
        problem = f"{flag} {name}: {explain(error)}"
    pytest.fail(problem, pytrace=False)


def _file_fixture(flag: str, read: Callable[[Path], object]) -> object:
    """Makes a fixture that reads the file that the flag names."""

    def fixture(request: pytest.FixtureRequest) -> object:
        with _input(request, flag) as path:
            return read(path)

    fixture.__doc__ = f"From {flag}. {read.__doc__}"
    _FLAGS[flag] = {"metavar": "FILE"}
    return pytest.fixture(fixture)


def _path_fixture(flag: str) -> object:
    """Makes a fixture that gives the flag's text, which need not name a file that exists."""

    def fixture(request: pytest.FixtureRequest) -> str:
        return _required(request, flag, "PATH")

    fixture.__doc__ = f"The text of {flag}."
    _FLAGS[flag] = {"metavar": "PATH"}
    return pytest.fixture(fixture)


def _pass_fixture(number: int) -> object:
    """Makes the fixture for the JSON of one pass of counter collection."""
    flag = f"--input-json-pass{number}"

    def fixture(request: pytest.FixtureRequest) -> object:
        """The pass's JSON trace. With --json-config, a dict of that `json_data` and its job's `iteration_range`."""
        with _input(request, flag) as path:
            document = _files.document(path)
        if not request.config.getoption("--json-config"):
            return document
        with _input(request, "--json-config") as path:
            return {"json_data": document, "iteration_range": _files.iterations(path, number)}

    _FLAGS[flag] = {"metavar": "FILE"}
    return pytest.fixture(fixture)


@pytest.fixture
def json_data(request: pytest.FixtureRequest) -> dict[str, Any]:
    """The document that --json-input names, or else --input. The test fails if it is not a sound trace."""
    flag = "--json-input"
    if not request.config.getoption(flag) and request.config.getoption("--input", None):
        flag = "--input"
    with _input(request, flag) as path:
        return _files.document(path)


@pytest.fixture
def json_input_data(json_data: dict[str, Any]) -> dict[str, Any]:
    """Another name for `json_data`."""
    return json_data


@pytest.fixture
def rocpd_data(request: pytest.FixtureRequest) -> Iterator[sqlite3.Connection]:
    """A connection to the database that --rocpd-input names."""
    with _input(request, "--rocpd-input") as path, open_database(path) as database:
        yield database.connection


@pytest.fixture
def agent_index(request: pytest.FixtureRequest) -> str:
    """The text of --agent-index."""
    return _required(request, "--agent-index", "absolute|relative|type-relative")


@pytest.fixture
def all_sampled(request: pytest.FixtureRequest) -> bool:
    """Whether --all-sampled is `True`."""
    return bool(request.config.getoption("--all-sampled") == "True")


@pytest.fixture
def retain_agent_prefix_flag(request: pytest.FixtureRequest) -> str | None:
    """The text of --retain-agent-prefix, if it is given."""
    text: str | None = request.config.getoption("--retain-agent-prefix")
    return text


input_json = _file_fixture("--input-json", _files.plain_document)
input_samples_json = _file_fixture("--input-samples-json", _files.plain_document)
input_json_pass1 = _pass_fixture(1)
input_json_pass2 = _pass_fixture(2)
input_json_pass3 = _pass_fixture(3)
input_json_pass4 = _pass_fixture(4)

agent_info_input_data = _file_fixture("--agent-input", _files.rows)
counter_input_data = _file_fixture("--counter-input", _files.rows)
csv_data = _file_fixture("--csv-input", _files.rows)
csv_input_data = _file_fixture("--csv-input", _files.rows)
csv_kernel_input = _file_fixture("--csv-kernel-input", _files.rows)
csv_memory_allocation_input = _file_fixture("--csv-memory-allocation-input", _files.rows)
csv_memory_copy_input = _file_fixture("--csv-memory-copy-input", _files.rows)
hip_input_data = _file_fixture("--hip-input", _files.rows)
hip_stats_data = _file_fixture("--hip-stats", _files.rows)
hsa_input_data = _file_fixture("--hsa-input", _files.rows)
hsa_stats_data = _file_fixture("--hsa-stats", _files.rows)
hsa_trace_input_data = _file_fixture("--hsa-trace-input", _files.rows)
kernel_input_data = _file_fixture("--kernel-input", _files.rows)
kernel_stats_data = _file_fixture("--kernel-stats", _files.rows)
kernel_trace_input_data = _file_fixture("--kernel-trace-input", _files.rows)
marker_input_data = _file_fixture("--marker-input", _files.rows)
memory_copy_input_data = _file_fixture("--memory-copy-input", _files.rows)
memory_copy_stats_data = _file_fixture("--memory-copy-stats", _files.rows)

input_data = _file_fixture("--input", _files.frame)
input_csv_pass1 = _file_fixture("--input-csv-pass1", _files.frame)
input_csv_pass2 = _file_fixture("--input-csv-pass2", _files.frame)
input_csv_pass3 = _file_fixture("--input-csv-pass3", _files.frame)
input_csv_pass4 = _file_fixture("--input-csv-pass4", _files.frame)
input_csv_pmc1 = _file_fixture("--input-csv-pmc1", _files.frame)
input_kernel_trace_csv = _file_fixture("--input-kernel-trace-csv", _files.frame)
input_agent_info_csv = _file_fixture("--input-agent-info-csv", _files.agents_frame)
input_csv = _file_fixture("--input-csv", _files.samples_frame)
input_samples_csv = _file_fixture("--input-samples-csv", _files.samples_frame)

pftrace_data = _file_fixture("--pftrace-input", _files.perfetto_frame)
otf2_data = _file_fixture("--otf2-input", _files.otf2_frame)
summary_data = _file_fixture("--summary-input", _files.summary_frames)
collection_period_data = _file_fixture("--collection-period-input", _files.collection_periods)
code_object_file_path = _file_fixture("--code-object-input", _files.code_objects)

output_path = _path_fixture("--output-path")
trace_data_csv = _path_fixture("--trace-input-csv")
trace_data_json = _path_fixture("--trace-input-json")
trace_data_pftrace = _path_fixture("--trace-input-pftrace")
