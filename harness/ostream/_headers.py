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
    """The headers' own lines and those of their library. The system's headers are beyond the parser."""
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
    wanted: dict[str, bool] = {}
    lines, keep = [], False
    for line in done.stdout.splitlines():
        if marker := _LINE_MARKER.fullmatch(line):
            file = marker["file"]
            if file not in wanted:
                wanted[file] = "3" not in marker["flags"] or not own_folders.isdisjoint(Path(file).parents)
            keep = wanted[file]
        elif keep and not line.startswith("#"):
            lines.append(line)
    return "\n".join(lines)


def _origin(header: Path) -> Path:
    """A header that is preprocessed already says what it was made from."""
    marker = _LINE_MARKER.match(header.read_text(errors="replace"))
    return Path(marker["file"]) if marker else header.resolve()


def parse(headers: Sequence[Path], flags: Sequence[str]) -> NamespaceScope:
    try:
        return parse_string(preprocess(headers, flags)).namespace
    except CxxParseError as error:
        raise HarnessError(f"cannot parse {_listed(headers)}: {error}") from error


def _listed(headers: Sequence[Path]) -> str:
    return ", ".join(map(str, headers))
