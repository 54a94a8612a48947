"""Compiles HIP programs and runs them on gpu-sim, with no harness around them."""

import functools
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.device.gpu_sim import ARCH, simulator_build, simulator_env
from harness.execution.builds import make
from harness.execution.link import CleanupCommand, Link, SharedDeadline
from tests.support import ROOT, Done

APPS = Path(__file__).parent / "apps"
LEVELS = ("-O0", "-O1", "-O2", "-O3")


@functools.cache
def simulator():
    """The path of the library, up to date. It is built in a process of its own, as a Link takes over SIGCHLD."""
    return subprocess.check_output([sys.executable, "-m", __name__], cwd=ROOT, text=True).strip()


def find_hipcc():
    compiler = os.environ.get("HIPCC", "hipcc")
    if not shutil.which(compiler):
        pytest.skip("hipcc is not installed")
    return compiler


@functools.cache
def usable_levels():
    """At -O0, clang 17 reloads registers after a branch before it enables the lanes again, so they hold garbage."""
    env = os.environ | {"HIP_PLATFORM": "amd"}
    version = subprocess.check_output([find_hipcc(), f"--offload-arch={ARCH}", "--version"], env=env, text=True)
    return LEVELS[1:] if "clang version 17." in version else LEVELS


def hipcc(source, program, *flags):
    command = [find_hipcc(), f"--offload-arch={ARCH}", "-std=c++17", *flags, source, "-o", program]
    subprocess.run(command, env=os.environ | {"HIP_PLATFORM": "amd"}, check=True)
    return program


def environment(memory_check=True):
    """This process's variables, and those that put a program on gpu-sim."""
    env = os.environ | simulator_env(memory_check) | {"LD_LIBRARY_PATH": str(Path(simulator()).parent)}
    if inherited := os.environ.get("LD_LIBRARY_PATH"):
        env["LD_LIBRARY_PATH"] += f":{inherited}"
    return env


def start(*command, memory_check=True, env=None):
    full_env = environment(memory_check) | (env or {})
    process = subprocess.Popen(command, env=full_env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
    return process


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=150)
    finally:
        process.kill()
    return Done(process.returncode, stdout, stderr)


def simulate(*command, **options):
    return finish(start(*command, **options))


if __name__ == "__main__":
    coordinator, worker = multiprocessing.Pipe()
    built = make(Link(worker, SharedDeadline(os.memfd_create("deadline")), CleanupCommand()), simulator_build())
    if built.problem:
        sys.exit(f"{built.problem.message}\n{built.problem.detail}")
    print(simulator_build().in_folder(built.entry.work).output)
