"""Finds a compiler, and describes builds."""

import hashlib
import os
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from harness.core.errors import Unusable
from harness.core.files import cache_dir
from harness.core.model import Build

_COMPILERS = {"c": ("CC", "cc", "gcc"), "c++": ("CXX", "c++", "g++"), "hip": ("HIPCC", "hipcc", "hipcc")}
_FLAG_VARIABLES = ("CFLAGS", "CXXFLAGS", "LDFLAGS", "LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


def find_compiler(language: str, chosen: str = "", base: Path = Path()) -> list[str]:
    """The compiler's absolute path, and any flags that came with it. Raises Unusable if it is not installed.

    It is `chosen`, whose path may be relative to `base`, or else the one in a variable such as CC, or the usual one.
    """
    variable, default, package = _COMPILERS[language]
    program, *flags = shlex.split(chosen or os.environ.get(variable, "").strip() or default)
    folders = os.get_exec_path()
    if language == "hip":  # ROCm's folder is often not on PATH
        folders.append(f"{os.environ.get('ROCM_PATH') or '/opt/rocm'}/bin")
    if found := shutil.which(base / program if chosen and "/" in program else program, path=os.pathsep.join(folders)):
        return [str(Path(found).absolute()), *flags]  # not resolved: ccache goes by the name of its link
    fix = "install it or correct `compiler`" if chosen else f"install {package}, or set {variable} to a compiler"
    raise Unusable(f"compiler '{program}' not found; {fix}")


def language_of(sources: Sequence[str]) -> str:
    if any(source.endswith(".hip") for source in sources):
        return "hip"
    return "c" if all(source.endswith((".c", ".S", ".s")) for source in sources) else "c++"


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
) -> Build:
    """A build of `output` by the commands in `steps`. Its folder in the cache is named after all the arguments."""
    inherited = [os.environ.get(variable) for variable in ("CC", "CXX", *_FLAG_VARIABLES)]
    digest = hashlib.sha256(ascii((owner, name, output, steps, env, inherited)).encode()).hexdigest()[:16]
    folder = cache_dir() / "builds" / digest
    return Build(
        name,
        str(folder),
        str(folder / output),
        tuple(map(tuple, steps)),
        tuple(inputs),
        tuple(list_headers),
        dict(env),
        timeout,
    )
