"""The task `init`: writes a first suite, which passes as it is, and the files that run it from Nox, Invoke and CI."""

import json
import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import HarnessError
from harness.core.files import PACKAGE, read_text, short_path, write_atomically
from harness.core.text import suggest
from harness.suite import schema
from harness.suite.locate import SUITE_FILE, project_folders

EXTRAS = {
    "nox": "noxfile.py",
    "invoke": "tasks.py",
    "github": ".github/workflows/gpu-tests.yml",
    "jenkins": "Jenkinsfile",
}
_STARTER = PACKAGE / "commands/starter"
_USES_HIP = re.compile(r"(?m)^(?:CMAKE_HIP_COMPILER:|hip_DIR:|CMAKE_CXX_COMPILER:.*hipcc)")
_INDENT_OF_COMMANDS = " " * 10


class Written(NamedTuple):
    files: list[Path]
    notes: list[str]


def init(folder: Path, extras: Collection[str] = (), cmake_build: Path | None = None) -> Written:
    """Writes a suite into the folder, and the extras at the top of its project. Raises HarnessError if a file exists.

    If the project has a CMake build, the suite runs that build's tests. With extras, a suite that exists is kept.
    """
    for extra in extras:
        if extra not in EXTRAS:
            raise HarnessError(f"unknown --add '{extra}'; {suggest(extra, EXTRAS)}")
    folder = Path(os.path.normpath(folder.absolute()))
    top = _top_of(folder)
    if cmake_build and not _has_tests(cmake_build):
        raise HarnessError(f"{cmake_build} is no CMake build with tests; configure it, with enable_testing()")
    build = cmake_build.absolute() if cmake_build else _find_cmake_build(top)

    texts: dict[Path, str] = {}
    notes = []
    if not (extras and (folder / SUITE_FILE).exists()):
        texts = _suite(folder, build)
        notes = _notes(folder, top, build)
    texts |= {top / EXTRAS[extra]: _extra(extra, folder, top, build) for extra in extras}
    for file in texts:
        if file.exists() or file.is_symlink():
            fix = "name another folder" if file.parent == folder else "add the lines of docs/your-project.md to it"
            raise HarnessError(f"{short_path(file)} exists already, and would be lost; {fix}")
    for file, text in texts.items():
        write_atomically(file, os.fsencode(text))
    if not extras:
        notes.append(f"The same command with --add {'|'.join(EXTRAS)} writes a file that runs the suite from there.")
    return Written(list(texts), notes)


def _top_of(folder: Path) -> Path:
    """The top of the suite's project: its repository, or else what holds `suites`, or else the current folder."""
    for above in project_folders(folder):
        if (above / ".git").exists():
            return above
    if folder.parent.name == "suites":
        return folder.parent.parent
    return Path.cwd() if folder.is_relative_to(Path.cwd()) else folder


def _has_tests(build: Path) -> bool:
    return (build / "CMakeCache.txt").is_file() and (build / "CTestTestfile.cmake").is_file()


def _find_cmake_build(top: Path) -> Path | None:
    """The build that was configured last, of those with tests up to two folders below the project's CMakeLists.txt."""
    sources = [top, Path.cwd()] if Path.cwd().is_relative_to(top) else [top]
    caches = [
        cache
        for source in sources
        if (source / "CMakeLists.txt").is_file()
        for below in ("", "*/", "*/*/")
        for cache in source.glob(f"{below}CMakeCache.txt")
        if _has_tests(cache.parent)
    ]
    return max(caches, key=lambda cache: cache.stat().st_mtime).parent if caches else None


def _suite(folder: Path, build: Path | None) -> dict[Path, str]:
    if build:
        path = os.path.relpath(build.resolve(), folder.resolve())
        uses_hip = _USES_HIP.search(read_text(build / "CMakeCache.txt"))
        text = read_text(_STARTER / "ctest.toml").replace("@UNLESS_HIP@", "" if uses_hip else "# ")
        texts = {folder / SUITE_FILE: text.replace("@BUILD@", json.dumps(path, ensure_ascii=False))}
    else:
        texts = {folder / name: read_text(_STARTER / name) for name in (SUITE_FILE, "app.c")}
    return texts | {folder / "suite.schema.json": schema.render().decode()}


def _notes(folder: Path, top: Path, build: Path | None) -> list[str]:
    notes = []
    if build:
        notes.append(f"The suite runs the tests of the CMake build in {short_path(build)}. --ctest chooses another.")
    elif (top / "CMakeLists.txt").is_file():
        notes.append("No CMake build with tests was found. Configure one, and `init` writes a suite of its tests.")
    if folder.parent.name != "suites":
        notes.append("A suite in suites/NAME would work by its name from any folder, with its goldens in golden/NAME.")
    return notes


def _extra(extra: str, folder: Path, top: Path, build: Path | None) -> str:
    has_name = folder.parent == top / "suites"
    suite = folder.name if has_name else os.path.relpath(folder, top)
    if extra == "nox":
        return f"from harness.api import add_nox_sessions\n\nadd_nox_sessions({'' if has_name else repr(suite)})\n"
    if extra == "invoke":
        return "from harness.api import invoke_tasks\n\nnamespace = invoke_tasks()\n"
    commands = f"\n{_INDENT_OF_COMMANDS}".join(_ci_commands(suite, top, build))
    if extra == "github":
        return read_text(_STARTER / "github.yml").replace("@COMMANDS@", commands)
    for_groovy = commands.replace("\\", "\\\\").replace("'", "\\'")
    return read_text(_STARTER / "Jenkinsfile").replace("@COMMANDS@", for_groovy)


def _ci_commands(suite: str, top: Path, build: Path | None) -> list[str]:
    commands = [
        "python3 -m venv .venv",
        '.venv/bin/pip install "${GPU_HARNESS:?set it to the URL of gpu-harness}"',
        ".venv/bin/gpu-harness setup",
    ]
    if build:
        home = re.search(r"(?m)^CMAKE_HOME_DIRECTORY:\w+=(.*)", read_text(build / "CMakeCache.txt"))
        source, binary = (shlex.quote(os.path.relpath(path, top)) for path in (home[1] if home else top, build))
        commands.append(f"cmake -S {source} -B {binary}  # add your options; gpu-sim needs kernels built for gfx900")
        commands.append(f'cmake --build {binary} --parallel "$(nproc)"')
    return [*commands, f".venv/bin/gpu-harness regress --suite {shlex.quote(suite)}"]
