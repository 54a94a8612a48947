"""Merges defaults, templates, a case and its matrix rows into one table for each cell of the matrix."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from harness.core.errors import HarnessError
from harness.core.keys import Scalar
from harness.core.spec import Layer
from harness.core.tables import within
from harness.core.text import suggest
from harness.suite.case_tables import check_layer
from harness.suite.placeholders import as_text

MOST_CELLS = 10_000


class _Row(NamedTuple):
    """One value of a matrix axis."""

    label: str  # how it appears in the case's name
    layer: Layer  # the case keys that it sets; a plain value sets none


def merge(*layers: Layer) -> Layer:
    """Merges tables key by key, at every depth. Any other value replaces the one of an earlier layer."""
    merged: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict) and isinstance(merged.get(key), dict):
                merged[key] = merge(merged[key], value)
            else:
                merged[key] = value
    return merged


def extended(layer: Layer, templates: Mapping[str, Layer], trail: tuple[str, ...] = ()) -> Layer:
    """The layer, merged on top of the template that it `extends`. `trail` has the templates that led here."""
    name = layer.get("extends")
    if not name:
        return layer
    if name in trail:
        raise HarnessError(f"templates extend each other in a circle: {' > '.join([*trail, name])}; break it")
    if name not in templates:
        raise HarnessError(f"`extends` names the unknown template '{name}'; {suggest(name, templates)}")
    return merge(extended(templates[name], templates, (*trail, name)), layer, {"extends": ""})


def cells(table: Layer, templates: Mapping[str, Layer]) -> Iterator[tuple[dict[str, str], Layer]]:
    """For each cell of the table's matrix, yields its value on every axis and its merged table."""
    axes = table.get("matrix", {})
    size = math.prod(len(values) for values in axes.values())
    if size > MOST_CELLS:
        raise HarnessError(f"the matrix has {size:,} cells, and the limit is {MOST_CELLS:,}; split the case")
    rows_by_axis = []
    for axis, values in axes.items():
        rows_by_axis.append([_row(axis, value, templates) for value in values])
    for rows in itertools.product(*rows_by_axis):
        labels = {axis: row.label for axis, row in zip(axes, rows, strict=True)}
        yield labels, merge(table | {"matrix": {}}, *(row.layer for row in rows))


def _row(axis: str, value: Scalar | Layer, templates: Mapping[str, Layer]) -> _Row:
    if not isinstance(value, dict):
        return _Row(as_text(value), {})
    with within(f"matrix.{axis}"):
        if not isinstance(value.get("id"), Scalar):
            raise HarnessError('every row needs an id, such as { id = "plain" }')
        layer = {key: item for key, item in value.items() if key != "id"}
        check_layer(layer)
        layer = extended(layer, templates)
        if reserved := {"name", "matrix"} & layer.keys():
            raise HarnessError(f"a row cannot set `{min(reserved)}`; set it on the case")
    return _Row(as_text(value["id"]), layer)
