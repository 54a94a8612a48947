"""Turns a suite's `[build.NAME]` into the commands that make it."""

import glob
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.model import Build, Suite
from harness.core.spec import BuildSpec
from harness.core.tables import within
from harness.core.trees import find
from harness.device.tracer import roctx_flags
from harness.machine.compiler import describe_build, find_compiler, installed_compilers, language_of
from harness.machine.runtime import Runtime
from harness.suite.placeholders import fill

_SYSTEM_LIBRARIES = ("/usr/local/lib", "/usr/local/lib64", "/usr/lib", "/usr/lib64", "/usr/lib/*-linux-gnu")


def recipe(suite: Suite, name: str, runtime: Runtime | None, arch: str = "") -> Build:
    """The commands of one build, which run in the suite's folder.

    Sources are linked against `runtime`, if given. Kernels are compiled for `arch`, such as `gfx900+gfx90a`.
    """
    with within(f"build.{name}"):
        # {work} is the build's folder, which is named after the commands. So they are first made with a dummy value.
        folder = _build_in(suite, name, runtime, arch, work="/{work}").folder
        build = _build_in(suite, name, runtime, arch, work=folder)
    has_commands = any(spec.command for spec in suite.builds.values())
    return replace(build, folder=folder, cwd=suite.folder, has_generated_inputs=has_commands)


def _build_in(suite: Suite, name: str, runtime: Runtime | None, arch: str, work: str) -> Build:
    spec = fill(suite.builds[name], suite.variables | {"work": work})
    inputs = [_input_glob(suite, pattern) for pattern in spec.inputs]
    if spec.command:
        steps = _own_commands(spec)
        output = str(Path(suite.folder, spec.output))
        list_headers = []
        if inputs:
            inputs += map(glob.escape, installed_compilers())
    else:
        compiler = find_compiler(language_of(spec.sources), spec.compiler, Path(suite.folder))
        sources = [str(Path(suite.folder, source)) for source in spec.sources]
        compile_flags = runtime.compile_flags if runtime else ()
        link_flags = runtime.link_flags if runtime else ()
        compile_ = [*compiler, *compile_flags, *sources, *spec.flags, *_arch_flags(spec, arch)]
        if runtime and "-lroctx64" in spec.flags:
            compile_ += roctx_flags(runtime)
        file_name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        output = f"{work}/{file_name}"
        steps = [(*compile_, *link_flags, "-o", output)]
        list_headers = [*compile_, "-M", "-w"]
        inputs += map(glob.escape, [compiler[0], *sources, *_files_among_flags(suite, spec)])
        inputs += _static_libraries(suite, spec, [*compiler, *spec.flags])
    return describe_build(
        name,
        output,
        steps,
        inputs=inputs,
        list_headers=list_headers,
        env=_hipcc_env(arch) | spec.env,
        timeout=spec.timeout,
        owner=suite.folder,
        reads_any_variable=bool(spec.command or spec.compiler),  # a suite's own compiler may be a script
    )


def _own_commands(spec: BuildSpec) -> list[tuple[str, ...]]:
    """The key `command` as a list of commands. It holds either several commands, or the words of one."""
    commands = [command for command in spec.command if not isinstance(command, str)]
    if commands:
        return commands
    return [tuple(map(str, spec.command))]


def _arch_flags(spec: BuildSpec, arch: str) -> list[str]:
    names_its_own = any(flag.startswith(("--offload-arch", "--amdgpu-target")) for flag in spec.flags)
    if not arch or names_its_own or language_of(spec.sources) != "hip":
        return []
    return [f"--offload-arch={one}" for one in arch.split("+")]


def _hipcc_env(arch: str) -> dict[str, str]:
    """Tells a hipcc that has no --offload-arch, as in a user's makefile, what to compile for."""
    return {"HIP_PLATFORM": "amd", "HCC_AMDGPU_TARGET": arch.replace("+", ",")} if arch else {}


def _input_glob(suite: Suite, pattern: str) -> str:
    """One of `inputs` as an absolute glob. Raises HarnessError if it matches no file."""
    relative = pattern.removeprefix(f"{suite.folder}/")
    absolute = str(Path(glob.escape(suite.folder), relative))
    if not find(Path(), absolute):
        raise HarnessError(f"'{pattern}' in `inputs` matches no file, so it could never cause a rebuild; correct it")
    return absolute


def _files_among_flags(suite: Suite, spec: BuildSpec) -> list[str]:
    """The files that `flags` names, such as archives and linker scripts. The compiler's list of headers lacks them."""
    words = [word.removeprefix("@") for word in _split_linker_flags(spec.flags)]
    paths = [Path(suite.folder, word) for word in words if not word.startswith("-")]
    return [str(path) for path in paths if path.is_file()]


def _static_libraries(suite: Suite, spec: BuildSpec, flags: Sequence[str]) -> list[str]:
    """Globs for every place where the linker may find an archive that `-l` names."""
    words = _split_linker_flags(flags)
    library_path = (os.environ | spec.env).get("LIBRARY_PATH", "")
    own_folders = [*_values_of("-L", words), *filter(None, library_path.split(":"))]
    folders = [*(glob.escape(str(Path(suite.folder, folder))) for folder in own_folders), *_SYSTEM_LIBRARIES]
    files = [name[1:] if name.startswith(":") else f"lib{name}.a" for name in _values_of("-l", words)]
    return [f"{folder}/{glob.escape(file)}" for folder in folders for file in files]


def _split_linker_flags(flags: Sequence[str]) -> list[str]:
    """The flags, with each `-Wl,A,B` replaced by A and B."""
    words = []
    for flag in flags:
        words += flag.split(",")[1:] if flag.startswith("-Wl,") else [flag]
    return words


def _values_of(option: str, words: Sequence[str]) -> list[str]:
    """The values of an option such as -L, which are joined to it or are the next word."""
    pairs = itertools.pairwise([*words, ""])
    return [word.removeprefix(option) or following for word, following in pairs if word.startswith(option)]
