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
        if tree := find_tree():
            return LiveVortex(tree)
        return Replay(machine)

    @classmethod
    def title(cls) -> str:
        return "Vortex"

    @classmethod
    def describe(cls, machine: Machine) -> str:
        if tree := find_tree():
            return str(tree)
        raise Unavailable(f"Vortex cases replay recordings; to run them, {HOW_TO_GO_LIVE}")


class LiveVortex(Vortex):
    """Runs cases in a Vortex tree."""

    def __init__(self, tree: VortexTree) -> None:
        self.version = tree.generation
        self.shared_folder = tree.folder
        self._tree = Path(tree.folder)

    def validate(self, spec: CaseSpec) -> None:
        vortex = as_vortex_case(spec).vortex
        if not (vortex.app or vortex.target or spec.run):
            raise HarnessError("it can only be replayed; give it `vortex.app`, or unset VORTEX_BUILD")
        if vortex.app:
            self._app_argument(vortex.app)  # raises if blackbox.sh cannot take it

    def device_for(self, spec: CaseSpec) -> str:
        if as_vortex_case(spec).vortex.drivers == ("gpu",):
            return "gpu"
        return SIMULATOR

    def configuration(self, spec: CaseSpec) -> str:
        return as_vortex_case(spec).vortex.configuration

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
        """The step that runs `vortex.app` through ci/blackbox.sh."""
        vortex = spec.vortex
        is_traced = int(vortex.debug) > 0
        command: Words = (str(self._tree / "ci/blackbox.sh"), *self._blackbox_flags(vortex, driver), *spec.tool_args)
        configs = list(vortex.configs)
        if is_traced:
            command = ("stdbuf", "-oL", *command)  # or a hang would keep the last lines in a buffer
        if self.version == "2.2":
            if is_traced:
                # The script rebuilds for a new macro, but not for a new debug level.
                configs.append(f"-DTRACED_AT_LEVEL={vortex.debug}")
            # The script notes its last build in the working folder, and rebuilds all when there is no note.
            note = str(self._tree / f"blackbox.{driver}.cache")
            command = ("/bin/sh", "-c", 'ln -s "$0" . && exec "$@"', note, *command)
        waveform_folders = [folder / WORK_FOLDER, *self._possible_app_folders(Path(vortex.app))]
        run = Step(
            _for_driver(command, driver),
            driver,
            env=self._env(configs),
            logs=(str(folder / driver / LOG_NAME),) if is_traced else (),
            build=BuildPhase(vortex.build_timeout, _APP_STARTS),
            waveforms=tuple(str(place / _WAVEFORM) for place in waveform_folders),
        )
        return [run]

    def _possible_app_folders(self, app: Path) -> list[Path]:
        if app.is_absolute():
            return [app]
        return [self._tree / "tests" / app, *self._tree.glob(f"tests/*/{app}")]

    def _blackbox_flags(self, vortex: VortexSpec, driver: str) -> list[str]:
        flags = [f"--driver={driver}", f"--app={self._app_argument(vortex.app)}"]
        if args := " ".join(vortex.args):
            flags.append(f"--args={args}")
        for key in (*SHAPE_KEYS, "perf"):
            value = getattr(vortex, key)
            if value != "":
                flags.append(f"--{key}={value}")
        if int(vortex.debug):
            # The script leaves the log's path unquoted, so it is relative: --out may hold any character.
            flags += [f"--debug={vortex.debug}", f"--log=../{driver}/{LOG_NAME}"]
        return flags + [f"--{cache}" for cache in vortex.caches]

    def _make(self, spec: VortexCaseSpec, driver: str, folder: Path) -> list[Step]:
        """The steps that build the standalone simulator, and then make `vortex.target`."""
        vortex = spec.vortex
        env = self._env([*vortex.configs, *self._macros(vortex)])
        if int(vortex.debug):
            env["DEBUG"] = str(vortex.debug)
        if vortex.perf != "":
            env["VORTEX_PROFILING"] = str(vortex.perf)
        target_folder = self._tree / vortex.dir
        command = ("make", "-C", str(target_folder), *spec.tool_args, vortex.target)
        run = Step(_for_driver(command, driver), driver, env=env, waveforms=(str(target_folder / _WAVEFORM),))
        if driver not in ("simx", "rtlsim"):
            return [run]
        # A target may use the simulator without building it, and would then run whatever was built last.
        build = self._simulator_build_command(driver)
        return [Step(build, f"build-{driver}", is_setup=True, env=env, build=BuildPhase(vortex.build_timeout)), run]

    def _simulator_build_command(self, driver: str) -> Words:
        make = f"make -s -C {self._tree}"
        commands = []
        if self.version != "3.0":
            commands.append(f"{make}/hw config")
        if self.version == "2.2":
            commands.append(f"{make}/sim/{driver} clean")  # its Makefile does not rebuild for new macros
        commands.append(f"{make}/sim/{driver}")
        return "/bin/sh", "-c", " && ".join(commands)

    def _command(self, spec: VortexCaseSpec, driver: str, folder: Path) -> list[Step]:
        """The step that runs the case's own `run` command."""
        env = self._env([*spec.vortex.configs, *self._macros(spec.vortex)]) | {"VORTEX_DRIVER": driver}
        waveforms = (str(folder / WORK_FOLDER / _WAVEFORM),)
        return [Step(_for_driver((*spec.run, *spec.tool_args), driver), driver, env=env, waveforms=waveforms)]

    def _env(self, configs: list[str]) -> dict[str, str]:
        env = {"VORTEX_BUILD": str(self._tree)}
        if configs:
            env["CONFIGS"] = " ".join(configs)
        return env

    def _macros(self, vortex: VortexSpec) -> list[str]:
        """The macros for the device's shape, its caches and its counters, as blackbox.sh would define them."""
        prefix = "-DVX_CFG_" if self.version == "3.0" else "-D"
        macros = [f"{prefix}NUM_{key.upper()}={size}" for key, size in vortex.shape.items()]
        macros += [f"{prefix}{cache[:2].upper()}_ENABLE" for cache in vortex.caches]
        if vortex.perf != "":
            macros.append("-DPERF_ENABLE")
        return macros

    def _app_argument(self, app: str) -> str:
        """The value for blackbox.sh's --app. 2.2 takes no absolute path, so it gets one relative to tests/opencl."""
        if self.version != "2.2" or not Path(app).is_absolute():
            return app
        if re.search(r"\s", app):
            raise HarnessError(f"Vortex 2.2 cannot run an app whose path has a space; move {app}")
        return os.path.relpath(app, self._tree / "tests/opencl")


def _for_driver(command: Words, driver: str) -> Words:
    return tuple(word.replace("{driver}", driver) for word in command)
