"""Runs clang-tidy on the project's C, C++ and HIP files. .clang-tidy chooses the checks."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.device.gpu_sim import ARCH
from harness.device.tracer import hip_tracer_build, roctx_flags, tracer_build
from harness.machine.runtime import find_runtime
from tests.support import ROOT

# The other suites are for software that Debian lacks.
FOLDERS = ["harness", "suites/hip_trace", "suites/hsa_trace", "examples", "tests"]
STORED_BY_RELEASES = ROOT / "tests/data"
SIMULATOR, HIP_TRACER = ROOT / "harness/device/gpu_sim", ROOT / "harness/device/tracer/hip"
HSA_TRACER = ROOT / "harness/device/tracer/tracer.cpp"


def sources():
    files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*") if file.suffix in (".c", ".cpp", ".hip")]
    return sorted(file for file in files if not file.is_relative_to(STORED_BY_RELEASES))


def language_flags(file, runtime):
    if file.suffix == ".c":
        return [f"-I{ROOT}/suites/hsa_trace"]  # tests borrow its sample.h
    if file.suffix == ".cpp":
        return ["-std=c++17"]
    hip = ["-xhip", "--cuda-host-only", f"--offload-arch={ARCH}", "-nogpulib", f"--rocm-path={runtime.prefix}"]
    return ["-std=c++17", *hip, *roctx_flags(runtime), "-Qunused-arguments"]  # those for linking


def as_one_unit(folder, scratch):
    """The build joins the folder's sources too. This is much faster, but the path analyzer skips included files."""
    unit = scratch / f"{folder.name}.cpp"
    unit.write_text("".join(f'#include "{file}" // NOLINT\n' for file in sorted(folder.rglob("*.cpp"))))
    return unit


def generated_headers(build, folder):
    """Runs a tracer's generator, and returns the flags that find what it wrote."""
    generate, _compile = build.commands
    folder.mkdir()
    subprocess.run(generate, cwd=folder, check=True)
    return ["-isystem", folder]


def flags_by_file(runtime, scratch):
    flags = {
        as_one_unit(SIMULATOR, scratch): ["-std=c++20"],
        as_one_unit(HIP_TRACER, scratch): [
            "-std=c++17",
            *generated_headers(hip_tracer_build(runtime), scratch / "hip"),
        ],
        HSA_TRACER: ["-std=c++17", *generated_headers(tracer_build(runtime), scratch / "hsa")],
    }
    for file in sources():
        if not (file in flags or file.is_relative_to(SIMULATOR) or file.is_relative_to(HIP_TRACER)):
            flags[file] = language_flags(file, runtime)
    return flags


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
