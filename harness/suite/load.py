"""Reads a suite and finds every mistake that can be found before anything runs."""

import re
import tomllib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, structs

from harness.core.errors import Blind, HarnessError
from harness.core.files import short_path
from harness.core.model import Case, Suite
from harness.core.spec import BuildSpec, CaseSpec, SuiteSpec
from harness.core.tables import check_layer, convert, within
from harness.core.text import suggest
from harness.suite import layers, variables
from harness.suite.locate import SUITE_FILE, default_golden_dir, locate
from harness.suite.placeholders import as_text, fill, fill_text
from harness.suite.requirements import version_range
from harness.vortex import validation as vortex
from harness.vortex.keys import VortexSpec

_CASE_HEADER = re.compile(r"\s*\[\[\s*case\s*\]\]")
_NAME_KEY = re.compile(r"""\bname\s*=\s*(["'])(.*?)\1""")
_BUILD_MARK = re.compile("\ue000(.*?)\ue000")  # stands for a build's output until it has one


def load_suites(names: Sequence[str], overrides: Mapping[str, str]) -> list[Case]:
    folders: dict[str, Path] = {}
    for folder in map(locate, names):
        if (other := folders.setdefault(folder.name, folder)) != folder:
            raise HarnessError(f"{other} and {folder} are both named '{folder.name}'; rename one, or run them apart")
    cases: list[Case] = []
    declared: set[str] = set()
    for folder in folders.values():
        with within(short_path(folder / SUITE_FILE)):
            spec, text = _read(folder / SUITE_FILE)
            cases += _cases(spec, _case_lines(spec, text), folder, overrides)
        declared.update(spec.vars)
    for name in sorted(overrides.keys() - declared):
        raise HarnessError(f"--var {name}: no suite has it in [vars]; {suggest(name, declared)}")
    return cases


def _read(file: Path) -> tuple[SuiteSpec, str]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        return convert(tomllib.loads(text), SuiteSpec), text
    except UnicodeDecodeError as error:
        raise HarnessError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"not valid TOML: {error}") from error


def _case_lines(spec: SuiteSpec, text: str) -> list[int]:
    """tomllib keeps no positions. Cases that are written inline are found by their names."""
    lines = list(enumerate(text.split("\n"), 1))
    if len(headers := [number for number, line in lines if _CASE_HEADER.match(line)]) == len(spec.case):
        return headers
    names = {found[2]: number for number, line in reversed(lines) for found in _NAME_KEY.finditer(line)}
    return [names.get(str(table.get("name")), 1) for table in spec.case]


def _cases(spec: SuiteSpec, lines: Sequence[int], folder: Path, overrides: Mapping[str, str]) -> list[Case]:
    values = variables.resolve(spec.vars, overrides, folder)
    builds = {}
    for name, table in spec.build.items():
        with within(f"build.{name}"):
            builds[name] = _build(table, values)
    golden_dir = folder / fill_text(spec.golden_dir, values) if spec.golden_dir else default_golden_dir(folder)
    suite = Suite(folder.name, str(folder), str(golden_dir), builds, values)

    shared = {"defaults": spec.defaults} | {f"template.{name}": table for name, table in spec.template.items()}
    for place, table in shared.items():
        with within(place):
            check_layer(table)
    for place, table in shared.items():
        with within(place):
            layers.extended(table, spec.template)

    cases: dict[str, Case] = {}
    for number, table in enumerate(spec.case, 1):
        with within(f"case '{table['name']}'" if table.get("name") else f"case {number}"):
            for case in _expand(suite, spec, table, lines[number - 1]):
                if (other := cases.setdefault(case.slug, case)) is not case:
                    raise HarnessError(f"'{case.name}' has the same name or folder as '{other.name}'; rename one")
    return list(cases.values())


def _build(table: layers.Layer, values: Mapping[str, str]) -> BuildSpec:
    build = convert(table, BuildSpec)
    if bool(build.sources) == bool(build.command):
        raise HarnessError("give it either `sources` or `command`")
    if build.command and not build.output:
        raise HarnessError('add `output`, the file that the command makes, such as "{work}/app"')
    if build.command and len({type(word) for word in build.command}) > 1:
        raise HarnessError("`command` mixes words and lists; write one command, or a list of commands")
    for key in ("flags", "compiler", "hsa") if build.command else ("output",):
        if key in table:
            raise HarnessError(f"`{key}` has no effect beside `{'command' if build.command else 'sources'}`; remove it")
    _check_env(fill(build, {**values, "work": ""}).env)
    return build


def _expand(suite: Suite, suite_spec: SuiteSpec, table: layers.Layer, line: int) -> Iterator[Case]:
    check_layer(table)
    merged = layers.merge(*(layers.extended(layer, suite_spec.template) for layer in (suite_spec.defaults, table)))
    for labels, cell in layers.cells(merged, suite_spec.template):
        spec = convert(cell, CaseSpec)
        if is_vortex := spec.tool == "vortex":
            plain = {axis: label for axis, label in labels.items() if not isinstance(merged["matrix"][axis][0], dict)}
            spec = convert(vortex.with_defaults(cell, plain), CaseSpec)
        own = {
            name: variables.absolute_if_relative(as_text(value), Path(suite.folder))
            for name, value in spec.vars.items()
        }
        for name in (*own, *labels):
            variables.require_free(name)
        values = ({"driver": "{driver}"} if is_vortex else {}) | suite.variables | own | labels
        marks = {f"build.{name}": f"\ue000{name}\ue000" for name in suite.builds}
        trial = fill(spec, values | marks | {"work": "work"})
        _check(trial)
        cell_name = f"[{','.join(f'{axis}={label}' for axis, label in labels.items())}]" if labels else ""
        used = set(_BUILD_MARK.findall(repr(trial).replace("\\ue000", "\ue000"))) & suite.builds.keys()
        yield Case(suite, spec.name + cell_name, spec, values, tuple(sorted(used)), line)


def _check(spec: CaseSpec) -> None:
    if not spec.name.strip() or not spec.name.isprintable():
        raise HarnessError('it needs a `name` of printable characters, such as name = "copy"')
    if spec.tool == "vortex":
        vortex.check(spec)
    elif spec.replay or spec.vortex != VortexSpec():
        raise HarnessError(f'`{"replay" if spec.replay else "vortex"}` has no effect without tool = "vortex"; set it')
    elif not spec.run:
        raise HarnessError('it needs a command, such as run = ["./app", "--flag"]')
    if spec.xfail and spec.expect_failure:
        raise HarnessError("`xfail` and `expect_failure` contradict each other; keep one")
    _check_env(spec.env)
    version_range(spec.requires.rocm)
    for key, regex in _patterns(spec):
        _check_regex(key, regex)


def _patterns(table: Struct, path: str = "") -> Iterator[tuple[str, str]]:
    for key, value in structs.asdict(table).items():
        for item in value if isinstance(value, tuple) else [value] * bool(value):
            if isinstance(item, Struct):
                yield from _patterns(item, f"{path}{key}.")
            elif key.endswith("regex"):
                yield path + key, item


def _check_regex(key: str, regex: str) -> None:
    try:
        with warnings.catch_warnings(action="error"):  # such as `[[:digit:]]`, which Python reads in another way
            compiled = re.compile(regex)
    except (re.error, FutureWarning, DeprecationWarning, OverflowError, RecursionError) as error:
        fix = "correct it, or put \\ before a character that is meant literally"
        raise HarnessError(f"`{key}`: bad regex '{regex}': {error}; {fix}") from error
    if compiled.search("") and compiled.search("\ue001"):
        raise Blind(f"`{key}`: '{regex}' matches every line; make it match some text")


def _check_env(env: Mapping[str, str]) -> None:
    for name in env:
        if not re.fullmatch(r"[^=\0]+", name):
            raise HarnessError(f"`env`: '{name}' cannot be a variable's name; rename it")
