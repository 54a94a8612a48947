"""Gives each case of Vortex's case files the keys that run it as Vortex's own runner does."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import get_args

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Finding, FrameworkTest, Outcome, Step
from harness.core.placeholders import escaped, fill_text
from harness.core.spec import DiscoverSpec, Layer
from harness.core.text import suggest
from harness.frameworks.framework import Framework, Listed
from harness.vortex.case_files.entries import Entry, Keys, read_entries
from harness.vortex.keys import SHAPE_KEYS, SWITCH_KEYS, Driver
from harness.vortex.tree import find_tree

_NEEDED_KEYS = {"blackbox": ("app",), "make-run": ("dir", "target"), "script": ("run",)}  # for each `via`
_CHECKS = ("model_parity", "perf_gate")
_NAMES_OF_DRIVERS = {"xrt": "xrtsim", "opae": "opaesim", "": "None"}
_BOTH_SIMULATORS = ["simx", "rtlsim"]
_BASELINES = "perf/baselines"  # within ci/
# Vortex's runner has no time limit, asks for no pass line, and lets a known issue pass.
_DEFAULTS: Layer = {"timeout": 7200, "pass_regex": [], "xfail_strict": False}


class CaseFilesSpec(DiscoverSpec, frozen=True):
    vortex: str = ""


class VortexTest(FrameworkTest, frozen=True):
    def judge(self, step: Step, outcome: Outcome, folder: Path, findings: Sequence[Finding]) -> list[Finding]:
        return [*findings, *(Finding("setup", warning, level="warning") for warning in self.warnings)]


class CaseFiles(Framework):
    spec_type = CaseFilesSpec

    def __init__(self, spec: CaseFilesSpec, table: Layer, suite: Path) -> None:
        super().__init__(spec, table, suite)
        self._folder = spec.vortex
        for key in ("args", "filter", "batch"):
            if getattr(spec, key):
                raise HarnessError(f"`{key}` has no effect beside `vortex`; remove it")

    def tests(self, listing: str, values: Mapping[str, str]) -> Iterator[Listed]:
        tree = find_tree()
        of_tree = {"vortex_build": tree.folder} if tree else {}
        folder = (self._suite / fill_text(self._folder, of_tree | dict(values))).resolve()
        tests = [test for file in sorted(folder.glob("*.yaml")) for test in self._tests_in(file)]
        if not tests:
            raise HarnessError(f"{short_path(folder)} has no *.yaml file with a case; name Vortex's ci/testcases")
        return iter(tests)

    def _tests_in(self, file: Path) -> Iterator[Listed]:
        for entry in read_entries(file):
            for driver in entry.drivers:
                name = f"{entry.category}:{entry.keys.id}:{_NAMES_OF_DRIVERS.get(driver, driver)}"
                keys = _keys_for_selection(entry, driver)
                obstacle = _obstacle(entry.keys, driver)
                if obstacle:
                    obstacle = f"{short_path(file)}:{entry.line}: {obstacle}"
                    keys["run"] = ["false"]  # it never runs, but a case must have a command
                else:
                    keys |= _keys_to_run(entry.keys, driver) | _keys_to_check(entry, name, file)
                test = VortexTest(obstacle, entry.warnings)
                yield Listed(self.name_in_suite(name), keys, test, file=str(file), line=entry.line)

    def completed(self, table: Layer) -> Layer:
        """Also applies the check `lockstep` to a case that can have it, and removes it from any other."""
        table = _DEFAULTS | table
        if "run" in table:  # a script finds its tools through variables such as GEM5_HOME
            table = {"pass_env": ["*"]} | table
        other_checks = [check for check in table.get("check", ()) if check.get("kind") != "lockstep"]
        if len(other_checks) == len(table.get("check", ())):
            return table
        if not _can_run_in_lockstep(table["vortex"] if "run" not in table else {}):
            return table | {"check": other_checks}
        return table | {"vortex": table["vortex"] | {"driver": _BOTH_SIMULATORS, "debug": 3}}


def _can_run_in_lockstep(vortex: Layer) -> bool:
    is_for_any_driver = "app" in vortex or "{driver}" in vortex.get("target", "")
    return is_for_any_driver and vortex["driver"] in ("simx", "rtlsim", _BOTH_SIMULATORS)


def _obstacle(keys: Keys, driver: str) -> str:
    """Why the case cannot run, or nothing. A fork may have ways and checks of its own, which stop no other case."""
    if keys.via not in _NEEDED_KEYS:
        return f"`via` cannot be '{keys.via}'; {suggest(keys.via, _NEEDED_KEYS)}"
    if keys.check and keys.check not in _CHECKS:
        return f"`check` cannot be '{keys.check}'; {suggest(keys.check, _CHECKS)}"
    if keys.check and keys.via != "blackbox":
        return "`check` needs `via: blackbox`"
    if driver and driver not in get_args(Driver):
        return f"the driver cannot be '{driver}'; {suggest(driver, get_args(Driver))}"
    if not driver and (keys.via == "blackbox" or "{driver}" in keys.target):
        return "it needs `drivers`"
    for key in _NEEDED_KEYS[keys.via]:
        if not getattr(keys, key):
            return f"`via: {keys.via}` needs `{key}`"
    return ""


def _keys_for_selection(entry: Entry, driver: str) -> Layer:
    keys = entry.keys
    driver_tag = _NAMES_OF_DRIVERS.get(driver, driver) if driver else ""
    tags = [entry.category, keys.tier, driver_tag, keys.check, *(f"needs_{need}" for need in keys.needs)]
    table: Layer = {
        "tool": "vortex",
        "tags": list(dict.fromkeys(filter(None, tags))),
        "touches": list(keys.touches),
        # An earlier tree would ignore the macros, which have other names there, and pass.
        "requires": {"vortex": ["3.0"], "xlen": [32] if keys.check else list(keys.xlen)},
    }
    if keys.known_issue:
        table["xfail"] = escaped(" ".join(keys.known_issue.split()))
    return table


def _keys_to_run(keys: Keys, driver: str) -> Layer:
    vortex: Layer = {"driver": driver or "simx", "configs": _with_placeholders(keys.configs, "xlen", "xsize").split()}
    if keys.via == "script":
        script = _with_placeholders(keys.run, "xlen", "xsize")
        return {"vortex": vortex, "run": ["bash", "-c", script], "cwd": "{vortex_build}"}
    if keys.via == "make-run":
        vortex |= {"dir": escaped(keys.dir), "target": _with_placeholders(keys.target, "driver", "xlen")}
        return {"vortex": vortex, "tool_args": [escaped(f"{name}={value}") for name, value in keys.vars.items()]}

    vortex |= {"app": escaped(keys.app), "args": escaped(keys.args).split()}
    vortex |= {key: int(keys.shape[key]) for key in SHAPE_KEYS if keys.shape.get(key)}
    vortex |= {key: True for key in SWITCH_KEYS if keys.shape.get(key)}
    if keys.check == "model_parity":
        vortex["driver"] = _BOTH_SIMULATORS
    other_flags = []
    for flag in escaped(keys.flags).split():
        key, _, value = flag.removeprefix("--").partition("=")
        if key in (*SHAPE_KEYS, "debug", "perf"):
            vortex[key] = value
        elif key in SWITCH_KEYS:
            vortex[key] = True
        elif key != "log":  # the log is always run.log in the case's folder
            other_flags.append(flag)
    return {"vortex": vortex, "tool_args": other_flags}


def _keys_to_check(entry: Entry, name: str, file: Path) -> Layer:
    if entry.keys.check == "model_parity":
        return {"check": [{"kind": "parity", "tolerance": entry.keys.tolerance, "equal_instrs": True}]}
    if entry.keys.check == "perf_gate":
        baselines = _baselines_for(file) / f"{entry.category}.json"
        gate = {"file": escaped(str(baselines)), "entry": escaped(name), "config_hash": entry.config_hash}
        return {"check": [{"kind": "perf_gate", **gate}]}
    return {}


def _baselines_for(file: Path) -> Path:
    """The folder of baselines beside the case files. `configure` copies only those, so else it is the sources'."""
    beside = file.parent.parent / _BASELINES
    tree = find_tree()
    if tree and not beside.is_dir():
        return tree.sources / "ci" / _BASELINES
    return beside


def _with_placeholders(text: str, *names: str) -> str:
    """The text as the value of a case's key, in which only these placeholders are filled."""
    text = escaped(text)
    for name in names:
        text = text.replace("{{" + name + "}}", "{" + name + "}")
    return text
