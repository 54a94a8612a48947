"""Finds a compiler, and describes builds."""

import contextlib
import functools
import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from harness.core.errors import Unusable
from harness.core.files import cache_dir
from harness.core.model import Build
from harness.core.text import matches
from harness.machine.runtime import path_with_rocm

_COMPILERS = {"c": ("CC", "cc", "gcc"), "c++": ("CXX", "c++", "g++"), "hip": ("HIPCC", "hipcc", "hipcc")}
# The variables that a compiler or a linker reads.
_COMPILER_VARIABLES = (
    "CC CXX CFLAGS CXXFLAGS LDFLAGS LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH COMPILER_PATH GCC_* CCC_* "
    "LD_RUN_PATH SOURCE_DATE_EPOCH ROCM_PATH HIPCC* HIP_*PATH HIP_PLATFORM HIP_COMPILER HIP_RUNTIME HIP_CLANG_* "
    "HCC_* DEVICE_LIB_PATH OMPI_C* MPICH_C*"
)
# The variables that only tell one terminal or job from the next. With them in its key, no build would be used twice.
_SESSION_VARIABLES = (
    "_ PWD OLDPWD SHLVL TERM* COLUMNS LINES DISPLAY WINDOWID TMUX* STY SSH_* XDG_SESSION_* DBUS_* TMPDIR HOSTNAME "
    "INVOCATION_ID JOURNAL_STREAM GPU_HARNESS_* *_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK "
    "SLURM* SRUN_* PMI_* PMIX_* PBS_* LSB_* FLUX_* CI_JOB_* CI_PIPELINE_* RUNNER_* ACTIONS_* GITHUB_RUN_* GITHUB_JOB "
    "GITHUB_ACTION* GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY GITHUB_TOKEN"
)


def find_compiler(language: str, chosen: str = "", base: Path = Path()) -> list[str]:
    """The compiler's absolute path, and any flags that came with it. Raises Unusable if it is not installed.

    It is `chosen`, whose path may be relative to `base`, or else the one in a variable such as CC, or the usual one.
    """
    variable, default, package = _COMPILERS[language]
    program, *flags = shlex.split(chosen or os.environ.get(variable, "").strip() or default)
    if found := shutil.which(base / program if chosen and "/" in program else program, path=path_with_rocm()):
        return [str(Path(found).absolute()), *flags]  # not resolved: ccache goes by the name of its link
    fix = "install it or correct `compiler`" if chosen else f"install {package}, or set {variable} to a compiler"
    raise Unusable(f"compiler '{program}' not found; {fix}")


def installed_compilers() -> list[str]:
    """The path of the usual compiler for each language that has one."""
    found = []
    for language in _COMPILERS:
        with contextlib.suppress(Unusable):
            found.append(find_compiler(language)[0])
    return found


def language_of(sources: Sequence[str]) -> str:
    if any(source.endswith(".hip") for source in sources):
        return "hip"
    return "c" if all(source.endswith((".c", ".S", ".s")) for source in sources) else "c++"


@functools.cache
def _is_read_by_compilers(variable: str) -> bool:
    return matches(variable, _COMPILER_VARIABLES.split())


def describe_build(
    name: str,
    output: str,
    steps: Sequence[Sequence[str]],
    *,
    inputs: Iterable[str],
    list_headers: Sequence[str] = (),
    env: Mapping[str, str] = {},
    timeout: float = 1800,
    owner: str = "",
    reads_any_variable: bool = False,
) -> Build:
    """A build of `output` by the commands in `steps`.

    Its folder in the cache is named after the arguments, and after the variables that could change what it makes:
    those that compilers read, or with `reads_any_variable` nearly all.
    """
    inputs = tuple(inputs)
    if reads_any_variable:
        session = _SESSION_VARIABLES.split()
        named = set(re.findall(r"\$[{(]?(\w+)", str(steps)))
        variables = [variable for variable in os.environ if variable in named or not matches(variable, session)]
    else:
        variables = list(filter(_is_read_by_compilers, os.environ))
    inherited = sorted((variable, os.environ[variable]) for variable in variables)
    recipe = (owner, name, output, steps, bool(inputs), env, inherited)
    digest = hashlib.sha256(ascii(recipe).encode()).hexdigest()[:16]
    folder = cache_dir() / "builds" / digest
    return Build(
        name,
        str(folder),
        str(folder / output),
        tuple(map(tuple, steps)),
        inputs,
        tuple(list_headers),
        dict(env),
        timeout,
    )
