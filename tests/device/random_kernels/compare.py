"""Builds a batch of random kernels for the host and for the device, runs them, and compares what they wrote."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.device.gpu_sim import ARCH
from tests.device.random_kernels import layout
from tests.device.random_kernels.generator import generate
from tests.device.support import environment, usable_levels

HERE = Path(__file__).parent
# Without contraction, each operation is rounded by itself on both sides.
FLAGS = ["-std=c++17", "-w", "-ffp-contract=off", "-fno-strict-aliasing", f"-I{HERE}"]
# These prove, for each kernel, the generator's claim that it has no undefined behaviour.
SANITIZERS = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]
TIMEOUT = 600


class BuildFailed(Exception):
    pass


class Comparison:
    """Keeps its sources and programs in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.hipcc = [os.environ.get("HIPCC", "hipcc"), f"--offload-arch={ARCH}", "-fno-crash-diagnostics", *FLAGS]
        self.device_env = environment()
        self.input = layout.make_input()
        self.launcher = folder / "run_on_device"
        build(*self.hipcc, "--cuda-host-only", HERE / "run_on_device.cpp", "-o", self.launcher)

    def run(self, seeds):
        """Returns a text for each kernel and optimisation level that does not agree with the host."""
        kernels = [generate(seed) for seed in seeds]
        source = self.folder / f"kernels_{seeds[0]}.hip"
        source.write_text("\n".join(kernel.source for kernel in kernels))
        expected = self.run_on_host(source, kernels)

        def check(level):
            return [f"{source}: {level}: {text}" for text in self.check_on_device(source, level, kernels, expected)]

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return [problem for problems in pool.map(check, usable_levels()) for problem in problems]

    def run_on_host(self, source, kernels):
        main, program = source.with_suffix(".cpp"), source.with_suffix(".host")
        names = ", ".join(kernel.name for kernel in kernels)
        main.write_text(
            f'#include "run_on_host.cpp"\n#include "{source.name}"\nconst Kernel KERNELS[] = {{{names}, 0}};\n'
        )
        build("c++", *FLAGS, *SANITIZERS, main, "-o", program)
        done = subprocess.run([program], input=self.input, stdout=subprocess.PIPE, timeout=TIMEOUT, check=True)
        return dict(zip((kernel.name for kernel in kernels), split_outputs(done.stdout), strict=True))

    def check_on_device(self, source, level, kernels, expected):
        code = source.with_suffix(f".{level[1:]}.co")
        try:
            build(*self.hipcc, "--genco", level, "-include", "device.h", source, "-o", code)
        except BuildFailed as failure:
            yield str(failure)
            return
        while kernels:
            command = [self.launcher, code, *(kernel.name for kernel in kernels)]
            done = subprocess.run(command, input=self.input, env=self.device_env, capture_output=True, timeout=TIMEOUT)
            outputs = split_outputs(done.stdout)
            for kernel, output in zip(kernels, outputs, strict=False):
                if difference := next(layout.differences(kernel, expected[kernel.name], output), None):
                    yield f"{kernel.name}: {difference}"

            # If a kernel stopped the program, the ones after it still get their turn.
            unfinished = kernels[len(outputs) :]
            if unfinished or done.returncode:
                where = unfinished[0].name if unfinished else "after the last kernel"
                yield f"{where}: exit code {done.returncode}: {done.stderr.decode(errors='replace').strip()}"
            kernels = unfinished[1:]


def build(*command):
    # hipcc would build for NVIDIA on a machine that has CUDA.
    done = subprocess.run(command, env=os.environ | {"HIP_PLATFORM": "amd"}, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise BuildFailed(f"{command[0]} failed:\n{done.stderr}")


def split_outputs(data):
    size = layout.OUTPUT.size
    return [data[start : start + size] for start in range(0, len(data) - size + 1, size)]
