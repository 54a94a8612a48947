"""Merges defaults, templates, a case and its matrix rows into one table for each cell of the matrix."""

import itertools
import math
from collections.abc import Iterator, Mapping

from harness.core.errors import HarnessError
from harness.core.keys import Scalar
from harness.core.spec import Layer
from harness.core.tables import within
from harness.core.text import suggest
from harness.suite.case_tables import check_layer
from harness.suite.placeholders import as_text

MOST_CELLS = 10_000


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
    if (size := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise HarnessError(f"the matrix has {size:,} cells, and the limit is {MOST_CELLS:,}; split the case")
    rows = [[_row(axis, value, templates) for value in values] for axis, values in axes.items()]
    for cell in itertools.product(*rows):
        labels = dict(zip(axes, (label for label, _ in cell), strict=True))
        yield labels, merge(table | {"matrix": {}}, *(layer for _, layer in cell))


def _row(axis: str, value: Scalar | Layer, templates: Mapping[str, Layer]) -> tuple[str, Layer]:
    """The label of one value of an axis, and the keys that it sets. Only a table sets any."""
    if not isinstance(value, dict):
        return as_text(value), {}
    with within(f"matrix.{axis}"):
        if not isinstance(value.get("id"), Scalar):
            raise HarnessError('every row needs an id, such as { id = "plain" }')
        layer = {key: item for key, item in value.items() if key != "id"}
        check_layer(layer)
        layer = extended(layer, templates)
        if reserved := {"name", "matrix"} & layer.keys():
            raise HarnessError(f"a row cannot set `{min(reserved)}`; set it on the case")
    return as_text(value["id"]), layer
