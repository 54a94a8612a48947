"""Finds the user's configured Vortex tree, and tells which generation it is."""

import os
import re
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.model import Data
from harness.vortex.keys import Generation

HOW_TO_GO_LIVE = "set VORTEX_BUILD to a configured Vortex build folder"


class VortexTree(Data, frozen=True):
    folder: str
    generation: Generation

    def __str__(self) -> str:
        return f"Vortex {self.generation} in {self.folder}"

    @property
    def compiler(self) -> Path:
        """Where the stock apps' Makefiles look for Vortex's own clang."""
        text = Path(self.folder, "config.mk").read_text(encoding="utf-8", errors="replace")
        settings = dict(re.findall(r"^(\w+)\s*[?:]?=[ \t]*(.*?)\s*$", text, re.M))
        llvm = settings.get("LLVM_VORTEX") or settings.get("LLVM_PATH") or "$(TOOLDIR)/llvm-vortex"
        return Path(llvm.replace("$(TOOLDIR)", settings.get("TOOLDIR", "")), "bin/clang")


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
