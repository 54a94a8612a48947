"""Makes a case for each test of a `[[discover]]` table."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.core.errors import HarnessError, Unavailable
from harness.core.model import Batch, Case, Suite
from harness.core.spec import DiscoverSpec, Layer, SuiteSpec
from harness.core.tables import convert, within
from harness.core.text import matches, suggest
from harness.frameworks import FRAMEWORKS
from harness.frameworks.framework import Framework, Listed
from harness.suite import layers
from harness.suite.case_tables import check_layer
from harness.suite.expand import Cell, cells_of, make_case, variables_of
from harness.suite.suite_file import Declaration
from harness.tools import TOOLS

# Builds and runs a case, and returns the text of a file in its folder. It raises Unavailable if the case is skipped,
# and HarnessError if it is red.
RunListing = Callable[[Case, str], str]

_KEYS_FOR_LISTING = ("vars", "requires", "before", "cwd", "env", "pass_env", "unset_env", "ignore_regex")
_LISTING_BYTES = 1 << 30
_MOST_SUGGESTED = 2000


def discovered_cases(suite: Suite, shared: SuiteSpec, declaration: Declaration, run: RunListing) -> Iterator[Case]:
    """Lists the tests, once for each cell of the table's matrix. Raises HarnessError."""
    names = [name for name in FRAMEWORKS if isinstance(declaration.table.get(name), str) and declaration.table[name]]
    spec_type = FRAMEWORKS[names[0]].spec_type if names else DiscoverSpec
    own_keys = {key: value for key, value in declaration.table.items() if key in spec_type.__struct_fields__}
    case_keys = {key: value for key, value in declaration.table.items() if key not in own_keys}
    spec = convert(own_keys, spec_type)
    if len(names) != 1:
        of_plugins = "".join(f' or {name} = "DIR"' for name in FRAMEWORKS if name not in DiscoverSpec.__struct_fields__)
        raise HarnessError(f'give it either ctest = "BUILD_DIR" or gtest = "PROGRAM"{of_plugins}')
    if "run" in case_keys:
        raise HarnessError(f"`run` has no effect beside `{names[0]}`; put the program's arguments in `args`")
    overrides = {glob: _checked_override(glob, layer, shared) for glob, layer in spec.override.items()}

    for cell in cells_of(case_keys, shared):
        framework = FRAMEWORKS[names[0]](spec, cell.table, Path(suite.folder))
        yield from _Discovery(suite, declaration, cell, framework, overrides, spec.batch).cases(run)


def _checked_override(glob: str, layer: Layer, shared: SuiteSpec) -> Layer:
    with within(f"override '{glob}'"):
        check_layer(layer)
        layer = layers.extended(layer, shared.template)
        if reserved := {"name", "matrix", "run"} & layer.keys():
            raise HarnessError(f"it cannot set `{min(reserved)}`; remove it")
    return layer


class _Discovery:
    """The cases of one cell of a `[[discover]]` table."""

    def __init__(
        self,
        suite: Suite,
        declaration: Declaration,
        cell: Cell,
        framework: Framework,
        overrides: dict[str, Layer],
        batch_size: int,
    ) -> None:
        self._suite = suite
        self._declaration = declaration
        self._cell = cell
        self._framework = framework
        self._overrides = overrides
        self._batch_size = batch_size
        self._alike: dict[tuple[int, tuple[str, ...]], Case] = {}

    def cases(self, run: RunListing) -> list[Case]:
        file = self._framework.listing_file
        if not file:
            return self._listed_cases(list(self._framework.tests("", variables_of(self._suite, self._cell))))
        listing_case = self._listing_case(with_requirements=True)
        try:
            listing = run(listing_case, file)
        except Unavailable:
            # The cases will be skipped here, but their names are worth having, and most programs can list them anyway.
            try:
                listing = run(self._listing_case(with_requirements=False), file)
            except HarnessError:
                if whole := self._framework.whole():
                    return [replace(self._case(whole), batch=None)]
                raise
        return self._listed_cases(list(self._framework.tests(listing, listing_case.variables)))

    def _listing_case(self, with_requirements: bool) -> Case:
        table = {key: value for key, value in self._cell.table.items() if key in _KEYS_FOR_LISTING}
        tool = self._cell.table.get("tool", "none")
        if not with_requirements:
            table.pop("requires", None)
        if tool in TOOLS and TOOLS[tool].is_tracer:  # the program is then built against HSA
            table = layers.merge(table, {"requires": {"hsa": True}})
        table |= self._framework.listing_keys() | {"name": "listing", "output_limit": _LISTING_BYTES}
        return make_case(self._suite, self._cell._replace(table=table), self._declaration)

    def _listed_cases(self, tests: Sequence[Listed]) -> list[Case]:
        names = [test.name for test in tests]
        for glob in self._overrides:
            if not any(self._is_named(name, glob) for name in names):
                raise HarnessError(f"override '{glob}' matches no test; {suggest(glob, names[:_MOST_SUGGESTED])}")
        return [self._case(test) for test in tests]

    def _is_named(self, case: str, glob: str) -> bool:
        return matches(case, [self._framework.name_in_suite(glob)])

    def _case(self, listed: Listed) -> Case:
        # Thousands of tests may have the same keys, which are then merged and validated only once.
        globs = tuple(glob for glob in self._overrides if self._is_named(listed.name, glob))
        if (id(listed.keys), globs) not in self._alike:
            with within(f"test '{listed.name}'"):
                self._alike[id(listed.keys), globs] = self._validated_case(listed, globs)
        alike = self._alike[id(listed.keys), globs]
        return replace(
            alike,
            name=self._cell.name_of(listed.name),
            spec=replace(alike.spec, name=listed.name),
            variables=alike.variables | (listed.variables or {}),
            test=listed.test,
            file=listed.file or alike.file,
            line=listed.line or alike.line,
        )

    def _validated_case(self, listed: Listed, globs: Sequence[str]) -> Case:
        """The case with the keys of the table, of the test, and of the overrides that `globs` name."""
        table = layers.merge(_with_own_keys(self._cell.table, listed.keys), *(self._overrides[glob] for glob in globs))
        table = self._framework.completed(table) | {"name": listed.name}
        suite = replace(self._suite, variables=self._suite.variables | (listed.variables or {}))
        case = replace(make_case(suite, self._cell._replace(table=table), self._declaration), suite=self._suite)
        if self._batch_size and not globs:
            return replace(case, batch=Batch(case.title, self._batch_size))
        return case


def _with_own_keys(table: Layer, own: Layer) -> Layer:
    """Merges a test's own keys on top of the table. Lists are joined, so that both give tags, for example."""
    joined = {key: [*value, *table.get(key, ())] for key, value in own.items() if isinstance(value, list)}
    joined.pop("run", None)
    return layers.merge(table, own, joined)
