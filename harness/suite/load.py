"""Reads a suite and finds every mistake that can be found before anything runs."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Case, Suite
from harness.core.spec import CaseSpec, Layer, SuiteSpec
from harness.core.tables import convert, within
from harness.core.text import suggest
from harness.suite import layers, variables
from harness.suite.case_tables import check_layer, convert_case, spec_type_for
from harness.suite.locate import SUITE_FILE, default_golden_dir, locate
from harness.suite.placeholders import as_text, fill, fill_text
from harness.suite.validation import validate_case, validated_build

_CASE_HEADER = re.compile(r"\s*\[\[\s*case\s*\]\]")
_NAME_KEY = re.compile(r"""\bname\s*=\s*(["'])(.*?)\1""")
_BUILD_MARK = "\ue000"  # a private-use character, which no suite holds


def load_suites(names: Sequence[str], overrides: Mapping[str, str]) -> list[Case]:
    """The cases of the suites with these names or folders. `overrides` has the values of --var."""
    folders: dict[str, Path] = {}
    for folder in map(locate, names):
        other = folders.setdefault(folder.name, folder)
        if other != folder:
            raise HarnessError(f"{other} and {folder} are both named '{folder.name}'; rename one, or run them apart")
    cases: list[Case] = []
    declared: set[str] = set()
    for folder in folders.values():
        with within(short_path(folder / SUITE_FILE)):
            spec, text = _read(folder / SUITE_FILE)
            cases += _cases(_suite(spec, folder, overrides), spec, _case_lines(spec, text))
        declared.update(spec.vars)
    if unknown := overrides.keys() - declared:
        name = min(unknown)
        raise HarnessError(f"--var {name}: no suite has it in [vars]; {suggest(name, declared)}")
    return cases


def _read(file: Path) -> tuple[SuiteSpec, str]:
    """Returns the top-level tables of a `suite.toml`, and its text."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        return convert(tomllib.loads(text), SuiteSpec), text
    except UnicodeDecodeError as error:
        raise HarnessError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"not valid TOML: {error}") from error


def _case_lines(spec: SuiteSpec, text: str) -> list[int]:
    """The line of the file on which each case starts. tomllib keeps no positions, so the text is searched."""
    lines = list(enumerate(text.split("\n"), 1))
    headers = [number for number, line in lines if _CASE_HEADER.match(line)]
    if len(headers) == len(spec.case):
        return headers
    # The cases are inline tables, which have no header.
    first_line_of_name: dict[str, int] = {}
    for number, line in lines:
        for found in _NAME_KEY.finditer(line):
            first_line_of_name.setdefault(found[2], number)
    return [first_line_of_name.get(str(table.get("name")), 1) for table in spec.case]


def _suite(spec: SuiteSpec, folder: Path, overrides: Mapping[str, str]) -> Suite:
    values = variables.resolve(spec.vars, overrides, folder)
    builds = {}
    for name, table in spec.build.items():
        with within(f"build.{name}"):
            builds[name] = validated_build(table, values)
    golden_dir = default_golden_dir(folder)
    if spec.golden_dir:
        golden_dir = folder / fill_text(spec.golden_dir, values)
    return Suite(folder.name, str(folder), str(golden_dir), builds, values)


def _cases(suite: Suite, spec: SuiteSpec, lines: Sequence[int]) -> list[Case]:
    # Shared layers are checked first, so that a mistake in one is not blamed on a case that uses it.
    shared = {"defaults": spec.defaults} | {f"template.{name}": table for name, table in spec.template.items()}
    for place, table in shared.items():
        with within(place):
            check_layer(table)
    for place, table in shared.items():
        with within(place):
            layers.extended(table, spec.template)

    cases: dict[str, Case] = {}
    for number, table in enumerate(spec.case, 1):
        place = f"case '{table['name']}'" if table.get("name") else f"case {number}"
        with within(place):
            for case in _expand(suite, spec, table, lines[number - 1]):
                other = cases.setdefault(case.slug, case)
                if other is not case:
                    raise HarnessError(f"'{case.name}' has the same name or folder as '{other.name}'; rename one")
    return list(cases.values())


def _expand(suite: Suite, suite_spec: SuiteSpec, table: Layer, line: int) -> Iterator[Case]:
    """Yields a case for each cell of the matrix of one `[[case]]` table."""
    check_layer(table)
    templates = suite_spec.template
    merged = layers.merge(layers.extended(suite_spec.defaults, templates), layers.extended(table, templates))
    plain_axes = [axis for axis, values in merged.get("matrix", {}).items() if not isinstance(values[0], dict)]
    for labels, cell in layers.cells(merged, templates):
        spec_type = spec_type_for(cell)
        spec = convert_case(cell, spec_type)
        # Defaults are added only now, since working them out needs keys of the right types.
        completed = spec_type.with_defaults(cell, {axis: labels[axis] for axis in plain_axes})
        if completed != cell:
            spec = convert_case(completed, spec_type)
        yield _case(suite, spec, labels, line)


def _case(suite: Suite, spec: CaseSpec, labels: dict[str, str], line: int) -> Case:
    """The validated case for one cell of a matrix. `labels` has the cell's value on each axis."""
    case_variables = {}
    for name, value in spec.vars.items():
        case_variables[name] = variables.absolute_if_relative(as_text(value), Path(suite.folder))
    for name in (*case_variables, *labels):
        variables.require_not_built_in(name)
    values = spec.own_placeholders() | suite.variables | case_variables | labels

    # Each {build.NAME} is filled with a mark. The marks that then appear in the case show which builds it uses.
    marks = {name: f"{_BUILD_MARK}{name}{_BUILD_MARK}" for name in suite.builds}
    build_values = {f"build.{name}": mark for name, mark in marks.items()}
    filled = fill(spec, values | build_values | {"work": "work"})
    validate_case(filled)
    escaped_mark = repr(_BUILD_MARK).strip("'")
    all_text = repr(filled).replace(escaped_mark, _BUILD_MARK)
    builds = tuple(sorted(name for name, mark in marks.items() if mark in all_text))

    name = spec.name
    if labels:
        cell = ",".join(f"{axis}={label}" for axis, label in labels.items())
        name = f"{name}[{cell}]"
    return Case(suite, name, spec, values, builds, line)
