"""The speed of gpu-sim, against its one-threaded prototype and on a second core."""

import os
import subprocess
from typing import NamedTuple

from tests.bench.measure import shared
from tests.device.support import environment, hipcc
from tests.support import ROOT

RUNS = 15
ONE_CORE_TARGET, TWO_CORE_TARGET = 3, 1.7


class Seconds(NamedTuple):
    wall: float
    cpu: float


def prototype_env(folder):
    """The prototype has no memory check. It is compiled with its own fastest flags."""
    source = shared("spikes/gpu")
    flags = "-std=c++20 -O3 -march=native -shared -fPIC -fvisibility=hidden -fno-strict-aliasing -ffp-contract=off"
    flags += " -fno-math-errno -pthread -static-libstdc++ -Wl,--exclude-libs,ALL"
    files = [source / f"{name}.cpp" for name in ("driver", "queue", "gcn")]
    subprocess.run(["c++", *flags.split(), *files, "-o", folder / "prototype.so", "-ldl"], check=True)
    subprocess.run(["sh", source / "topology.sh", folder / "topology"], check=True)
    return os.environ | {
        "LD_PRELOAD": "prototype.so",
        "LD_LIBRARY_PATH": folder,
        "GPU_HARNESS_TOPOLOGY": folder / "topology",
    }


def least_times(program, setups):
    """For each pair of variables and cores, the times of each kernel. They take turns, so they share any noise."""
    least = [{} for _ in setups]
    for _ in range(RUNS):
        for times, (env, cores) in zip(least, setups, strict=True):
            command = ["taskset", "--cpu-list", ",".join(map(str, cores)), program]
            for line in subprocess.check_output(command, env=env, text=True).splitlines():
                kernel, *words = line.split()
                new = Seconds(*map(float, words))
                times[kernel] = Seconds(*map(min, new, times.get(kernel, new)))
    return least


def gpu_sim(project, _fault):
    program = hipcc(ROOT / "tests/bench/gpu_sim.hip", project.folder / "kernels", "-O2")
    cores, ours = sorted(os.sched_getaffinity(0)), environment(memory_check=True)
    setups = [(prototype_env(project.folder), cores[:1]), (ours, cores[:1]), (ours, cores[:2])]
    prototype, one, two = least_times(program, setups)
    for kernel, baseline in prototype.items():
        ratio = baseline.cpu / one[kernel].cpu
        figures = f"{one[kernel].cpu * 1000:.2f} ms of CPU time, against {baseline.cpu * 1000:.2f} ms"
        yield f"{kernel} on one core: {figures}: {ratio:.2f}x (target {ONE_CORE_TARGET}x)", ratio >= ONE_CORE_TARGET
        ratio = one[kernel].wall / two[kernel].wall
        figures = f"{two[kernel].wall * 1000:.2f} ms of wall time, against {one[kernel].wall * 1000:.2f} ms on one"
        yield f"{kernel} on two cores: {figures}: {ratio:.2f}x (target {TWO_CORE_TARGET}x)", ratio >= TWO_CORE_TARGET


BENCHMARKS = [gpu_sim]
