"""Loads suites, and finds every mistake that can be found before any case runs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Case, Suite
from harness.core.placeholders import escaped, fill_text
from harness.core.spec import SuiteSpec
from harness.core.tables import within
from harness.core.text import suggest
from harness.suite import layers, variables
from harness.suite.discover import RunListing, discovered_cases
from harness.suite.expand import cells_of, make_case
from harness.suite.locate import SUITE_FILE, default_golden_dir, locate
from harness.suite.relations import with_relations
from harness.suite.suite_file import Declaration, read_suite, shared_layers
from harness.suite.validation import validated_build


def _cannot_run(case: Case, file: str) -> str:
    raise HarnessError("its tests can be listed only in a run")


def load_suites(names: Sequence[str], overrides: Mapping[str, str], run: RunListing = _cannot_run) -> list[Case]:
    """The cases of the suites with these names or folders. `overrides` has the values of --var."""
    folders: dict[str, Path] = {}
    for folder in map(locate, names):
        other = folders.setdefault(folder.name, folder)
        if other != folder:
            raise HarnessError(f"{other} and {folder} are both named '{folder.name}'; rename one, or run them apart")
    cases: list[Case] = []
    declared: set[str] = set()
    for folder in folders.values():
        shared, declarations = read_suite(folder / SUITE_FILE)
        with within(short_path(folder / SUITE_FILE)):
            suite = _suite(shared, folder, overrides)
        cases += _cases(suite, shared, declarations, run)
        declared.update(shared.vars)
    if unknown := overrides.keys() - declared:
        name = min(unknown)
        raise HarnessError(f"--var {name}: no suite has it in [vars]; {suggest(name, declared)}")
    return cases


def load_ctest(build: Path, args: Sequence[str], runs_kernels: bool, run: RunListing) -> list[Case]:
    """The cases of a suite named `ctest`, which has nothing but the tests of this CMake build."""
    folder = str(build.absolute())
    suite = Suite("ctest", folder, golden_dir="", builds={}, variables={"suite": folder})
    table = {"ctest": ".", "args": [escaped(word) for word in args], "requires": {"kernels": runs_kernels}}
    return _cases(suite, SuiteSpec(), [Declaration("discover", table, f"--ctest {build}")], run)


def load_case_files(framework: str, folder: Path) -> list[Case]:
    """The cases of a suite that has nothing but the framework's case files in this folder."""
    path, name = str(folder.absolute()), case_files_suite(framework)
    suite = Suite(name, path, golden_dir="", builds={}, variables={"suite": path})
    return _cases(suite, SuiteSpec(), [Declaration("discover", {framework: "."}, f"--{name}")], _cannot_run)


def case_files_suite(framework: str) -> str:
    """The name of that suite, which is also that of the flag that asks for it."""
    return f"{framework}-cases"


def _suite(spec: SuiteSpec, folder: Path, overrides: Mapping[str, str]) -> Suite:
    values = variables.resolve(spec.vars, overrides, folder)
    builds = {}
    for name, table in spec.build.items():
        with within(f"build.{name}"):
            builds[name] = validated_build(table, values)
    for place, table in shared_layers(spec).items():
        with within(place):
            layers.extended(table, spec.template)  # it raises for an unknown template or a circle
    golden_dir = default_golden_dir(folder)
    if spec.golden_dir:
        golden_dir = folder / fill_text(spec.golden_dir, values)
    return Suite(folder.name, str(folder), str(golden_dir), builds, values)


def _cases(suite: Suite, shared: SuiteSpec, declarations: Iterable[Declaration], run: RunListing) -> list[Case]:
    cases: dict[str, Case] = {}
    for declaration in declarations:
        with within(declaration.place):
            if declaration.kind == "discover":
                made = discovered_cases(suite, shared, declaration, run)
            else:
                made = (make_case(suite, cell, declaration) for cell in cells_of(declaration.table, shared))
            for case in made:
                other = cases.setdefault(case.slug, case)
                if other is not case:
                    raise HarnessError(f"'{case.name}' has the same name or folder as '{other.name}'; rename one")
    return with_relations(list(cases.values()))
