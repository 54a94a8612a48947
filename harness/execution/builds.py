"""Brings a build up to date. A stamp lists every file that went into it, with a hash of the content."""

import glob
import hashlib
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from harness.core.files import write_atomically
from harness.core.model import Build, Data, Finding
from harness.core.spec import Supervision
from harness.core.text import shorten, without_colours
from harness.execution.leases import locked
from harness.execution.link import Link
from harness.execution.supervise import supervise

_ERROR_LINE = re.compile(r"^.*(?:\berror\b|undefined reference|cannot find).*$", re.I | re.M)


class Built(Data, frozen=True):
    was_cached: bool = False
    problem: Finding | None = None


class _Stamp(Data, frozen=True):
    headers: list[str]
    digest: str


class _CommandFailed(Exception):
    pass


def make(link: Link, build: Build) -> Built:
    """Runs the build's commands, unless its output is up to date. A failure is returned as a finding."""
    folder = Path(build.folder)
    folder.mkdir(parents=True, exist_ok=True)
    stamp = folder / ".stamp"
    with locked(link, folder):
        link.extend_deadline(build.timeout)
        if build.inputs and stamp.exists():
            old = msgspec.json.decode(stamp.read_bytes(), type=_Stamp)
            if old.digest == _digest(_inputs(build, old.headers)) + _digest([build.output]):
                return Built(was_cached=True)
        stamp.unlink(missing_ok=True)
        try:
            headers = (
                _prerequisites(_run(link, build, build.list_headers), Path(build.cwd)) if build.list_headers else []
            )
            before = _digest(_inputs(build, headers))  # so that an edit during the build counts as a change
            if build.list_headers:
                Path(build.output).unlink(missing_ok=True)  # another run may be executing it
            for command in build.commands:
                _run(link, build, command)
            if not Path(build.output).exists():
                raise _CommandFailed(f"it did not make {build.output}; correct `output`", "")
        except _CommandFailed as failure:
            cause, detail = failure.args
            return Built(problem=Finding("build", f"build '{build.name}' failed: {cause}", detail, "error"))
        write_atomically(stamp, msgspec.json.encode(_Stamp(headers, before + _digest([build.output]))))
    return Built()


def _run(link: Link, build: Build, command: Sequence[str]) -> str:
    """Runs one command with the user's whole environment, and returns its stdout. Raises _CommandFailed."""
    folder, cwd = Path(build.folder), Path(build.cwd or build.folder)
    spec = Supervision(timeout=build.timeout, abort_patterns=False)
    env = os.environ | {"TERM": "dumb", "PWD": str(cwd)} | build.env
    outcome = supervise(link, command, spec, cwd=cwd, env=env, folder=folder)
    if outcome.trouble:
        raise _CommandFailed(outcome.trouble, "")
    stdout, stderr = (Path(folder, name).read_text("utf-8", "replace") for name in ("stdout.log", "stderr.log"))
    if outcome.exit_code == 0 and not outcome.stopped_by:
        return stdout
    said = without_colours(stderr if command == build.list_headers else stderr + stdout)
    if outcome.stopped_by == "timeout":
        cause = f"timed out after {build.timeout:g} s"
    else:
        error = _ERROR_LINE.search(said)
        cause = shorten(error[0].strip(), 400) if error else f"{command[0]} exited with {outcome.exit_code}"
    raise _CommandFailed(cause, f"$ {shlex.join(command)}\n{shorten(said, 8000)}")


def _prerequisites(rules: str, folder: Path) -> list[str]:
    """The files in a compiler's make rules."""
    words = re.findall(r"(?:\\[ #]|\S)+", rules.replace("\\\n", " "))
    names = {re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words if not word.endswith(":")}
    return sorted(str(folder / name) for name in names)


def _inputs(build: Build, headers: Iterable[str]) -> list[str]:
    globbed = (path for pattern in build.inputs for path in sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207
    return [*globbed, *headers]


def _digest(paths: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for path in map(Path, paths):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file():
                with file.open("rb") as content:
                    digest.update(os.fsencode(file) + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
