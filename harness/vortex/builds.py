"""The parts of a Vortex tree that the cache keeps: each simulator, the host's runtime and the kernels' library.

Each is made by the tree's own Makefile, in a copy of the tree. The `output` of its `Build` is a folder with its files.
"""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.files import cache_dir, module_command
from harness.core.keys import Words
from harness.core.model import Build, Data
from harness.machine.compiler import describe_build, installed_compilers
from harness.vortex import tree_copy
from harness.vortex.keys import COMPILER_VARIABLES
from harness.vortex.tree import VortexTree

SIMULATOR_FOLDERS = {"simx": "simx", "rtlsim": "rtlsim", "opae": "opaesim", "xrt": "xrtsim"}  # of each driver, in sim/

# Vortex's Makefiles would take these from the user's shell.
_MAKE_VARIABLES = "CONFIGS DEBUG PERF SCOPE SAIF DESTDIR THREADS TARGET HOST_ARCH USE_SST USE_GEM5"
_KEEP_PRODUCTS = (
    'mkdir out && find "$0" -maxdepth 1 -type f \\( -name "*.so" -o -name "*.a" -o -name scope.json -o -name "$1" \\) '
    "-exec mv {} out \\; && rm -rf copy"
)


class Simulator(Data, frozen=True):
    """All that decides how a simulator is built."""

    driver: str
    configs: Words = ()  # every macro, including those for the device's shape
    debug: int = 0
    scope: bool = False
    is_standalone: bool = False  # the program that runs a kernel file, instead of the libraries that an app loads
    make_args: Words = ()

    def __str__(self) -> str:
        return " ".join([self.driver, *self.configs, *self.switches])

    @property
    def switches(self) -> list[str]:
        """The variables for make, other than CONFIGS."""
        switches = [f"DEBUG={self.debug}"] if self.debug else []
        if self.scope:
            switches.append("SCOPE=1")
        return switches

    def makefile_folder(self, tree: VortexTree) -> str:
        if self.is_standalone:
            return f"sim/{SIMULATOR_FOLDERS[self.driver]}"
        return f"{tree.runtime}/{self.driver}"

    def destination(self, tree: VortexTree) -> str:
        """The folder in the tree where make leaves it."""
        return self.makefile_folder(tree) if self.is_standalone else tree.runtime


def is_plain(path: Path) -> bool:
    """Whether Vortex's Makefiles work in this folder."""
    return bool(re.fullmatch(r"[\w@+.~/-]+", str(path)))


def copy_command(copy: tree_copy.TreeCopy, scratch: Path) -> Words:
    """The command that makes the copy in the folder `scratch`."""
    return tuple(module_command(tree_copy.__name__, msgspec.json.encode(copy).decode(), str(scratch)))


def _for_make() -> dict[str, str]:
    """Lets one build use all cores, and holds back many at once, each of which has Verilator start a job per core."""
    cores = len(os.sched_getaffinity(0))
    return {"MAKEFLAGS": os.environ.get("MAKEFLAGS", f"--jobs={cores} --load-average={cores}")}


class TreeBuilds:
    """Describes the builds of one tree. Of `env`, they get the variables that choose compilers and their flags."""

    def __init__(self, tree: VortexTree, timeout: float = 3600, env: Mapping[str, str] = {}) -> None:
        if not is_plain(cache_dir()):
            raise HarnessError(f"Vortex cannot be built in {cache_dir()}; set GPU_HARNESS_CACHE to a plain path")
        self._tree = tree
        self._timeout = timeout
        self._env = {name: env[name] for name in COMPILER_VARIABLES if name in env}

    def simulator(self, simulator: Simulator) -> Build:
        """A standalone simulator is the file in the build's `output` that has its driver's name."""
        tree, driver = self._tree, simulator.driver
        own_folders = [f"sim/{SIMULATOR_FOLDERS[driver]}", f"{tree.runtime}/{driver}"]
        inputs = [*self._in_tree(own_folders), *self._host_inputs()]
        libraries = ["ramulator/*.so", "softfloat/build/*/*.a"]
        if driver != "simx":
            inputs += [*self._in_tree(["hw/rtl", "hw/dpi"]), *self._verilator()]
            libraries += ["cvfpu/src", "hardfloat/source"]
        inputs += [f"{glob.escape(tree.expanded('$(THIRD_PARTY_DIR)'))}/{pattern}" for pattern in libraries]
        variables = [f"CONFIGS={' '.join(simulator.configs)}", *simulator.switches]
        folders = simulator.makefile_folder(tree), simulator.destination(tree)
        build = self._build(str(simulator), *folders, inputs, variables, simulator.make_args)
        return replace(build, name=f"standalone {build.name}") if simulator.is_standalone else build

    def runtime(self) -> Build:
        """libvortex.so, which apps are linked with. It loads a simulator's libraries, and is the same for all."""
        tree = self._tree
        folder = f"{tree.runtime}/stub"
        inputs = [*self._in_tree([folder, f"{tree.kernel_library}/include"]), *self._host_inputs()]
        return self._build("Vortex's runtime", folder, tree.runtime, inputs)

    def kernel_library(self) -> Build:
        folder = self._tree.kernel_library
        inputs = [*self._in_tree([folder]), glob.escape(str(self._tree.riscv_gcc))]
        return self._build("Vortex's kernel library", folder, folder, inputs)

    def _build(
        self,
        name: str,
        makefile_folder: str,
        destination: str,
        inputs: Iterable[str],
        variables: Sequence[str] = (),
        make_args: Words = (),
    ) -> Build:
        tree = self._tree
        copy = tree_copy.tree_in(Path("copy"))
        unset = [f"--unset={variable}" for variable in (*_MAKE_VARIABLES.split(), *tree.settings)]
        commands = [("env", *unset, *variables, "make", "-s", "-C", str(copy / makefile_folder), *make_args)]
        if tree.generation != "3.0":
            commands.insert(0, ("env", *unset, "make", "-s", "-C", str(copy / "hw"), "config"))
        commands.append(("/bin/sh", "-c", _KEEP_PRODUCTS, str(copy / destination), Path(makefile_folder).name))
        all_inputs = [*inputs, *self._configuration_inputs()]
        build = describe_build(
            name, "out", commands, inputs=all_inputs, env=self._env, timeout=self._timeout, owner=tree.folder
        )
        # These are no part of the recipe: they name the build's own folder, or do not change what it makes.
        make_copy = copy_command(tree_copy.TreeCopy(tree.folder, str(tree.sources)), Path(build.folder, "copy"))
        for_ccache = {"CCACHE_BASEDIR": build.folder, "CCACHE_NOHASHDIR": "1"}  # or it would never find a file again
        return replace(build, commands=(make_copy, *build.commands), env=build.env | for_ccache | _for_make())

    def _in_tree(self, folders: Iterable[str]) -> list[str]:
        """Globs for the sources in these folders, and for their Makefiles in the build folder."""
        sources, configured = glob.escape(str(self._tree.sources)), glob.escape(self._tree.folder)
        return [pattern for folder in folders for pattern in (f"{sources}/{folder}", f"{configured}/{folder}/Makefile")]

    def _host_inputs(self) -> list[str]:
        """Globs for what all the host's programs and libraries are made from."""
        runtime = self._tree.runtime
        shared = ["sim/common", "sw/common", f"{runtime}/common", f"{runtime}/include"]
        return [*self._in_tree(shared), *map(glob.escape, installed_compilers())]

    def _configuration_inputs(self) -> list[str]:
        """Globs for the files that say how the device and the tree are configured."""
        in_sources = ["*.toml", "hw/scripts"]
        configured = ["config.mk", "sim/common.mk", f"{self._tree.runtime}/common.mk"]
        if self._tree.generation == "3.0":
            configured += ["ci/gen_config.py", "hw/*.vh", "sw/*.h"]
        else:
            in_sources += ["hw/rtl/VX_config.vh", "hw/rtl/VX_types.vh"]
        return [
            *(f"{glob.escape(str(self._tree.sources))}/{pattern}" for pattern in in_sources),
            *(f"{glob.escape(self._tree.folder)}/{pattern}" for pattern in configured),
        ]

    def _verilator(self) -> list[str]:
        """Globs for Verilator's programs. 3.0 has its own, and earlier trees use the one on PATH."""
        own = self._tree.expanded("$(VERILATOR_PATH)")
        program = f"{own}/bin/verilator" if own else shutil.which("verilator")
        return [glob.escape(program), glob.escape(f"{program}_bin")] if program else []
