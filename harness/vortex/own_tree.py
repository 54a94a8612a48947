"""Decides where a case runs on one driver: in its own copy of the tree with cached builds, or in the user's tree."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from harness.core.files import cache_dir
from harness.core.model import Build, Step
from harness.machine.make import value_in_makefile
from harness.vortex import tree_copy
from harness.vortex.builds import SIMULATOR_FOLDERS, Simulator, TreeBuilds, copy_command, is_plain
from harness.vortex.case_spec import VortexCaseSpec
from harness.vortex.tree import VortexTree
from harness.vortex.tree_copy import Part, TreeCopy


@dataclass(frozen=True)
class OwnTree:
    """A copy of the tree for one step of one case, and the builds that are linked into it."""

    copy: TreeCopy
    builds: tuple[Build, ...]
    can_build_app_first: bool  # it uses one of the tree's common.mk, and so has the target `all`
    needs_headers: bool  # before 3.0, VX_config.h is written by make and not by `configure`

    def preparation(self, driver: str, scratch: Path) -> list[Step]:
        """The steps that make the copy in `scratch`."""
        steps = [Step(copy_command(self.copy, scratch), f"prepare-{driver}", is_setup=True, scratch=str(scratch))]
        if self.needs_headers:
            command = ("make", "-s", "-C", str(tree_copy.tree_in(scratch) / "hw"), "config")
            steps.append(Step(command, f"headers-{driver}", is_setup=True))
        return steps


def scratch_folder(step_folder: Path) -> Path:
    """Where a step's copy of the tree goes: in the step's folder, unless Vortex's Makefiles cannot take that path."""
    if is_plain(step_folder):
        return step_folder / "scratch"
    return cache_dir() / "scratch" / hashlib.sha256(os.fsencode(step_folder)).hexdigest()[:16]


def own_tree(tree: VortexTree, spec: VortexCaseSpec, driver: str) -> OwnTree | None:
    """The case's own tree for this driver, or None if it must run in the user's."""
    folder = _folder_to_make_in(tree, spec, driver)
    if not folder:
        return None
    makefiles = _makefiles_of(folder)
    builds = TreeBuilds(tree, spec.vortex.build_timeout, spec.env)
    simulator, requests = _simulator_for(tree, spec, driver, folder, makefiles)

    build = builds.simulator(simulator)
    parts = {Part(build.output, simulator.makefile_folder(tree), simulator.destination(tree), requests): build}
    if not simulator.is_standalone:
        build = builds.runtime()
        parts[Part(build.output, f"{tree.runtime}/stub", tree.runtime)] = build
    if ("VORTEX_KN_PATH" in makefiles or "libvortex.a" in makefiles) and tree.riscv_gcc.exists():
        build = builds.kernel_library()
        parts[Part(build.output, tree.kernel_library, tree.kernel_library)] = build
    copy = TreeCopy(tree.folder, str(tree.sources), tuple(parts), app=str(folder) if spec.vortex.app else "")
    return OwnTree(
        copy,
        tuple(parts.values()),
        can_build_app_first="VORTEX_KN_PATH ?=" in makefiles,
        needs_headers=tree.generation != "3.0",
    )


def _folder_to_make_in(tree: VortexTree, spec: VortexCaseSpec, driver: str) -> Path | None:
    """The folder of the case's app or target, or None if a copy of the tree could not run it."""
    vortex = spec.vortex
    has_simulator = driver in SIMULATOR_FOLDERS and Path(tree.folder, tree.runtime, driver, "Makefile").is_file()
    if vortex.in_place or not has_simulator:
        return None
    if tree.generation == "2.2":  # its script cleans and rebuilds by rules of its own
        return None
    if vortex.app:
        return tree.app_folder(vortex.app)
    folder = os.path.normpath(vortex.dir)
    if vortex.target and folder.partition("/")[0] == "tests" and (tree.sources / folder).is_dir():
        return Path(tree.folder, folder)
    return None


def is_stock_app(folder: Path) -> bool:
    """Whether the folder is built by the rules that Vortex's apps share, and so has the target `clean`."""
    return "include ../common.mk" in _text_of(folder / "Makefile") and "\nclean:" in _makefiles_of(folder)


def _makefiles_of(folder: Path) -> str:
    """The text of the folder's Makefile, and of the common.mk that it or its subfolders include."""
    text = _text_of(folder / "Makefile") + _text_of(folder / "common.mk")
    if "../common.mk" in text:
        text += _text_of(folder.parent / "common.mk")
    return text


def _text_of(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""


def _simulator_for(
    tree: VortexTree, spec: VortexCaseSpec, driver: str, folder: Path, makefiles: str
) -> tuple[Simulator, tuple[str, ...]]:
    """The simulator that the case will run, and the calls of make that ask for it."""
    vortex = spec.vortex
    asked = Simulator(
        driver,
        configs=(*vortex.all_configs, *vortex.macros(tree.generation)),
        debug=int(vortex.debug),
        scope=vortex.has_scope or "--scope" in spec.tool_args,
        is_standalone=not vortex.app and "VORTEX_DRIVER" not in makefiles,
    )
    used = asked
    if "$(RUNTIME_ARGS)" in makefiles:  # 3.0's apps add the macros that they need, and rebuild the simulator with them
        make_args = [word for word in spec.tool_args if "=" in word and not word.startswith("-")]
        configs = value_in_makefile(folder, "CONFIGS", " ".join(asked.configs), make_args)
        used = replace(asked, configs=tuple(configs.split()))
    return used, tuple(tree_copy.request(one.configs, one.debug, one.scope) for one in (asked, used))
