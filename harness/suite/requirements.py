"""Checks whether the machine has what a case `requires`."""

import os
import shutil
from typing import TYPE_CHECKING

from harness.core.errors import HarnessError, Unavailable
from harness.core.keys import as_words
from harness.core.spec import CaseSpec, OnArch
from harness.core.text import counted, matches
from harness.device import gpu_sim
from harness.machine import Machine
from harness.machine.gpus import Gpu
from harness.machine.runtime import path_with_rocm

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet


def version_range(text: str) -> "SpecifierSet":
    """The versions that a range such as `>=6.4,<7` admits. Raises HarnessError if it is not a range."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet  # slow to import, and few suites need it

    try:
        return SpecifierSet(text)
    except InvalidSpecifier as error:
        raise HarnessError(f"`requires.rocm`: cannot read '{text}'; write a range, such as \">=6.4,<7\"") from error


def needs_gpu(spec: CaseSpec) -> bool:
    """Whether the case asks for a real GPU. With `requires.kernels`, `arch` and `gpus` say only which and how many."""
    if spec.requires.gpu:
        return True
    return bool(spec.requires.arch or spec.gpus) and not spec.requires.kernels


def runs_kernels(spec: CaseSpec) -> bool:
    return spec.requires.kernels or needs_gpu(spec)


def has_enough_gpus(spec: CaseSpec, machine: Machine) -> bool:
    return len(suitable_gpus(spec, machine)) >= (spec.gpus or 1)


def suitable_gpus(spec: CaseSpec, machine: Machine) -> list[Gpu]:
    """The GPUs that `requires.arch` admits. Those that `skip` names are left out, unless that leaves none."""
    admitted = [gpu for gpu in _gpus_as_seen(spec, machine) if _admits(spec, gpu.arch)]
    if isinstance(spec.skip, OnArch):
        return [gpu for gpu in admitted if not reason_on(spec.skip, gpu.arch)] or admitted
    return admitted


def reason_on(value: str | OnArch, arch: str) -> str:
    """The reason of an `xfail` or `skip`, or nothing if it is for other models than `arch`, such as `gfx90a+gfx942`."""
    if isinstance(value, str):
        return value
    applies = bool(arch) and any(matches(model, as_words(value.arch)) for model in arch.split("+"))
    return value.reason if applies else ""


def _gpus_as_seen(spec: CaseSpec, machine: Machine) -> list[Gpu]:
    return [gpu.as_seen_with(os.environ | spec.env) for gpu in machine.gpus]


def _admits(spec: CaseSpec, arch: str) -> bool:
    return matches(arch, as_words(spec.requires.arch) or ["*"])


def _wanted_gpus(spec: CaseSpec) -> str:
    """The GPUs that the case needs, such as `2 gfx90a or gfx942 GPUs`."""
    models = " or ".join(as_words(spec.requires.arch)) or "AMD"
    return counted(spec.gpus or 1, f"{models} GPU")


def require(spec: CaseSpec, machine: Machine, on_gpu_sim: bool) -> None:
    """Raises Unavailable, with the reason to skip the case, unless the machine has all that it requires."""
    for program in spec.requires.programs:
        if not shutil.which(program, path=spec.env.get("PATH", path_with_rocm())):
            raise Unavailable(f"needs the program '{program}', which is not on PATH; install it")
    if on_gpu_sim:
        _require_of_gpu_sim(spec)
    elif runs_kernels(spec):
        _require_gpus(spec, machine)
    spec.check_own_requirements()
    if spec.requires.rocm:
        release = machine.rocm
        if not release or release not in version_range(spec.requires.rocm):
            raise Unavailable(f"needs ROCm {spec.requires.rocm}; found {release or 'none that tells its version'}")


def _require_of_gpu_sim(spec: CaseSpec) -> None:
    if spec.gpus > 1 or not _admits(spec, gpu_sim.ARCH):
        raise Unavailable(f"needs {_wanted_gpus(spec)}; gpu-sim is one {gpu_sim.ARCH}")


def _require_gpus(spec: CaseSpec, machine: Machine) -> None:
    if not has_enough_gpus(spec, machine):
        found = ", ".join(gpu.arch for gpu in _gpus_as_seen(spec, machine)) or "none"
        raise Unavailable(f"needs {_wanted_gpus(spec)}; found {found}. Run it where `doctor` lists one")
