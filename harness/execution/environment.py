"""The environment variables of a case.

A case inherits only those on an allow-list, because profilers copy the environment into files that CI publishes.
"""

import fnmatch
import functools
import os
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from harness.core.keys import Words
from harness.core.spec import CaseSpec
from harness.execution.secrets import is_secret
from harness.machine.runtime import path_with_rocm

_GROUPS = (
    "PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LANGUAGE LC_* XDG_RUNTIME_DIR XDG_CACHE_HOME",
    "LD_LIBRARY_PATH PYTHONPATH VIRTUAL_ENV CONDA_PREFIX",
    "ROCM_* ROCR_* HSA_* HIP_* AMD_* GPU_MAX_* GPU_DEVICE_ORDINAL CUDA_VISIBLE_DEVICES OMP_*",
    "ROC_* ROCBLAS_* HIPBLASLT_* HIPFILE_* MIOPEN_*",
    "OMPI_* OPAL_* PMI_* PMIX_* PRTE_* MPI_* MPICH_* I_MPI_* HYDRA_* UCX_* FI_* NCCL_* RCCL_*",
    "SLURM_* PBS_* LSB_* LSF_* FLUX_* PALS_*",
)
ALLOWED = tuple(name for group in _GROUPS for name in group.split())
# A tool left over in the user's shell would displace the case's own.
WITHHELD = ("HSA_TOOLS_LIB", "*TOKEN*", "*SECRET*", "*PASSW*", "*CREDENTIAL*", "*_KEY", "*_JWT")
_SEARCH_PATHS = ("LD_PRELOAD", "LD_LIBRARY_PATH")
_NAME = re.compile(r"\w{2,}")


def _select(globs: Iterable[str]) -> dict[str, str]:
    pattern = re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")
    return {name: os.environ[name] for name in os.environ if pattern.match(name)}


@functools.cache
def _inherited(is_recorded: bool) -> dict[str, str]:
    never = _select(WITHHELD)
    allowed = {name: value for name, value in _select(ALLOWED).items() if name not in never}
    if is_recorded:
        allowed = {name: value for name, value in allowed.items() if not is_secret(name, value)}
    return allowed | {
        "PATH": path_with_rocm(),
        "TERM": "dumb",  # a case's stdout is a pseudo-terminal, but it should print no colours
    }


def passed_on(globs: Words) -> dict[str, str]:
    return _select(globs) if globs else {}


def for_case(spec: CaseSpec, cwd: Path, is_recorded: bool = False) -> dict[str, str]:
    """The environment of a case's command. If a tool records it in its files, it inherits no secret of any kind."""
    env = _inherited(is_recorded) | passed_on(spec.pass_env) | {"PWD": str(cwd)} | spec.env
    return {name: value for name, value in env.items() if name not in spec.unset_env}


def withheld(given: Collection[str], output: str) -> list[str]:
    """The names of our variables that a case was not given and may miss: those on the allow-list or in its output."""
    named = os.environ.keys() & set(_NAME.findall(output))
    return sorted(name for name in {*_select(ALLOWED), *named} if name not in given)


def layered(env: Mapping[str, str], *layers: Mapping[str, str]) -> dict[str, str]:
    """Merges environments. A later value replaces an earlier one, but a list of libraries is put in front of it."""
    merged = dict(env)
    for layer in layers:
        for name, value in layer.items():
            if name in _SEARCH_PATHS and merged.get(name):
                merged[name] = f"{value}:{merged[name]}"
            else:
                merged[name] = value
    return merged


def launch(
    launcher: Words, command: Words, env: dict[str, str], for_app: Mapping[str, str]
) -> tuple[Words, dict[str, str]]:
    """Returns the command line and the environment that run `command` under `launcher`, which may be empty.

    Only the app gets the variables in `for_app`. A launcher must not be traced itself, and it may start the app on
    another host, so a shell between the two sets them.
    """
    full = layered(env, for_app)
    if not launcher or not for_app:
        return (*launcher, *command), full
    exports = assignments({name: full[name] for name in for_app})
    return (*launcher, "/bin/sh", "-c", f'export {" ".join(exports)}; exec "$@"', "sh", *command), env


def assignments(env: Mapping[str, str]) -> Sequence[str]:
    return [shlex.quote(f"{name}={value}") for name, value in sorted(env.items())]
