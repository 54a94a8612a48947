"""The C++ that reads large files quickly. It is compiled on first use, and everything also works without it."""

import ctypes
import fcntl
import functools
import hashlib
import os
from pathlib import Path

from harness.core.errors import HarnessError, Unavailable
from harness.core.files import cache_dir, replacing

FOLDER = Path(__file__).resolve().parent

_SWITCH = "GPU_HARNESS_NATIVE"
_FLAGS = ("-std=c++17", "-O2", "-ftree-vectorize", "-fvisibility=hidden", "-shared", "-fPIC")
_MOST_SECONDS = 600


def library(folder: Path = FOLDER) -> ctypes.CDLL | None:
    """The library made from the C++ files in the folder, or None if it cannot be had."""
    try:
        return require_library(folder)
    except Unavailable:
        return None


def require_library(folder: Path = FOLDER) -> ctypes.CDLL:
    """The library made from the C++ files in the folder. Raises Unavailable, which says why there is none."""
    if os.environ.get(_SWITCH) == "0":
        raise Unavailable(f"{_SWITCH} is 0")
    loaded = _load_once(folder)
    if isinstance(loaded, str):
        raise Unavailable(loaded)
    return loaded


def as_one_unit(folder: Path) -> list[str]:
    """The arguments with which a compiler takes the folder's files as one unit, and so parses the headers only once."""
    includes = [word for source in sorted(folder.glob("*.cpp")) for word in ("-include", str(source))]
    return [f"-I{FOLDER}", *includes]


@functools.cache
def _load_once(folder: Path) -> ctypes.CDLL | str:
    """The library, or why there is none."""
    try:
        path = _path_of(folder)
        if not path.exists():
            _compile(folder, path)
        return ctypes.CDLL(str(path))
    except (OSError, HarnessError) as error:
        return str(error)


def _path_of(folder: Path) -> Path:
    """Its place in the cache, which machines of different kinds may share."""
    digest = hashlib.sha256(repr((_FLAGS, os.confstr("CS_GNU_LIBC_VERSION"))).encode())
    for source in sorted({*folder.glob("*.cpp"), *folder.glob("*.h"), *FOLDER.glob("*.h")}):
        digest.update(source.read_bytes())
    return cache_dir() / "native" / f"{os.uname().machine}-{digest.hexdigest()[:16]}.so"


def _compile(folder: Path, path: Path) -> None:
    import subprocess  # only the first use needs these

    from harness.machine.compiler import find_compiler

    command = [*find_compiler("c++"), *_FLAGS, *as_one_unit(folder), "-x", "c++", os.devnull]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # all the workers of a run may get here together
        if path.exists():
            return
        with replacing(path) as draft:
            try:
                subprocess.run([*command, "-o", draft], capture_output=True, check=True, timeout=_MOST_SECONDS)
            except subprocess.TimeoutExpired:
                raise Unavailable(f"{command[0]} did not finish in {_MOST_SECONDS} s") from None
            except subprocess.CalledProcessError as failure:
                lines = failure.stderr.decode(errors="replace").splitlines()
                why = next((line for line in lines if "error" in line), f"exit code {failure.returncode}")
                raise Unavailable(f"{command[0]} failed: {why}") from None
