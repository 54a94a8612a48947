"""Holds a case's `requires` against the machine."""

import shutil

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from harness.core.errors import HarnessError, NotApplicable, Unavailable
from harness.core.spec import CaseSpec
from harness.core.text import counted, matches
from harness.machine import Machine
from harness.machine.gpus import Gpu


def version_range(text: str) -> SpecifierSet:
    try:
        return SpecifierSet(text)
    except InvalidSpecifier as error:
        raise HarnessError(f"`requires.rocm`: cannot read '{text}'; write a range, such as \">=6.4,<7\"") from error


def needs_gpu(spec: CaseSpec) -> bool:
    return bool(spec.requires.gpu or spec.requires.arch or spec.gpus)


def suitable_gpus(spec: CaseSpec, machine: Machine) -> list[Gpu]:
    return [gpu for gpu in machine.gpus if matches(gpu.arch, [spec.requires.arch or "*"])]


def require(spec: CaseSpec, machine: Machine) -> None:
    """Raises Unavailable with the reason to skip the case."""
    for program in spec.requires.programs:
        if not shutil.which(program, path=spec.env.get("PATH")):
            raise Unavailable(f"needs the program '{program}', which is not on PATH; install it")
    if needs_gpu(spec) and len(suitable_gpus(spec, machine)) < (wanted := spec.gpus or 1):
        found = ", ".join(gpu.arch for gpu in machine.gpus) or "none"
        kind = spec.requires.arch or "AMD"
        raise Unavailable(f"needs {counted(wanted, f'{kind} GPU')}; found {found}. Run it where `doctor` lists one")
    if (spec.requires.vortex or spec.requires.vortex_compiler) and (tree := machine.vortex):
        if spec.requires.vortex and tree.generation not in spec.requires.vortex:
            raise NotApplicable(f"is for Vortex {' or '.join(spec.requires.vortex)}; found {tree.generation}")
        if spec.requires.vortex_compiler and not tree.compiler.exists():
            raise NotApplicable(f"is for trees that have Vortex's kernel compiler; there is no {tree.compiler}")
    if spec.requires.rocm:
        release = machine.rocm
        if not release or release not in version_range(spec.requires.rocm):
            raise Unavailable(f"needs ROCm {spec.requires.rocm}; found {release or 'none that tells its version'}")
