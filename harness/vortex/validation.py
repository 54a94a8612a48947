"""Finds the mistakes in a case of the tool `vortex` that the types of its keys do not catch."""

import re
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import asdict

from harness.core.errors import HarnessError
from harness.core.spec import CaseSpec, Recording
from harness.core.text import counted, suggest
from harness.vortex.keys import SHAPE_KEYS, Driver, VortexSpec

_NOT_PLAIN = re.compile(r"[^\w@%+=:,./ -]")
_NOT_PLAIN_IN_QUOTES = re.compile(r'[$`"\\\n]')


def validate(spec: CaseSpec, vortex: VortexSpec, recordings: Sequence[Recording]) -> None:
    """Raises HarnessError for the first mistake. The placeholders must have been filled in."""
    forms = [
        key for key, value in (("vortex.app", vortex.app), ("vortex.target", vortex.target), ("run", spec.run)) if value
    ]
    if len(forms) > 1 or not (forms or recordings):
        raise HarnessError('give it one of `vortex.app`, `vortex.target` and `run`, such as vortex.app = "demo"')
    if not vortex.app and vortex.args:
        raise HarnessError("`vortex.args` has no effect without `vortex.app`; use `tool_args`")
    if not vortex.target and vortex.dir:
        raise HarnessError("`vortex.dir` has no effect without `vortex.target`; remove it")
    if vortex.app and spec.cwd:
        raise HarnessError("`cwd` cannot be set for blackbox.sh, which runs in the case's own folder; remove it")
    _check_values(vortex)
    if recordings and len(recordings) != len(vortex.drivers):
        runs = f"{counted(len(vortex.drivers), 'run')} ({', '.join(vortex.drivers)})"
        raise HarnessError(f"`replay` needs a recording for each of {runs}; list them, or put {{driver}} in `log`")
    if vortex.app:
        _check_safe_for_eval(spec, vortex)


def _check_values(vortex: VortexSpec) -> None:
    for driver in vortex.drivers:
        if driver not in get_args(Driver):
            raise HarnessError(f"`vortex.driver` cannot be '{driver}'; {suggest(driver, get_args(Driver))}")
    if not 0 < len(vortex.drivers) == len(set(vortex.drivers)):
        raise HarnessError("`vortex.driver` must name at least one driver, and each only once")
    for key, value in asdict(vortex).items():
        if key in (*SHAPE_KEYS, "debug", "perf") and (value != "" or key == "debug"):
            if not re.fullmatch(r"[1-9]\d{0,5}" if key in SHAPE_KEYS else r"\d{1,3}", str(value), re.ASCII):
                raise HarnessError(
                    f"`vortex.{key}` needs a whole number{' above 0' * (key in SHAPE_KEYS)}, not '{value}'"
                )
        elif key.endswith("cache") and str(value).lower() not in ("true", "false"):
            raise HarnessError(f"`vortex.{key}` needs true or false, not '{value}'")


def _check_safe_for_eval(spec: CaseSpec, vortex: VortexSpec) -> None:
    """blackbox.sh hands these to `eval`, and make then to a shell that splits them at spaces."""
    if "CONFIGS" in spec.env:
        raise HarnessError("`env` sets CONFIGS; use `vortex.configs`")
    texts = {"vortex.args": vortex.args, "vortex.configs": vortex.configs, "tool_args": spec.tool_args}
    rules = [(key, word, _NOT_PLAIN) for key, words in texts.items() for word in words]
    for key, word, unsafe in [*rules, ("vortex.app", vortex.app, _NOT_PLAIN_IN_QUOTES)]:
        if found := unsafe.search(word.replace("{driver}", "")):
            raise HarnessError(f"`{key}`: blackbox.sh would give the {found[0]!r} in {word!r} to a shell; remove it")
    for word in spec.tool_args:
        if (key := word.partition("=")[0].removeprefix("--")) in (*VortexSpec.__struct_fields__, "log"):
            fix = "remove it" if key == "log" else f"use `vortex.{key}`"
            raise HarnessError(f"`tool_args` has --{key}, which the harness must set itself; {fix}")
