"""Reads the declarations of C headers."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from cxxheaderparser.errors import CxxParseError
from cxxheaderparser.simple import NamespaceScope, parse_string

from harness.core.errors import HarnessError, explain

_LINE_MARKER = re.compile(r'# \d+ "(?P<file>.*)"(?P<flags>(?: \d)*)')
_NOT_CPP = ["__attribute__(x)", "__extension__", "__restrict", "__restrict__", "restrict", "_Alignas(x)", "_Noreturn"]


def preprocess(headers: Sequence[Path], flags: Sequence[str]) -> str:
    """Runs the C preprocessor on the headers. Raises HarnessError if it fails.

    The result lacks the system's headers, which the parser cannot read, except those in the folders of `headers`.
    """
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    includes = [word for header in headers for word in ("-include", str(header.resolve()))]
    removals = [f"-D{word}=" for word in _NOT_CPP]
    command = [*compiler, "-E", "-w", "-x", "c", *removals, *flags, *includes, os.devnull]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise HarnessError(f"cannot run the C++ compiler ({explain(error)}); install g++ or set CXX") from error
    if done.returncode:
        raise HarnessError(f"cannot read {_listed(headers)}: {done.stderr.strip()}")

    own_folders = {_origin(header).parent for header in headers} - {Path("/usr/include")}
    return _without_system_headers(done.stdout, own_folders)


def _without_system_headers(preprocessed: str, own_folders: set[Path]) -> str:
    wanted: dict[str, bool] = {}  # by file
    lines = []
    keep = False
    for line in preprocessed.splitlines():
        if marker := _LINE_MARKER.fullmatch(line):
            file = marker["file"]
            if file not in wanted:
                is_system_header = "3" in marker["flags"]
                is_own = any(folder in own_folders for folder in Path(file).parents)
                wanted[file] = is_own or not is_system_header
            keep = wanted[file]
        elif keep and not line.startswith("#"):
            lines.append(line)
    return "\n".join(lines)


def _origin(header: Path) -> Path:
    """The header's own path, or if it is preprocessed already, the path of the file that it was made from."""
    marker = _LINE_MARKER.match(header.read_text(errors="replace"))
    return Path(marker["file"]) if marker else header.resolve()


def parse(headers: Sequence[Path], flags: Sequence[str]) -> NamespaceScope:
    """The headers' declarations. Raises HarnessError if they cannot be read or parsed."""
    try:
        return parse_string(preprocess(headers, flags)).namespace
    except CxxParseError as error:
        raise HarnessError(f"cannot parse {_listed(headers)}: {error}") from error


def _listed(headers: Sequence[Path]) -> str:
    return ", ".join(map(str, headers))
