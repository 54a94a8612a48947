"""Finds the user's configured Vortex tree, and tells which generation it is and where its parts are."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from harness.core.errors import HarnessError
from harness.vortex.keys import Generation

HOW_TO_GO_LIVE = "set VORTEX_BUILD to a configured Vortex build folder"
RV64 = "rv64"  # the `arch` of such a tree's platform

_FOLDERS_OF_APPS = ("", "regression", "raytracing", "graphics", "mpi", "opencl", "hip")  # in blackbox.sh's order


@dataclass(frozen=True)
class VortexTree:
    folder: str  # where `configure` ran
    generation: Generation

    def __str__(self) -> str:
        return f"Vortex {self.generation} in {self.folder}"

    @functools.cached_property
    def settings(self) -> dict[str, str]:
        """The variables of config.mk, as it spells their values."""
        text = Path(self.folder, "config.mk").read_text(encoding="utf-8", errors="replace")
        return dict(re.findall(r"^(\w+)\s*[?:]?=[ \t]*(.*?)\s*$", text, re.M))

    def expanded(self, text: str) -> str:
        """The text, with each $(NAME) replaced by its value in config.mk."""
        for _ in self.settings:  # a value may name further variables
            text = re.sub(r"\$\((\w+)\)", lambda found: self.settings.get(found[1], ""), text)
        return text

    @property
    def sources(self) -> Path:
        return Path(self.expanded("$(VORTEX_HOME)") or self.folder)

    @property
    def xlen(self) -> int:
        return 64 if self.settings.get("XLEN") == "64" else 32

    @property
    def runtime(self) -> str:
        """The folder of the host's libraries, within the tree."""
        return "sw/runtime" if self.generation == "3.0" else "runtime"

    @property
    def kernel_library(self) -> str:
        """The folder of the library that kernels are linked with, within the tree."""
        return "sw/kernel" if self.generation == "3.0" else "kernel"

    @property
    def compiler(self) -> Path:
        """Where the stock apps' Makefiles look for Vortex's own clang."""
        llvm = self.settings.get("LLVM_VORTEX") or self.settings.get("LLVM_PATH") or "$(TOOLDIR)/llvm-vortex"
        return Path(self.expanded(llvm), "bin/clang")

    @property
    def riscv_gcc(self) -> Path:
        return Path(self.expanded("$(RISCV_TOOLCHAIN_PATH)/bin/$(RISCV_PREFIX)-gcc"))

    @property
    def pocl(self) -> Path:
        """Where the OpenCL apps' Makefiles look for PoCL."""
        return Path(self.expanded(self.settings.get("POCL_PATH") or "$(TOOLDIR)/pocl"))

    def app_folder(self, app: str) -> Path | None:
        """The folder that blackbox.sh takes this name or absolute path for, if there is one."""
        candidates = (Path(self.folder, "tests", group, app) for group in _FOLDERS_OF_APPS)
        return next((folder for folder in candidates if folder.is_dir()), None)


def find_tree() -> VortexTree | None:
    """The tree that VORTEX_BUILD names, or None if that is unset. Raises HarnessError if the tree cannot be used."""
    chosen = os.environ.get("VORTEX_BUILD")
    if not chosen:
        return None
    folder = Path(chosen).resolve()
    for name in ("config.mk", "ci/blackbox.sh"):
        if not (folder / name).is_file():
            raise HarnessError(
                f"VORTEX_BUILD={chosen} has no {name}; name the folder where you ran Vortex's configure, "
                "or unset it to replay recordings"
            )
    if not re.fullmatch(r"[\w@%+=:,./-]+", str(folder)):
        raise HarnessError(
            f"VORTEX_BUILD is {folder}, and Vortex's scripts cannot take that path; move it to a plain one"
        )
    return VortexTree(str(folder), _generation_of(folder))


def _generation_of(folder: Path) -> Generation:
    if b"--rebuild" in (folder / "ci/blackbox.sh").read_bytes():
        return "2.2"
    if (folder / "sw/runtime").is_dir():
        return "3.0"
    return "2.x"
