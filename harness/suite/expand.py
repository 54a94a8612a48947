"""Makes cases of a table: merges its layers, and validates each cell of its matrix."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.core.model import Case, Suite
from harness.core.placeholders import fill_known
from harness.core.spec import Layer, SuiteSpec
from harness.suite import layers, variables
from harness.suite.case_tables import check_layer, convert_case, spec_type_for
from harness.suite.enums import with_filled_enums
from harness.suite.placeholders import as_text, filled_spec
from harness.suite.suite_file import Declaration
from harness.suite.validation import validate_case

_BUILD_MARK = "\ue000"  # a private-use character, which no suite holds


class Cell(NamedTuple):
    """One cell of a matrix, or the whole table if it has none."""

    table: Layer  # with all its layers merged
    labels: dict[str, str]  # its value on each axis
    plain_axes: tuple[str, ...]  # those whose values are not rows

    def name_of(self, case: str) -> str:
        """The name of a case in this cell, such as `copy[threads=4]`."""
        if not self.labels:
            return case
        values = ",".join(f"{axis}={label}" for axis, label in self.labels.items())
        return f"{case}[{values}]"


def cells_of(table: Layer, shared: SuiteSpec) -> Iterator[Cell]:
    check_layer(table)
    merged = layers.merge(layers.extended(shared.defaults, shared.template), layers.extended(table, shared.template))
    plain_axes = tuple(axis for axis, values in merged.get("matrix", {}).items() if not isinstance(values[0], dict))
    for labels, cell in layers.cells(merged, shared.template):
        yield Cell(cell, labels, plain_axes)


def make_case(suite: Suite, cell: Cell, declaration: Declaration) -> Case:
    """The validated case. Raises HarnessError."""
    values = variables_of(suite, cell)
    spec_type = spec_type_for(cell.table)
    table = with_filled_enums(cell.table, spec_type, values)
    spec = convert_case(table, spec_type)
    # Defaults are added only now, since working them out needs keys of the right types.
    completed = spec_type.with_defaults(table, {axis: cell.labels[axis] for axis in cell.plain_axes})
    if completed != table:
        spec = convert_case(completed, spec_type)
    values = spec.own_placeholders() | values

    # Each {build.NAME} is filled with a mark. The marks that then appear in the case show which builds it uses.
    marks = {name: f"{_BUILD_MARK}{name}{_BUILD_MARK}" for name in suite.builds}
    filled = filled_spec(spec, values, {f"build.{name}": mark for name, mark in marks.items()}, work="work")
    validate_case(filled)
    escaped_mark = repr(_BUILD_MARK).strip("'")
    all_text = repr(filled).replace(escaped_mark, _BUILD_MARK)
    builds = tuple(sorted(name for name, mark in marks.items() if mark in all_text))
    name = cell.name_of(spec.name)
    return Case(suite, name, spec, values, builds, declaration.line, declaration.file, shard_group=filled.shard_group())


def variables_of(suite: Suite, cell: Cell) -> dict[str, str]:
    """The suite's variables, the case's own and its axes. One of its own may use the others, and its own above it."""
    values = suite.variables | cell.labels
    for name, value in cell.table.get("vars", {}).items():
        variables.require_not_built_in(name)
        values[name] = variables.absolute_if_relative(fill_known(as_text(value), values), Path(suite.folder))
    for axis in cell.labels:
        variables.require_not_built_in(axis)
    return values | cell.labels
