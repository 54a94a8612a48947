"""Chooses the device that a case runs on, and says what the case needs in order to run there."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.core.model import GPU_SIM, Build
from harness.core.spec import CaseSpec
from harness.device import gpu_sim
from harness.device.driver import DRIVER_ENV, driver_build
from harness.execution.environment import layered
from harness.machine import Machine
from harness.machine.gpus import VISIBILITY_VARIABLES, Gpu
from harness.suite.requirements import has_enough_gpus, needs_gpu, runs_kernels, suitable_gpus
from harness.tools.tool import Tool

# The user's shell or Slurm may have set these for the real GPUs.
_FIRST_DEVICE = dict.fromkeys([*VISIBILITY_VARIABLES, "GPU_DEVICE_ORDINAL"], "0")
_GPU_SIM_SELECTION = _FIRST_DEVICE | {"HSA_OVERRIDE_GFX_VERSION": "9.0.0"}


@dataclass(frozen=True)
class Device:
    name: str
    runtime: str = ""
    rocm: str = ""
    arch: str = ""
    env: dict[str, str] = field(default_factory=dict)
    builds: tuple[Build, ...] = ()
    gpus: tuple[Gpu, ...] = ()  # the real ones that the case may use


def belongs_on_gpu_sim(spec: CaseSpec, uses_rocm: bool, asked_device: str, machine: Machine) -> bool:
    """Whether the case runs on gpu-sim: because --device says so, or because it needs kernels and there is no GPU."""
    if asked_device:
        return asked_device == GPU_SIM and (uses_rocm or runs_kernels(spec))
    return spec.requires.kernels and not needs_gpu(spec) and not has_enough_gpus(spec, machine)


def gpu_sim_device(spec: CaseSpec, machine: Machine) -> Device:
    selection = {name: value for name, value in _GPU_SIM_SELECTION.items() if name not in spec.env}
    env = layered(_runtime_env(machine), selection, gpu_sim.simulator_env(spec.memory_check))
    return Device(GPU_SIM, str(machine.runtime), machine.rocm, gpu_sim.ARCH, env, (gpu_sim.simulator_build(),))


def choose_device(spec: CaseSpec, tool: Tool, uses_hsa: bool, machine: Machine) -> Device:
    """The tool's own device if it has one, else a GPU if the case can use one, else the driver stand-in or the host."""
    gpus = tuple(suitable_gpus(spec, machine))
    arch = "+".join(sorted({gpu.arch for gpu in gpus}))
    runtime = str(machine.runtime) if uses_hsa else ""
    env = _runtime_env(machine) if uses_hsa else {}

    if name := tool.device_for(spec):
        return Device(name, runtime, arch=arch if name == "gpu" else "", env=env, gpus=gpus)
    if gpus and (uses_hsa or runs_kernels(spec)):
        return Device("gpu", runtime, machine.rocm, arch, env, gpus=gpus)
    if uses_hsa:
        driver = driver_build()
        preload = {"LD_PRELOAD": Path(driver.output).name, "LD_LIBRARY_PATH": driver.folder}
        return Device("cpu-agent", runtime, machine.rocm, env=layered(env, preload, DRIVER_ENV), builds=(driver,))
    return Device("host", gpus=gpus)


def _runtime_env(machine: Machine) -> dict[str, str]:
    return {"LD_LIBRARY_PATH": machine.runtime.lib} if machine.runtime.library_path else {}
