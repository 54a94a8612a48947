"""Finds the mistakes in a case or a build that the types of their keys do not catch."""

import re
import warnings
from collections.abc import Iterator, Mapping

from msgspec import Struct, structs

from harness.checks import failure_kinds
from harness.core.errors import CannotFail, HarnessError
from harness.core.spec import BuildSpec, CaseSpec, Layer
from harness.core.tables import convert, require_one_of
from harness.suite.placeholders import fill
from harness.suite.requirements import version_range


def validated_build(table: Layer, variables: Mapping[str, str]) -> BuildSpec:
    """Returns a `[build.NAME]` table as a spec, or raises HarnessError."""
    build = convert(table, BuildSpec)
    if bool(build.sources) == bool(build.command):
        raise HarnessError("give it either `sources` or `command`")
    if build.command:
        if not build.output:
            raise HarnessError('add `output`, the file that the command makes, such as "{work}/app"')
        if len({type(word) for word in build.command}) > 1:
            raise HarnessError("`command` mixes words and lists; write one command, or a list of commands")
        _refuse_beside("command", table, "flags", "compiler", "hsa")
    else:
        _refuse_beside("sources", table, "output")
    _validate_env(fill(build, {**variables, "work": ""}).env)
    return build


def validate_case(spec: CaseSpec) -> None:
    """Raises HarnessError for the first mistake in a case whose placeholders are filled in."""
    if not spec.name.strip() or not spec.name.isprintable():
        raise HarnessError('it needs a `name` of printable characters, such as name = "copy"')
    spec.validate()
    if spec.xfail and spec.expect_failure:
        raise HarnessError("`xfail` and `expect_failure` contradict each other; keep one")
    if spec.expect_failure:
        require_one_of("expect_failure.kind", spec.expect_failure.kind, failure_kinds())
    if spec.skip_exit_code == spec.exit_code:
        raise HarnessError("`skip_exit_code` is the same as `exit_code`, so the case could never pass; change one")
    _validate_env(spec.env)
    if spec.requires.rocm:
        version_range(spec.requires.rocm)
    for key, regex in _regexes(spec):
        _validate_regex(key, regex)


def _refuse_beside(present: str, table: Layer, *keys: str) -> None:
    """Raises HarnessError if the table has one of `keys`, which mean nothing together with the key `present`."""
    for key in keys:
        if key in table:
            raise HarnessError(f"`{key}` has no effect beside `{present}`; remove it")


def _regexes(table: Struct, path: str = "") -> Iterator[tuple[str, str]]:
    """Yields the path and value of each key that ends in `regex`, at any depth."""
    for key, value in structs.asdict(table).items():
        if not value:
            continue
        items = value if isinstance(value, tuple) else [value]
        for item in items:
            if isinstance(item, Struct):
                yield from _regexes(item, f"{path}{key}.")
            elif key.endswith("regex"):
                yield path + key, item


def _validate_regex(key: str, regex: str) -> None:
    try:
        with warnings.catch_warnings(action="error"):  # such as `[[:digit:]]`, which Python reads in another way
            compiled = re.compile(regex)
    except (re.error, FutureWarning, DeprecationWarning, OverflowError, RecursionError) as error:
        fix = "correct it, or put \\ before a character that is meant literally"
        raise HarnessError(f"`{key}`: bad regex '{regex}': {error}; {fix}") from error
    unlikely_line = "\ue001"
    if compiled.search("") and compiled.search(unlikely_line):
        raise CannotFail(f"`{key}`: '{regex}' matches every line; make it match some text")


def _validate_env(env: Mapping[str, str]) -> None:
    for name in env:
        if not re.fullmatch(r"[^=\0]+", name):
            raise HarnessError(f"`env`: '{name}' cannot be a variable's name; rename it")
