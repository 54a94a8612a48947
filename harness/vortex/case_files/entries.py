"""Reads one case file, by the rules of Vortex's own loader."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml

from harness.core.errors import HarnessError
from harness.core.files import read_text, short_path
from harness.core.keys import Scalar, Words
from harness.core.model import Data
from harness.core.tables import convert, within
from harness.core.text import suggest
from harness.vortex.keys import SHAPE_KEYS, SWITCH_KEYS

_DEFAULT_KEYS = ("configs", "tier", "needs", "touches", "xlen", "known_issue", "tolerance")


class _File(Data, frozen=True):
    category: str
    defaults: dict[str, Any] = {}
    tests: tuple[dict[str, Any], ...] = ()


class Keys(Data, frozen=True):
    """The keys of one item of `tests`."""

    id: str | int
    via: str = "blackbox"
    driver: str = ""
    drivers: Words = ()
    check: str = ""
    tolerance: float = 0.05
    configs: str = ""
    more_configs: str = msgspec.field(default="", name="configs+")
    tier: str = "smoke"
    needs: Words = ()
    touches: Words = ()
    xlen: tuple[Literal[32, 64], ...] = (32, 64)
    known_issue: str = ""

    app: str = ""
    args: str = ""
    flags: str = ""
    shape: dict[str, int | bool] = {}
    dir: str = ""
    target: str = ""
    vars: dict[str, Scalar] = {}
    run: str = ""


class Entry(Data, frozen=True):
    """One item of `tests`, with the file's defaults applied."""

    category: str
    keys: Keys
    line: int
    warnings: Words

    @property
    def drivers(self) -> Words:
        """The driver of each of its cases. That of a case with no driver is empty."""
        if self.keys.check:
            return ("rtlsim",)
        return self.keys.drivers or (self.keys.driver,)

    @property
    def config_hash(self) -> str:
        """The digest by which Vortex's baselines tell that the case has changed since they were recorded."""
        keys = self.keys
        settings = "|".join([keys.app, keys.args, keys.configs, repr(sorted(keys.shape.items()))])
        return hashlib.sha256(settings.encode()).hexdigest()[:16]


def read_entries(path: Path) -> Iterator[Entry]:
    """Raises HarnessError, which names the file."""
    name = short_path(path)
    document, lines = _parse(path)
    with within(name):
        file = convert(_without_empty_keys(document), _File)
    of_file = [
        *_unknown_keys(name, document, _File.__struct_fields__),
        *_unknown_keys(f"{name}: defaults", file.defaults, _DEFAULT_KEYS),
    ]
    defaults = {key: value for key, value in file.defaults.items() if key in _DEFAULT_KEYS}
    for table, line in zip(file.tests, lines, strict=True):
        place = f"{name}:{line}"
        with within(place):
            keys = convert(_without_empty_keys(defaults | table), Keys)
        if keys.more_configs and "configs" not in table:
            keys = msgspec.structs.replace(keys, configs=f"{keys.configs} {keys.more_configs}".strip())
        warnings = (
            *of_file,
            *_unknown_keys(place, table, Keys.__struct_encode_fields__),
            *_unknown_keys(f"{place}: shape", keys.shape, (*SHAPE_KEYS, *SWITCH_KEYS)),
        )
        yield Entry(file.category, keys, line, warnings)


def _parse(path: Path) -> tuple[dict[str, Any], list[int]]:
    """The file's top level, and the line of each item of `tests`."""
    text = read_text(path)
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise HarnessError(f"{short_path(path)}: it is no case file; it needs `category` and `tests`")
        document = loader.construct_document(root)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise HarnessError(f"{short_path(path)}: bad YAML: {' '.join(str(error).split())}") from error
    tests = {key.value: node for key, node in root.value}.get("tests")
    items = tests.value if isinstance(tests, yaml.SequenceNode) else []
    return document, [item.start_mark.line + 1 for item in items]


def _without_empty_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value is not None}


def _unknown_keys(place: str, keys: Iterable[str], known: Words) -> list[str]:
    return [
        f"{place}: the unknown key '{key}' has no effect; {suggest(key, known)}" for key in keys if key not in known
    ]
