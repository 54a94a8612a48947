"""Lists the tests of a CMake build, and turns their properties into case keys."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from harness.core.errors import HarnessError
from harness.core.placeholders import escaped, fill_text
from harness.core.spec import DiscoverSpec, Layer
from harness.core.text import printable
from harness.frameworks.ctest.environment import environment_keys
from harness.frameworks.ctest.regex import compile_cmake_regex
from harness.frameworks.ctest.verdict import REQUIRED_FILES_COMMAND, CtestTest
from harness.frameworks.framework import Framework, Listed

_DEFAULT_TIMEOUT = 1500  # ctest's own
_LONGEST_TIMEOUT = 1e7
_GPU_RESOURCE = re.compile(r"gpus?|gfx[0-9a-f]+")
_MAKE_ERROR = r"make(?:\[\d+\])?: \*\*\* "
_HONOURED = {
    "DEPENDS",
    "DISABLED",
    "ENVIRONMENT",
    "ENVIRONMENT_MODIFICATION",
    "FAIL_REGULAR_EXPRESSION",
    "FIXTURES_CLEANUP",
    "FIXTURES_REQUIRED",
    "FIXTURES_SETUP",
    "LABELS",
    "PASS_REGULAR_EXPRESSION",
    "PROCESSORS",
    "REQUIRED_FILES",
    "RESOURCE_GROUPS",
    "RESOURCE_LOCK",
    "RUN_SERIAL",
    "SKIP_REGULAR_EXPRESSION",
    "SKIP_RETURN_CODE",
    "TIMEOUT",
    "WILL_FAIL",
    "WORKING_DIRECTORY",
}
_FOR_EDITORS = {"DEF_SOURCE_LINE"}  # it has no effect in ctest either


class _Property(msgspec.Struct):
    name: str
    value: Any


class _Test(msgspec.Struct):
    name: str = ""
    command: list[str] = []
    properties: list[_Property] = []

    def get(self, name: str, default: Any = ()) -> Any:
        return next((one.value for one in self.properties if one.name == name), default)


class _Listing(msgspec.Struct):
    tests: list[_Test]


class Ctest(Framework):
    listing_file = "stdout.log"

    def __init__(self, spec: DiscoverSpec, table: Layer, suite: Path) -> None:
        super().__init__(spec, table, suite)
        if spec.filter or spec.batch:
            raise HarnessError("`filter` and `batch` have no effect beside `ctest`; give ctest's own flags in `args`")
        if "cwd" in table:
            raise HarnessError("`cwd` has no effect beside `ctest`; set it in `override`, or set WORKING_DIRECTORY")
        if "{build." in spec.ctest:
            raise HarnessError("`ctest` names a folder that is built already, and cannot use {build.NAME}")

    def listing_keys(self) -> Layer:
        return {
            "run": ["ctest", "--show-only=json-v1", *self._spec.args],
            "cwd": self._spec.ctest,
            "pass_env": ["*"],
            "abort_patterns": False,  # the list quotes the tests' own commands and patterns
        }

    def tests(self, listing: str, values: Mapping[str, str]) -> Iterator[Listed]:
        try:
            # A script in the build may print something before the JSON.
            tests = msgspec.json.decode(listing[listing.rfind("\n{\n") + 1 :], type=_Listing).tests
        except msgspec.DecodeError as error:
            raise HarnessError(f"cannot read what `ctest --show-only=json-v1` printed: {error}") from error
        if not tests:
            raise HarnessError("ctest lists no test there; name the build folder of a project with enable_testing()")

        names = self._unique_names(tests)
        index = _Index(tests, names)
        build = self._suite / fill_text(self._spec.ctest, values)
        timeout = self._table.get("timeout") or _timeout_of_project(build)
        for test, name in zip(tests, names, strict=True):
            yield self._listed(test, name, index, timeout)

    def completed(self, table: Layer) -> Layer:
        """A test inherits the whole environment, as under ctest, unless a tool may copy that into its files."""
        if table.get("tool", "none") == "none":
            return {"pass_env": ["*"]} | table
        return table

    def _unique_names(self, tests: Sequence[_Test]) -> list[str]:
        """A name for each test's case. Tests of different folders may have one name, and are then numbered."""
        seen: Counter[str] = Counter()
        names = []
        for test in tests:
            name = self.name_in_suite(" ".join(printable(test.name).split()) or "unnamed")
            seen[name] += 1
            names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        return names

    def _listed(self, test: _Test, name: str, index: "_Index", default_timeout: float) -> Listed:
        rules = CtestTest(
            pass_regex=tuple(test.get("PASS_REGULAR_EXPRESSION")),
            fail_regex=tuple(test.get("FAIL_REGULAR_EXPRESSION")),
            skip_regex=tuple(test.get("SKIP_REGULAR_EXPRESSION")),
            will_fail=test.get("WILL_FAIL", False),
            warnings=tuple(_warnings(test)),
        )
        keys = _running_keys(test, rules, default_timeout) | _scheduling_keys(test) | index.relation_keys(test)
        try:
            _require_runnable(test, rules)
            # A terminal's name would make the test print colours, which it does not do into ctest's pipe.
            of_table = {"TERM": "dumb"} | self._table.get("env", {})
            variables = environment_keys(test.get("ENVIRONMENT"), test.get("ENVIRONMENT_MODIFICATION"), of_table)
            keys |= _with_gpus(test, variables)
        except HarnessError as error:  # as in ctest, it is this test's error, and the others still run
            rules = msgspec.structs.replace(rules, obstacle=str(error))
        return Listed(name, keys, rules)


class _Index:
    """Finds the cases of tests by a test's name or by a fixture."""

    def __init__(self, tests: Sequence[_Test], names: Sequence[str]) -> None:
        self._cases: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for test, name in zip(tests, names, strict=True):
            self._cases["name", test.name].append(escaped(name))
            for role in ("FIXTURES_SETUP", "FIXTURES_CLEANUP"):
                for fixture in test.get(role):
                    self._cases[role, fixture].append(escaped(name))

    def relation_keys(self, test: _Test) -> Layer:
        required = test.get("FIXTURES_REQUIRED")
        setups_of_cleaned = self._find("FIXTURES_SETUP", test.get("FIXTURES_CLEANUP"))
        return {
            "needs": self._find("FIXTURES_SETUP", required),
            "cleanup": self._find("FIXTURES_CLEANUP", required),
            "after": self._find("name", test.get("DEPENDS")) + setups_of_cleaned,
        }

    def _find(self, role: str, keys: Sequence[str]) -> list[str]:
        return [case for key in keys for case in self._cases[role, key]]


def _timeout_of_project(build: Path) -> float:
    """The timeout of a test that has none. A project with `include(CTest)` sets it in DART_TESTING_TIMEOUT."""
    settings = build / "DartConfiguration.tcl"
    if settings.is_file() and (found := re.search(rb"^TimeOut: *(\d+)", settings.read_bytes(), re.M)):
        return int(found[1])
    return _DEFAULT_TIMEOUT


def _running_keys(test: _Test, rules: CtestTest, default_timeout: float) -> Layer:
    timeout = test.get("TIMEOUT", default_timeout)
    keys: Layer = {
        "run": [escaped(word) for word in test.command or ["false"]],
        "cwd": escaped(test.get("WORKING_DIRECTORY", "")),
        "tags": list(test.get("LABELS")),
        "timeout": min(timeout, _LONGEST_TIMEOUT) if timeout > 0 else _LONGEST_TIMEOUT,
    }
    if rules.pass_regex or rules.fail_regex or rules.skip_regex:
        keys["merge_stderr"] = True
    # Such tests often provoke an error on purpose, as those do that expect a compiler to refuse some code.
    if rules.will_fail:
        keys["abort_patterns"] = False
    elif rules.pass_regex:
        keys["ignore_regex"] = [_MAKE_ERROR]
    if 0 < (code := test.get("SKIP_RETURN_CODE", -1)) <= 255:
        keys["skip_exit_code"] = code
    if test.get("DISABLED", False):
        keys["skip"] = "DISABLED in CTest"
    if files := test.get("REQUIRED_FILES"):
        keys["before"] = [[*REQUIRED_FILES_COMMAND, *map(escaped, files)]]
    return keys


def _scheduling_keys(test: _Test) -> Layer:
    keys: Layer = {"locks": [escaped(lock) for lock in test.get("RESOURCE_LOCK")]}
    if test.get("RUN_SERIAL", False):
        keys["exclusive"] = True
    if (processors := test.get("PROCESSORS", 1)) > 1:
        keys["slots"] = processors
    return keys


def _require_runnable(test: _Test, rules: CtestTest) -> None:
    if not test.command:
        raise HarnessError("ctest finds no program for it; build it, or name the configuration, as in `-C Release`")
    for regex in (*rules.pass_regex, *rules.fail_regex, *rules.skip_regex):
        try:
            compile_cmake_regex(regex)
        except re.error as error:
            raise HarnessError(f"bad regular expression '{regex}': {error.msg}") from error


def _with_gpus(test: _Test, variables: Layer) -> Layer:
    """Adds to the keys of the environment the GPUs that RESOURCE_GROUPS asks for, and CTEST_RESOURCE_GROUP_*."""
    groups = [group["requirements"] for group in test.get("RESOURCE_GROUPS")]
    types = [need[".type"] for group in groups for need in group]
    if not types or not all(map(_GPU_RESOURCE.fullmatch, types)):
        return variables

    env = dict(variables["env"])
    env["CTEST_RESOURCE_GROUP_COUNT"] = str(len(groups))
    gpu_numbers = iter(range(len(types)))  # the case sees only its own GPUs, numbered from 0
    for number, group in enumerate(groups):
        granted: defaultdict[str, list[str]] = defaultdict(list)
        for need in group:
            granted[need[".type"]].append(f"id:{next(gpu_numbers)},slots:{need['slots']}")
        env[f"CTEST_RESOURCE_GROUP_{number}"] = ",".join(sorted(granted))
        for type_, grants in granted.items():
            env[f"CTEST_RESOURCE_GROUP_{number}_{type_.upper()}"] = ";".join(grants)
    requires: Layer = {"kernels": True}
    if models := sorted({type_ for type_ in types if type_.startswith("gfx")}):
        requires["arch"] = models
    return variables | {"env": env, "gpus": len(types), "requires": requires}


def _warnings(test: _Test) -> Iterator[str]:
    for one in test.properties:
        if one.name not in _HONOURED | _FOR_EDITORS:
            yield f"the CTest property {one.name} is not honoured"
    if test.get("SKIP_RETURN_CODE", None) == 0:
        yield "the CTest property SKIP_RETURN_CODE is not honoured, since it is 0"
    types = {need[".type"] for group in test.get("RESOURCE_GROUPS") for need in group["requirements"]}
    if others := sorted(type_ for type_ in types if not _GPU_RESOURCE.fullmatch(type_)):
        yield f"the CTest property RESOURCE_GROUPS is not honoured, since '{others[0]}' is no GPU"
