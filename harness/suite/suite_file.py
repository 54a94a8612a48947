"""Reads a `suite.toml` and the files that it includes."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.spec import Layer, SuiteSpec
from harness.core.tables import convert, within
from harness.suite import layers
from harness.suite.case_tables import check_layer

_NAME_KEY = re.compile(r"""\bname\s*=\s*(["'])(.*?)\1""")


class Declaration(NamedTuple):
    """A `[[case]]` or `[[discover]]` table, and where it is written."""

    kind: str  # "case" or "discover"
    table: Layer
    place: str  # as an error names it
    file: str = ""
    line: int = 0


def read_suite(file: Path) -> tuple[SuiteSpec, list[Declaration]]:
    """Returns the shared tables of the file and of all that it includes, merged, and the cases of them all."""
    merged = SuiteSpec()
    declarations = []
    for path, (spec, text) in _with_included(file, trail=()).items():
        merged = replace(
            spec,
            golden_dir=spec.golden_dir or merged.golden_dir,
            vars=merged.vars | spec.vars,
            defaults=layers.merge(merged.defaults, spec.defaults),
            template=merged.template | spec.template,
            build=merged.build | spec.build,
        )
        for kind, tables in (("case", spec.case), ("discover", spec.discover)):
            for number, (table, line) in enumerate(zip(tables, _lines_of(kind, tables, text), strict=True), 1):
                name = f"'{table['name']}'" if table.get("name") else number
                declarations.append(Declaration(kind, table, f"{short_path(path)}: {kind} {name}", str(path), line))
    return merged, declarations


def shared_layers(spec: SuiteSpec) -> dict[str, Layer]:
    """The defaults and the templates, by the name that an error gives each."""
    return {"defaults": spec.defaults} | {f"template.{name}": table for name, table in spec.template.items()}


def _with_included(file: Path, trail: tuple[Path, ...]) -> dict[Path, tuple[SuiteSpec, str]]:
    """The tables and the text of each included file, once, and last those of this file."""
    with within(short_path(file)):
        spec, text = _read(file)
        included = [(file.parent / name).resolve() for name in spec.include]
        for name, path in zip(spec.include, included, strict=True):
            if path in (*trail, file.resolve()):
                raise HarnessError(f"`include`: '{name}' includes this file in turn; break the circle")
            if not path.is_file():
                raise HarnessError(f"`include`: there is no file {short_path(path)}; give its path from this file")
    files: dict[Path, tuple[SuiteSpec, str]] = {}
    for path in included:
        files |= _with_included(path, (*trail, file.resolve()))
    return files | {file: (spec, text)}


def _read(file: Path) -> tuple[SuiteSpec, str]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        spec = convert(tomllib.loads(text), SuiteSpec)
    except UnicodeDecodeError as error:
        raise HarnessError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"not valid TOML: {error}") from error
    # These are checked now, so that a mistake in one is not blamed on a case that uses it.
    for place, table in shared_layers(spec).items():
        with within(place):
            check_layer(table)
    return spec, text


def _lines_of(kind: str, tables: Sequence[Layer], text: str) -> list[int]:
    """The line of the file on which each table starts. tomllib keeps no positions, so the text is searched."""
    header = re.compile(rf"\s*\[\[\s*{kind}\s*\]\]")
    lines = list(enumerate(text.split("\n"), 1))
    headers = [number for number, line in lines if header.match(line)]
    if len(headers) == len(tables):
        return headers
    # They are inline tables, which have no header.
    first_line_of_name: dict[str, int] = {}
    for number, line in lines:
        for found in _NAME_KEY.finditer(line):
            first_line_of_name.setdefault(found[2], number)
    return [first_line_of_name.get(str(table.get("name")), 1) for table in tables]
