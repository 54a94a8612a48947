"""Finds a build in the cache, or makes it there. A stamp holds a hash of every file that went into it."""

import contextlib
import functools
import hashlib
import os
import re
import shlex
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Build, Data, Finding
from harness.core.spec import Supervision
from harness.core.text import shorten, without_colours
from harness.core.trees import find, walk
from harness.execution.build_cache import LOCK, Entry, Stamp, entries_of, size_limit, trim, try_lock
from harness.execution.link import Link
from harness.execution.supervise import supervise
from harness.machine.runtime import path_with_rocm

_MISSING_PROGRAM = r"^make(?:\[\d+\])?: \S+: No such file"
_ERROR_LINE = re.compile(rf"^.*(?:\berror\b|undefined reference|cannot find|{_MISSING_PROGRAM}).*$", re.I | re.M)


class Built(Data, frozen=True):
    """The entry in the cache that holds a build, or the problem that left it with none."""

    entry: Entry | None = None
    was_cached: bool = False
    problem: Finding | None = None
    edited: str = ""  # an input that has changed since the run started


class _CommandFailed(Exception):
    pass


def make(link: Link, build: Build, started: float | None = None, has_turn: bool = True) -> Built:
    """Runs the build's commands, unless the cache has a build of the same inputs. A failure is returned as a finding.

    The entry stays in use until the worker's next task. `started` is when the run began, in seconds since 1970.
    Without `has_turn`, other runs may be using an output that is outside the cache, so that one is not built.
    """
    started = started or time.time()
    with contextlib.ExitStack() as held:
        while not try_lock(held, Path(build.folder, LOCK), exclusive=True):
            link.pause()
        link.extend_deadline(build.timeout)
        if cached := _look_up(build):
            entry, stamp = cached
            entry.use(link.until_next_task)
        elif build.is_in_place and not has_turn:
            raise HarnessError("it went out of date after the run had started; run again")
        else:
            entry = _entry_to_build_in(build)
            entry.use(link.until_next_task)
            try:
                stamp = _build(link, build.in_folder(entry.work), entry)
            except _CommandFailed as failure:
                cause, detail = failure.args
                return Built(problem=Finding("build", f"build '{build.name}' failed: {cause}", detail, "error"))
    if not cached:
        trim(size_limit())
    return Built(entry, bool(cached), edited=_changed_since(started, _inputs(build, stamp.headers)))


def is_up_to_date(build: Build) -> bool:
    """Whether `make` would run no command."""
    with contextlib.suppress(OSError):
        return _look_up(build) is not None
    return False


def _look_up(build: Build) -> tuple[Entry, Stamp] | None:
    """An entry that was built from the inputs as they are now, and is still whole."""
    if not build.inputs:
        return None
    hash_file = functools.cache(_hash_file)
    hash_inputs = functools.cache(lambda *headers: _digest(_inputs(build, headers), hash_file))
    for entry in entries_of(Path(build.folder)):
        stamp = entry.read_stamp()
        if stamp and stamp.inputs == hash_inputs(*stamp.headers):
            has_its_files = stamp.sizes.items() <= entry.sizes().items()
            if has_its_files and stamp.output == _hash_output(build.in_folder(entry.work)):
                return entry, stamp
    return None


def _entry_to_build_in(build: Build) -> Entry:
    """A new entry. A build that cannot be kept as it is gets an idle one, so that it can go on from its last time."""
    entries = entries_of(Path(build.folder))
    for entry in entries:
        with contextlib.suppress(OSError, HarnessError):  # it may be another user's
            if not entry.read_stamp():
                entry.remove_if_unused()
            elif (build.is_in_place or not build.inputs) and not entry.is_in_use():
                entry.stamp_file.unlink()
                entry.work.mkdir(exist_ok=True)
                return entry
    return Entry.new(Path(build.folder))


def _build(link: Link, build: Build, entry: Entry) -> Stamp:
    """Runs the commands and writes the entry's stamp. Raises _CommandFailed."""
    began = time.time()
    headers = []
    if build.list_headers:
        headers = _prerequisites(_run(link, build, build.list_headers, entry), Path(build.cwd))
    inputs = _digest(_inputs(build, headers))
    for command in build.commands:
        _run(link, build, command, entry)
    link.extend_deadline(build.timeout)
    if not Path(build.output).exists():
        raise _CommandFailed(f"it did not make {build.output}; correct `output`", "")
    files = _inputs(build, headers)
    if _changed_since(began, files) or _digest(files) != inputs:
        inputs = ""  # nobody knows which content the commands have read
    stamp = Stamp(headers, inputs, _hash_output(build), entry.sizes())
    entry.write_stamp(stamp)
    return stamp


def _run(link: Link, build: Build, command: Sequence[str], entry: Entry) -> str:
    """Runs one command with the user's whole environment, and returns its stdout. Raises _CommandFailed."""
    folder, cwd = entry.folder, Path(build.cwd or build.folder)
    spec = Supervision(timeout=build.timeout, abort_patterns=False)
    env = os.environ | {"TERM": "dumb", "PATH": path_with_rocm(), "PWD": str(cwd)} | build.env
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


def _inputs(build: Build, headers: Iterable[str]) -> list[Path]:
    """The files and links that the build is made from. A folder stands for all that is in it, bar the output."""
    named = [path for pattern in build.inputs for path in find(Path(), pattern)]
    paths = _with_contents([*named, *map(Path, headers)])
    return [path for path in paths if not path.is_relative_to(build.output)]


def _with_contents(paths: Iterable[Path]) -> list[Path]:
    found = set()
    for path in paths:
        if path not in found:
            found.add(path)
            found.update(walk(path))
    return sorted(path for path in found if path.is_file() or path.is_symlink())


def _changed_since(moment: float, files: Iterable[Path]) -> str:
    """The name of a file that was changed between that moment and now, or an empty string."""
    for file in files:
        with contextlib.suppress(OSError):
            if moment < file.stat().st_ctime <= time.time():
                return short_path(file)
    return ""


def _hash_file(path: Path) -> bytes:
    """A hash of the file's content, or of the target's name for a link that leads to no file."""
    if not path.is_file():
        return hashlib.sha256(os.fsencode(os.path.realpath(path))).digest()
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _digest(files: Iterable[Path], hash_file: Callable[[Path], bytes] = _hash_file) -> str:
    return hashlib.sha256(b"".join(os.fsencode(file) + hash_file(file) for file in files)).hexdigest()


def _hash_output(build: Build) -> str:
    output = Path(build.output)
    return _digest(_with_contents([output.parent.resolve() / output.name]))  # the same by any link to the cache
