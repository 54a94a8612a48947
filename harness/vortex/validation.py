"""Finds the mistakes in a case of the tool `vortex` that the types of its keys do not catch."""

import re
from collections.abc import Sequence
from typing import get_args

from harness.core.errors import HarnessError
from harness.core.spec import CaseSpec, Recording
from harness.core.text import counted, suggest
from harness.vortex.keys import SHAPE_KEYS, SWITCH_KEYS, Driver, VortexSpec

_NOT_PLAIN = re.compile(r"[^\w@%+=:,./ -]")
_NOT_PLAIN_IN_QUOTES = re.compile(r'[$`"\\\n]')


def validate(spec: CaseSpec, vortex: VortexSpec, recordings: Sequence[Recording]) -> None:
    """Raises HarnessError for the first mistake. The placeholders must have been filled in."""
    ways_to_run = [way for way in (vortex.app, vortex.target, vortex.random != "", vortex.assembly, spec.run) if way]
    if len(ways_to_run) > 1 or not (ways_to_run or recordings):
        ways = "`vortex.app`, `vortex.target`, `vortex.random`, `vortex.assembly` and `run`"
        raise HarnessError(f'give it one of {ways}, such as vortex.app = "demo"')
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
    if vortex.is_assembly:
        _check_assembly(spec, vortex)


def _check_assembly(spec: CaseSpec, vortex: VortexSpec) -> None:
    """Raises HarnessError for a key that the standalone simulators cannot follow."""
    if not set(vortex.drivers) <= {"simx", "rtlsim"}:
        raise HarnessError("a kernel in assembly runs only on simx and rtlsim; correct `vortex.driver`")
    if spec.tool_args:
        raise HarnessError("`tool_args` has no effect on a kernel in assembly; remove it")
    if vortex.random != "":
        _require_number("random", vortex.random, r"\d{1,20}", "a whole number")


def _check_values(vortex: VortexSpec) -> None:
    """Raises HarnessError for a bad driver, number or switch. Their types allow any text, for placeholders."""
    for driver in vortex.drivers:
        if driver not in get_args(Driver):
            raise HarnessError(f"`vortex.driver` cannot be '{driver}'; {suggest(driver, get_args(Driver))}")
    if not vortex.drivers or len(set(vortex.drivers)) < len(vortex.drivers):
        raise HarnessError("`vortex.driver` must name at least one driver, and each only once")
    for key in SHAPE_KEYS:
        if getattr(vortex, key) != "":
            _require_number(key, getattr(vortex, key), r"[1-9]\d{0,5}", "a whole number above 0")
    for key in SWITCH_KEYS:
        value = getattr(vortex, key)
        if str(value).lower() not in ("true", "false"):
            raise HarnessError(f"`vortex.{key}` needs true or false, not '{value}'")
    _require_number("debug", vortex.debug, r"\d{1,3}", "a whole number")
    if vortex.perf != "":
        _require_number("perf", vortex.perf, r"\d{1,3}", "a whole number")


def _require_number(key: str, value: int | str, pattern: str, description: str) -> None:
    if not re.fullmatch(pattern, str(value), re.ASCII):
        raise HarnessError(f"`vortex.{key}` needs {description}, not '{value}'")


def _check_safe_for_eval(spec: CaseSpec, vortex: VortexSpec) -> None:
    """Raises HarnessError for a word that blackbox.sh's `eval` would interpret, or a setting that the harness makes."""
    if "CONFIGS" in spec.env:
        raise HarnessError("`env` sets CONFIGS; use `vortex.configs`")
    unquoted = {"vortex.args": vortex.args, "vortex.configs": vortex.all_configs, "tool_args": spec.tool_args}
    for key, words in unquoted.items():
        for word in words:
            _refuse_characters(key, word, _NOT_PLAIN)
    _refuse_characters("vortex.app", vortex.app, _NOT_PLAIN_IN_QUOTES)
    for word in spec.tool_args:
        flag = word.partition("=")[0].removeprefix("--")
        if flag in ("log", *VortexSpec.__struct_fields__) and flag != "scope":  # suites may say that either way
            fix = "remove it" if flag == "log" else f"use `vortex.{flag}`"
            raise HarnessError(f"`tool_args` has --{flag}, which the harness must set itself; {fix}")


def _refuse_characters(key: str, word: str, unsafe: re.Pattern[str]) -> None:
    if found := unsafe.search(word.replace("{driver}", "")):
        raise HarnessError(f"`{key}`: blackbox.sh would give the {found[0]!r} in {word!r} to a shell; remove it")
