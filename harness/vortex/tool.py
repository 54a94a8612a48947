"""Runs a case in the user's Vortex tree, once for each driver: by blackbox.sh, by make or by the case's own command."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from harness.core.errors import HarnessError, Unavailable
from harness.core.keys import Words
from harness.core.model import SIMULATOR, WORK_FOLDER, Build, BuildPhase, Step
from harness.core.spec import CaseSpec
from harness.machine import Machine
from harness.tools.tool import Tool
from harness.vortex.case_spec import VortexCaseSpec, as_vortex_case
from harness.vortex.kernels.standalone import Standalone
from harness.vortex.keys import SHAPE_KEYS, VortexSpec
from harness.vortex.logs import LOG_NAME
from harness.vortex.own_tree import OwnTree, is_stock_app, own_tree, scratch_folder
from harness.vortex.replay import Replay
from harness.vortex.tree import HOW_TO_GO_LIVE, RV64, VortexTree, find_tree
from harness.vortex.tree_copy import app_in, tree_in

_APP_STARTS = r"[Rr]unning: .*make -C .* run-\w+"
_WAVEFORM = "trace.vcd"
_CLEAN_FOR_NEW_MACROS = (
    'cd "$0" && touch last-macros.txt && if [ "$(cat last-macros.txt)" != "$CONFIGS" ]; '
    'then make -s clean && printf %s "$CONFIGS" >last-macros.txt; fi'
)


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
        self.arch = RV64 if tree.xlen == 64 else ""
        self._tree = tree
        self._own_trees: dict[str, OwnTree | None] = {}

    def validate(self, spec: CaseSpec) -> None:
        vortex = as_vortex_case(spec).vortex
        if not (vortex.app or vortex.target or vortex.is_assembly or spec.run):
            raise HarnessError("it can only be replayed; give it `vortex.app`, or unset VORTEX_BUILD")
        if vortex.app:
            self._app_argument(vortex.app)  # raises if blackbox.sh cannot take it

    def device_for(self, spec: CaseSpec) -> str:
        if as_vortex_case(spec).vortex.drivers == ("gpu",):
            return "gpu"
        return SIMULATOR

    def builds(self, spec: CaseSpec) -> tuple[Build, ...]:
        if as_vortex_case(spec).vortex.is_assembly:
            return tuple(self._standalone(spec).builds.values())
        return tuple(build for own in self._own_trees_of(spec) if own for build in own.builds)

    def shared_folder(self, spec: CaseSpec) -> str:
        if as_vortex_case(spec).vortex.is_assembly or all(self._own_trees_of(spec)):
            return ""
        return self._tree.folder

    def configuration(self, spec: CaseSpec) -> str:
        return as_vortex_case(spec).vortex.configuration

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        spec = as_vortex_case(spec)
        if spec.vortex.is_assembly:
            return self._standalone(spec).steps_of_case(spec.vortex, folder)
        steps = []
        for driver, own in zip(spec.vortex.drivers, self._own_trees_of(spec), strict=True):
            if own:
                steps += self._steps_in_own_tree(spec, driver, folder, own)
            else:
                steps += self._clean_app(spec.vortex, driver)
                steps += self._steps_in_users_tree(spec, driver, folder)
        return steps

    def _standalone(self, spec: CaseSpec) -> Standalone:
        return Standalone(self._tree, as_vortex_case(spec).vortex, spec.env)

    def _own_trees_of(self, spec: CaseSpec) -> list[OwnTree | None]:
        """For each driver, the case's own tree, or None if it runs in the user's."""
        spec = as_vortex_case(spec)
        trees = []
        for driver in spec.vortex.drivers:
            key = repr((driver, spec.vortex, spec.tool_args, spec.env))
            if key not in self._own_trees:
                self._own_trees[key] = own_tree(self._tree, spec, driver)
            trees.append(self._own_trees[key])
        return trees

    def _steps_in_own_tree(self, spec: VortexCaseSpec, driver: str, folder: Path, own: OwnTree) -> list[Step]:
        scratch = scratch_folder(folder / f"prepare-{driver}")
        tree = tree_in(scratch)
        preparation = own.preparation(driver, scratch)
        if not spec.vortex.app:
            return [*preparation, self._make(spec, driver, tree)]
        app = app_in(scratch, self._tree.folder, Path(own.copy.app))
        argument = str(app) if Path(spec.vortex.app).is_absolute() else spec.vortex.app
        run = self._blackbox(spec, driver, folder, tree, argument)
        # The kernel's file names the source lines of a red case, so it is kept like a waveform.
        run = replace(run, waveforms=(*run.waveforms, str(app / _WAVEFORM), str(app / "kernel.elf")))
        if own.can_build_app_first:
            return [*preparation, self._build_app(spec.vortex, driver, tree, app), run]
        return [*preparation, run]

    def _build_app(self, vortex: VortexSpec, driver: str, tree: Path, app: Path) -> Step:
        """The step that compiles the app as blackbox.sh would. A failure there is an error, and not a failed test."""
        command = ("make", "-C", str(app), "--old-file=kernel.dump", "all")
        env = self._env_for_make(vortex, tree)
        return Step(command, f"build-{driver}", is_setup=True, env=env, build=BuildPhase(vortex.build_timeout))

    def _clean_app(self, vortex: VortexSpec, driver: str) -> list[Step]:
        """For an app in the user's tree, the step that cleans it if it was last built with other macros."""
        app = self._tree.app_folder(vortex.app) if vortex.app else Path(self._tree.folder, vortex.dir)
        if not app or not is_stock_app(app):
            return []
        command = ("/bin/sh", "-c", _CLEAN_FOR_NEW_MACROS, str(app))
        env = self._env_for_make(vortex, Path(self._tree.folder))
        return [Step(command, f"clean-{driver}", is_setup=True, env=env)]

    def _steps_in_users_tree(self, spec: VortexCaseSpec, driver: str, folder: Path) -> list[Step]:
        vortex, tree = spec.vortex, Path(self._tree.folder)
        if vortex.app:
            run = self._blackbox(spec, driver, folder, tree, self._app_argument(vortex.app))
            app_folders = self._possible_app_folders(Path(vortex.app))
            return [replace(run, waveforms=(*run.waveforms, *(str(place / _WAVEFORM) for place in app_folders)))]
        if not vortex.target:
            return [self._command(spec, driver, folder)]
        run = self._make(spec, driver, tree)
        if driver not in ("simx", "rtlsim"):
            return [run]
        # A target may use the simulator without building it, and would then run whatever was built last.
        build = self._simulator_build_command(driver)
        return [Step(build, f"build-{driver}", is_setup=True, env=run.env, build=BuildPhase(vortex.build_timeout)), run]

    def _blackbox(self, spec: VortexCaseSpec, driver: str, folder: Path, tree: Path, app: str) -> Step:
        """The step that runs the app through the tree's ci/blackbox.sh."""
        vortex = spec.vortex
        is_traced = int(vortex.debug) > 0
        flags = [f"--driver={driver}", f"--app={app}", *_blackbox_flags(vortex, driver)]
        command: Words = (str(tree / "ci/blackbox.sh"), *flags, *spec.tool_args)
        configs = list(vortex.all_configs)
        if is_traced:
            command = ("stdbuf", "-oL", *command)  # or a hang would keep the last lines in a buffer
        if self.version == "2.2":
            if is_traced:
                # The script rebuilds for a new macro, but not for a new debug level.
                configs.append(f"-DTRACED_AT_LEVEL={vortex.debug}")
            # The script notes its last build in the working folder, and rebuilds all when there is no note.
            note = str(tree / f"blackbox.{driver}.cache")
            command = ("/bin/sh", "-c", 'ln -s "$0" . && exec "$@"', note, *command)
        return Step(
            _for_driver(command, driver),
            driver,
            env=_env(tree, configs),
            logs=(str(folder / driver / LOG_NAME),) if is_traced else (),
            build=BuildPhase(vortex.build_timeout, _APP_STARTS),
            waveforms=(str(folder / WORK_FOLDER / _WAVEFORM),),
        )

    def _possible_app_folders(self, app: Path) -> list[Path]:
        if app.is_absolute():
            return [app]
        tree = Path(self._tree.folder)
        return [tree / "tests" / app, *tree.glob(f"tests/*/{app}")]

    def _make(self, spec: VortexCaseSpec, driver: str, tree: Path) -> Step:
        """The step that makes `vortex.target` in the tree."""
        vortex = spec.vortex
        target_folder = tree / vortex.dir
        command = _for_driver(("make", "-C", str(target_folder), *spec.tool_args, vortex.target), driver)
        return Step(command, driver, env=self._env_for_make(vortex, tree), waveforms=(str(target_folder / _WAVEFORM),))

    def _env_for_make(self, vortex: VortexSpec, tree: Path) -> dict[str, str]:
        """The variables that blackbox.sh would give to make."""
        env = _env(tree, [*vortex.all_configs, *vortex.macros(self._tree.generation)])
        if int(vortex.debug):
            env["DEBUG"] = str(vortex.debug)
        if vortex.has_scope:
            env["SCOPE"] = "1"
        if vortex.perf != "":
            env["VORTEX_PROFILING"] = str(vortex.perf)
        return env

    def _simulator_build_command(self, driver: str) -> Words:
        make = f"make -s -C {self._tree.folder}"
        commands = []
        if self.version != "3.0":
            commands.append(f"{make}/hw config")
        if self.version == "2.2":
            commands.append(f"{make}/sim/{driver} clean")  # its Makefile does not rebuild for new macros
        commands.append(f"{make}/sim/{driver}")
        return "/bin/sh", "-c", " && ".join(commands)

    def _command(self, spec: VortexCaseSpec, driver: str, folder: Path) -> Step:
        """The step that runs the case's own `run` command."""
        configs = [*spec.vortex.all_configs, *spec.vortex.macros(self._tree.generation)]
        env = _env(Path(self._tree.folder), configs) | {"VORTEX_DRIVER": driver}
        waveforms = (str(folder / WORK_FOLDER / _WAVEFORM),)
        return Step(_for_driver((*spec.run, *spec.tool_args), driver), driver, env=env, waveforms=waveforms)

    def _app_argument(self, app: str) -> str:
        """The value for blackbox.sh's --app. 2.2 takes no absolute path, so it gets one relative to tests/opencl."""
        if self.version != "2.2" or not Path(app).is_absolute():
            return app
        if re.search(r"\s", app):
            raise HarnessError(f"Vortex 2.2 cannot run an app whose path has a space; move {app}")
        return os.path.relpath(app, Path(self._tree.folder, "tests/opencl"))


def _blackbox_flags(vortex: VortexSpec, driver: str) -> list[str]:
    """The options of blackbox.sh, other than the driver and the app."""
    flags = []
    if args := " ".join(vortex.args):
        flags.append(f"--args={args}")
    for key in (*SHAPE_KEYS, "perf"):
        value = getattr(vortex, key)
        if value != "":
            flags.append(f"--{key}={value}")
    if int(vortex.debug):
        # The script leaves the log's path unquoted, so it is relative: --out may hold any character.
        flags += [f"--debug={vortex.debug}", f"--log=../{driver}/{LOG_NAME}"]
    flags += [f"--{cache}" for cache in vortex.caches]
    if vortex.has_scope:
        flags.append("--scope")
    return flags


def _env(tree: Path, configs: list[str]) -> dict[str, str]:
    env = {"VORTEX_BUILD": str(tree)}
    if configs:
        env["CONFIGS"] = " ".join(configs)
    return env


def _for_driver(command: Words, driver: str) -> Words:
    return tuple(word.replace("{driver}", driver) for word in command)
