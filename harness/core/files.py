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
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpu-harness"
    except RuntimeError as error:
        raise HarnessError("this user has no home folder for the cache; set GPU_HARNESS_CACHE to a folder") from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary file to write, and then renames it to `path`, so that `path` is never half written."""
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
    """Reads a UTF-8 file that people edit, without its byte order mark and with plain line ends."""
    if (data := path.read_bytes()).startswith(UTF_16_MARKS):
        raise HarnessError(f"{short_path(path)} is UTF-16; save it as UTF-8")
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def as_json(value: object) -> bytes:
    """Encodes a value as JSON. Text that is not valid Unicode, as a file name may be, gets `?` for its bad bytes."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")


def require_other_file(output: Path, inputs: Iterable[Path]) -> None:
    """Raises HarnessError if writing `output` would overwrite one of the inputs."""
    if output.exists() and any(map(output.samefile, inputs)):
        raise HarnessError(f"{short_path(output)} is the input itself, and would be lost; name another output")


def short_path(path: Path | str) -> str:
    """The path as a user would type it from the current folder."""
    return str(path).removeprefix(f"{Path.cwd()}/")  # in `/`, no path starts with `//`, so nothing is removed


def module_command(module: str, *arguments: str) -> list[str]:
    """A command that calls `main(*arguments)` of one of our modules, from this copy of the package and no other."""
    start = f"import sys; sys.path.insert(0, {str(PACKAGE.parent)!r}); import {module}; {module}.main(*sys.argv[1:])"
    # Suites are UTF-8. In the C locale, Python could not pass their words on to a command.
    options = ["-X", "utf8"] if sys.getfilesystemencoding() == "ascii" else []
    return [sys.executable, *options, "-P", "-c", start, *arguments]
