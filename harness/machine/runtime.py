"""Finds the HSA runtime (ROCr) and its headers."""

import os
import platform
import re
from pathlib import Path

from harness.core.errors import HarnessError, Unusable
from harness.core.files import cache_dir
from harness.core.model import Data

LIBRARY = "libhsa-runtime64.so"
_SYSTEM = Path("/usr")


class NoRuntime(Unusable):
    pass


class Runtime(Data, frozen=True):
    prefix: str
    lib: str
    include: str
    rocm: str  # the ROCm release, where the installation tells it

    def __str__(self) -> str:
        version = self.rocm or Path(self.lib, LIBRARY).resolve().name
        return f"ROCr {version}"

    @property
    def library_path(self) -> list[str]:
        """Naming a system folder would only put it ahead of the user's own."""
        return [] if Path(self.prefix) == _SYSTEM else [self.lib]

    @property
    def compile_flags(self) -> list[str]:
        return [] if Path(self.prefix) == _SYSTEM else ["-isystem", self.include]

    @property
    def link_flags(self) -> list[str]:
        # An old-style RPATH also serves the runtime's own dependencies, which may lie beside it.
        paths = [word for lib in self.library_path for word in (f"-L{lib}", "-Xlinker", f"-rpath={lib}")]
        return [*paths, "-Wl,--disable-new-dtags", "-lhsa-runtime64", "-pthread"]


def download_dir() -> Path:
    """Per distribution and architecture, since machines may share a home folder."""
    release = platform.freedesktop_os_release()
    return cache_dir() / "runtime" / f"{release['ID']}-{release.get('VERSION_ID', 'rolling')}-{platform.machine()}"


def path_with_rocm() -> str:
    """PATH with ROCm's programs at its end, since they are often not on it."""
    folders = os.get_exec_path()
    programs = Path(os.environ.get("ROCM_PATH") or "/opt/rocm", "bin").absolute()
    if programs.is_dir() and str(programs) not in folders:
        folders.append(str(programs))
    return os.pathsep.join(folders)


def find_runtime() -> Runtime:
    if chosen := os.environ.get("ROCM_PATH"):
        if runtime := runtime_in(Path(chosen).absolute()):
            return runtime
        raise HarnessError(f"ROCM_PATH={chosen} lacks lib/{LIBRARY} or include/hsa/hsa.h; correct it or unset it")
    for prefix in ("/opt/rocm", _SYSTEM, os.environ.get("CONDA_PREFIX"), download_dir() / "usr"):
        if prefix and (runtime := runtime_in(Path(prefix))):
            return runtime
    raise NoRuntime("no HSA runtime found; run `gpu-harness setup`, or set ROCM_PATH to your ROCm")


def runtime_in(prefix: Path) -> Runtime | None:
    libs = [prefix / "lib", prefix / "lib64", prefix / "lib" / f"{platform.machine()}-linux-gnu"]
    lib = next((lib for lib in libs if (lib / LIBRARY).exists()), None)
    if lib and (prefix / "include/hsa/hsa.h").exists():
        return Runtime(str(prefix), str(lib), str(prefix / "include"), _release(prefix))
    return None


def _release(prefix: Path) -> str:
    version_files = [file for file in (prefix / ".info/version", prefix / "core/.info/version") if file.exists()]
    dpkg_status = Path("/var/lib/dpkg/status")
    if version_files:
        text = version_files[0].read_text()
    elif prefix == _SYSTEM and dpkg_status.exists():
        entry = re.search(r"^Package: libhsa-runtime-dev\n(?:.+\n)*?Version: (.+)", dpkg_status.read_text(), re.M)
        text = entry[1] if entry else ""
    else:
        text = " ".join(path.name for path in prefix.glob("conda-meta/rocr-runtime-*.json"))
    found = re.search(r"\d+\.\d+(?:\.\d+)?", text)
    return found[0] if found else ""
