"""Where the harness keeps its own files, and how it writes them."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.errors import HarnessError

PACKAGE = Path(__file__).resolve().parent


def cache_dir() -> Path:
    if chosen := os.environ.get("GPU_HARNESS_CACHE"):
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpu-harness"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write. A reader, or a kill at any moment, finds the whole old file or the whole new one."""
    if str(path.parent) in ("/dev", "/dev/fd") or path.is_fifo():
        yield path  # such as /dev/stdout, which must not be replaced
        return
    draft = path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise HarnessError(f"cannot write {path}: {error.strerror}") from error


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


def short_path(path: Path | str) -> str:
    """The path as a user would type it from the current folder."""
    return str(path).removeprefix(f"{Path.cwd()}/") if Path.cwd() != Path("/") else str(path)


def module_command(module: str, *arguments: str) -> list[str]:
    """Runs a module of this very copy of the package, installed or not, whatever the working folder holds."""
    start = f"import sys; sys.path.insert(0, {str(PACKAGE.parent)!r}); import {module}; {module}.main(*sys.argv[1:])"
    return [sys.executable, "-P", "-c", start, *arguments]
