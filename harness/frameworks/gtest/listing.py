"""Lists the tests of a GoogleTest program."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from harness.core.errors import HarnessError
from harness.core.model import WORK_FOLDER
from harness.core.placeholders import fill_text
from harness.core.spec import DiscoverSpec, Layer
from harness.core.text import matches
from harness.frameworks.framework import Framework, Listed
from harness.frameworks.gtest.verdict import FILTER, GtestTest

# These are about one process for each case, which a batch does not have.
_NOT_IN_BATCHES = ("check", "pass_regex", "skip_regex", "launcher", "watch", "exit_code", "skip_exit_code")
# With these flags a test's verdict would depend on the others in its batch. Each has the harness's own way.
_FLAGS_NOT_IN_BATCHES = {"--gtest_repeat": "--repeat", "--gtest_fail_fast": "--fail-fast"}


class _Test(msgspec.Struct):
    name: str


class _Suite(msgspec.Struct):
    name: str
    testsuite: list[_Test]


class _Listing(msgspec.Struct):
    testsuites: list[_Suite]


class Gtest(Framework):
    listing_file = f"{WORK_FOLDER}/tests.json"

    def __init__(self, spec: DiscoverSpec, table: Layer, suite: Path) -> None:
        super().__init__(spec, table, suite)
        flags = {word.partition("=")[0] for word in spec.args}
        if spec.batch:
            for key in (*_NOT_IN_BATCHES, "tool"):
                if table.get(key) and table[key] != "none":
                    raise HarnessError(f"`{key}` needs a process for each test; remove `batch`, or use `override`")
            for flag, own_flag in _FLAGS_NOT_IN_BATCHES.items():
                if flag in flags:
                    raise HarnessError(f"{flag} needs a process for each test; remove `batch`, or use {own_flag}")
        if "--gtest_brief" in flags:
            raise HarnessError("`args` cannot hold --gtest_brief, which hides the lines that say how a test ended")
        if own := [word for word in spec.args if word.startswith(("--gtest_filter", "--gtest_output"))]:
            raise HarnessError(f"`args` cannot hold {own[0]}; choose tests with `filter`")
        is_in_suite = "{" not in spec.gtest and not Path(spec.gtest).is_absolute() and (suite / spec.gtest).is_file()
        self._command = ["{suite}/" + spec.gtest if is_in_suite else spec.gtest, *spec.args]
        self._keys: Layer = {"run": [*self._command, "--gtest_color=no", f"--gtest_filter={{{FILTER}}}"]}

    def listing_keys(self) -> Layer:
        flags = ["--gtest_list_tests", f"--gtest_filter={self._filter}", "--gtest_output=json:{work}/tests.json"]
        return {"run": [*self._command, *flags], "abort_patterns": False}  # it prints the tests' parameters

    def tests(self, listing: str, values: Mapping[str, str]) -> Iterator[Listed]:
        try:
            suites = msgspec.json.decode(listing, type=_Listing).testsuites
        except msgspec.DecodeError as error:
            raise HarnessError(f"cannot read the list of tests that GoogleTest wrote: {error}") from error
        names = [_as_printed(f"{suite.name}.{test.name}") for suite in suites for test in suite.testsuite]
        filter_ = fill_text(self._filter, values)
        names = [name for name in names if _passes(name, filter_)]  # the JSON file may ignore the filter
        if not names:
            problem = f"`filter` '{filter_}' matches no test" if self._spec.filter else "the program has no test"
            raise HarnessError(f"{problem}, so nothing would be checked; see its --gtest_list_tests")

        runs_disabled = "--gtest_also_run_disabled_tests" in self._spec.args
        disabled_keys = self._keys | {"skip": "DISABLED_ in its name"}
        for name in names:
            is_disabled = not runs_disabled and re.search(r"(?:^|[./])DISABLED_", name)
            yield Listed(
                self.name_in_suite(name),
                disabled_keys if is_disabled else self._keys,
                GtestTest(name=name),
                {FILTER: re.sub(r"[-:*]", "?", name)},  # a filter has no way to escape its own operators
            )

    def whole(self) -> Listed:
        name = self._table.get("name") or re.sub(r"[{}]", "", Path(self._spec.gtest).name)
        return Listed(name, self._keys, GtestTest(), {FILTER: self._filter})

    @property
    def _filter(self) -> str:
        return self._spec.filter or "*"


def _as_printed(name: str) -> str:
    """A name from the JSON file, in which GoogleTest on x86 writes each byte of UTF-8 as a character of its own."""
    try:
        return name.encode("latin-1").decode()
    except UnicodeError:
        return name


def _passes(name: str, filter_: str) -> bool:
    """Whether a filter such as `A.*:B.*-*.Slow` selects the test."""
    wanted, _, unwanted = filter_.partition("-")
    return matches(name, (wanted or "*").split(":")) and not matches(name, unwanted.split(":"))
