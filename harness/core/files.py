"""Where the harness keeps its own files, and how it writes them."""

import codecs
import contextlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from harness.core.errors import HarnessError

PACKAGE = Path(__file__).resolve().parent.parent
UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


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


def read_text(path: Path) -> str:
    """Of a file that people edit."""
    if (data := path.read_bytes()).startswith(UTF_16_MARKS):
        raise HarnessError(f"{short_path(path)} is UTF-16; save it as UTF-8")
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def as_json(value: object) -> bytes:
    """A file name that is not UTF-8 must not cost a run its reports."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")


def require_other_file(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(map(output.samefile, inputs)):
        raise HarnessError(f"{short_path(output)} is the input itself, and would be lost; name another output")


def short_path(path: Path | str) -> str:
    """The path as a user would type it from the current folder."""
    return str(path).removeprefix(f"{Path.cwd()}/") if Path.cwd() != Path("/") else str(path)


def module_command(module: str, *arguments: str) -> list[str]:
    """Runs a module of this very copy of the package, installed or not, whatever the working folder holds."""
    start = f"import sys; sys.path.insert(0, {str(PACKAGE.parent)!r}); import {module}; {module}.main(*sys.argv[1:])"
    return [sys.executable, "-P", "-c", start, *arguments]
