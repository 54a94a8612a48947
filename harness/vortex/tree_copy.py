"""Copies what `configure` wrote into a tree, so that one build or one case has a tree of its own.

The copy has Makefiles, scripts and generated headers, and reads the same sources as the original. This module runs
as a command, so it imports little.
"""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

_CONFIGURED_FOLDERS = ("ci", "hw", "kernel", "runtime", "sim", "sw", "tests")
_RISCV_TESTS = "tests/riscv/upstream"  # 3.0 downloads and builds them here on first use
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cl", ".hip", ".h", ".hpp", ".s", ".S")

# Vortex's scripts and Makefiles call make for a simulator before each use.
_LINKING_MAKEFILE = """\
# Links the build from gpu-harness's cache, unless make is asked for something else.
DESTDIR ?= {destination}
asked := <$(sort $(CONFIGS))|$(DEBUG)|$(SCOPE)|$(PERF)$(SAIF)$(filter-out all,$(MAKECMDGOALS))>
ifneq ($(shell test ! -s serves.txt && echo anything)$(findstring $(asked),$(shell cat serves.txt)),)
all: ; @ln -sf {built}/* $(DESTDIR)
else
$(shell find $(DESTDIR) -maxdepth 1 -lname '{built}/*' -delete)
include original.mk
endif
"""


class Part(msgspec.Struct, frozen=True):
    """A finished build that a copy uses in place of making its own."""

    built: str  # the folder in the cache that has its files
    makefile_folder: str  # where make is called for it, within the tree
    destination: str  # where make leaves its files, within the tree
    serves: tuple[str, ...] = ()  # values of `request`; with none, it serves every call


class TreeCopy(msgspec.Struct, frozen=True):
    original: str
    sources: str
    parts: tuple[Part, ...] = ()
    app: str = ""  # the absolute path of an app's folder, which is copied whole


def request(configs: tuple[str, ...], debug: int, scope: bool) -> str:
    """A call of make with these settings, as the Makefile of a `Part` spells it."""
    macros = " ".join(sorted(set(" ".join(configs).split())))
    return f"<{macros}|{debug or ''}|{'1' if scope else ''}|>"


def tree_in(scratch: Path) -> Path:
    return scratch / "tree"


def app_in(scratch: Path, original_tree: str, app: Path) -> Path:
    """Where the copy of an app's folder is."""
    if app.is_relative_to(original_tree):
        return tree_in(scratch) / app.relative_to(original_tree)
    return _mirror_of(app, scratch)


def main(description: str, folder: str) -> None:
    """Makes the `TreeCopy` that `description` gives as JSON. It replaces all that `folder` holds."""
    copy, scratch = msgspec.json.decode(description, type=TreeCopy), Path(folder)
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        _copy_configured_files(Path(copy.original), Path(copy.sources), tree_in(scratch))
        if copy.app:
            _copy_app(Path(copy.app), copy.original, scratch)
        for part in copy.parts:
            _link(part, tree_in(scratch))
    except OSError as error:
        sys.exit(f"error: cannot copy the Vortex tree: {error}")


def _copy_configured_files(original: Path, sources: Path, tree: Path) -> None:
    for file in _configured_files(original, sources):
        (tree / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(original / file, tree / file)
    if (original / _RISCV_TESTS / ".installed").exists():
        (tree / _RISCV_TESTS).symlink_to(original / _RISCV_TESTS)


def _configured_files(original: Path, sources: Path) -> Iterator[Path]:
    """The files that `configure` wrote, relative to the tree. What make has added since is left out."""
    yield Path("config.mk")
    for top in _CONFIGURED_FOLDERS:
        for place, subfolders, names in os.walk(original / top):
            folder = Path(place).relative_to(original)
            if str(folder) == _RISCV_TESTS or folder.name.endswith("obj_dir") or not (sources / folder).is_dir():
                subfolders.clear()
                continue
            templates = {name.removesuffix(".in") for name in os.listdir(sources / folder) if name.endswith(".in")}  # noqa: PTH208
            yield from (folder / name for name in names if name in templates or _is_configured(folder, name))


def _is_configured(folder: Path, name: str) -> bool:
    if str(folder) in ("hw", "sw") and name.endswith((".h", ".vh")):
        return True
    if folder.name == "kernel" and name.endswith(".a"):
        return True  # for a machine that lacks the compiler to make the kernels' library again
    return str(folder) == "ci" or name == "Makefile" or name.endswith(".mk")


def _copy_app(app: Path, original_tree: str, scratch: Path) -> None:
    """Copies the app's folder, in such a way that make builds the app again."""
    copy = app_in(scratch, original_tree, app)

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if not _is_part_of_app(Path(folder, name), original_tree, scratch)]

    shutil.copytree(app, copy, ignore=left_out, copy_function=_copy_as_outdated, dirs_exist_ok=True)
    # An app that found the original tree would run whichever simulator was last built there.
    makefile = copy / "Makefile"
    if makefile.is_file():
        path_of_tree = re.escape(os.fsencode(original_tree)) + rb"(?![\w.-])"
        makefile.write_bytes(re.sub(path_of_tree, os.fsencode(tree_in(scratch)), makefile.read_bytes()))
    if not app.is_relative_to(original_tree):
        tree = _mirror_of(Path(original_tree), scratch)
        tree.parent.mkdir(parents=True, exist_ok=True)
        tree.symlink_to(tree_in(scratch))
        _link_surroundings([app, Path(original_tree)], scratch)


def _is_part_of_app(path: Path, original_tree: str, scratch: Path) -> bool:
    is_large = path.suffix == ".vcd" or path.name == ".git"
    return path.exists() and not is_large and path != Path(original_tree) and not scratch.is_relative_to(path)


def _copy_as_outdated(source: str, copy: str) -> None:
    """Copies a file. Unless it is a source file, it becomes older than every source file."""
    shutil.copy(source, copy)
    Path(copy).chmod(Path(copy).stat().st_mode | 0o200)
    if not source.endswith(_SOURCE_SUFFIXES):
        os.utime(copy, (1, 1))


def _mirror_of(path: Path, scratch: Path) -> Path:
    return scratch / "root" / path.relative_to("/")


def _link_surroundings(folders: list[Path], scratch: Path) -> None:
    """Links all that is beside and above the folders, so that paths such as `../common.mk` lead where they did."""
    for parent in {parent for folder in folders for parent in folder.parents}:
        if os.access(parent, os.R_OK):
            for entry in parent.iterdir():
                with contextlib.suppress(FileExistsError):
                    _mirror_of(entry, scratch).symlink_to(entry)


def _link(part: Part, tree: Path) -> None:
    """Links the part's files into the tree, and puts a Makefile in front of the one that would build them."""
    folder, destination = tree / part.makefile_folder, tree / part.destination
    for file in Path(part.built).iterdir():
        (destination / file.name).unlink(missing_ok=True)
        (destination / file.name).symlink_to(file)
    (folder / "Makefile").rename(folder / "original.mk")
    (folder / "serves.txt").write_text("".join(part.serves), encoding="utf-8")
    text = _LINKING_MAKEFILE.format(built=part.built, destination=destination)
    (folder / "Makefile").write_text(text, encoding="utf-8")
