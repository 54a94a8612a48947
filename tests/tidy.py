"""Runs clang-tidy on the project's C, C++ and HIP files. .clang-tidy chooses the checks."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import native
from harness.device.gpu_sim import ARCH
from harness.device.tracer import hip_tracer_build, roctx_flags, tracer_build
from harness.machine.runtime import find_runtime
from harness.vortex.logs import scanned
from tests.support import ROOT

# The other suites are for software that Debian lacks.
FOLDERS = ["harness", "suites/hip_trace", "suites/hsa_trace", "examples", "tests"]
STORED_BY_RELEASES = ROOT / "tests/data"
DEVICE = ROOT / "harness/device"


def sources():
    files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*") if file.suffix in (".c", ".cpp", ".hip")]
    return sorted(file for file in files if not file.is_relative_to(STORED_BY_RELEASES))


def language_flags(file, runtime):
    if file.suffix == ".c":
        return [f"-I{ROOT}/suites/hsa_trace"]  # tests borrow its sample.h
    if file.name == "fuzz.cpp":
        return ["-std=c++17", f"-I{native.FOLDER}", f"-I{scanned.FOLDER}"]
    if file.suffix == ".cpp" and "<<<" not in file.read_text():  # with a launch, it is HIP whatever its name
        return ["-std=c++17"]
    hip = ["-xhip", "--cuda-host-only", f"--offload-arch={ARCH}", "-nogpulib", f"--rocm-path={runtime.prefix}"]
    return ["-std=c++17", *hip, *roctx_flags(runtime), "-Qunused-arguments"]  # those for linking


def as_one_unit(files, unit):
    """Writes a file that includes them. The path analyzer then skips them, as it must: they hold many templates."""
    unit.write_text("".join(f'#include "{file}" // NOLINT\n' for file in sorted(files)))
    return unit


def generated_headers(build, folder):
    """Runs a tracer's generator, and returns the flags that find what it wrote."""
    generate, _compile = build.commands
    folder.mkdir()
    subprocess.run(generate, cwd=folder, check=True)
    return ["-isystem", folder]


def flags_by_file(runtime, scratch):
    hip_headers = generated_headers(hip_tracer_build(runtime), scratch / "hip")
    hsa_headers = generated_headers(tracer_build(runtime), scratch / "hsa")
    libraries = [
        ("native.cpp", set(native.FOLDER.glob("*.cpp")), ["-std=c++17"]),
        ("vortex.cpp", set(scanned.FOLDER.glob("*.cpp")), ["-std=c++17", f"-I{native.FOLDER}"]),
        ("gpu_sim.cpp", set(DEVICE.glob("gpu_sim/**/*.cpp")), ["-std=c++20"]),
        ("hip_tracer.cpp", set(DEVICE.glob("tracer/hip/*.cpp")), ["-std=c++17", *hip_headers]),
        ("hsa_tracer.cpp", {DEVICE / "tracer/tracer.cpp"}, ["-std=c++17", *hsa_headers]),
    ]
    flags, others = {}, set(sources())
    for name, files, library_flags in libraries:
        flags[as_one_unit(files, scratch / name)] = library_flags
        others -= files
    return flags | {file: language_flags(file, runtime) for file in sorted(others)}


def main(scratch):
    if not shutil.which("clang-tidy"):
        sys.exit("clang-tidy is not installed")
    runtime = find_runtime()
    common = ["-Wall", "-D__HIP_PLATFORM_AMD__", *runtime.compile_flags]

    def is_clean(file, flags):
        command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", file, "--", *flags, *common]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            print(done.stdout, flush=True)
        return done.returncode == 0

    flags = flags_by_file(runtime, scratch)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(is_clean, flags.keys(), flags.values()))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    sys.exit(not all(results))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
