"""What this machine has: compilers, ROCm and GPUs. This package only looks, and starts no program."""

import functools
import os
import shutil
from pathlib import Path

from harness.core.errors import Unavailable
from harness.machine.gpus import Gpu, visible_gpus
from harness.machine.runtime import NoRuntime, Runtime, find_runtime


class Machine:
    """Looks for each thing once, and only when a case needs it."""

    @functools.cached_property
    def runtime(self) -> Runtime:
        return find_runtime()

    @functools.cached_property
    def rocm(self) -> str:
        """The release, or nothing where there is no runtime or it does not tell."""
        try:
            return self.runtime.rocm
        except NoRuntime:
            return ""

    def rocm_program(self, name: str) -> Path:
        """ROCm's folders are often not on PATH. Raises Unavailable."""
        chosen = os.environ.get("ROCM_PATH")
        first, last = ([f"{chosen}/bin"], []) if chosen else ([], ["/opt/rocm/bin", "/opt/rocprofiler-systems/bin"])
        if found := shutil.which(name, path=os.pathsep.join([*first, *os.get_exec_path(), *last])):
            return Path(found).absolute()
        raise Unavailable(f"{name} is not installed; put it on PATH, or set ROCM_PATH to a ROCm that has it")

    @functools.cached_property
    def gpus(self) -> list[Gpu]:
        return visible_gpus()
