"""The task `setup`: unpacks the distribution's HSA runtime into the cache, which needs no root."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness.core.errors import HarnessError
from harness.machine.runtime import NoRuntime, Runtime, download_dir, find_runtime, runtime_in

_PACKAGE = "libhsa-runtime-dev"
_BY_HAND = (
    f"install {_PACKAGE} (Debian, Ubuntu), rocm-runtime-devel (Fedora), hsa-rocr (Arch) or rocr-runtime "
    "(conda-forge; then activate the environment), or set ROCM_PATH to a ROCm"
)
_SECONDS_PER_STEP = 600


def setup(say: Callable[[str], None]) -> Runtime:
    """Returns the HSA runtime. If there is none, it tells `say` and downloads one."""
    try:
        return find_runtime()
    except NoRuntime:
        _download(download_dir(), say)
        return find_runtime()


def _download(target: Path, say: Callable[[str], None]) -> None:
    if not shutil.which("apt-get") or not shutil.which("dpkg-deb"):
        raise HarnessError(f"no HSA runtime found, and no apt-get to download it with; {_BY_HAND}")
    say(f"Downloading {_PACKAGE} and the libraries that it needs into {target}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        scratch = Path(name)
        for folder in ("lists/partial", "cache/archives/partial", "root"):
            (scratch / folder).mkdir(parents=True)
        # Private lists leave the system's own untouched.
        apt = ["apt-get", "-q", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}/cache"]
        _run([*apt, "-o", "Acquire::Retries=3", "update"], scratch)
        simulation = _run([*apt, "--simulate", "--no-install-recommends", "install", _PACKAGE], scratch)
        missing = dict(re.findall(r"^Inst (\S+) \((\S+)", simulation, re.M))  # an upgrade has its old version here
        _run([*apt, "-o", "Acquire::Retries=3", "download", *(missing or [_PACKAGE])], scratch)
        for archive in scratch.glob("*.deb"):
            _run(["dpkg-deb", "--extract", archive.name, "root"], scratch)
        prefix = scratch / "root/usr"
        if not runtime_in(prefix):
            raise HarnessError(f"the downloaded {_PACKAGE} is not a whole runtime; {_BY_HAND}")
        (prefix / ".info").mkdir()
        (prefix / ".info/version").write_text(missing.get(_PACKAGE, ""))
        if not runtime_in(target / "usr"):  # unless another setup was quicker
            shutil.rmtree(target, ignore_errors=True)
            (scratch / "root").rename(target)


def _run(command: list[str], folder: Path) -> str:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=_SECONDS_PER_STEP)
    except subprocess.TimeoutExpired as error:
        raise HarnessError(f"{command[0]} took over {_SECONDS_PER_STEP} s; {_BY_HAND}") from error
    if done.returncode:
        complaint = "".join(done.stderr.strip().splitlines()[-1:])
        raise HarnessError(f"{command[0]} could not get {_PACKAGE} ({complaint}); {_BY_HAND}")
    return done.stdout
