"""The builds and steps that run a kernel in assembly on the standalone simulators. It needs no host program."""

import copy
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from harness.core.errors import NotApplicable, Unavailable
from harness.core.files import module_command
from harness.core.model import WORK_FOLDER, Build, Step
from harness.vortex.builds import Simulator, TreeBuilds
from harness.vortex.isa import Isa, switched_off_by
from harness.vortex.keys import VortexSpec
from harness.vortex.logs import LOG_NAME
from harness.vortex.source_lines import ELF_NAME
from harness.vortex.tree import VortexTree

SOURCE_NAME = "kernel.s"

_IMAGE_NAME = "kernel.hex"  # unlike a flat file, it can have data far from the code
_LINKER_SCRIPT = Path(__file__).with_name("kernel.ld")
_DEBIAN_BINUTILS = "riscv64-unknown-elf-"
_ASSEMBLE = (
    'cd "$1" && "$0as" -g -mno-relax -march="rv$2imfd_zicsr" --defsym XLEN="$2" --defsym IS_VORTEX_3="$3" "$4" '
    f'-o kernel.o && "$0ld" -m "elf$2lriscv" -T "$5" kernel.o -o {ELF_NAME} && '
    f'"$0objcopy" -O ihex {ELF_NAME} {_IMAGE_NAME}'
)
# A tree's debug build is not optimised, and writes a waveform and a trace of the caches. Lockstep needs none of that.
_FAST_TRACING = (
    "DBG_TRACE_FLAGS=-DDBG_TRACE_PIPELINE",
    "--eval=all: VL_FLAGS += --no-trace",
    "--eval=all: CXXFLAGS += -UVCD_OUTPUT -O1 -g0",
)


class Standalone:
    """The standalone simulators of a tree, as the keys of `vortex` configure them. Raises Unavailable."""

    def __init__(self, tree: VortexTree, vortex: VortexSpec, env: Mapping[str, str] = {}) -> None:
        if tree.generation == "2.2":
            raise NotApplicable("kernels in assembly are for Vortex 2.x or 3.0; found 2.2")
        self.isa = Isa(tree.generation, tree.xlen, switched_off_by(vortex.all_configs))
        self._binutils = _binutils_of(tree)
        builds = TreeBuilds(tree, vortex.build_timeout, env)
        configs = (*vortex.all_configs, *vortex.macros(tree.generation))
        self.builds: dict[str, Build] = {
            driver: builds.simulator(
                Simulator(driver, configs, int(vortex.debug), is_standalone=True, make_args=_FAST_TRACING)
            )
            for driver in vortex.drivers
        }

    def as_built(self, work_folders: Mapping[str, str]) -> Self:
        """A copy whose steps run the finished builds. `work_folders` says where each recipe was built."""
        built = copy.copy(self)
        built.builds = {name: one.in_folder(Path(work_folders[one.folder])) for name, one in self.builds.items()}
        return built

    def steps_of_case(self, vortex: VortexSpec, folder: Path) -> list[Step]:
        """The steps that run the case's own kernel, or generate a random one and run that."""
        if vortex.assembly:
            return self.steps(Path(vortex.assembly), folder)
        source, isa = folder / WORK_FOLDER / SOURCE_NAME, self.isa
        words = str(source), str(vortex.random), isa.generation, str(isa.xlen), *sorted(isa.switched_off)
        generate = Step(tuple(module_command("harness.vortex.kernels.generator", *words)), "generate", is_setup=True)
        return [generate, *self.steps(source, folder)]

    def steps(self, source: Path, folder: Path) -> list[Step]:
        """The steps that assemble the kernel into the case's work folder, and then run it on each simulator."""
        work = folder / WORK_FOLDER
        settings = str(self.isa.xlen), str(int(self.isa.generation == "3.0"))
        words = self._binutils, str(work), *settings, str(source), str(_LINKER_SCRIPT)
        steps = [Step(("/bin/sh", "-c", _ASSEMBLE, *words), "assemble", is_setup=True)]
        for driver, build in self.builds.items():
            log = str(folder / driver / LOG_NAME)
            command = "/bin/sh", "-c", f'cd "$0" && exec "$SIMULATOR" {_IMAGE_NAME} >"$1" 2>&1', str(work), log
            steps.append(Step(command, driver, env={"SIMULATOR": f"{build.output}/{driver}"}, logs=(log,)))
        return steps


def _binutils_of(tree: VortexTree) -> str:
    """The prefix of the tree's own RISC-V binutils, or else of the distribution's."""
    for prefix in (str(tree.riscv_gcc).removesuffix("gcc"), _DEBIAN_BINUTILS):
        if assembler := shutil.which(f"{prefix}as"):
            return assembler.removesuffix("as")
    raise Unavailable("needs RISC-V binutils; install binutils-riscv64-unknown-elf")
