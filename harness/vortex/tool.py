"""Runs a case in the user's Vortex tree, once for each driver: by blackbox.sh, by make or by the case's own command."""

import os
import re
from pathlib import Path

from harness.core.errors import HarnessError, Unavailable
from harness.core.keys import Words
from harness.core.model import SIMULATOR, WORK_FOLDER, BuildPhase, Step
from harness.core.spec import CaseSpec
from harness.machine import Machine
from harness.tools.tool import Tool
from harness.vortex.case_spec import VortexCaseSpec, as_vortex_case
from harness.vortex.keys import SHAPE_KEYS, VortexSpec
from harness.vortex.logs import LOG_NAME
from harness.vortex.replay import Replay
from harness.vortex.tree import HOW_TO_GO_LIVE, VortexTree, find_tree

_APP_STARTS = r"[Rr]unning: .*make -C .* run-\w+"
_WAVEFORM = "trace.vcd"


class Vortex(Tool):
    """The tool `vortex`. It runs the tree that VORTEX_BUILD names, or else it replays recordings."""

    name = "vortex"
    is_simulator = True
    writes_trace = False

    @classmethod
    def find(cls, machine: Machine) -> Tool:
        tree = find_tree()
        return LiveVortex(tree) if tree else Replay(machine)

    @classmethod
    def title(cls) -> str:
        return "Vortex"

    @classmethod
    def describe(cls, machine: Machine) -> str:
        if tree := find_tree():
            return str(tree)
        raise Unavailable(f"Vortex cases replay recordings; to run them, {HOW_TO_GO_LIVE}")


class LiveVortex(Vortex):
    def __init__(self, tree: VortexTree) -> None:
        self.version = tree.generation
        self.shared_folder = tree.folder
        self._tree = Path(tree.folder)

    def validate(self, spec: CaseSpec) -> None:
        vortex = as_vortex_case(spec).vortex
        if not (vortex.app or vortex.target or spec.run):
            raise HarnessError("it can only be replayed; give it `vortex.app`, or unset VORTEX_BUILD")
        if vortex.app:
            self._app(vortex.app)

    def device_for(self, spec: CaseSpec) -> str:
        return "gpu" if as_vortex_case(spec).vortex.drivers == ("gpu",) else SIMULATOR

    def configuration(self, spec: CaseSpec) -> str:
        vortex = as_vortex_case(spec).vortex
        return f"{vortex.debug} {self._macros(vortex)} {vortex.configs}"

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        spec = as_vortex_case(spec)
        if spec.vortex.app:
            steps_for = self._blackbox
        elif spec.vortex.target:
            steps_for = self._make
        else:
            steps_for = self._command
        return [step for driver in spec.vortex.drivers for step in steps_for(spec, driver, folder)]

    def _blackbox(self, spec: VortexCaseSpec, driver: str, folder: Path) -> list[Step]:
        vortex, is_traced = spec.vortex, bool(int(spec.vortex.debug))
        options = {"driver": driver, "app": self._app(vortex.app), "args": " ".join(vortex.args)}
        options |= {key: str(getattr(vortex, key)) for key in (*SHAPE_KEYS, "perf") if getattr(vortex, key) != ""}
        # The script leaves this path unquoted, so it must not hold the name of --out.
        options |= {"debug": str(vortex.debug), "log": f"../{driver}/{LOG_NAME}"} if is_traced else {}
        flags = [f"--{name}={value}" for name, value in options.items() if value]
        flags += [f"--{cache}" for cache in vortex.caches]
        command: Words = (str(self._tree / "ci/blackbox.sh"), *flags, *spec.tool_args)
        configs = list(vortex.configs)
        if is_traced:
            command = ("stdbuf", "-oL", *command)  # or a hang would keep the last lines in a buffer
        if self.version == "2.2":
            configs += [f"-DTRACED_AT_LEVEL={vortex.debug}"] * is_traced  # it overlooks a new level, but not a macro
            # It notes its last build in the working folder, and rebuilds all when there is no note.
            note = str(self._tree / f"blackbox.{driver}.cache")
            command = ("/bin/sh", "-c", 'ln -s "$0" . && exec "$@"', note, *command)
        app = Path(vortex.app)
        homes = [app] if app.is_absolute() else [self._tree / "tests" / app, *self._tree.glob(f"tests/*/{app}")]
        run = Step(
            _for_driver(command, driver),
            driver,
            env=self._env(configs),
            logs=(str(folder / driver / LOG_NAME),) if is_traced else (),
            build=BuildPhase(vortex.build_timeout, _APP_STARTS),
            waveforms=tuple(str(home / _WAVEFORM) for home in (folder / WORK_FOLDER, *homes)),
        )
        return [run]

    def _make(self, spec: VortexCaseSpec, driver: str, folder: Path) -> list[Step]:
        """A target may use the standalone simulator without building it, and then runs whatever was built last."""
        vortex, home = spec.vortex, self._tree / spec.vortex.dir
        env = self._env([*vortex.configs, *self._macros(vortex)])
        env |= {"DEBUG": str(vortex.debug)} if int(vortex.debug) else {}
        env |= {"VORTEX_PROFILING": str(vortex.perf)} if vortex.perf != "" else {}
        command = ("make", "-C", str(home), *spec.tool_args, vortex.target)
        run = Step(_for_driver(command, driver), driver, env=env, waveforms=(str(home / _WAVEFORM),))
        if driver not in ("simx", "rtlsim"):
            return [run]
        steps = [f"sim/{driver}"] if self.version == "3.0" else ["hw config", f"sim/{driver}"]
        steps[-1:-1] = [f"sim/{driver} clean"] * (self.version == "2.2")  # it overlooks new macros
        build = ("/bin/sh", "-c", " && ".join(f"make -s -C {self._tree}/{step}" for step in steps))
        return [Step(build, f"build-{driver}", is_setup=True, env=env, build=BuildPhase(vortex.build_timeout)), run]

    def _command(self, spec: VortexCaseSpec, driver: str, folder: Path) -> list[Step]:
        env = self._env([*spec.vortex.configs, *self._macros(spec.vortex)]) | {"VORTEX_DRIVER": driver}
        waveforms = (str(folder / WORK_FOLDER / _WAVEFORM),)
        return [Step(_for_driver((*spec.run, *spec.tool_args), driver), driver, env=env, waveforms=waveforms)]

    def _env(self, configs: list[str]) -> dict[str, str]:
        return {"VORTEX_BUILD": str(self._tree)} | ({"CONFIGS": " ".join(configs)} if configs else {})

    def _macros(self, vortex: VortexSpec) -> list[str]:
        """What blackbox.sh makes of the shape, the caches and the perf class."""
        prefix = "-DVX_CFG_" if self.version == "3.0" else "-D"
        macros = [f"{prefix}NUM_{key.upper()}={size}" for key, size in vortex.shape.items()]
        macros += [f"{prefix}{cache[:2].upper()}_ENABLE" for cache in vortex.caches]
        return macros + ["-DPERF_ENABLE"] * (vortex.perf != "")

    def _app(self, app: str) -> str:
        """2.2 takes only a name under tests/, but a name may lead out of there."""
        if self.version != "2.2" or not Path(app).is_absolute():
            return app
        if re.search(r"\s", app):
            raise HarnessError(f"Vortex 2.2 cannot run an app whose path has a space; move {app}")
        return os.path.relpath(app, self._tree / "tests/opencl")


def _for_driver(command: Words, driver: str) -> Words:
    return tuple(word.replace("{driver}", driver) for word in command)
